#!/usr/bin/python3
"""Times the scan of HDF5 files (their trees and chunk lists) as plait parses them and as HDF5 does."""

import argparse
import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np


@dataclass(frozen=True)
class Workload:
    """Groups of columns in 128-row gzip chunks. One group in `filled_every` has rows."""

    name: str
    files: int
    groups: int
    columns: int
    filled_every: int
    rows: int
    libver: str = "earliest"
    target: float = 0


WORKLOADS = [
    Workload("tables", files=16, groups=56, columns=15, filled_every=2, rows=10_880, target=0.1),
    Workload("tables-latest", files=16, groups=56, columns=15, filled_every=2, rows=10_880, libver="latest"),
    Workload("nova", files=8, groups=1000, columns=18, filled_every=6, rows=500),
]


def write_inputs(workload: Workload, folder: Path, count: int) -> list[Path]:
    """Copies of one file: a scan remembers kinds of dataset, never files."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number}.h5" for number in range(count)]
    rng = np.random.default_rng(0)
    with h5py.File(paths[0], "w", libver=workload.libver) as file:
        for group in range(workload.groups):
            rows = workload.rows if group % workload.filled_every == 0 else 0
            for column in range(workload.columns):
                values = rng.integers(0, 1000, (rows, 1)).astype(["f4", "u4", "u2"][column % 3])
                file.create_dataset(
                    f"g{group}/c{column}", data=values, chunks=(128, 1), maxshape=(None, 1), compression=1
                )
    for path in paths[1:]:
        shutil.copyfile(paths[0], path)
    return paths


def scan(program: Path, parser: str, paths: list[Path], repeats: int) -> tuple[float, list[str]]:
    """The best time, and the datasets, chunks and digest."""
    runs = [
        subprocess.check_output([str(program), parser, *map(str, paths)], text=True).split() for _ in range(repeats)
    ]
    return min(float(run[0]) for run in runs), runs[0][1:4]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--quick", action="store_true", help="two files of each kind, one run")
    args = parser.parse_args()
    program, folder = args.build / "bin" / "bench_scan", args.work / "scan"

    results = []
    print(f"{'case':14}{'datasets':>10}{'chunks':>10}{'plait':>9}{'HDF5':>9}{'ratio':>7}  target")
    for workload in WORKLOADS:
        paths = write_inputs(workload, folder, 2 if args.quick else workload.files)
        ours, found = scan(program, "plait", paths, 1 if args.quick else 3)
        theirs, expected = scan(program, "hdf5", paths, 1)
        shutil.rmtree(folder)
        if found != expected:
            raise SystemExit(f"{workload.name}: plait found {found}, and HDF5 {expected}")
        target = f"under {workload.target} s" if workload.target and not args.quick else ""
        print(f"{workload.name:14}{found[0]:>10}{found[1]:>10}{ours:9.3f}{theirs:9.3f}{theirs / ours:7.1f}  {target}")
        results.append({"case": workload.name, "seconds": {"plait": ours, "hdf5": theirs}})
    (args.work / "scan.json").write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
