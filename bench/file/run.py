"""Times block writes and reads of a lattice beside `dd conv=fsync` and MPI-IO's own collective calls."""

from pathlib import Path

import numpy as np

from harness import SITE_SIZE, Bench, Built, Figure, Trial, dd_write, output_of


def measure(bench: Bench, grid: str) -> None:
    path, edge = bench.work / "blocks.bin", 16 if bench.quick else 32
    write, read = f"block write on {grid}", f"block read on {grid}"

    def by(program: str, method: str) -> Trial:
        def trial(build: Path) -> list[Figure]:
            path.unlink(missing_ok=True)
            said = output_of([*bench.launcher(grid), Built("bench_file"), method, path, edge, *grid.split("x")], build)
            sample = np.memmap(path, dtype=np.int64, mode="r")[::61]
            if not np.array_equal(sample, np.arange(0, edge**4 * SITE_SIZE // 8, 61)):
                raise SystemExit(f"{method} on {grid} wrote a wrong file")
            path.unlink()
            return [Figure(case, program, float(seconds)) for case, seconds in zip((write, read), said.split())]

        return trial

    if not bench.wants(write) and not bench.wants(read):
        return
    ours = [by("plait", "posix")] if bench.brief else [by("plait", "posix"), by("plait mpiio", "mpiio")]
    bench.measure(ours, [by("MPI-IO", "view"), dd_write(write, path, edge**4 * SITE_SIZE)])
    bench.target("the write over dd's", bench.ratio(write, "plait", "dd"), most=1.15)
    bench.target("the read over MPI-IO's", bench.ratio(read, "plait", "MPI-IO"), most=1)


def run(bench: Bench) -> None:
    for grid in bench.grids:
        measure(bench, grid)
