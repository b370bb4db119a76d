"""Blocks, chunk shapes and reopened files, judged by h5py. All ranks draw the same random numbers."""

import os
import shutil
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
from together import LAST, RANK, SIZE, barrier, mine, on_first, refused, same

import plait

SEEDS = int(os.environ.get("PLAIT_TEST_SEEDS", "16"))
TEXT, RAGGED = h5py.string_dtype(), h5py.vlen_dtype(np.dtype("i2"))
DTYPES = [*map(np.dtype, ["f8", "f4", "f2", "i1", "u2", "i8", "?", "c8", "S5", "i2,f8"]), TEXT, RAGGED]
COMPRESSIONS = [None, "none", "gzip"]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def draw(rng, shape, dtype):
    numbers = rng.integers(0, 100, shape)
    if dtype.kind != "O":
        return np.asarray(numbers).astype(dtype)
    values = np.empty(shape, dtype)
    for place, number in np.ndenumerate(numbers):
        values[place] = "é" * (number % 3) + str(number) if dtype is TEXT else np.arange(number % 4, dtype="i2")
    return values


def split(rng, shape):
    """Cuts a box in two until each rank has one. A cut at a face leaves an empty one."""
    boxes = [[(0, length) for length in shape]]
    while len(boxes) < SIZE:
        box, axis = boxes.pop(rng.integers(len(boxes))), rng.integers(len(shape))
        low, high = box[axis]
        cut = int(rng.integers(low, high + 1))
        boxes += [[*box[:axis], half, *box[axis + 1 :]] for half in ((low, cut), (cut, high))]
    return tuple(slice(*ends) for ends in boxes[rng.permutation(SIZE)[RANK]])


def in_halo(rng, block):
    """The same values, as a view of a larger array with its axes in another order."""
    order, margins = rng.permutation(block.ndim), rng.integers(0, 3, block.ndim)
    room = np.zeros((block.shape + 2 * margins)[order], block.dtype).transpose(np.argsort(order))
    view = room[tuple(slice(margin, margin + length) for margin, length in zip(margins, block.shape))]
    view[...] = block
    return view


def give(rng, call, path, array, **options):
    place = split(rng, array.shape) if array.ndim else ()
    block = in_halo(rng, array[place]) if array.ndim else array
    call(path, block, shape=array.shape, start=[each.start for each in place], **options)


def give_rows(rng, writer, path, rows):
    writer.append(path, np.split(rows, np.sort(rng.integers(0, len(rows) + 1, SIZE - 1)))[RANK])


def check(path, expected):
    if LAST:
        with h5py.File(path) as file:
            for name, values in expected.items():
                found = file[name].asstr()[...] if values.dtype.metadata == TEXT.metadata else file[name][...]
                assert (file[name].dtype, found.shape) == (values.dtype, values.shape), name
                if values.dtype.kind == "O":
                    assert all(map(np.array_equal, found.flat, values.flat)), name
                else:
                    same(found, values)
    barrier()


def by_h5py(path, make, **how):
    def write():
        with h5py.File(path, "w", **how) as file:
            make(file)

    on_first(write)


class Model:
    """Datasets that grow at random, and what they should hold."""

    def __init__(self, rng):
        self.rng, self.arrays, self.dtypes, self.chunks = rng, {}, {}, {}

    def describe(self):
        rng, name = self.rng, f"g{self.rng.integers(2)}/d{len(self.arrays)}"
        row, self.dtypes[name] = tuple(rng.integers(1, 8, rng.integers(0, 4))), pick(rng, DTYPES)
        self.arrays[name] = draw(rng, (0, *row), self.dtypes[name])
        return name, row, tuple(int(rng.integers(1, length + 1)) for length in (6, *row))

    def rows(self, name, count):
        """Adds some to the model, and returns them."""
        rows = draw(self.rng, (count, *self.arrays[name].shape[1:]), self.dtypes[name])
        self.arrays[name] = np.concatenate([self.arrays[name], rows]).astype(self.dtypes[name])
        return rows

    def start_by_h5py(self, path):
        made = []
        for _ in range(3):
            name, row, self.chunks[name] = self.describe()
            filters = pick(self.rng, [{}, {"compression": 4}, {"compression": 1, "shuffle": True}])
            if self.dtypes[name].kind in "fiu":
                filters = {**filters, **pick(self.rng, [{}, {"fillvalue": 7}, {"fletcher32": True}])}
            made.append((name, self.rows(name, self.rng.integers(0, 14)), (None, *row), filters))

        def make(file):
            for name, rows, largest, filters in made:
                dataset = file.create_dataset(
                    name, rows.shape, rows.dtype, chunks=self.chunks[name], maxshape=largest, **filters
                )
                if len(rows):
                    dataset.write_direct(rows)

        by_h5py(path, make, libver=pick(self.rng, ["earliest", "latest"]), userblock_size=pick(self.rng, [0, 512]))

    def add(self, writer):
        rng = self.rng
        name, row, chunk = self.describe()
        options = pick(rng, [{}, {"chunk_shape": chunk}, {"chunk_shape": chunk}, {"chunk_size": 200}])
        options["compression"] = pick(rng, COMPRESSIONS)
        if "chunk_shape" in options:
            self.chunks[name] = chunk
        way = rng.integers(4)
        if way < 2:
            writer.add_dataset(name, self.dtypes[name], row, **options)
        if way in (1, 2):
            give(rng, writer.write_block, name, self.rows(name, rng.integers(0, 20)), **options)
        if way == 3:
            give(rng, writer.append_block, name, self.rows(name, 1)[0, ...], **options)

    def grow(self, writer):
        rng, name = self.rng, pick(self.rng, list(self.arrays))
        rows = self.rows(name, rng.integers(0, 9))
        if rows.dtype.kind in "fiu" and rng.integers(2):
            rows = rows.astype("i4")
        if rng.integers(2):
            give_rows(rng, writer, name, rows)
        else:
            for at in range(len(rows)):
                give(rng, writer.append_block, name, rows[at, ...])


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_calls(seed):
    rng = np.random.default_rng([seed, SIZE])
    model = Model(rng)
    if seed % 2:
        model.start_by_h5py("a.h5")
    io = "mpiio" if seed % 8 == 7 else "auto"
    with plait.Context(memory=pick(rng, [0, 1 << 20]), threads=pick(rng, [1, 2]), io=io) as context:
        for _ in range(2):
            with plait.Writer("a.h5", "append" if model.arrays else "create", no_sync=True, context=context) as writer:
                model.add(writer)
                for _ in range(6):
                    pick(rng, [model.add, model.grow, model.grow])(writer)
                assert all(writer.describe(name).shape == array.shape for name, array in model.arrays.items())
            check("a.h5", model.arrays)
    with h5py.File("a.h5") as file:
        assert {name: file[name].chunks for name in model.chunks} == model.chunks


def test_random_large_arrays_in_little_memory(rng):
    grid, words = rng.random((41, 90, 101)), np.array([f"w{at}" for at in range(60000)], TEXT).reshape(200, 300)
    with plait.Context(memory=1 << 20, threads=2) as context:
        with plait.Writer("a.h5", no_sync=True, context=context) as writer:
            give(rng, writer.write_block, "grid", grid)
            give(rng, writer.write_block, "tall", grid, chunk_shape=(64, 8, 8), compression="none")
            give(rng, writer.write_block, "words", words)
            writer.add_dataset("steps", "f4", grid.shape)
            give(rng, writer.append_block, "steps", grid)
        with plait.Writer("a.h5", "append", no_sync=True, context=context) as writer:
            give(rng, writer.append_block, "steps", grid + 1)
            give_rows(rng, writer, "tall", grid)
            give(rng, writer.append_block, "words", words[0])
    expected = {"grid": grid, "tall": np.concatenate([grid, grid]), "steps": np.stack([grid, grid + 1]).astype("f4")}
    check("a.h5", {**expected, "words": np.concatenate([words, words[:1]]).astype(TEXT)})


@pytest.mark.parametrize("axis", range(3))
def test_default_chunks_are_cubes_that_need_no_exchange(axis):
    grid = np.arange(60.0**3).reshape(60, 60, 60)
    start = [20 * RANK * (each == axis) for each in range(3)]
    with plait.Context() as context, plait.Writer("a.h5", no_sync=True, context=context) as writer:
        writer.write_block("grid", np.split(grid, 3, axis)[RANK], shape=grid.shape, start=start)
        writer.append_block("steps", np.split(grid, 3, axis)[RANK], shape=grid.shape, start=start)
        assert context.statistics().bytes_sent < 20000
    check("a.h5", {"grid": grid, "steps": grid[None]})
    with h5py.File("a.h5") as file:
        assert sorted(file["grid"].chunks) == [20, 30, 30]
        assert file["steps"].chunks == (1, *file["grid"].chunks)
        assert (file["grid"].compression, file["grid"].shuffle) == ("gzip", True)


def test_views_are_not_copied():
    block = np.ones((102, 102, 12))[1:-1, 1:-1, 1:-1].T
    with plait.Writer("a.h5", no_sync=True) as writer:
        tracemalloc.start()
        writer.write_block("grid", block, shape=(10 * SIZE, 100, 100), start=(10 * RANK, 0, 0))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        writer.write_block("sparse", block[::-1, ::2], shape=(10 * SIZE, 50, 100), start=(10 * RANK, 0, 0))
    assert peak < block.nbytes / 10
    check("a.h5", {"grid": np.ones((10 * SIZE, 100, 100)), "sparse": np.ones((10 * SIZE, 50, 100))})


def test_scalars_and_empty_arrays(rng):
    arrays = {"none": np.zeros((0, 4)), "thin": np.zeros((3, 0, 2), "i2"), "text": np.array("é", TEXT)}
    with plait.Writer("a.h5", no_sync=True) as writer:
        for name, array in arrays.items():
            give(rng, writer.write_block, name, array)
        writer.write_block("one", RANK + 0.5, shape=(), start=())
        for step in range(3):
            writer.append_block("time", step + RANK, shape=(), start=())
            give(rng, writer.append_block, "nothing", np.zeros(0))
        with refused("it is a scalar", plait.UnsupportedError):
            writer.append("one", [1.0])
    check("a.h5", {**arrays, "one": np.array(0.5), "time": np.arange(3), "nothing": np.zeros((3, 0))})


def test_a_refused_block_changes_nothing():
    row = np.full((1, 4), RANK)
    whole = {"shape": (SIZE, 4), "start": (RANK, 0)}
    with plait.Writer("a.h5", no_sync=True) as writer:
        writer.add_dataset("small", "i1", (4,))
        for fault, shape, start in ("overlap and leave", (SIZE, 4), RANK - LAST), ("a gap", (SIZE + 1, 4), RANK):
            with refused(fault):
                writer.write_block("g/new", row, shape=shape, start=(start, 0))
        with refused("do not fit"):
            writer.write_block("g/new", row, shape=(SIZE, 4), start=(RANK, LAST + 0))
        with refused("must match", plait.MismatchError):
            writer.write_block("g/new", row, shape=(SIZE + LAST, 4), start=(RANK, 0))
        with refused("must match", plait.MismatchError):
            writer.write_block("g/new", row, **whole, chunk_shape=(1, 1 + LAST))
        for options in {"chunk_shape": (0, 1)}, {"chunk_shape": (1 << 40, 1)}, {"chunk_shape": (1,)}:
            with refused("chunk_shape"):
                writer.write_block("g/new", row, **whole, **options)
        with refused("exclude each other"):
            writer.write_block("g/new", row, **whole, chunk_shape=(1, 1), chunk_size=64)
        with refused(rf"300, at \[{SIZE - 1}, 2\], does not fit", plait.DataError):
            writer.write_block("small", row + [0, 0, (300 - RANK) * LAST, 0], **whole)
        with refused("cannot be one of its rows"):
            writer.append_block("small", row, **whole)
        with refused("is a group"):
            writer.write_block("/", row, **whole)
        with refused("is a dataset already", plait.ExistsError):
            writer.write_block("small/below", row, **whole)
        writer.write_block("small", row, **whole)
        with refused("has rows already", plait.ExistsError):
            writer.write_block("small", row, **whole)
    check("a.h5", {"small": np.arange(SIZE, dtype="i1").repeat(4).reshape(SIZE, 4)})
    with h5py.File("a.h5") as file:
        assert list(file) == ["small"]


def growing(group, name, data=range(5), **options):
    return group.create_dataset(name, data=np.array(data), maxshape=(None,), chunks=(4,), **options)


def test_what_cannot_grow_is_refused_and_the_rest_is_added():
    def make(file):
        file["fixed"], file["scalar"], file["named"] = np.arange(5), 1, np.dtype("i4")
        growing(file, "scaled", scaleoffset=0)
        growing(file, "table").attrs["NROWS"] = 5
        for name in "keyed/x", "keyed/x.seq", "edges/e/source_node_id", "edges/e/indices/x", "free":
            growing(file, name)
        file["twin"], file["soft"] = file["free"], h5py.SoftLink("/free")
        file["far"] = h5py.ExternalLink("b.h5", "/")
        file.attrs["title"] = "old"

    by_h5py("b.h5", lambda file: growing(file, "x"))
    by_h5py("a.h5", make)
    reasons = {"fixed": "unlimited", "scaled": "filters", "table": "PyTables", "keyed/x": "partition key"}
    reasons.update({"edges/e/source_node_id": "SONATA", "far/x": "another file"})
    with plait.Writer("a.h5", "append", no_sync=True) as writer:
        for name, reason in reasons.items():
            with refused(f"a.h5: cannot add rows to /{name}: .*{reason}", plait.UnsupportedError):
                writer.append(name, [1])
        for change in lambda: writer.add_group("far/g"), lambda: writer.set_attribute("far/x", "a", 1):
            with refused("another file", plait.UnsupportedError):
                change()
        for name in "fixed", "scalar/x", "named", "keyed":
            with refused("already", plait.ExistsError):
                writer.add_dataset(name, "i4")
        with refused("twice"):
            writer.append_many({"free": [1], "twin": [1]})
        for at, name in enumerate(["free", "twin", "soft"]):
            writer.append(name, mine(np.arange(3) + 5 + 3 * at))
        for name in "/", "fixed", "scalar", "named", "keyed":
            writer.set_attribute(name, "title", "new")
        writer.add_group("keyed/more")
    check("a.h5", {"free": np.arange(14), **dict.fromkeys(reasons, np.arange(5))})
    with h5py.File("a.h5") as file:
        assert {file[name].attrs["title"] for name in ("/", "fixed", "scalar", "named", "keyed")} == {"new"}
        assert list(file["keyed"]) == ["more", "x", "x.seq"]


def test_links_lead_past_no_refusal():
    def make(file):
        for name in "keyed/x", "keyed/x.seq", "keyed/below/x", "edges/e/source_node_id", "edges/e/indicies/x":
            growing(file, name)
        file["a"], file["z"], file["free"] = file["keyed/x"], file["keyed/x.seq"], file["keyed/below/x"]
        file["soft"], file["population"] = h5py.SoftLink("/edges/e/source_node_id"), h5py.SoftLink("/edges/e")
        file["dangling"], file["gone"] = h5py.SoftLink("/nothing"), h5py.ExternalLink("absent.h5", "/")

    by_h5py("a.h5", make)
    reasons = {"a": "key", "z": "key", "keyed/x": "key", "population/source_node_id": "SONATA"}
    for names in reasons, {"soft": "SONATA"}:
        with plait.Writer("a.h5", "append", no_sync=True) as writer:
            for name, reason in names.items():
                with refused(reason, plait.UnsupportedError):
                    writer.append(name, [1])
            for name in "dangling", "dangling/x", "gone":
                with refused("link", plait.NotFoundError):
                    writer.add_dataset(name, "i4")
            writer.append("free", mine(np.arange(5)))
    check("a.h5", {"keyed/x": np.arange(5), "keyed/below/x": np.tile(np.arange(5), 3)})


def test_what_only_resembles_a_format_grows():
    names = ["log", "uns/log", "genes/gene.seq", "genes/length", "ids"]

    def make(file):
        for name in *names, "obs/n", "X":
            growing(file, name)
        for name, encoding in {"/": "anndata", "uns": "dict", "obs": "dataframe", "X": "array"}.items():
            file[name].attrs["encoding-type"] = encoding
        file["ids"].attrs["plait_highest_id"] = "4 in 5 values"

    by_h5py("a.h5", make)
    with plait.Writer("a.h5", "append", no_sync=True) as writer:
        for name in "obs/n", "X":
            with refused("AnnData", plait.UnsupportedError):
                writer.append(name, [1])
        writer.append_many(dict.fromkeys(names, mine(np.arange(5, 9))))
    check("a.h5", dict.fromkeys(names, np.arange(9)))


def test_an_attribute_too_large_for_an_old_header_is_refused_at_once():
    by_h5py("a.h5", lambda file: (growing(file, "old"), file.create_group("ordered", track_order=True)))
    sizes = {"old": 7990, "ordered": 9000, "new": 9000}
    with plait.Writer("a.h5", "append", no_sync=True) as writer:
        writer.add_group("new")
        with refused("earliest format", plait.LimitError):
            writer.set_attribute("old", "a", np.arange(9000))
        for name, size in sizes.items():
            writer.set_attribute(name, "a", np.arange(size))
    with h5py.File("a.h5") as file:
        for name, size in sizes.items():
            same(file[name].attrs["a"], np.arange(size))


def test_datasets_that_share_a_dimension_grow_together():
    def make(file):
        growing(file, "time").make_scale()
        for name in "uv":
            growing(file, name).dims[0].attach_scale(file["time"])

    by_h5py("a.h5", make, track_order=True)
    with plait.Writer("a.h5", "append", no_sync=True) as writer:
        for name, lacking in ("u", "time"), ("time", "v"), ("v", None):
            writer.append(name, mine(np.arange(5, 9)))
            if lacking:
                with refused(f"9 rows, but /{lacking}, which shares its dimension, 5", plait.DataError):
                    writer.commit()
        writer.add_group("g")
    check("a.h5", dict.fromkeys(["time", "u", "v"], np.arange(9)))
    with h5py.File("a.h5") as file:
        assert file["g"].id.get_create_plist().get_link_creation_order()


def test_unusual_storage_grows():
    def make(file):
        early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        growing(file, "early", dcpl=early, compression=1, fillvalue=3)
        growing(file, "swapped", np.arange(5, dtype=">i2"))
        growing(file, "holed", range(2), fillvalue=9).resize((5,))
        growing(file, "short", range(4)).resize((5,))
        file["short"].id.write_direct_chunk((4,), np.array([4]).tobytes())
        file["after"] = np.arange(5)

    by_h5py("a.h5", make)
    with plait.Writer("a.h5", "append", no_sync=True) as writer:
        for rows in range(5, 14), range(14, 30):
            writer.append_many(dict.fromkeys(["early", "swapped", "holed", "short"], mine(np.array(rows))))
    rows = np.arange(30)
    holed = np.where((rows >= 2) & (rows < 5), 9, rows)
    check("a.h5", {"early": rows, "swapped": rows.astype(">i2"), "holed": holed, "short": rows, "after": rows[:5]})


def test_strings_of_the_first_release_grow():
    on_first(lambda: shutil.copy(Path(__file__).parents[1] / "promises/releases/1.0.0/files/joined.h5", "a.h5"))
    with h5py.File("a.h5") as file:
        words = np.array([*file["words"].asstr(), "one", "two"], TEXT)
    with plait.Writer("a.h5", "append", no_sync=True) as writer:
        writer.append("words", mine(words[-2:]))
        with refused("partition key", plait.UnsupportedError):
            writer.append("hits/energy", [])
    check("a.h5", {"words": words})


def test_without_a_commit_the_old_file_stays(rng):
    by_h5py("a.h5", lambda file: growing(file, "x"))
    on_first(lambda: Path("text").write_text("not HDF5"))
    old = Path("a.h5").read_bytes()
    with refused("text", plait.FormatError):
        plait.Writer("text", "append")
    with refused("absent.h5", plait.NotFoundError):
        plait.Writer("absent.h5", "append")
    with refused("cannot be replaced"):
        plait.Writer("a.h5", "append", replace=True)
    with pytest.raises(KeyError), plait.Writer("a.h5", "append") as writer:
        give(rng, writer.write_block, "grid", rng.random((200, 300)))
        writer.append("x", range(9))
        with refused("a.h5", plait.LockedError):
            plait.Writer("a.h5", "append")
        raise KeyError
    barrier()
    plait.Table("a.h5").close()
    assert (Path("a.h5").read_bytes(), sorted(os.listdir())) == (old, ["a.h5", "text"])
