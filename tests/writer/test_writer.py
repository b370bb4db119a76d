"""The table writer, judged by h5py. Each test makes a script of calls for every rank, and writer_player plays it."""

import struct

import h5py
import numpy as np
import pytest

from plugin_filters import HAS_PLUGINS
from programs import run

NUMBERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", np.longdouble, "c16"]
TYPES = {np.dtype(name): code for code, name in enumerate([*NUMBERS, object], 1)}
ARGUMENT, MISMATCH, NOT_FOUND, EXISTS, DATA = 1, 2, 5, 6, 9
NONE, ZSTD, MIB = 1, 3, 1 << 20


def pack(*items):
    """Numbers as 64 bits; texts, bytes and arrays behind their size."""
    packed = []
    for item in items:
        if isinstance(item, np.ndarray):
            texts = item.dtype == object and item.size
            packed.append(pack(item.size, *item.flat) if texts else pack(0, item.tobytes()))
        elif isinstance(item, str | bytes | None):
            raw = item.encode() + b"\0" if isinstance(item, str) else item or b""
            packed.append(pack(len(raw)) + raw + bytes(-len(raw) % 8))
        else:
            packed.append(struct.pack("=q", item))
    return b"".join(packed)


def shape_of(lengths):
    return len(lengths), np.array(lengths, "i8").tobytes()


class Script:
    def __init__(self, ranks):
        self.ranks, self.calls, self.expected = ranks, [[] for _ in range(ranks)], []

    def call(self, letter, arguments, fails=(0,)):
        """`arguments` is a list, or a function of the rank. `fails` is a status, then words of the message."""
        for rank, calls in enumerate(self.calls):
            calls.append(pack(ord(letter), *(arguments(rank) if callable(arguments) else arguments)))
        self.expected.append(fails)

    def create(self, name, memory=0, io=0, replace=0, **how):
        self.call("c", [memory, io, replace, name], **how)

    def dataset(self, path, dtype, row=(), width=0, chunk=0, compression=0, level=0, **how):
        self.call("d", [path, TYPES[np.dtype(dtype)], *shape_of(row), width, chunk, compression, level], **how)

    def append(self, shares, **how):
        """`shares` maps paths to each rank's rows."""

        def arguments(rank):
            own = [(path, rows[rank]) for path, rows in shares.items()]
            return [len(own), *(x for path, rows in own for x in (path, TYPES.get(rows.dtype, 0), len(rows), rows))]

        self.call("a", arguments, **how)

    def attribute(self, path, name, value, **how):
        self.call("t", [path, name, TYPES[value.dtype], *shape_of(value.shape), value], **how)

    def commit(self, **how):
        self.call("z", [], **how)

    def results(self, folder, **how):
        for rank, calls in enumerate(self.calls):
            (folder / f"calls.{rank}").write_bytes(b"".join(calls))
        run("writer_player", ranks=self.ranks, cwd=folder, **how)
        said = {(folder / f"results.{rank}").read_text() for rank in range(self.ranks)}
        assert len(said) == 1, "the ranks disagree"
        return [(int(line.split()[0]), line) for line in said.pop().splitlines()]

    def play(self, folder):
        for (status, message), (expected, *words) in zip(self.results(folder), self.expected, strict=True):
            assert status == expected and all(word in message for word in words), message


def random_values(rng, dtype, shape):
    if np.dtype(dtype) == object:
        words = np.array(["", "a", "two words ", "粒子", "é" * 6, None], object)
        return words[rng.integers(len(words), size=shape)].reshape(shape)
    return rng.integers(100, size=shape).astype(dtype) if rng.random() < 0.8 else np.zeros(shape, dtype)


def encoded(texts):
    return np.array([(text or "").encode() for text in texts.flat], object).reshape(texts.shape)


def split(rng, rows, ranks):
    """Uneven shares, of which some are empty."""
    weights = rng.random(ranks) * (rng.random(ranks) < 0.7)
    weights[rng.integers(ranks)] += 1
    return np.split(rows, np.cumsum(rng.multinomial(len(rows), weights / weights.sum()))[:-1])


class Column:
    """A random dataset, and what it should hold."""

    def __init__(self, rng, script, path):
        self.dtype = np.dtype(object if rng.random() < 0.3 else NUMBERS[rng.integers(len(NUMBERS))])
        self.row = tuple(rng.integers(1, 7, rng.integers(3)))
        self.width = 12 * int(self.dtype == object and rng.random() < 0.5)
        self.compression = rng.choice([0, 0, NONE, *[ZSTD] * 3 * HAS_PLUGINS])
        level = 0 if self.compression == NONE else rng.choice([0, 0, 1, 6])
        chunk = rng.choice([0, 40, 700, 5000])
        script.dataset(path, self.dtype, self.row, self.width, chunk, self.compression, level)
        self.parts = []

    def more(self, rng):
        converts = self.dtype.kind in "iuf" and rng.random() < 0.3
        count = rng.choice([0, 1, 3, 20, 150])
        rows = random_values(rng, NUMBERS[rng.integers(11)] if converts else self.dtype, (count, *self.row))
        self.parts.append(encoded(rows) if self.dtype == object else rows.astype(self.dtype))
        return self.parts[-1].astype(f"S{self.width}") if self.width and rng.random() < 0.5 else rows

    def check(self, dataset):
        assert dataset.dtype == (f"S{self.width}" if self.width else self.dtype)
        assert set(dataset._filters) - {"shuffle"} == {0: {"gzip"}, NONE: set(), ZSTD: {"32015"}}[self.compression]
        assert dataset.maxshape == (None, *self.row)
        expected = np.concatenate([np.empty((0, *self.row), self.dtype), *self.parts])
        assert dataset.shape == expected.shape and dataset[()].tolist() == expected.tolist()


@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_random_files_hold_what_was_appended(tmp_path, count):
    rng, script, files = np.random.default_rng(count), Script(count), {}
    for number in range(6 if count == 8 else 16):
        script.create(f"{number}.h5", memory=MIB * (number % 2), io=number % 3)
        columns = files[f"{number}.h5"] = {}
        for step in range(8):
            if step == 0 or rng.random() < 0.6:
                path = ["", "/", "a/", "/a//b/./", "données/"][rng.integers(5)] + f"d{step}"
                columns[path] = Column(rng, script, path)
            chosen = [str(path) for path in rng.permutation(list(columns)) if rng.random() < 0.7]
            script.append({path: split(rng, columns[path].more(rng), count) for path in chosen})
        script.commit()
    script.play(tmp_path)
    for name, columns in files.items():
        with h5py.File(tmp_path / name) as file:
            for path, column in columns.items():
                column.check(file[path])


def test_small_appends_in_little_memory_waste_nothing(tmp_path):
    """The unfinished chunks outgrow their share of memory many times over, and so does the spool."""
    rng, script = np.random.default_rng(5), Script(2)
    data = {f"c{index}": rng.integers(1000, size=40_000 + index) for index in range(8)}
    data["text"] = np.array([f"{row:>40}" for row in range(20_000)] + ["long" * 100_000], object)
    for name, memory, appends in [("once.h5", 0, 1), ("often.h5", MIB, 150)]:
        script.create(name, memory=memory)
        for path, values in data.items():
            script.dataset(path, values.dtype, chunk=0 if path == "text" else 100_000)
        for pieces in zip(*(np.array_split(values, appends) for values in data.values()), strict=True):
            script.append({path: split(rng, piece, 2) for path, piece in zip(data, pieces, strict=True)})
        script.commit()
    script.play(tmp_path)
    with h5py.File(tmp_path / "often.h5") as file:
        assert file["c0"].shuffle
        for path, values in data.items():
            assert np.array_equal(file[path], encoded(values) if path == "text" else values)
    assert (tmp_path / "often.h5").stat().st_size < 1.03 * (tmp_path / "once.h5").stat().st_size


def test_attributes_refusals_and_commits(tmp_path):
    script, one = Script(3), [np.array([1], "u1")] * 3
    (tmp_path / "old.h5").write_text("precious")
    script.create("old.h5", fails=(EXISTS, "old.h5"))
    script.create("old.h5", replace=1)
    script.dataset("never/committed", "u1")
    script.append({"never/committed": one})

    script.create("new.h5")
    script.dataset("g/x", "u1", compression=NONE)
    script.dataset("g/name", object, width=3)
    script.call("g", ["/empty/group"])
    script.call("g", ["g"])
    script.append({"g/x": one})
    script.attribute("/", "title", np.array("first", object))
    script.attribute("/", "title", np.array("Überlauf", object))
    script.attribute("g", "edges", np.arange(20_000.0).reshape(2, -1))
    script.attribute("g/x", "labels", np.array(["a", "bc"], object))
    script.attribute("g/x", "none", np.zeros(0, "i2"))

    script.dataset("g/x/", "i4", fails=(EXISTS, "/g/x is a dataset"))
    script.dataset("g/x/y", "i4", fails=(EXISTS, "/g/x is a dataset"))
    script.dataset("g", "i4", fails=(EXISTS, "/g is a group"))
    script.dataset("bad", "i4", row=(0,), fails=(ARGUMENT, "bad", "row_shape"))
    script.dataset("bad", "i4", row=(1 << 40, 1 << 40), fails=(ARGUMENT, "overflows"))
    script.dataset("bad", "i4", level=10, fails=(ARGUMENT, "level"))
    script.attribute("absent", "a", np.array(1), fails=(NOT_FOUND, "/absent"))
    script.append({"absent": one}, fails=(NOT_FOUND, "/absent"))
    script.append({"g": one}, fails=(ARGUMENT, "group"))
    script.append({"g/x": one, "/g/x": one}, fails=(ARGUMENT, "twice"))
    script.append({"g/x": [*one[:2], np.array([7, 256])]}, fails=(DATA, "/g/x", "256", "row 1 of rank 2", "uint8"))
    script.append({"g/x": one, "g/name": [np.array(["four"], object)] * 3}, fails=(DATA, '"four"'))
    script.append({"g/name": one}, fails=(ARGUMENT, "cannot store uint8"))
    script.call("a", lambda rank: [1, "g/x", 0, -(rank == 1), 0, None], fails=(ARGUMENT, "rank 1 gives -1"))
    script.call("a", lambda rank: [1, "g/name" if rank else "g/x", 0, 0, 0, None], fails=(MISMATCH,))
    script.call("d", lambda rank: ["y", 1, *shape_of([2 + rank]), 0, 0, 0, 0], fails=(MISMATCH,))

    script.append({"g/x": [np.array([2.0]), np.array([], "i1"), np.array([3, 4], "i8")]})
    script.commit()
    script.append({"g/x": one}, fails=(ARGUMENT, "committed"))
    script.play(tmp_path)

    assert (tmp_path / "old.h5").read_text() == "precious"
    assert {path.name for path in tmp_path.iterdir() if "h5" in path.name} == {"old.h5", "new.h5"}
    with h5py.File(tmp_path / "new.h5") as file:
        assert set(file) == {"g", "empty"} and "group" in file["empty"]
        assert list(file["g/x"]) == [1, 1, 1, 2, 3, 4] and file["g/name"].shape == (0,)
        assert dict(file.attrs) == {"title": "Überlauf"}
        assert np.array_equal(file["g"].attrs["edges"], np.arange(20_000.0).reshape(2, -1))
        assert list(file["g/x"].attrs["labels"]) == ["a", "bc"] and file["g/x"].attrs["none"].shape == (0,)
    assert (tmp_path / "new.h5").stat().st_size < 200_000
