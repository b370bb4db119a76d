#!/usr/bin/python3
"""Counts what the busiest rank does in concat and in a scattered read as ranks, files and datasets grow."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np

COUNTS = ["messages", "bytes sent", "collectives", "reads", "writes", "memory KiB"]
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--quick", action="store_true", help="2 and 4 ranks only")
    args = parser.parse_args()
    program, folder = args.build / "bin" / "bench_scale", args.work / "scale"
    launcher, output = shlex.split(os.environ.get("PLAIT_MPIEXEC", "mpiexec")), folder / "out.h5"

    results = []
    print(f"{'job':8}{'ranks':>6}{'files':>6}{'datasets':>9}" + "".join(f"{name:>13}" for name in COUNTS))
    for ranks, files, groups in QUICK_CASES if args.quick else CASES:
        folder.mkdir(parents=True, exist_ok=True)
        inputs = write_inputs(folder, files, groups)
        for job in ["concat", "read"]:
            words = [*launcher, "-n", str(ranks), str(program), job, str(output), *map(str, inputs)]
            counts = [int(word) for word in subprocess.check_output(words, timeout=600).split()]
            row = f"{job:8}{ranks:6}{files:6}{groups * COLUMNS:9}" + "".join(f"{count:13}" for count in counts)
            print(row, flush=True)
            case = f"{job}-{ranks}-{files}-{groups * COLUMNS}"
            results.append({"case": case, "seconds": {}, "counts": dict(zip(COUNTS, counts))})
        with h5py.File(output) as file:
            if not np.array_equal(file["g0/c0"][:, 0], np.arange(files * ROWS)):
                raise SystemExit(f"wrong values on {ranks} ranks")
        shutil.rmtree(folder)
    (args.work / "scale.json").write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
