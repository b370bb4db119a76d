"""Reads shuffled batches on one thread: `make KIND FILE`, or `PROGRAM FILE BATCH MEMORY`, which prints the seconds of
one batch. A program is `plait` or one of h5py's ways."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Read = Callable[[Array], Array]
SECONDS = 0.25


def images(rng: np.random.Generator, count: int) -> Array:
    """Smooth shades with some noise."""
    rows, columns, _ = np.indices((64, 64, 3))
    slopes = rng.uniform(-1, 1, (2, 256, 1, 1, 3))
    shades = (128 + slopes[0] * rows + slopes[1] * columns).astype("u1")
    return np.asarray(shades[rng.integers(256, size=count)] + rng.integers(4, size=(count, 64, 64, 3), dtype="u1"))


def make(kind: str, path: str) -> None:
    """48 MiB of values."""
    rng = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        if kind == "images":
            file.create_dataset("x", data=images(rng, 4096), chunks=(4, 64, 64, 3), compression="gzip")
        else:
            features = rng.normal(size=(384 * 1024, 32)).round(2).astype("f4")
            file.create_dataset("x", data=features, chunks=(512, 32), compression="gzip")


def plait_reader(path: str, memory: int) -> Read:
    import plait

    table = plait.Table(path, context=plait.Context("self", memory=memory, threads=1))
    return lambda rows: table.read("x", rows)


def h5py_reader(way: str, path: str, memory: int) -> Read:
    """Its cache is as large as the part of `memory` in which plait keeps chunks."""
    dataset = h5py.File(path, rdcc_nbytes=memory // 2, rdcc_nslots=100_003)["x"]
    row_shape, dtype = dataset.shape[1:], dataset.dtype

    def read_sorted(rows: Array) -> Array:
        ascending, places = np.unique(rows, return_inverse=True)
        return np.asarray(dataset[ascending][places])

    def read_each(rows: Array) -> Array:
        values = np.empty((len(rows), *row_shape), dtype)
        for place, row in enumerate(rows.tolist()):
            values[place] = dataset[row]
        return values

    return {"sorted": read_sorted, "each": read_each}[way]


def seconds_of_a_batch(read: Read, path: str, batch: int) -> float:
    """Once every chunk has been asked for."""
    with h5py.File(path) as file:
        count, height = len(file["x"]), file["x"].chunks[0]
    rng = np.random.default_rng(1)
    for rows in rng.permutation(np.arange(0, count, height)).reshape(-1, 32):
        read(rows)
    seconds, batches = 0.0, 0
    while seconds < SECONDS:
        rows = rng.choice(count, batch, replace=False)
        began = time.process_time()
        values = read(rows)
        seconds += time.process_time() - began
        batches += 1
    with h5py.File(path) as file:
        if not np.array_equal(values, [file["x"][row] for row in rows]):
            raise SystemExit("a batch has wrong values")
    return seconds / batches


def main(action: str, *words: str) -> None:
    if action == "make":
        make(*words)
        return
    path, batch, memory = words[0], int(words[1]), int(words[2])
    read = plait_reader(path, memory) if action == "plait" else h5py_reader(action, path, memory)
    print(seconds_of_a_batch(read, path, batch))


if __name__ == "__main__":
    main(*sys.argv[1:])
