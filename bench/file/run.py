#!/usr/bin/python3
"""Times block writes and reads of a lattice beside `dd conv=fsync` and MPI-IO's own collective calls."""

import argparse
import json
import math
import os
import shlex
import subprocess
import time
from pathlib import Path

import numpy as np

SITE_SIZE = 576
GRIDS = ["2x1x1x1", "1x1x1x2", "4x1x1x1", "1x2x2x1", "1x1x1x4"]
METHODS = {"plait": "posix", "plait mpiio": "mpiio", "MPI-IO": "view"}


def with_dd(path: Path, size: int) -> float:
    began = time.perf_counter()
    words = ["dd", "if=/dev/zero", f"of={path}", "bs=4M", f"count={size}", "iflag=count_bytes", "conv=fsync"]
    subprocess.run([*words, "status=none"], check=True)
    seconds = time.perf_counter() - began
    path.unlink()
    return seconds


def with_method(program: Path, method: str, path: Path, edge: int, grid: str) -> list[float]:
    """Seconds to write and to read."""
    parts = grid.split("x")
    launcher = [*shlex.split(os.environ.get("PLAIT_MPIEXEC", "mpiexec")), "-n", str(math.prod(map(int, parts)))]
    said = subprocess.check_output([*launcher, str(program), method, str(path), str(edge), *parts], timeout=300)
    sample = np.memmap(path, dtype=np.int64, mode="r")[::61]
    if not np.array_equal(sample, np.arange(0, edge**4 * SITE_SIZE // 8, 61)):
        raise SystemExit(f"{method} on {grid} wrote a wrong file")
    path.unlink()
    return [float(word) for word in said.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--quick", action="store_true", help="a 16^4 lattice, one run")
    parser.add_argument("--grid", action="append", help="ranks along each axis, slowest first, such as 1x1x1x2")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    program, path = args.build / "bin" / "bench_file", args.work / "blocks.bin"
    path.unlink(missing_ok=True)
    edge, repeats = (16, 1) if args.quick else (32, args.repeats)

    cases = []
    print(f"{'seconds':16}{''.join(f'{name:>13}' for name in [*METHODS, 'dd'])}  plait/peer")
    for grid in args.grid or GRIDS:
        writes: dict[str, float] = dict.fromkeys([*METHODS, "dd"], math.inf)
        reads: dict[str, float] = dict.fromkeys(METHODS, math.inf)
        for _ in range(repeats):
            writes["dd"] = min(writes["dd"], with_dd(path, edge**4 * SITE_SIZE))
            for name, method in METHODS.items():
                writing, reading = with_method(program, method, path, edge, grid)
                writes[name], reads[name] = min(writes[name], writing), min(reads[name], reading)
        for job, seconds, peer, target in (("write", writes, "dd", 1.15), ("read", reads, "MPI-IO", 1.0)):
            cases.append({"case": f"block {job} on {grid}", "seconds": seconds})
            figures = "".join(f"{value:13.3f}" for value in seconds.values())
            ratio = seconds["plait"] / seconds[peer]
            print(f"{job:6}{grid:10}{figures:52}  {ratio:.2f} of {peer}; target {target}", flush=True)
    (args.work / "file.json").write_text(json.dumps(cases, indent=2) + "\n")


if __name__ == "__main__":
    main()
