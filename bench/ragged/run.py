"""Times joining and writing strings and ragged rows, beside `cat` then `sync` and h5py."""

import os
import sys
import time
from pathlib import Path

import h5py
import numpy as np

from harness import MEMORY, MEMORY_BOUND_MIB, Bench, Built, Figure, Trial, Words, cache, output_of
from make_inputs import Array, inputs_for

JOIN, WRITE = "ragged join", "ragged write"
ROWS, APPENDS, LONGEST_PULSE = 4_096_000, 8, 48  # as in write.c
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


def write(bench: Bench) -> None:
    rows, out = ROWS // (100 if bench.quick else 1), bench.work / "out.h5"
    values = written_values(rows)

    def with_plait(program: str, launcher: list[str]) -> Trial:
        def trial(build: Path) -> list[Figure]:
            seconds = float(output_of([*launcher, Built("bench_ragged_write"), rows, out], build))
            with h5py.File(out) as file:
                for name, expected in values.items():
                    start = len(expected) * 7 // 8
                    check_rows(file[name], start, expected[start:])
            out.unlink()
            return [Figure(WRITE, program, seconds)]

        return trial

    def with_h5py(_: Path) -> list[Figure]:
        began = time.perf_counter()
        with h5py.File(out, "w") as file:
            for name, column in values.items():
                dataset = file.create_dataset(
                    name, (0,), column.dtype, maxshape=(None,), chunks=(16384,), compression=1
                )
                for part in np.split(column, APPENDS):
                    dataset.resize(len(dataset) + len(part), 0)
                    dataset[-len(part) :] = part
        os.sync()
        seconds = time.perf_counter() - began
        out.unlink()
        return [Figure(WRITE, "h5py", seconds)]

    ours = [with_plait("plait", []), with_plait("plait, 2 ranks", bench.launcher(2))]
    bench.measure(ours, slow_peers=[with_h5py], alone=True)


def run(bench: Bench) -> None:
    for case, measure in (JOIN, join), (WRITE, write):
        if bench.wants(case):
            measure(bench)
