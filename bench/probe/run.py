#!/usr/bin/python3
"""Checks that the bandwidth which `plait probe` reports on one rank agrees with dd's."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

BLOCK = 4 << 20


def time_dd(*words: str) -> float:
    began = time.perf_counter()
    subprocess.run(["dd", f"bs={BLOCK}", "status=none", *words], check=True)
    return time.perf_counter() - began


def with_dd(folder: Path, size: int) -> dict[str, float]:
    seconds = {}
    for method, direct in (("posix", False), ("direct", True)):
        path = folder / method
        write = ["if=/dev/zero", f"of={path}", f"count={size // BLOCK}", "conv=fsync", *["oflag=direct"] * direct]
        seconds[f"write {method}"] = time_dd(*write)
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        seconds[f"read {method}"] = time_dd(f"if={path}", f"of={os.devnull}", *["iflag=direct"] * direct)
        path.unlink()
    return seconds


def with_plait(program: Path, folder: Path, size: int) -> dict[str, float]:
    report = json.loads(subprocess.check_output([str(program), "probe", str(folder), f"--size={size}", "--json"]))
    measured = [one for one in report["results"] if one["total"] and not one["shared"]]
    return {f"{one['test']} {one['method']}": size / one["total"] for one in measured}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--quick", action="store_true", help="32 MiB, one run")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    size, repeats = (32 << 20, 1) if args.quick else (256 << 20, 5)

    ours: dict[str, list[float]] = defaultdict(list)
    theirs: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory(dir=args.work) as folder:
        for _ in range(repeats):
            probed = with_plait(args.build / "bin" / "plait", Path(folder), size)
            for case, seconds in with_dd(Path(folder), size).items():
                ours[case].append(probed[case])
                theirs[case].append(seconds)

    results = []
    print(f"{'MB/s':14}{'plait':>8}{'dd':>8}{'ratio':>7}  target: within the range of dd's runs")
    for case, runs in theirs.items():
        plait, dd = statistics.median(ours[case]), statistics.median(runs)
        rates = [size / 1e6 / seconds for seconds in (plait, dd, max(runs), min(runs))]
        print(f"{case:14}{rates[0]:8.0f}{rates[1]:8.0f}{dd / plait:7.2f}  {rates[2]:.0f} to {rates[3]:.0f}")
        results.append({"case": case, "seconds": {"plait": plait, "dd": dd}})
    (args.work / "probe.json").write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
