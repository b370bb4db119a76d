"""Times a gauge field's write and read on several grids, beside `dd conv=fsync` and, if it was built in, LEMON."""

import os
import tempfile
from pathlib import Path

from harness import SITE_SIZE, Bench, Built, Figure, dd_write, output_of

# An action's peer, and the most that plait may take of that peer's time.
TARGETS = {"write": ("dd", 1.15), "read": ("lemon", 1.0), "read-cached": ("lemon", 1.0)}


def measure(bench: Bench, grid: str) -> None:
    length = 16 if bench.quick else 32

    def trial(build: Path) -> list[Figure]:
        """The program checks every number that it reads."""
        with tempfile.TemporaryDirectory(dir=bench.work) as folder:
            said = output_of([*bench.launcher(grid), Built("bench_lime"), folder, length, *grid.split("x")], build)
        os.sync()
        rows = map(str.split, said.splitlines())
        return [Figure(f"{action} on {grid}", program, float(seconds)) for action, program, seconds in rows]

    bench.measure([trial], [dd_write(f"write on {grid}", bench.work / "dd.bin", length**4 * SITE_SIZE)])
    for action, (peer, most) in TARGETS.items():
        bench.target(f"{action} over {peer}'s", bench.ratio(f"{action} on {grid}", "plait", peer), most=most)


def run(bench: Bench) -> None:
    for grid in bench.grids:
        if any(bench.wants(f"{action} on {grid}") for action in TARGETS):
            measure(bench, grid)
