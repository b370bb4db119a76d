"""Seeded blocks of datasets in every kind of storage, judged by numpy; and what reading them costs."""

import itertools
import os
import pickle
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from manual import blocks as examples
from programs import BUILD, Program

SEED = int(os.environ.get("PLAIT_SEED", "17"))
STORAGES = ["gzip", "chunked", "contiguous", "holes", "scaleoffset", "compact", "virtual", "unwritten"]
STYLES = ["any", "all", "columns"]
RECORD = np.dtype([("id", "i4"), ("weight", "f8")])
ENUM = h5py.enum_dtype({f"label{code}": code for code in range(100)}, "u2")
WIDER = {RECORD: np.dtype([("weight", "f4"), ("id", "i8")]), np.dtype("c8"): np.dtype("c16")}


def draw_values(rng, kind, shape):
    numbers = rng.integers(0, 100, shape)
    if kind in ("text", "S5"):
        return np.char.mod("v%d", numbers).astype(h5py.string_dtype() if kind == "text" else kind)
    if kind == "ragged":
        values = np.empty(shape, h5py.vlen_dtype(np.dtype("i2")))
        for place in np.ndindex(*shape):
            values[place] = np.arange(numbers[place] % 3 + 2, dtype="i2")
        return values
    if kind == RECORD:
        return np.rec.fromarrays([numbers, numbers / 4], RECORD).view(np.ndarray)
    return (numbers % 2 if kind == "?" else numbers).astype(kind)


def store(file, name, values, storage, chunk):
    like = {"shape": values.shape, "dtype": values.dtype}
    if storage == "virtual":
        layout = h5py.VirtualLayout(**like)
        layout[...] = h5py.VirtualSource(file.create_dataset(f"sources/{name}", data=values, chunks=chunk))
        file.create_virtual_dataset(name, layout)
    elif storage == "compact" and values.nbytes < 60000:
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        properties.set_layout(h5py.h5d.COMPACT)
        file.create_dataset(name, data=values, dcpl=properties)
    elif storage in ("holes", "unwritten"):
        dataset = file.create_dataset(name, **like, chunks=chunk if storage == "holes" else None, fillvalue=3)
        for part in itertools.islice(dataset.iter_chunks(), 1, 300, 3) if storage == "holes" else []:
            dataset[part] = values[part]
    else:
        filters = {"gzip": {"compression": 1}, "scaleoffset": {"scaleoffset": 0}, "chunked": {}}.get(storage)
        options = {} if filters is None else {"chunks": chunk, "maxshape": [None] * values.ndim, **filters}
        file.create_dataset(name, data=values, **options)


class Inputs:
    """Three files. A dataset is in the first, or in all, and then each stores it in its own way."""

    def __init__(self, folder):
        self.folder, self.datasets = folder, []
        rng = np.random.default_rng(SEED)
        self.files = [h5py.File(folder / f"{number}.h5", "w") for number in range(3)]
        for storage, axes in itertools.product(STORAGES, (1, 2, 3)):
            self.add(rng, rng.choice(["i2", ">i4", "u1", "i8"]), rng.integers(1, 60 // axes, axes), [storage])
            self.add(rng, "i4", rng.integers(1, 30 // axes, axes), [storage, *rng.choice(STORAGES, 2)])
        for kind, storage in itertools.product(["text", "S5", "ragged", "?", "f2", "c8", RECORD, ENUM], STORAGES[:3]):
            self.add(rng, kind, rng.integers(2, 12, 2), [storage] * rng.choice([1, 3]))
        self.add(rng, "f4", rng.integers(2, 7, 5), ["gzip"])
        # With the least memory, these take several passes, rounds and slices, and their cells several pieces.
        self.add(rng, "f8", [500, 300], ["contiguous"])
        self.add(rng, "f8", [40, 60, 50], ["gzip"], (32, 40, 40))
        self.add(rng, "f4", [300, 400], ["gzip"], (3, 10))
        self.add(rng, "text", [60, 100], ["gzip"], (20, 50))
        for kind in "f8", "text":
            for file in self.files:
                file[f"scalar_{kind}"] = draw_values(rng, kind, (1,))[0]
            self.datasets += [self.as_written(f"scalar_{kind}", count) for count in (1, 3)]
        for file in self.files:
            file.close()

    def add(self, rng, kind, shape, storages, chunk=None):
        name = f"d{len(self.datasets)}"
        for file, storage in zip(self.files, storages):
            values = draw_values(rng, kind, shape)
            store(file, f"{name}/x", values, storage, chunk or tuple(rng.integers(1, np.add(values.shape, 1))))
        self.datasets.append(self.as_written(f"{name}/x", len(storages)))

    def as_written(self, path, count):
        """The files, and what h5py finds in them: the values, and the chunks if plait reads nothing else."""
        parts = [file[path] for file in self.files[:count]]
        values = [np.array(part.asstr()[()], object) if h5py.check_string_dtype(part.dtype) else part for part in parts]
        whole = np.concatenate([np.atleast_1d(each[...]) for each in values]) if count > 1 else values[0][...]
        is_counted = all(part.chunks and part.scaleoffset is None and not part.dtype.hasobject for part in parts)
        chunks = self.list_chunks(parts) if is_counted else None
        return {"files": [f"{number}.h5" for number in range(count)], "path": path, "whole": whole, "chunks": chunks}

    @staticmethod
    def list_chunks(parts):
        """For each element its chunk's number, and for each chunk its stored size."""
        numbers, sizes = [], [0]
        for part in parts:
            numbers.append(np.zeros(part.shape, int))
            for place in part.iter_chunks():
                try:
                    sizes.append(len(part.id.read_direct_chunk([axis.start for axis in place])[1]))
                except (RuntimeError, OSError, ValueError):  # a hole
                    continue
                numbers[-1][place] = len(sizes) - 1
        return np.concatenate(numbers), np.array(sizes)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return Inputs(tmp_path_factory.mktemp("blocks"))


def block_of(rng, start, count, stride):
    axes = len(start)
    layout = [rng.permutation(axes).tolist(), *rng.integers(0, 3, (2, axes)).tolist()]
    return [[int(number) for number in numbers] for numbers in (start, count, stride)] + [layout]


def draw_block(rng, shape):
    start = rng.integers(0, np.maximum(shape // rng.choice([1, 4]), 1))
    stride = rng.choice([1, 1, 1, 2, 3, 11], len(shape))
    most = -((start - shape) // stride)
    return block_of(rng, start, np.where(rng.random(len(shape)) < 0.5, most, rng.integers(0, most + 1)), stride)


def draw_blocks(rng, shape, style, size):
    """A list for each rank."""
    ones = np.ones_like(shape)
    if style == "all" or not len(shape):
        return [[block_of(rng, 0 * ones, shape, ones)] * (rank != 1) for rank in range(size)]
    if style == "columns":
        columns = [block_of(rng, [*0 * ones[1:], at], [*shape[:-1], 1], ones) for at in range(shape[-1])]
        owners = rng.integers(0, size + 1, len(columns))
        return [[block for block, owner in zip(columns, owners) if owner == rank] for rank in range(size)]
    return [[draw_block(rng, shape) for _ in range(rng.choice([0, 1, 1, 4]))] for _ in range(size)]


def draw_case(rng, dataset, style, size):
    whole = dataset["whole"]
    is_plain = whole.dtype.kind in "iuf"
    return {
        "files": dataset["files"],
        "path": dataset["path"],
        "blocks": draw_blocks(rng, np.array(whole.shape, int), style, size),
        "dtype": rng.choice([whole.dtype.name, "f4", "i8"]) if is_plain else WIDER.get(whole.dtype),
        "into_views": is_plain and rng.random() < 0.6,
        "is_cramped": int(whole.size > 5000 or rng.random() < 0.3),
    }


def select(array, block):
    return array[(*(slice(first, first + length * step, step) for first, length, step in zip(*block[:3])), ...)]


def python_in(folder):
    return Program(sys.executable, cwd=folder, env={"PYTHONPATH": f"{BUILD}/python", "OPENBLAS_NUM_THREADS": 1})


def run_cases(folder, cases, size):
    (folder / "cases.pickle").write_bytes(pickle.dumps(cases))
    python_in(folder)(Path(__file__).with_name("block_reader.py"), ranks=size)
    return list(zip(*(pickle.loads((folder / f"results{rank}.pickle").read_bytes()) for rank in range(size))))


def assert_same(got, expected, dtype):
    assert got.shape == expected.shape and (dtype is None or got.dtype == dtype)
    if expected.dtype.names:
        assert all((got[name] == expected[name]).all() for name in expected.dtype.names)
    elif expected.dtype.hasobject:
        assert all(np.array_equal(a, b) for a, b in zip(got.flat, expected.flat))
    else:
        assert got.tobytes() == expected.astype(dtype or expected.dtype).tobytes()


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_random_blocks(inputs, size):
    rng = np.random.default_rng([SEED, size])
    drawn = []
    for dataset in inputs.datasets:
        count = 3 if dataset["whole"].size > 5000 else 1
        styles = rng.choice(STYLES, count, replace=False, p=[0.6, 0.2, 0.2])
        styles = [style for style in styles if rng.random() < 2 / size]  # more ranks than cores are slow
        drawn += [(dataset, draw_case(rng, dataset, style, size)) for style in styles]
    for (dataset, case), results in zip(drawn, run_cases(inputs.folder, [case for _, case in drawn], size)):
        print(case["files"], case["path"])
        for blocks, result in zip(case["blocks"], results):
            assert result["halos_are_whole"] and len(result["got"]) == len(blocks)
            for block, got in zip(blocks, result["got"]):
                assert_same(got, select(dataset["whole"], block), case["dtype"])
        if dataset["chunks"] and not case["is_cramped"]:
            numbers, sizes = dataset["chunks"]
            wanted = [select(numbers, block).ravel() for blocks in case["blocks"] for block in blocks]
            assert sum(result["read"] for result in results) == sizes[np.unique(np.concatenate([[0], *wanted]))].sum()


def test_only_shared_chunks_are_sent_and_their_decoding_is_shared_too(tmp_path):
    rng = np.random.default_rng(SEED)
    values = rng.random((12, 90, 1200))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=values, chunks=(4, 30, 400), fletcher32=True)
    case = {"files": "a.h5", "path": "x", "dtype": "f8", "into_views": False, "is_cramped": 0}
    own = [[block_of(rng, [0, 0, 400 * rank], [12, 90, 400], [1, 1, 1])] for rank in range(3)]
    woven = [[block_of(rng, [0, rank, 0], [12, 30, 1200], [1, 3, 1])] for rank in range(3)]
    apart, together = run_cases(tmp_path, [{**case, "blocks": own}, {**case, "blocks": woven}], 3)
    assert [result["read"] for result in apart] == [values.nbytes // 3 + 9 * 4] * 3
    assert max(result["sent"] for result in apart) < values.nbytes / 500
    assert sum(result["read"] for result in together) == values.nbytes + 27 * 4
    assert max(result["read"] for result in together) < 0.4 * values.nbytes
    assert sum(result["sent"] for result in together) < 0.67 * values.nbytes + 30000


def test_the_manual(tmp_path):
    with h5py.File(tmp_path / "restart.h5", "w") as file:
        file["field"] = np.arange(48).reshape(8, 6)
    checks = """
whole, rank = np.arange(48).reshape(8, 6), plait.world().rank
assert (start, count) == ((rank // 2 * 4, rank % 2 * 3), (4, 3))
assert (field == np.pad(whole[start[0] :, start[1] :][:4, :3], 1)).all() and (preview == whole[::4, ::2]).all()
assert (np.hstack(traces) == whole[:, [1, 4, 5]]).all()
"""
    python_in(tmp_path)("-c", examples("blocks", "python")[0] + checks, ranks=4)
