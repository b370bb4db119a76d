"""Times broadcasts and sums of star forests, beside PETSc's if the build found it."""

import json
from collections.abc import Iterator
from pathlib import Path

from harness import MOST_SLOWDOWN, Bench, Built, Figure, output_of

SIZES = [(8, 200), (48, 20_000), (160, 1_000_000)]  # cells along a rank's cube, and its random leaves
PEERS = ["PETSc basic", "PETSc neighbor"]


def run(bench: Bench) -> None:
    def trial(build: Path) -> Iterator[Figure]:
        for side, leaves in SIZES[: 2 if bench.quick or bench.brief else None]:
            words = [*bench.launcher(2), Built("bench_forest"), side, leaves, 3 if bench.quick else 21]
            figures = (Figure(**json.loads(line)) for line in output_of(words, build).splitlines())
            yield from (figure for figure in figures if bench.wants(figure.case))

    bench.measure([trial], alone=bench.other is not None and not (bench.other / "bin/bench_forest").exists())
    for case in [case for case, program in bench.medians if program == PEERS[0] and not bench.brief]:
        peer = bench.fastest(case, PEERS)
        bench.target(f"{case}, over {peer}", bench.ratio(case, "plait", peer), most=MOST_SLOWDOWN)
