"""Times joining, writing and reading strings and ragged rows, beside `cat` then `sync` and h5py."""

import os
import sys
import time
from itertools import product
from pathlib import Path

import h5py
import numpy as np

from harness import MEMORY, MEMORY_BOUND_MIB, Bench, Built, Figure, Trial, Words, cache, output_of
from make_inputs import Array, inputs_for

JOIN = "ragged join"
WRITTEN_ROWS, LONGEST_PULSE = 4_096_000, 48  # the second as in write.c
APPEND_ROWS = {"ragged write, large appends": 512_000, "ragged write, small appends": 400}
READ_ROWS = {"names": 2_000_000, "pulses": 500_000}
# Of every so many rows, a run of so many is read. A run of 0 stands for one block on each rank.
SELECTIONS = {"in blocks": (0, 0), "in turns of 100": (100, 100), "one row in 100": (1, 100)}
H5PY_CONCAT = Path(__file__).parents[1] / "concat" / "h5py_concat.py"


def check_rows(dataset: h5py.Dataset, start: int, expected: Array) -> None:
    if list(map(bytes, dataset[start : start + len(expected)])) != list(map(bytes, expected)):
        raise SystemExit(f"{dataset.name} differs in the rows from {start}")


def check_join(output: Path, inputs: list[Path]) -> None:
    with h5py.File(output) as out:
        for name in "reads/name", "events/pulse":
            start = 0
            for path in inputs:
                with h5py.File(path) as file:
                    check_rows(out[name], start, file[name][()])
                    start += len(file[name])


def join(bench: Bench) -> None:
    inputs, out = inputs_for(bench, "ragged"), bench.work / "out.h5"
    cache(inputs)

    def by(program: str, words: Words) -> Trial:
        return bench.process(
            JOIN, program, words, out, (lambda: check_join(out, inputs)) if program == "plait" else None
        )

    plait = [Built("plait"), "concat", "-o", out, *inputs]
    bench.measure(
        [by("plait", plait), by("plait, 2 ranks", [*bench.launcher(2), *plait])],
        [by("cat", ["sh", "-c", 'cat "$@" > "$0" && sync', out, *inputs])],
        [by("h5py", [sys.executable, H5PY_CONCAT, out, *inputs])],
    )
    bench.target("plait over cat", bench.ratio(JOIN, "plait", "cat"), most=2)
    bench.target("memory in MiB", bench.value(JOIN, "plait", MEMORY), most=MEMORY_BOUND_MIB)


def written_values(rows: int) -> dict[str, Array]:
    names = [b"read-%0*d" % (8 + row % LONGEST_PULSE, row) for row in range(rows)]
    pulses, samples = np.empty(rows // 4, h5py.vlen_dtype(np.dtype("f4"))), np.arange(LONGEST_PULSE, dtype="f4")
    pulses[:] = [samples[: row % LONGEST_PULSE] for row in range(rows // 4)]
    return {"name": np.array(names, h5py.string_dtype()), "pulse": pulses}


def write(bench: Bench, case: str) -> None:
    rows, out = WRITTEN_ROWS // (80 if bench.quick else 1), bench.work / "out.h5"
    values, appends = written_values(rows), max(rows // APPEND_ROWS[case], 1)

    def with_plait(program: str, launcher: list[str]) -> Trial:
        def trial(build: Path) -> list[Figure]:
            seconds = float(output_of([*launcher, Built("bench_ragged_write"), rows, appends, out], build))
            with h5py.File(out) as file:
                for name, expected in values.items():
                    start = len(expected) * 7 // 8
                    check_rows(file[name], start, expected[start:])
            out.unlink()
            return [Figure(case, program, seconds)]

        return trial

    def with_h5py(_: Path) -> list[Figure]:
        began = time.perf_counter()
        with h5py.File(out, "w") as file:
            for name, column in values.items():
                dataset = file.create_dataset(
                    name, (0,), column.dtype, maxshape=(None,), chunks=(16384,), compression=1
                )
                for part in np.split(column, appends):
                    dataset.resize(len(dataset) + len(part), 0)
                    dataset[-len(part) :] = part
        os.sync()
        seconds = time.perf_counter() - began
        out.unlink()
        return [Figure(case, "h5py", seconds)]

    ours = [with_plait("plait", []), with_plait("plait, 2 ranks", bench.launcher(2))]
    bench.measure(ours, slow_peers=[with_h5py], alone=True)


def write_input(path: Path, scale: int) -> None:
    rng = np.random.default_rng(0)
    names = [f"read-{row}" + "ACGT" * (row % 7) for row in range(READ_ROWS["names"] // scale)]
    ends = np.cumsum(rng.integers(0, 60, READ_ROWS["pulses"] // scale))
    pulses = np.array(np.split(rng.random(ends[-1], np.float32), ends[:-1]), h5py.vlen_dtype(np.dtype("f4")))
    with h5py.File(path, "w") as file:
        file.create_dataset("names", data=np.array(names, h5py.string_dtype()), chunks=(4096,), compression=1)
        file["pulses"] = pulses


def read(bench: Bench, path: Path, name: str, selection: str) -> None:
    case, (length, step) = f"{name}, {selection}", SELECTIONS[selection]
    digests = set()

    def with_plait(program: str, launcher: list[str]) -> Trial:
        def trial(build: Path) -> list[Figure]:
            words = [*launcher, Built("bench_ragged_read"), str(length), str(step), name, str(path)]
            seconds, size, total = output_of(words, build).split()
            digests.add((int(size), int(total)))
            return [Figure(case, program, float(seconds))]

        return trial

    def with_h5py(_: Path) -> list[Figure]:
        began = time.perf_counter()
        with h5py.File(path) as file:
            values = file[name][:: step if length < step else 1]
        seconds = time.perf_counter() - began
        joined = np.frombuffer(b"".join(values), np.uint8)
        digests.add((len(joined), int(joined.sum())))
        return [Figure(case, "h5py", seconds)]

    ours = [with_plait("plait", []), with_plait("plait, 2 ranks", bench.launcher(2))]
    bench.measure(ours, slow_peers=[with_h5py], alone=True)
    if len(digests) > 1:
        raise SystemExit(f"{case}: the readers found different bytes: {digests}")


def run(bench: Bench) -> None:
    if bench.wants(JOIN):
        join(bench)
    for case in filter(bench.wants, APPEND_ROWS):
        write(bench, case)
    path = bench.work / "ragged.h5"
    for name, selection in product(READ_ROWS, SELECTIONS):
        if bench.wants(f"{name}, {selection}"):
            if not path.exists():
                write_input(path, 100 if bench.quick else 1)
            read(bench, path, name, selection)
    path.unlink(missing_ok=True)
