"""Counts the read calls of `plait concat`, and times it with half a millisecond added to each."""

import json
import time
from pathlib import Path

from harness import Bench, Built, Figure, Trial, cache, output_of, quotient
from make_inputs import inputs_for

MIB = 2**20
READS = "reads"
FILES = {"tables": 16, "nova": 8}


def join(bench: Bench, case: str, program: str, inputs: list[Path], launcher: list[str]) -> Trial:
    output = bench.work / "out.h5"
    slowed = ["env", f"LD_PRELOAD={bench.build / 'lib' / 'libbench_slow_reads.so'}"]

    def trial(build: Path) -> list[Figure]:
        began = time.perf_counter()
        report = output_of([*launcher, *slowed, Built("plait"), "concat", "--json", "-fo", output, *inputs], build)
        seconds = time.perf_counter() - began
        output.unlink()
        counts = json.loads(report)["counts"]
        return [Figure(case, program, seconds, {READS: counts["reads"], "MiB read": counts["bytes_read"] / MIB})]

    return trial


def measure(bench: Bench, kind: str) -> None:
    inputs, case = inputs_for(bench, kind, files=FILES[kind]), f"{kind}, slow reads"
    launchers: dict[str, list[str]] = {"plait": [], "plait, 2 ranks": bench.launcher(2)}
    cache(inputs)
    bench.measure([join(bench, case, program, inputs, launcher) for program, launcher in launchers.items()])
    allowed = 10 * len(inputs) + 2 * sum(path.stat().st_size for path in inputs) / MIB
    for program in launchers:
        bench.target(
            f"{program}: reads over 10 a file and 2 a MiB", quotient(bench.value(case, program, READS), allowed), most=1
        )


def run(bench: Bench) -> None:
    for kind in filter(bench.wants, FILES):
        measure(bench, kind)
