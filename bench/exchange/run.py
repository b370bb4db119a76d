"""Times plait's exchange beside MPI_Alltoallv and, in a build with -DPLAIT_BENCH_ZOLTAN=ON, Zoltan_Comm."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import Bench, Built, Figure, output_of

LARGE, SMALL = 8 << 20, 4 << 10  # bytes of items on each rank


def launch(bench: Bench, build: Path, ranks: int, size: int, repeats: int) -> dict[str, Any]:
    """What the program says of each case. In it the methods take turns, and must deliver the same bytes."""
    lines = output_of([*bench.launcher(ranks), Built("bench_exchange"), size, repeats], build).splitlines()
    return {f"{said['pattern']}, {said['order']}, {said['item_size']} B": said for said in map(json.loads, lines)}


def times(bench: Bench, size: int, suffix: str) -> None:
    def trial(build: Path) -> Iterator[Figure]:
        for name, said in launch(bench, build, 2, size, 5 if bench.quick else 21).items():
            for use in "reused", "once":
                case = f"{name}, {use}{suffix}"
                if bench.wants(case) and (size == LARGE or said["item_size"] == 64):
                    yield from (Figure(case, method, seconds) for method, seconds in said[use].items())

    bench.measure([trial])


def run(bench: Bench) -> None:
    times(bench, LARGE, "")
    if bench.brief:
        return
    peers = {program for _, program in bench.medians} - {"plait"}
    for case in [case for case, program in bench.medians if program == "plait"]:
        most = 0.5 if case.startswith("mostly-self, shuffled") else 1.05
        bench.target(f"{case}, over the faster peer", bench.ratio(case, "plait", bench.fastest(case, peers)), most=most)
    times(bench, SMALL, ", 4 KiB")

    def messages(build: Path) -> Iterator[Figure]:
        for name, said in launch(bench, build, 8, 256 << 10, 1).items():
            counts = {"messages to plan": said["plan_messages"], "to exchange": said["exchange_messages"]}
            yield Figure(f"{name}, 8 ranks", "plait", 0, counts)

    if not bench.quick and bench.wants("8 ranks"):
        bench.repeats = 1  # counts need no median
        bench.measure([messages])
