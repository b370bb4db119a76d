"""Counts what the busiest rank does in concat and in a scattered read as ranks, files and datasets grow."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from harness import Bench, Built, Figure, output_of

COUNTS = ["messages", "bytes sent", "collectives", "reads", "writes", "KiB of memory"]
COLUMNS, ROWS, FILLED_EVERY = 18, 500, 6
# Ranks, files and groups. Two files a rank, so a count that grows with the ranks shows; then more of each alone.
CASES = [(4, 8, 24), (16, 32, 24), (64, 128, 24), (4, 128, 24), (4, 8, 1000)]
QUICK_CASES = [(2, 4, 6), (4, 8, 6)]


def write_inputs(folder: Path, files: int, groups: int) -> list[Path]:
    """Event tables, mostly empty. They differ only in /g0/c0, which counts the rows of all."""
    paths = [folder / f"{number}.h5" for number in range(files)]
    rng = np.random.default_rng(0)
    with h5py.File(paths[0], "w") as file:
        for group in range(groups):
            for column in range(COLUMNS):
                values = rng.integers(0, 1000, (0 if group % FILLED_EVERY else ROWS, 1), "u4")
                file.create_dataset(
                    f"g{group}/c{column}", data=values, chunks=(128, 1), maxshape=(None, 1), compression=1
                )
    for path in paths[1:]:
        shutil.copyfile(paths[0], path)
    for number, path in enumerate(paths):
        with h5py.File(path, "r+") as file:
            file["g0/c0"][:, 0] = np.arange(number * ROWS, (number + 1) * ROWS)
    return paths


def measure(bench: Bench, ranks: int, files: int, groups: int) -> None:
    size = f"{ranks} ranks, {files} files, {groups * COLUMNS} datasets"
    if not bench.wants(size):
        return
    folder = bench.work / "scale"
    folder.mkdir(exist_ok=True)
    inputs, output = write_inputs(folder, files, groups), folder / "out.h5"

    def trial(build: Path) -> Iterator[Figure]:
        output.unlink(missing_ok=True)
        for job in "concat", "read":
            said = output_of([*bench.launcher(ranks), Built("bench_scale"), job, output, *inputs], build)
            yield Figure(f"{job}, {size}", "plait", 0, dict(zip(COUNTS, map(float, said.split()))))
        with h5py.File(output) as file:
            if not np.array_equal(file["g0/c0"][:, 0], np.arange(files * ROWS)):
                raise SystemExit(f"wrong values on {ranks} ranks")

    bench.measure([trial])
    shutil.rmtree(folder)


def run(bench: Bench) -> None:
    bench.repeats = 1  # counts need no median
    for case in QUICK_CASES if bench.quick else CASES[:2] if bench.brief else CASES:
        measure(bench, *case)
