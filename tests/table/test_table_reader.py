"""The collective reader against h5py: seeded files and selections, what it costs, and what it refuses."""

import h5py
import numpy as np
import pytest

from plugin_filters import HAS_PLUGINS, random_codec
from read_script import (
    ARGUMENT,
    DATA,
    FORMAT,
    MIB,
    MISMATCH,
    NOT_FOUND,
    STRING,
    TYPES,
    UNSUPPORTED,
    Script,
    random_ranges,
    texts,
)

# Each family's types widen to its last one.
FAMILIES = [
    ["i1", ">i2", "u2", "i4"],
    ["u1", ">u4", "u8"],
    ["f2", "i2", ">f4", "f8"],
    ["S3", "S7"],
    [[("n", "i2"), ("e", "f8")]],
    ["S4", h5py.string_dtype()],
    ["?"],
    ["c16"],
]
FILTERS = [{}, {"compression": 1}, {"compression": 1, "shuffle": True, "fletcher32": True}, {"compression": "szip"}]
COSTLY_ROWS, COSTLY_CHUNK = 400_000, 4096


def random_values(rng, shape, dtype):
    numbers = rng.integers(0, 100, shape)
    if dtype.kind in "SO":
        words = np.array([b"", b"a", b"xyz", "é".encode(), b"long " * 9 if dtype.kind == "O" else b"no"], object)
        return words[numbers % len(words)].astype(dtype)
    return numbers.astype(dtype)


def put_random(rng, file, path, shape, dtype):
    values, layout = random_values(rng, shape, dtype), {}
    if shape[0] and rng.integers(4):
        layout = {
            "chunks": tuple(
                int(rng.integers(1 + length // 40, length + 1)) // int(rng.choice([1, 5])) + 1 for length in shape
            ),
            "maxshape": (None,) * len(shape),
        }
        if rng.random() < (0.7 if HAS_PLUGINS else 0.2):
            layout |= random_codec(rng, dtype)
        else:
            layout |= FILTERS[rng.integers(4 if dtype.kind in "iuf" and np.prod(layout["chunks"]) >= 32 else 2)]
    if dtype.kind in "iuf" and rng.integers(2):
        layout["fillvalue"] = 77
    dataset = file.create_dataset(path, shape, dtype, **layout)
    start, end = (0, shape[0]) if dtype.kind == "O" or rng.integers(3) else sorted(rng.integers(0, shape[0] + 1, 2))
    if end > start and rng.integers(10):
        dataset[start:end] = values[start:end]


def make_table(folder, seed):
    """Returns the files, and what h5py reads from them for each dataset, joined."""
    rng = np.random.default_rng(seed)
    lengths = rng.choice([0, 1, 5, 300, 3000], rng.choice([1, 1, 2, 5]))
    columns = {
        f"g/c{i}": (FAMILIES[rng.integers(len(FAMILIES))], [(), (), (5,), (3, 4)][rng.integers(4)]) for i in range(5)
    }
    paths, parts = [folder / f"{seed}.{i}.h5" for i in range(len(lengths))], {path: [] for path in columns}
    widest = lengths.argmax()
    for i, (path, rows) in enumerate(zip(paths, lengths)):
        with h5py.File(path, "w", libver=["earliest", "v110"][rng.integers(2)]) as file:
            for name, (family, row_shape) in columns.items():
                dtype = np.dtype(family[-1 if i == widest else rng.integers(len(family))])
                if rows or i == widest:
                    put_random(rng, file, name, (rows, *row_shape), dtype)
                    parts[name].append(file[name][...].astype(family[-1]))
                elif rng.integers(2):
                    file[name] = np.zeros((0, 9), "f4")
    return paths, {name: np.concatenate(pieces) for name, pieces in parts.items()}


def make_awkward(path):
    rng = np.random.default_rng(0)
    with h5py.File(path.with_name("linked.h5"), "w") as other:
        other.create_dataset("x", data=np.arange(100) * 3, chunks=(7,), compression=1)
        other.create_dataset("cut", data=np.arange(50))
        other["only_here"] = np.arange(4)
        other["mixed"] = np.array([b"a"])
    with h5py.File(path, "w", userblock_size=512) as file:
        file["x"] = np.arange(100)
        file["x"].attrs.update(units="mm", limits=[3, 300])
        file["mixed"] = np.arange(3)
        file["half"] = np.arange(100) / 2
        file["scalar"] = 4.5
        file["soft"], file["external"] = h5py.SoftLink("/x"), h5py.ExternalLink("linked.h5", "/x")
        layout = h5py.VirtualLayout((100,), "i8")
        layout[:] = h5py.VirtualSource("linked.h5", "x", (100,))
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("ragged", (100,), h5py.vlen_dtype("i4"))
        file.create_dataset("big/tall", data=rng.random((3000, 6, 20)), chunks=(3000, 2, 5), compression=1)
        file.create_dataset("big/wide", data=rng.random((6, 3, 40_000)))
        file.create_dataset("big/column", data=rng.integers(0, 1000, COSTLY_ROWS, "i2"))
        file["big/triples"] = rng.integers(0, 256, (COSTLY_ROWS, 3), "u1")
        for name in "ab":
            file.create_dataset(
                f"cost/{name}", data=rng.random(COSTLY_ROWS, "f4"), chunks=(COSTLY_CHUNK,), compression=1
            )
        file.create_dataset("big/columns", data=rng.random((3000, 44)), chunks=(3000, 1))
        damaged = file.create_dataset("damaged", data=np.arange(100), chunks=(10,), compression=1)
        damaged.id.write_direct_chunk((50,), b"not deflate")


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    return [make_table(folder, seed) for seed in range(40)]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    path = tmp_path_factory.mktemp("awkward") / "awkward.h5"
    make_awkward(path)
    with h5py.File(path) as file:
        yield file


def random_request(rng, path, values):
    kind = None
    if values.dtype.kind == "O" or (values.dtype.kind == "S" and rng.integers(2)):
        kind = STRING
    elif values.dtype.kind in "iufb" and rng.integers(2):
        kind = rng.choice(["i1", "u2", "i8", "f4", "f8"])
    first = int(rng.integers(values.shape[1])) if values.ndim > 1 else 0
    return path, values, kind, first, int(rng.integers(values.shape[1] - first + 1)) if values.ndim > 1 else 0


def add_seeded_cases(script, tables):
    rng = np.random.default_rng(script.ranks)
    for paths, columns in tables if script.ranks < 8 else tables[::3]:
        script.context(rng.choice([0, MIB]), rng.choice([1, 1, 3]), independent=not rng.integers(8))
        script.open(*paths)
        rows = len(columns["g/c0"])
        script.step(["list", "/", 1], gives=[b"/g", *(f"/{name}".encode() for name in columns)])
        script.step(
            ["describe", "g/c1"], check=lambda outcome, shape=columns["g/c1"].shape: expect_shape(outcome, shape)
        )
        for _ in range(2):
            script.select(lambda _, rows=rows: random_ranges(rng, rows))
            script.read(*(random_request(rng, *column) for column in columns.items()))
            script.read(random_request(rng, "/g//c2", columns["g/c2"]))


def expect_shape(outcome, shape):
    assert all(tuple(np.frombuffer(result.parts[0], np.int64)) == shape for result in outcome)


def add_awkward_cases(script, file):
    rng = np.random.default_rng(1)
    script.context(MIB, 2)
    script.open(file.filename)
    script.select(lambda _: random_ranges(rng, 100))
    script.read(*((name, file[name][...]) for name in ("soft", "external", "virtual")))
    script.select(lambda _: [(0, 1)] * 2)
    script.read(("scalar", np.array([4.5])))
    script.step(["attribute", "x", "units", STRING], gives=[texts(["mm"])])
    script.step(["attribute", "x", "limits", TYPES[np.dtype("f4")]], gives=[np.float32([3, 300]).tobytes()])
    # None of these fits the memory budget in one piece.
    for name, first, count in ("big/tall", 0, 0), ("big/tall", 1, 4), ("big/wide", 1, 2), ("big/column", 0, 0):
        values = file[name][...]
        rows = min(len(values), 70_000)
        script.select(lambda rank, rows=rows: [(rank % rows, rows), (0, 2)])
        script.read((name, values, "f4", first, count))


def add_tiled_cases(script, file):
    """Long pieces that cover contiguous data once, backwards; and then nearly so, with a gap and an overlap."""
    columns = [(name, file[name][...]) for name in ("big/column", "big/triples")]
    script.context(threads=2)
    for copies, shift in (1, 0), (1, 1), (2, 0):
        script.open(*[file.filename] * copies)
        starts = range(COSTLY_ROWS * copies - 160, -1, -160)
        pieces = [(start + shift, start + 160 + shift) if start == 80_000 else (start, start + 160) for start in starts]
        script.select(lambda rank, pieces=pieces: pieces[rank :: script.ranks])
        script.read(*((name, np.concatenate([values] * copies)) for name, values in columns))


def add_part_beside_whole_case(script, file):
    """The last part of a row that is too wide for one round, and then a request that is loaded in place."""
    columns = file["big/columns"][...]
    script.context(4 * MIB)
    script.open(file.filename)
    script.select(lambda rank: [(0, len(columns))] if rank == 0 else [])
    script.read(("big/columns", columns), ("big/columns", columns, None, 5, 1))


def add_cost_cases(script, file):
    columns = [(f"cost/{name}", file[f"cost/{name}"][...]) for name in "ab"]
    stored = sum(file[name].id.get_storage_size() for name, _ in columns)
    ranks = script.ranks

    def reads_at_most(size, calls, sent=np.inf):
        def check(outcome):
            assert sum(result.bytes_read for result in outcome) <= size
            assert sum(result.reads for result in outcome) <= calls
            assert sum(result.bytes_sent for result in outcome) <= sent

        return check

    script.context()
    script.open(file.filename)
    script.select(lambda rank: [(start, start + 100) for start in range(100 * rank, COSTLY_ROWS, 100 * ranks)])
    script.read(*columns, check=reads_at_most(1.1 * stored, 40 + 4 * ranks))
    script.select(lambda _: [(0, COSTLY_ROWS)] if ranks < 8 else [(0, COSTLY_ROWS // 4)])
    script.read(*columns, check=reads_at_most(1.1 * stored, 40 + 4 * ranks))
    script.select(lambda rank: [(COSTLY_ROWS * rank // ranks, COSTLY_ROWS * (rank + 1) // ranks)])
    script.read(
        *columns, check=reads_at_most(1.1 * stored, 40 + 6 * ranks, sent=(ranks - 1) * COSTLY_CHUNK * 8 + 40_000)
    )
    script.select(lambda _: [(5, 6), (2 * COSTLY_CHUNK, 2 * COSTLY_CHUNK + 1)])
    script.read(*columns, check=reads_at_most(4 * COSTLY_CHUNK * 4 + 20_000, 20))


def add_refusals(script, file):
    x, last, linked = file["x"][...], script.ranks - 1, file.filename.replace("awkward.h5", "linked.h5")
    script.open("missing.h5", fails=(NOT_FOUND, "missing.h5"))
    script.open(file.filename)
    script.select(lambda rank: [(99, 101)] if rank == last else [(0, 5)])
    script.read(("x", x), fails=(ARGUMENT, "awkward.h5", "/x has 100 rows", f"rank {last}", "row 100"))
    script.select(lambda rank: [(50, 52)] if rank == last else [(2, 3)])
    script.read(("nothing", x), fails=(NOT_FOUND, "no dataset /nothing"))
    script.read(("big", x), fails=(NOT_FOUND, "no dataset /big"))
    script.read(("half", x, "i4"), fails=(DATA, "/half", "row 51", "25.5", "int32"))
    script.read(("external", x, "i1"), fails=(DATA, "150", "int8"))
    script.read(("x", x, STRING), fails=(DATA, "cannot be read as"))
    script.read(("ragged", x), fails=(UNSUPPORTED, "/ragged"))
    script.read(("big/tall", x, None, 4, 3), fails=(ARGUMENT, "6 columns"))
    script.read(("damaged", x), fails=(FORMAT, "awkward.h5", "/damaged", "row 50"))
    script.step(["attribute", "x", "limits", TYPES[np.dtype("u1")]], fails=(DATA, "limits"))
    script.step(["attribute", "x", "colour", STRING], fails=(NOT_FOUND, "colour"))
    script.step(["list", "nowhere", 0], fails=(NOT_FOUND, "nowhere"))
    if last:
        one, other = ["x", 0, 0, 0, 8], ["half", 0, 0, 0, 8]
        script.step(lambda rank: ["read", 1, *(one if rank < last else other)], fails=(MISMATCH, f"rank {last}"))
        script.step(lambda rank: ["read", 2, *(one + other if rank else other + one)], fails=(MISMATCH,))
        script.step(
            lambda rank: ["read", 1, *one] if rank else ["describe", "x"], fails=(MISMATCH, "plait_table_describe")
        )
    script.select(lambda rank: [(rank, 40), (60, 100)])
    script.read(("damaged", x), ("x", x), ("half", x / 2))
    script.open(file.filename, linked)
    script.read(("mixed", x), fails=(DATA, "/mixed", "awkward.h5", "linked.h5"))
    script.select(lambda _: [(0, 4)])
    script.read(("x", x), ("only_here", x), fails=(DATA, "awkward.h5", "none of /only_here"))
    script.read(("only_here", x))


def add_gap_cases(script):
    """The middle file lacks one column and holds another empty. It has no hits, but settings beside them."""
    paths = [script.folder / f"gap{i}.h5" for i in range(3)]
    for i, path in enumerate(paths):
        with h5py.File(path, "w") as file:
            file["t/whole"], file["t/emptied"] = np.arange(3), np.arange(0 if i == 1 else 3)
            file["settings"] = np.arange(2)
            if i != 1:
                file["t/lacking"], file["hits"] = np.arange(3), np.arange(3)
    column = np.tile(np.arange(3), 3)
    script.open(*paths)
    script.select(lambda _: [(0, 6)])
    for name in "t/lacking", "t/emptied", "t/lacking":
        script.read((name, column), fails=(DATA, f"gap1.h5 has rows of /t/whole but none of /{name}"))
    script.read(("t/whole", column), ("hits", column))
    script.open(paths[0], paths[2], paths[1])
    script.read(("t/lacking", column))


def add_schema_cases(script):
    """Each group has one dataset, which differs between the files."""
    paths = [script.folder / f"schema{i}.h5" for i in range(3)]
    wide = np.arange(8).reshape(4, 2)
    contents = {
        "hollow/x": [np.zeros((5, 0), "f4"), wide[:2], wide[2:]],
        "scalar/x": [np.int8(7), np.array([8, 900]), np.int16(10)],
        "shape/x": [wide, wide, np.zeros((4, 3), int)],
        "kind/x": [np.dtype("i4"), None, wide],
    }
    for i, path in enumerate(paths):
        with h5py.File(path, "w") as file:
            for name, each in contents.items():
                file[name] = file.create_group("other") if each[i] is None else each[i]
    script.open(*paths)
    script.select(lambda _: [(0, 4)])
    for _ in range(2):
        script.read(("shape/x", wide), fails=(DATA, "schema2.h5", "(N, 3), but (N, 2)", "schema0.h5"))
        script.read(("kind/x", wide), ("hollow/x", wide), fails=(DATA, "/kind/x is a dataset in", "schema2.h5"))
    script.read(("hollow/x", wide), ("scalar/x", np.array([7, 8, 900, 10])))


@pytest.mark.parametrize("rank_count", [1, 2, 3, 8])
def test_reader(tmp_path, tables, awkward, rank_count):
    script = Script(tmp_path, rank_count)
    add_seeded_cases(script, tables)
    add_awkward_cases(script, awkward)
    add_tiled_cases(script, awkward)
    add_part_beside_whole_case(script, awkward)
    add_cost_cases(script, awkward)
    add_refusals(script, awkward)
    add_gap_cases(script)
    add_schema_cases(script)
    script.run()
