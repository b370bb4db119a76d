"""Times whole `plait concat` processes beside `cat` then `sync`, an h5py script and, if it is given, ph5concat."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from harness import MEMORY, MEMORY_BOUND_MIB, SIZE, Bench, Built, Trial, Words, cache, output_of, quotient
from make_inputs import inputs_for

MOST_CHECKED = 100
VERIFIED = "plait --verify"
KEY = ["--key", "/spill/evt"]


def check(output: Path, inputs: list[Path]) -> None:
    """Compares a spread of the output's datasets with the inputs', as h5py reads them."""
    with h5py.File(output) as out:
        names: list[str] = []
        out.visit(names.append)
        names = [
            name for name in names if isinstance(out[name], h5py.Dataset) and len(out[name]) and ".seq" not in name
        ]
        ends = dict.fromkeys(names[:: len(names) // MOST_CHECKED + 1], 0)
        for path in inputs:
            with h5py.File(path) as file:
                for name, start in ends.items():
                    ends[name] += len(file[name])
                    if not np.array_equal(out[name][start : ends[name]], file[name][()]):
                        raise SystemExit(f"{name} differs from {path}")
        if not ends or any(len(out[name]) != end for name, end in ends.items()):
            raise SystemExit("the output has the wrong number of rows")


class Join:
    """The ways to join one list of inputs."""

    def __init__(self, bench: Bench, case: str, inputs: list[Path]) -> None:
        self.bench, self.case, self.inputs = bench, case, inputs
        self.out, listing = bench.work / "out.h5", bench.work / "list.txt"
        listing.write_text("".join(f"{path}\n" for path in inputs))
        cache(inputs)
        self.files = ["-i", listing, "-o", self.out]
        self.plait = [Built("plait"), "concat", *self.files]

    def by(self, program: str, words: Words) -> Trial:
        checker = partial(check, self.out, self.inputs) if program == "plait" else None
        return self.bench.process(self.case, program, words, self.out, checker)

    def both_ways(self) -> list[Trial]:
        return [self.by("plait", self.plait), self.by("plait, 2 ranks", [*self.bench.launcher(2), *self.plait])]

    def verified(self) -> Trial:
        return self.by(VERIFIED, [*self.plait, "--verify"])

    def original(self, *options: str) -> list[Trial]:
        words = [*self.bench.launcher(2), self.bench.ph5concat, "-q", *self.files, *options]
        return [self.by("ph5concat", words)] if self.bench.ph5concat else []

    def script(self) -> Trial:
        return self.by("h5py", [sys.executable, Path(__file__).with_name("h5py_concat.py"), self.out, *self.inputs])


def tables(bench: Bench) -> None:
    join = Join(bench, "tables", inputs_for(bench, "tables"))
    keyed = join.by("plait --key", [*join.plait, *KEY])
    drop_in = join.by("plait's drop-in", [*bench.launcher(2), Built("ph5_concat"), "-q", *join.files])
    bench.measure([*join.both_ways(), keyed, drop_in], slow_peers=[*join.original(), join.script()])
    bench.measure([join.verified()], alone=True)
    ratio, peer = partial(bench.ratio, "tables"), bench.fastest("tables", ["ph5concat", "h5py"])
    for program in "plait", "plait, 2 ranks":
        bench.target(f"the faster peer over {program}", ratio(peer, program), least=10)
    bench.target("with --key over without", ratio("plait --key", "plait"), most=1.25)
    bench.target("size over ph5concat's", ratio("plait", "ph5concat", SIZE), most=1)
    bench.target("ph5concat over the drop-in", ratio("ph5concat", "plait's drop-in"), least=4)


def beside_cat(bench: Bench, kind: str, most: float, *original_options: str) -> None:
    join = Join(bench, kind, inputs_for(bench, kind))
    cat = join.by("cat", ["sh", "-c", 'cat "$@" > "$0" && sync', join.out, *join.inputs])
    launcher = join.by("launcher", [*bench.launcher(2), Built("bench_empty")])
    bench.measure(join.both_ways(), [cat, launcher], join.original(*original_options))
    bench.measure([join.verified()], alone=True)
    bench.target("plait over cat", bench.ratio(kind, "plait", "cat"), most=most)
    launched, idle = bench.ratio(kind, "plait, 2 ranks", "cat"), bench.ratio(kind, "launcher", "cat")
    if launched and idle:
        bench.target("2 ranks, less the launcher, over cat", launched - idle, most=most)


def frames(bench: Bench) -> None:
    beside_cat(bench, "frames", 1.5)


def snapshot(bench: Bench) -> None:
    beside_cat(bench, "snapshot", 1, "-c")


def nova(bench: Bench) -> None:
    join = Join(bench, "nova", inputs_for(bench, "nova", files=8))
    bench.measure(join.both_ways(), slow_peers=[*join.original(), join.script()])
    bench.measure([join.verified()], alone=True)


def growth(bench: Bench) -> None:
    """The same amount of data in many small files and in a few large ones."""
    if bench.brief:
        return
    few = inputs_for(bench, "tables", files=4)
    cases = {
        "growth, few files": few,
        "growth, ten times the files": few * 10,
        "growth, ten times the rows": inputs_for(bench, "tables", files=4, scale=10),
    }
    for case, inputs in cases.items():
        print(f"{len(inputs)} files of {inputs[0].stat().st_size / 1e6:.1f} MB")
        join = Join(bench, case, inputs)
        bench.measure([join.by("plait", join.plait)])
    first, *larger = cases
    for case in larger:
        bench.target(case, quotient(bench.value(case, "plait"), bench.value(first, "plait")), most=10)


def append(bench: Bench) -> None:
    inputs, earlier, seconds = inputs_for(bench, "tables"), bench.work / "earlier.h5", []
    for joined in [inputs] if bench.brief else [inputs, inputs * 10]:
        case = f"append one file to {len(joined)}"
        join = Join(bench, case, joined)
        output_of([*join.plait, *KEY, "--force", "--quiet"], bench.build)
        join.out.rename(earlier)
        words = [Built("plait"), "concat", "--append", "-o", join.out, inputs[0]]
        checker = partial(check, join.out, [*joined, inputs[0]]) if joined is inputs else None
        bench.measure([bench.process(case, "plait", words, join.out, checker, start_from=earlier)])
        seconds.append(bench.value(case, "plait"))
    earlier.unlink()
    if len(seconds) == 2:
        bench.target("appending to the larger over the smaller", quotient(seconds[1], seconds[0]), most=2)


def run(bench: Bench) -> None:
    for section in tables, frames, snapshot, nova, growth, append:
        if bench.wants(section.__name__):
            section(bench)
    peaks = [figure.notes[MEMORY] for figure in bench.medians.values() if figure.program.startswith("plait")]
    bench.target("plait's most memory, in MiB", max(peaks, default=None), most=MEMORY_BOUND_MIB)
