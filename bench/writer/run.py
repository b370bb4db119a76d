#!/usr/bin/python3
"""Times a compressed write of 100 columns on 2 ranks, through plait and through parallel HDF5 at gzip 6."""

import argparse
import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

RANKS, APPENDS = 2, 1024


@dataclass(frozen=True)
class Result:
    seconds: float
    size: int


def write(program: Path, path: Path, rows: int, repeats: int, appends: int = 1, shuffle: bool = False) -> Result:
    """The best of `repeats` runs."""
    launcher = [*shlex.split(os.environ.get("PLAIT_MPIEXEC", "mpiexec")), "-n", str(RANKS)]
    command = [*launcher, *map(str, (program, path, rows, appends, int(shuffle)))]
    times = []
    for _ in range(repeats):
        path.unlink(missing_ok=True)
        times.append(float(subprocess.check_output(command, text=True, timeout=300)))
    return Result(min(times), path.stat().st_size)


def check(path: Path, reference: Path, rows: int, appends: int = 1) -> None:
    """Several appends interleave the ranks' rows."""
    with h5py.File(path) as file, h5py.File(reference) as expected:
        for name, column in expected.items():
            values = column[()].reshape(RANKS, appends, rows // appends).swapaxes(0, 1).ravel()
            if file[name].dtype != values.dtype or not np.array_equal(file[name], values):
                raise SystemExit(f"{path.name}: {name} differs from {reference.name}")
    path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--quick", action="store_true", help="a quarter of the rows, one run")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    plait, hdf5 = args.build / "bin" / "bench_writer", args.build / "bin" / "bench_writer_hdf5"
    ours, other = args.work / "writer.h5", args.work / "writer-other.h5"
    rows, repeats = (1 << 16, 1) if args.quick else (1 << 18, 3)

    once = write(plait, ours, rows, repeats)
    often = write(plait, other, rows, repeats, appends=APPENDS)
    check(other, ours, rows, APPENDS)
    peers = {}
    for name, shuffle in {"hdf5": False, "hdf5+shuffle": True}.items() if hdf5.exists() else ():
        peers[name] = write(hdf5, other, rows, 1, shuffle=shuffle)
        check(other, ours, rows)
    ours.unlink()

    print(f"{'writer':22}{'seconds':>9}{'MB':>8}{'time/plait':>12}{'plait/size':>12}  target")
    for name, result in {"plait": once, f"plait, {APPENDS} appends": often, **peers}.items():
        figures = f"{result.seconds:9.3f}{result.size / 1e6:8.1f}"
        ratios = f"{result.seconds / once.seconds:12.1f}{once.size / result.size:12.3f}"
        print(f"{name:22}{figures}{ratios}  {'at least 8; at most 1.05' if name == 'hdf5' else ''}")
    if not peers:
        print("Parallel HDF5 was not found when this was built, so there is no peer.")
    seconds = {"plait": once.seconds, **{name: result.seconds for name, result in peers.items()}}
    cases = [
        {"case": "compressed write", "seconds": seconds},
        {"case": "compressed write in small appends", "seconds": {"plait": often.seconds}},
    ]
    (args.work / "writer.json").write_text(json.dumps(cases, indent=2) + "\n")


if __name__ == "__main__":
    main()
