"""Strings and ragged rows, read without HDF5: seeded files that h5py wrote, odd heaps, and damaged ones."""

import struct

import h5py
import numpy as np
import pytest

from programs import run, sanitized
from read_script import DATA, FORMAT, MIB, STRING, UNSUPPORTED, Script, random_ranges

TEXT = h5py.string_dtype()
ITEMS = ["u1", "i2", "f4", "f8", "c16", "f2"]
WIDER = {"u1": "i4", "i2": "f8", "f4": "f8"}
FILTERS = [{}, {"compression": 1}, {"compression": 1, "shuffle": True}, {"compression": "lzf"}]
RECORD = np.dtype(
    {
        "names": ["last", "id", "name", "hits", "tags"],
        "formats": ["u1", ">i4", TEXT, h5py.vlen_dtype(np.dtype("f4")), (h5py.string_dtype("ascii"), (2,))],
        "offsets": [60, 1, 5, 16, 40],
        "itemsize": 64,
    }
)


def ragged(item):
    return h5py.vlen_dtype(np.dtype(item))


def random_values(rng, shape, dtype):
    """Mostly short values, some empty ones, and a few that take a collection of their own."""
    values = np.zeros(shape, dtype)
    item = h5py.check_vlen_dtype(dtype)
    for name in dtype.names or []:
        values[name] = random_values(rng, shape + dtype[name].shape, dtype[name].base)
    if not dtype.hasobject:
        values[...] = rng.integers(0, 100, shape)
    elif item is not None:
        is_text = item in (str, bytes)
        pool = rng.integers(97, 123, 80_000, "u1")
        lengths = rng.integers(0, rng.choice([3, 40, 300, 70_000], values.size, p=[0.3, 0.5, 0.198, 0.002]))
        for place, length, start in zip(np.ndindex(shape), lengths, rng.integers(0, 10_000, values.size)):
            items = pool[start : start + length]
            values[place] = items.tobytes() if is_text else items[: len(items) // 4].astype(item)
    return values


def write_rows(dataset, start, values):
    """h5py's own indexing takes rows of one length for another axis."""
    space = dataset.id.get_space()
    space.select_hyperslab((start,) + (0,) * (values.ndim - 1), values.shape)
    dataset.id.write(h5py.h5s.create_simple(values.shape), space, np.ascontiguousarray(values))


def put_random(rng, file, path, shape, dtype):
    """Writes runs of rows in any order, some of them twice and some never."""
    layout = {}
    if rng.integers(4):
        chunks = tuple(int(rng.integers(1 + length // 30, length + 2)) for length in shape)
        layout = {"chunks": chunks, "maxshape": (None,) * len(shape), **FILTERS[rng.integers(len(FILTERS))]}
    dataset = file.create_dataset(path, shape, dtype, **layout)
    for _ in range(rng.choice([0, 1, 6, 6])):
        start, end = sorted(rng.integers(0, shape[0] + 1, 2).tolist()) if rng.integers(4) else (0, shape[0])
        if end > start:
            write_rows(dataset, start, random_values(rng, (end - start, *shape[1:]), dtype))


def read_whole(dataset):
    values = np.zeros(dataset.shape, dataset.dtype)
    dataset.id.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
    return values


def create(path, libver="earliest", user_block=0, sizes=(8, 8)):
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    creation.set_userblock(user_block)
    creation.set_sizes(*sizes)
    access.set_libver_bounds(getattr(h5py.h5f, f"LIBVER_{libver.upper()}"), h5py.h5f.LIBVER_V110)
    return h5py.File(h5py.h5f.create(bytes(path), fcpl=creation, fapl=access))


def make_table(folder, seed):
    """Returns the files, the type of the ragged column's items, and what h5py reads for each dataset, joined."""
    rng = np.random.default_rng(seed)
    item, row_shape = ITEMS[seed % len(ITEMS)], [(), (), (3,)][rng.integers(3)]
    dtypes = {"text": TEXT, "ragged": ragged(item), "record": RECORD}
    paths, parts = [folder / f"{seed}.{i}.h5" for i in range(rng.integers(1, 4))], {name: [] for name in dtypes}
    for path in paths:
        shape = (int(rng.choice([1, 40, 400])), *row_shape)
        sizes = (4, 8) if rng.integers(8) == 0 else (8, 8)
        with create(path, rng.choice(["earliest", "v110"]), int(rng.choice([0, 0, 1024])), sizes) as file:
            for name, dtype in dtypes.items():
                put_random(rng, file, name, shape, dtype)
                parts[name].append(read_whole(file[name]))
    return paths, item, {name: np.concatenate(pieces) for name, pieces in parts.items()}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heaps")
    return [make_table(folder, seed) for seed in range(14)]


def stored_descriptors(path, name):
    """The offset of a contiguous dataset, and its elements as length, address and index."""
    with h5py.File(path) as file:
        offset, count = file[name].id.get_offset(), len(file[name])
    return offset, np.frombuffer(path.read_bytes(), "<u4,<u8,<u4", count, offset).copy()


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    path, rng = tmp_path_factory.mktemp("odd") / "odd.h5", np.random.default_rng(0)
    with create(path.with_name("linked.h5"), user_block=2048) as other:
        other["text"] = random_values(rng, (100,), TEXT)
    pairs = np.array([np.arange(1 + row % 7).astype("i2,f8") for row in range(100)], ragged("i2,f8"))
    with h5py.File(path, "w") as file:
        file["external"] = h5py.ExternalLink("linked.h5", "/text")
        file["scalar"] = "alone"
        file["nul"] = np.array([b"abc?def"] * 100, TEXT)
        file["shuffled"] = np.array([b"%d " % row * 20 for row in range(40_000)], TEXT)
        file["huge"] = np.array([b"x" * (9 * MIB), b"", b"small", b"y" * (3 * MIB + 1)], TEXT)
        file.create_dataset("holes", (100,), TEXT, chunks=(10,), fillvalue="none")[25:45] = ["", "some"] * 10
        write_rows(file.create_dataset("swapped", (100,), ragged(">i2")), 0, random_values(rng, (100,), ragged(">i2")))
        write_rows(file.create_dataset("pairs", (100,), ragged("i2,f8")), 0, pairs)
        file.create_dataset("nested", (100,), h5py.vlen_dtype(ragged("i4")))
        file.create_dataset("record", (100,), RECORD)
        file["plain"] = np.arange(100)
    overwrite(path, path.read_bytes().index(b"abc?def") + 3, b"\0")
    offset, descriptors = stored_descriptors(path, "shuffled")
    overwrite(path, offset, rng.permutation(descriptors).tobytes())
    with h5py.File(path) as file:
        yield file


def stored_items(path, name, dtype):
    """A contiguous ragged dataset by the format's specification: h5py mislabels items of the other byte order."""
    data, arrays = path.read_bytes(), []
    for count, address, index in stored_descriptors(path, name)[1].tolist():
        at = address + 16
        while count and struct.unpack_from("<H", data, at)[0] != index:
            at += 16 + -(-struct.unpack_from("<Q", data, at + 8)[0] // 8) * 8
        arrays.append(np.frombuffer(data, dtype, count, at + 16))
    return np.array(arrays, object)


def add_seeded_cases(script, tables):
    rng = np.random.default_rng(script.ranks)
    for paths, item, columns in tables:
        script.context(int(rng.choice([0, 4 * MIB])), int(rng.integers(1, 4)))
        script.open(*paths)
        rows = len(columns["text"])
        for way in range(3):
            edges = np.linspace(0, rows, script.ranks + 1).astype(int)
            script.select(lambda rank, n=rows, e=edges, w=way: random_ranges(rng, n) if w else [e[rank : rank + 2]])
            script.read(("text", columns["text"], STRING, way % 2 * (columns["text"].ndim - 1)))
            script.read_ragged("ragged", columns["ragged"], WIDER.get(item) if way == 1 else None)


def add_odd_cases(script, odd, path):
    script.context(4 * MIB, 2)
    script.open(path)
    for name in "external", "nul", "shuffled", "huge":
        rows = len(odd[name])
        script.select(lambda rank, rows=rows: [(0, rows)] if rank != 1 else [])
        script.read((name, odd[name][...], STRING))
    script.select(lambda rank: [(0, 1)])
    script.read(("scalar", np.array([b"alone"], object), STRING))
    script.select(lambda rank: [(rank, 100)])
    script.read(("holes", np.array(["none"] * 25 + ["", "some"] * 10 + ["none"] * 55, object), STRING))
    script.read_ragged("pairs", odd["pairs"][...])
    swapped = stored_items(path, "swapped", ">i2")
    script.read_ragged("swapped", swapped)
    script.read_ragged("swapped", swapped, "i8")
    script.read_ragged("swapped", swapped, "c16", fails=(DATA, "/swapped", "cannot be read as"))
    script.read_ragged("plain", swapped, fails=(DATA, "/plain", "sequences"))
    script.read_ragged("nul", swapped, "u1", fails=(DATA, "/nul"))
    script.read_ragged("nested", swapped, fails=(UNSUPPORTED, "/nested"))
    script.read_ragged("record", swapped, fails=(UNSUPPORTED, "/record"))


def add_cost_cases(script, odd, path):
    """Values in random order cost one pass over the heap if memory allows, and never a collection each."""
    size = sum(len(text) + 40 for text in odd["shuffled"][...])

    def reads_at_most(passes):
        def check(outcome):
            assert max(result.bytes_read for result in outcome) < passes * size

        return check

    for memory, passes in (0, 6), (16 * MIB, 60):
        script.context(memory)
        script.open(path)
        script.select(lambda rank: [(0, 40_000)] if rank == 0 else [])
        script.read(("shuffled", odd["shuffled"][...], STRING), check=reads_at_most(passes))


@pytest.mark.parametrize("rank_count", [1, 2, 3])
def test_reader(tmp_path, tmp_path_factory, tables, odd, rank_count):
    script, path = Script(tmp_path, rank_count), tmp_path_factory.getbasetemp() / odd.filename
    add_seeded_cases(script, tables)
    add_odd_cases(script, odd, path)
    add_cost_cases(script, odd, path)
    script.run()


def test_large_rows_for_other_ranks_stay_within_memory(tmp_path):
    """One rank reads the only chunk, and so all the rows."""
    rows = np.array([np.full(MIB // 8 + row, row, "i4") for row in range(120)], ragged("i4"))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        write_rows(file.create_dataset("rows", (120,), rows.dtype, chunks=(120,)), 0, rows)
    script, peaks = Script(tmp_path, 3), []

    def note_peaks(outcome):
        peaks.append(np.array([result.peak_memory for result in outcome]))

    script.context(4 * MIB, 2)
    script.open("a.h5", check=note_peaks)
    script.select(lambda rank: [(row, row + 1) for row in range(rank, 120, 3)])
    script.read_ragged("rows", rows, check=note_peaks)
    script.select(lambda rank: [(20, 30), (3, 25)][:rank])
    script.read_ragged("rows", rows, "f8")
    script.run()
    assert sanitized("read_driver") or max(peaks[1] - peaks[0]) < 48 * MIB  # of 60 in all, a rank asks for 20


def as_lists(values):
    if isinstance(values, np.ndarray) and values.dtype.names:
        return {name: as_lists(values[name]) for name in values.dtype.names}
    if isinstance(values, np.ndarray):
        return [as_lists(value) for value in values] if values.dtype.hasobject else values.tolist()
    return values


@pytest.mark.parametrize("seed", range(6))
def test_compounds_and_arrays_are_extracted(tmp_path, tables, seed):
    paths, _, columns = tables[seed]
    count = len(columns["record"])
    rows = np.flatnonzero(np.random.default_rng(seed).random(count) < 0.8).tolist() or [0]
    output, selection = tmp_path / "out.h5", ",".join(f"{row}:{row + 1}" for row in rows)
    run("plait", "extract", *paths, "--rows", selection, "-o", output, ranks=[None, None, 3][seed % 3])
    with h5py.File(output) as file:
        for name, values in columns.items():
            assert as_lists(read_whole(file[name])) == as_lists(values[rows]), name


def damage_cases(rng, data, offset, descriptors):
    """Each is where to write what, and the cause that the message gives."""
    row = int(rng.integers(len(descriptors)))
    at, (length, address, _) = offset + 16 * row, descriptors[row].tolist()
    second = address + 32 + -(-struct.unpack_from("<Q", data, address + 24)[0] // 8) * 8
    yield at, struct.pack("<I", rng.choice([length + 1, 0, 2**32 - 1])), "differ in size"
    yield at + 4, struct.pack("<Q", [len(data), 2**63, 2**64 - 1][rng.integers(3)]), "past the end of the file"
    yield at + 4, struct.pack("<Q", address + 8), "no collection"
    yield at + 12, struct.pack("<I", rng.choice([0, 60_000, 2**32 - 1])), "is missing"
    yield address + int(rng.integers(5)), b"\x07", "no collection"
    yield address + 8, struct.pack("<Q", [0, len(data), 2**64 - 8][rng.integers(3)]), "impossible size"
    yield address + 24, struct.pack("<Q", [len(data), 2**63, 2**64 - 16][rng.integers(3)]), "past the end of the"
    yield second, data[address + 16 : address + 18], "one index"


def test_damage_is_a_clear_error(tmp_path):
    rng, sound = np.random.default_rng(0), tmp_path / "sound.h5"
    values = np.array([b"%d," % row * int(rng.integers(1, 9)) for row in range(300)], TEXT)
    with h5py.File(sound, "w") as file:
        file["text"] = values
    data, (offset, descriptors) = sound.read_bytes(), stored_descriptors(sound, "text")
    script = Script(tmp_path, 2)
    script.select(lambda rank: [(0, 300)] if rank else [])
    cases = [case for _ in range(12) for case in damage_cases(rng, data, offset, descriptors)]
    for number, (at, wrong, cause) in enumerate(cases):
        path = tmp_path / f"damaged{number}.h5"
        path.write_bytes(data[:at] + wrong + data[at + len(wrong) :])
        script.open(path)
        script.read(("text", values, STRING), fails=(FORMAT, path.name, "/text", "is damaged", cause))
    script.run()


def test_random_damage_never_crashes(tmp_path):
    rng, sound = np.random.default_rng(1), tmp_path / "sound.h5"
    with h5py.File(sound, "w") as file:
        file["text"] = np.array([b"x" * int(length) for length in rng.integers(0, 12, 400)], TEXT)
    data, start = np.fromfile(sound, "u1"), stored_descriptors(sound, "text")[0]
    script = Script(tmp_path, 1)
    script.select(lambda rank: [(0, 400)])
    for number in range(300):
        damaged = data.copy()
        damaged[rng.integers(start, len(data), 2)] = rng.choice([0, 1, 8, 16, 128, 255], 2)
        damaged.tofile(tmp_path / f"{number}.h5")
        script.open(f"{number}.h5")
        script.read(("text", np.zeros(400, object), STRING), fails=([0, FORMAT],))
    script.run()
