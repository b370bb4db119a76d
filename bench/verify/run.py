"""Times whole `plait verify` processes beside `--through-hdf5`. The targets are for `--against` a build of 1.0.0."""

from __future__ import annotations

from harness import MEMORY, MEMORY_BOUND_MIB, Bench, Built, Trial, cache, output_of, quotient
from make_inputs import inputs_for

FILES = {"tables": 16, "frames": 16, "tiny": 20_000}
LEAST_GAIN = 5


def measure(bench: Bench, kind: str) -> None:
    case, inputs = f"verify {kind}", inputs_for(bench, kind, FILES[kind])
    joined, listing = bench.work / "joined.h5", bench.work / "list.txt"
    listing.write_text("".join(f"{path}\n" for path in inputs))
    output_of([Built("plait"), "concat", "--force", "-o", joined, "-i", listing], bench.build)
    cache([*inputs, joined])

    def by(program: str, *words: object) -> Trial:
        return bench.process(case, program, [Built("plait"), *words, "-i", listing], bench.work / "out.h5")

    bench.measure([by("plait", "verify", joined)])
    if not bench.brief:
        through_hdf5 = by("plait --through-hdf5", "verify", "--through-hdf5", joined)
        both = by("plait concat --verify", "concat", "--verify", "-o", bench.work / "out.h5")
        bench.measure([through_hdf5, both], alone=True)
    joined.unlink()
    bench.target("the other build over this", quotient(1, bench.slowdowns.get(f"{case}: plait")), least=LEAST_GAIN)


def run(bench: Bench) -> None:
    for kind in FILES:
        if bench.wants(f"verify {kind}"):
            measure(bench, kind)
    peaks = [figure.notes[MEMORY] for figure in bench.medians.values()]
    bench.target("plait's most memory, in MiB", max(peaks, default=None), most=MEMORY_BOUND_MIB)
