"""What the benchmark of codecs does through h5py and hdf5plugin: `make CODEC FRAMES FILE...`, and `join` or `check`,
each with `CODEC OUT INPUT...`."""

from __future__ import annotations

import os
import sys
from typing import Any

import h5py
import numpy as np

FRAME = (128, 256)
CHUNK_FRAMES = 16


def storage(codec: str) -> dict[str, Any]:
    shape = {"dtype": "u2", "chunks": (CHUNK_FRAMES, *FRAME), "maxshape": (None, *FRAME)}
    if codec == "lzf":
        return {**shape, "compression": "lzf", "shuffle": True}
    import hdf5plugin

    filters = {
        "zstd": {**hdf5plugin.Zstd(), "shuffle": True},
        "lz4": {**hdf5plugin.LZ4(), "shuffle": True},
        "blosc": hdf5plugin.Blosc("lz4"),
        "bitshuffle": hdf5plugin.Bitshuffle(cname="lz4"),
    }
    return {**shape, **filters[codec]}


def make(codec: str, frames: int, paths: list[str]) -> None:
    """Counts of photons around a bright spot. Each file is a frame longer than whole chunks, so none line up."""
    rows, columns = np.indices(FRAME)
    rate = 0.2 + 300 / (1 + ((rows - 60) ** 2 + (columns - 130) ** 2) / 50)
    rng = np.random.default_rng(0)
    stock = rng.poisson(rate, (4 * CHUNK_FRAMES, *FRAME)).astype("u2")
    for path in paths:
        order = (np.arange(frames + 1) + rng.integers(len(stock))) % len(stock)
        with h5py.File(path, "w") as file:
            file.create_dataset("x", data=stock[order], **storage(codec))


def join(codec: str, output: str, inputs: list[str]) -> None:
    with h5py.File(output, "w") as out:
        joined = out.create_dataset("x", (0, *FRAME), **storage(codec))
        for path in inputs:
            with h5py.File(path) as file:
                start = len(joined)
                joined.resize(start + len(file["x"]), axis=0)
                joined[start:] = file["x"][()]
    with open(output, "rb") as written:
        os.fsync(written.fileno())


def check(codec: str, output: str, inputs: list[str]) -> None:
    wanted = storage(codec)["compression"]
    with h5py.File(output) as out:
        joined, end = out["x"], 0
        for path in inputs:
            with h5py.File(path) as file:
                start, end = end, end + len(file["x"])
                if not np.array_equal(joined[start:end], file["x"]):
                    raise SystemExit(f"the frames differ from {path}")
        if len(joined) != end or str(wanted) not in joined._filters:
            raise SystemExit("the output has the wrong length or codec")


if __name__ == "__main__":
    action, name, first, *others = sys.argv[1:]
    if action == "make":
        make(name, int(first), others)
    else:
        {"join": join, "check": check}[action](name, first, others)
