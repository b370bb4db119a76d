#!/usr/bin/python3
"""Times a gauge field's write and read on several grids, beside `dd conv=fsync` and, if it was built in, LEMON."""

import argparse
import json
import math
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

SITE_SIZE = 576
GRIDS = ["2x1x1x1", "1x1x1x2", "4x1x1x1", "1x2x2x1", "1x1x1x4"]
COLUMNS = ["plait", "plait-raw", "dd", "lemon"]
# An action's peer, and the most that plait may take of that peer's time.
TARGETS = {"write": ("dd", 1.15), "read": ("lemon", 1.0), "read-cached": ("lemon", 1.0)}


def time_dd(path: Path, size: int) -> float:
    words = ["dd", "if=/dev/zero", f"of={path}", "bs=4M", f"count={size}", "iflag=count_bytes", "conv=fsync"]
    began = time.perf_counter()
    subprocess.run([*words, "status=none"], check=True)
    return time.perf_counter() - began


def measure(build: Path, work: Path, grid: str, length: int, repeats: int) -> dict[str, dict[str, float]]:
    """The median seconds, by action and program. The benchmark checks every number that it reads."""
    ranks = grid.split("x")
    launcher = [*shlex.split(os.environ.get("PLAIT_MPIEXEC", "mpiexec")), "-n", str(math.prod(map(int, ranks)))]
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(repeats):
        with tempfile.TemporaryDirectory(dir=work) as folder:
            times["write"]["dd"].append(time_dd(Path(folder) / "dd", length**4 * SITE_SIZE))
        os.sync()
        with tempfile.TemporaryDirectory(dir=work) as folder:
            words = [*launcher, str(build / "bin" / "bench_lime"), folder, str(length), *ranks]
            for line in subprocess.check_output(words, text=True, timeout=600).splitlines():
                action, program, seconds = line.split()
                times[action][program].append(float(seconds))
        os.sync()
    return {action: {name: statistics.median(runs) for name, runs in times[action].items()} for action in TARGETS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--quick", action="store_true", help="a 16^4 lattice, one run")
    parser.add_argument("--grid", action="append", help="ranks along t, z, y and x, as 1x1x1x2; repeatable")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)

    results = []
    print(f"{'grid':9}{'action':13}{'plait':>8}{'raw':>8}{'dd':>8}{'LEMON':>8}{'ratio':>7}  target")
    for grid in args.grid or GRIDS:
        length, repeats = (16, 1) if args.quick else (32, args.repeats)
        for action, seconds in measure(args.build, args.work, grid, length, repeats).items():
            peer, most = TARGETS[action]
            line = "".join(f"{seconds[name]:8.3f}" if name in seconds else " " * 8 for name in COLUMNS)
            if peer in seconds:
                ratio = seconds["plait"] / seconds[peer]
                line += f"{ratio:7.2f}  at most {most} of {peer}{'' if ratio <= most or args.quick else ': MISSED'}"
            print(f"{grid:9}{action:13}{line}", flush=True)
            raw = seconds.pop("plait-raw", None)
            results.append({"case": f"{action} {grid}", "seconds": seconds})
            if raw is not None:
                results.append({"case": f"{action} raw {grid}", "seconds": {**seconds, "plait": raw}})
    (args.work / "lime.json").write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
