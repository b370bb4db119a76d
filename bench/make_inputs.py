#!/usr/bin/python3
"""Writes the inputs of the concat and keys benchmarks. The same arguments give the same values.

tables    event tables: many (rows, 1) columns in 128-row gzip chunks, many empty groups, run/subrun/evt keys
frames    detector images, one shuffled gzip chunk a frame
snapshot  simulation particles, contiguous and uncompressed
nova      the shape of NOvA's production files: 18,000 datasets in 1,000 groups, five in six empty
"""

import argparse
import multiprocessing
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from harness import Bench

Array = NDArray[Any]
Random = np.random.Generator


def column(rng: Random, index: int, rows: int) -> Array:
    kind = index % 4
    if kind == 0:
        return rng.normal(0, 300, rows).astype("f4")
    if kind == 1:
        return rng.poisson(12, rows).astype("u4")
    if kind == 2:
        return np.where(rng.random(rows) < 0.7, -5, rng.random(rows)).astype("f4")
    return rng.integers(0, 3, rows).astype("u2")


def put(group: h5py.Group, name: str, values: Array) -> None:
    values = values.reshape(len(values), 1) if values.ndim == 1 else values
    width = values.shape[1]
    group.create_dataset(name, data=values, chunks=(128, width), maxshape=(None, width), compression=6)


def table(group: h5py.Group, number: int, rng: Random, events: Array, columns: int) -> h5py.Group:
    put(group, "run", np.full(len(events), 11981, "u4"))
    put(group, "subrun", np.full(len(events), number, "u4"))
    put(group, "evt", events)
    for index in range(columns):
        put(group, f"col{index}", column(rng, index, len(events)))
    return group


def tables(file: h5py.File, number: int, rng: Random, scale: float) -> None:
    events = np.cumsum(rng.integers(1, 4, int(rng.integers(2400, 3000) * scale))).astype("u4")
    table(file.create_group("spill"), number, rng, events, 4)
    for index in range(24):
        repeated = np.repeat(events, rng.poisson(1 + index % 8, len(events)))
        table(file.create_group(f"rec.t{index:02}"), number, rng, repeated, 12)
    for index in range(40):
        table(file.create_group(f"empty.t{index:02}"), number, rng, events[:0], 9)
    mapped = np.repeat(events, rng.poisson(0.5, len(events)))
    hits = rng.integers(1, 255, (len(mapped), 4000), dtype=np.uint8)
    group = table(file.create_group("rec.maps"), number, rng, mapped, 0)
    put(group, "map", hits * (rng.random(hits.shape, dtype=np.float32) < 0.02))


def nova(file: h5py.File, number: int, rng: Random, scale: float) -> None:
    events = np.arange(int(rng.integers(400, 600) * scale), dtype="u4")
    table(file.create_group("spill"), number, rng, events, 15)
    for index in range(1, 1000):
        repeated = np.repeat(events, rng.poisson(2 * (index % 6 == 0), len(events)))
        table(file.create_group(f"rec.g{index:03}"), number, rng, repeated, 15)


def frames(file: h5py.File, number: int, rng: Random, scale: float) -> None:
    count, pixels = int(rng.integers(28, 36) * scale), 512 * 1024
    group = file.create_group("entry")
    data = group.create_dataset(
        "data", (count, pixels), "u2", chunks=(1, pixels), maxshape=(None, pixels), compression=6, shuffle=True
    )
    for frame in range(count):
        data[frame] = rng.poisson(3, pixels)
    group["time"] = (number * 1e3 + np.arange(count, dtype="f8")).reshape(count, 1)


def snapshot(file: h5py.File, number: int, rng: Random, scale: float) -> None:
    rows = int(rng.integers(1_400_000, 1_700_000) * scale)
    group = file.create_group("PartType1")
    group["Coordinates"] = rng.random((rows, 3))
    group["Velocities"] = rng.standard_normal((rows, 3), dtype=np.float32)
    group["ParticleIDs"] = (number * 2**32 + rng.permutation(rows).astype("u8")).reshape(rows, 1)


KINDS = {maker.__name__: maker for maker in (tables, frames, snapshot, nova)}


def write(kind: str, path: Path, number: int, scale: float) -> None:
    with h5py.File(path.with_suffix(".tmp"), "w") as file:
        KINDS[kind](file, number, np.random.default_rng(number), scale)
    path.with_suffix(".tmp").rename(path)


def make(kind: str, folder: Path, files: int = 16, scale: float = 1) -> list[Path]:
    """Writes those of part_0000.h5 ... that the folder lacks, and list.txt."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder.resolve() / f"part_{number:04}.h5" for number in range(files)]
    with multiprocessing.Pool() as pool:
        pool.starmap(write, [(kind, path, number, scale) for number, path in enumerate(paths) if not path.exists()], 1)
    (folder / "list.txt").write_text("".join(f"{path}\n" for path in paths))
    return paths


def inputs_for(bench: Bench, kind: str, files: int = 16, scale: float = 1) -> list[Path]:
    """In the work folder. A quick run gets two files with a tenth of the rows."""
    folder = bench.work / (kind if scale == 1 else f"{kind}-{scale}")
    return make(kind, folder, 2, scale / 10) if bench.quick else make(kind, folder, files, scale)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=16)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the rows in each file")
    make(**vars(parser.parse_args()))
