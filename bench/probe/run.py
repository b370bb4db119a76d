"""Checks that the bandwidth which `plait probe` reports on one rank agrees with dd's."""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Built, Figure, output_of, seconds_of

BLOCK = 4 << 20
CASES = ["write posix", "read posix", "write direct", "read direct"]


def measure(bench: Bench, folder: Path, size: int) -> None:
    def figure(case: str, program: str, seconds: float) -> Figure:
        return Figure(case, program, seconds, {"MB/s": size / 1e6 / seconds})

    def probe(build: Path) -> Iterator[Figure]:
        report = json.loads(output_of([Built("plait"), "probe", folder, f"--size={size}", "--json"], build))
        for result in report["results"]:
            case = f"{result['test']} {result['method']}"
            if case in CASES and result["total"] and not result["shared"]:
                yield figure(case, "plait", size / result["total"])

    def dd(build: Path) -> Iterator[Figure]:
        words = ["dd", f"bs={BLOCK}", "status=none"]
        for method, direct in ("posix", False), ("direct", True):
            path = folder / method
            write = ["if=/dev/zero", f"of={path}", f"count={size // BLOCK}", "conv=fsync", *["oflag=direct"] * direct]
            yield figure(f"write {method}", "dd", seconds_of([*words, *write], build))
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            read = [f"if={path}", f"of={os.devnull}", *["iflag=direct"] * direct]
            yield figure(f"read {method}", "dd", seconds_of([*words, *read], build))
            path.unlink()

    bench.measure([probe], [dd])


def run(bench: Bench) -> None:
    if any(map(bench.wants, CASES)):
        with tempfile.TemporaryDirectory(dir=bench.work) as folder:
            measure(bench, Path(folder), (32 if bench.quick else 256) << 20)
