"""Times the table reader on strings and ragged rows, beside h5py."""

import time
from pathlib import Path

import h5py
import numpy as np

from harness import Bench, Built, Figure, Trial, output_of

ROWS = {"names": 2_000_000, "pulses": 500_000}
# Of every so many rows, a run of so many is read. A run of 0 stands for one block on each rank.
SELECTIONS = {"in blocks": (0, 0), "in turns of 100": (100, 100), "one row in 100": (1, 100)}


def write_input(path: Path, scale: int) -> None:
    rng = np.random.default_rng(0)
    names = [f"read-{row}" + "ACGT" * (row % 7) for row in range(ROWS["names"] // scale)]
    ends = np.cumsum(rng.integers(0, 60, ROWS["pulses"] // scale))
    pulses = np.array(np.split(rng.random(ends[-1], np.float32), ends[:-1]), h5py.vlen_dtype(np.dtype("f4")))
    with h5py.File(path, "w") as file:
        file.create_dataset("names", data=np.array(names, h5py.string_dtype()), chunks=(4096,), compression=1)
        file["pulses"] = pulses


def measure(bench: Bench, path: Path, name: str, selection: str) -> None:
    case, (length, step) = f"{name}, {selection}", SELECTIONS[selection]
    digests = set()

    def with_plait(program: str, launcher: list[str]) -> Trial:
        def trial(build: Path) -> list[Figure]:
            words = [*launcher, Built("bench_ragged_reads"), str(length), str(step), name, str(path)]
            seconds, size, total = output_of(words, build).split()
            digests.add((int(size), int(total)))
            return [Figure(case, program, float(seconds), {})]

        return trial

    def with_h5py(_: Path) -> list[Figure]:
        began = time.perf_counter()
        with h5py.File(path) as file:
            values = file[name][:: step if length < step else 1]
        seconds = time.perf_counter() - began
        joined = np.frombuffer(b"".join(values), np.uint8)
        digests.add((len(joined), int(joined.sum())))
        return [Figure(case, "h5py", seconds, {})]

    ours = [with_plait("plait", []), with_plait("plait, 2 ranks", bench.launcher(2))]
    bench.measure(ours, slow_peers=[with_h5py], alone=True)
    if len(digests) > 1:
        raise SystemExit(f"{case}: the readers found different bytes: {digests}")


def run(bench: Bench) -> None:
    cases = [(name, selection) for name in ROWS for selection in SELECTIONS if bench.wants(f"{name}, {selection}")]
    if not cases:
        return
    path = bench.work / "ragged_reads.h5"
    write_input(path, 100 if bench.quick else 1)
    for name, selection in cases:
        measure(bench, path, name, selection)
    path.unlink()
