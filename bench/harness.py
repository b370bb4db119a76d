"""What the benchmarks share: their options, launching and timing programs, taking turns, and the table of results.

A part is a folder with a run.py, whose `run(bench)` hands trials to `bench.measure`. A trial runs one program of the
build that it is given, and returns its figures. So any trial of plait can also be run on another build.
"""

from __future__ import annotations

import argparse
import math
import os
import re
import shlex
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

MOST_SLOWDOWN = 1.05
MEMORY_BOUND_MIB = 256 + 128
TIMEOUT_SECONDS = 900
GRIDS = ["2x1x1x1", "1x1x1x4", "1x1x1x2", "4x1x1x1", "1x2x2x1"]
SITE_SIZE = 576
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
}
# The units of what is noted of a whole process. Memory is the peak of the largest one.
CPU, MEMORY, SIZE = "s of CPU", "MiB", "MB written"


@dataclass(frozen=True)
class Figure:
    """What one program took for one case. The names of plait's start with "plait", and its main one is just that."""

    case: str
    program: str
    seconds: float  # 0 where only counts matter
    notes: dict[str, float] = field(default_factory=dict)  # by unit


class Built(str):
    """In a command, the name of a program of whichever build is being measured."""


Words = Sequence[object]
Trial = Callable[[Path], Iterable[Figure]]
Medians = dict[tuple[str, str], Figure]  # by case and program


def add_options(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("--build", type=Path, required=True)
    option("--work", type=Path, required=True, help="inputs are kept here for the next run, about 7 GB")
    option("--quick", action="store_true", help="small sizes and one run, to see that all works")
    option("--brief", action="store_true", help="leave out the peers, and cases that repeat another at another size")
    option("--against", type=Path, metavar="BUILD", help="take turns with another build, which has the same MPI")
    option("--only", action="append", metavar="TEXT", help="the cases whose names hold this text; repeatable")
    option("--repeats", type=int, default=3, help="runs to take the median of (default 3)")
    option("--grid", action="append", help="for file and lime: ranks along each axis, such as 1x1x1x2; repeatable")
    option("--ph5concat", type=Path, default=os.environ.get("PH5CONCAT"), help="the original ph5_concat")
    option("--mppnccombine", type=Path, default=os.environ.get("MPPNCCOMBINE"), help="FRE-NCtools' program")
    option("--mppnccombine-fast", type=Path, default=os.environ.get("MPPNCCOMBINE_FAST"), help="with the same MPI")
    option("--anndata-python", type=Path, default=os.environ.get("ANNDATA_PYTHON"), help="a Python with anndata, dask")
    option("--hdf5plugin-python", type=Path, default=os.environ.get("HDF5PLUGIN_PYTHON"), help="a Python that has it")
    option("--redev", type=Path, help="a program on redev's library with bench_couple's options and output")


def command(words: Words, build: Path) -> list[str]:
    return [str(build / "bin" / word if isinstance(word, Built) else word) for word in words]


def output_of(words: Words, build: Path) -> str:
    """Standard error is shown only after a failure, since warnings would break up the table."""
    line = command(words, build)
    done = subprocess.run(line, check=False, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    if done.returncode:
        raise SystemExit(f"{done.stderr}{shlex.join(line)[:500]}: exit code {done.returncode}")
    return done.stdout


def seconds_of(words: Words, build: Path) -> float:
    began = time.perf_counter()
    output_of(words, build)
    return time.perf_counter() - began


def cache(paths: Iterable[Path]) -> None:
    """Brings the files into the page cache."""
    for path in set(paths):
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass


def dd_write(case: str, path: Path, size: int) -> Trial:
    """The storage's own speed at writing and syncing."""

    def trial(build: Path) -> list[Figure]:
        words = ["dd", "if=/dev/zero", f"of={path}", "bs=4M", f"count={size}", "iflag=count_bytes", "conv=fsync"]
        seconds = seconds_of([*words, "status=none"], build)
        path.unlink()
        os.sync()
        return [Figure(case, "dd", seconds)]

    return trial


def medians_of(figures: Iterable[Figure]) -> Medians:
    runs: dict[tuple[str, str], list[Figure]] = {}
    for figure in figures:
        runs.setdefault((figure.case, figure.program), []).append(figure)
    medians = {}
    for name, each in runs.items():
        notes = {unit: statistics.median(run.notes[unit] for run in each) for unit in each[0].notes}
        medians[name] = Figure(*name, statistics.median(run.seconds for run in each), notes)
    return medians


def slowdown(ours: Figure, theirs: Figure) -> float:
    """The ratio of the times, or where there are only counts, the largest ratio among those."""
    if ours.seconds:
        return ours.seconds / theirs.seconds
    return max(max(count, 1) / max(theirs.notes[unit], 1) for unit, count in ours.notes.items())


def rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def print_row(figure: Figure, program: str, comparison: str) -> None:
    seconds = f"{rounded(figure.seconds)} s" if figure.seconds >= 0.1 else f"{figure.seconds * 1000:.3g} ms"
    notes = ", ".join(f"{rounded(value)} {unit}" for unit, value in figure.notes.items())
    row = f"{figure.case:42} {program:24}{seconds if figure.seconds else '':>11}  {comparison:28} {notes}"
    print(row.rstrip(), flush=True)


class Bench:
    """One part's run: the options, and the figures so far."""

    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.work = work
        self.build: Path = options.build.resolve()
        self.other: Path | None = options.against and options.against.resolve()
        self.quick: bool = options.quick
        self.brief: bool = options.brief
        self.repeats: int = 1 if self.quick else options.repeats
        self.grids: list[str] = options.grid or GRIDS[: 2 if self.brief else None]
        self.ph5concat: Path | None = options.ph5concat and options.ph5concat.resolve()
        self.mppnccombine: Path | None = options.mppnccombine and options.mppnccombine.resolve()
        self.mppnccombine_fast: Path | None = options.mppnccombine_fast and options.mppnccombine_fast.resolve()
        self.anndata_python: Path | None = options.anndata_python and options.anndata_python.absolute()
        self.hdf5plugin_python: Path | None = options.hdf5plugin_python and options.hdf5plugin_python.absolute()
        self.redev: Path | None = options.redev and options.redev.resolve()
        self._only: list[str] = options.only or [""]
        self.medians: Medians = {}
        self.slowdowns: dict[str, float] = {}  # this build's over the other's, by case and program

    def wants(self, case: str) -> bool:
        return any(text in case for text in self._only)

    def has(self, program: str) -> bool:
        return (self.build / "bin" / program).exists()

    def configured(self, name: str) -> str:
        found = re.search(rf"^{name}:\w+=(.*)$", (self.build / "CMakeCache.txt").read_text(), re.MULTILINE)
        return found[1] if found else ""

    def launcher(self, ranks: int | str) -> list[str]:
        """`ranks` is a count, or a grid such as 1x2x2x1."""
        words = shlex.split(os.environ.get("PLAIT_MPIEXEC") or self.configured("MPIEXEC_EXECUTABLE"))
        return [*words, "-n", str(math.prod(map(int, str(ranks).split("x"))))]

    def process(
        self,
        case: str,
        program: str,
        words: Words,
        output: Path,
        check: Callable[[], None] | None = None,
        start_from: Path | None = None,
    ) -> Trial:
        """Times a whole process that writes `output`, or changes a copy of `start_from` there.

        `check` looks at the first output that this build gives.
        """
        usage, pending = self.work / "usage.txt", [check] if check else []

        def trial(build: Path) -> list[Figure]:
            output.unlink(missing_ok=True)
            if start_from:
                shutil.copyfile(start_from, output)
            os.sync()
            # A child's peak memory starts at its parent's, so a small program has to start it.
            seconds = seconds_of(["/usr/bin/time", "-f%U %S %M", f"-o{usage}", *words], build)
            user, system, kibibytes = map(float, usage.read_text().split())
            notes = {CPU: user + system, MEMORY: kibibytes / 1024}
            if output.exists() and not start_from:
                notes[SIZE] = output.stat().st_size / 1e6
            if pending and build == self.build:
                pending.pop()()
            output.unlink(missing_ok=True)
            return [Figure(case, program, seconds, notes)]

        return trial

    def measure(
        self, ours: Sequence[Trial], peers: Sequence[Trial] = (), slow_peers: Sequence[Trial] = (), alone: bool = False
    ) -> None:
        """Runs the trials in turns, but each slow peer once, and prints the medians. `alone` spares the other build."""
        figures: list[Figure] = []
        others: list[Figure] = []
        builds = [(self.build, figures), *([(self.other, others)] if self.other and not alone else [])]
        for _ in range(self.repeats):
            for trial in ours:
                for build, found in builds:
                    found.extend(trial(build))
            for trial in () if self.brief else peers:
                figures.extend(trial(self.build))
            # Whichever runs second may find the caches warmer, or the disk busier.
            builds.reverse()
        for trial in () if self.brief else slow_peers:
            figures.extend(trial(self.build))
        self._report(medians_of(figures), medians_of(others))

    def _report(self, medians: Medians, others: Medians) -> None:
        self.medians.update(medians)
        cases = list(dict.fromkeys(case for case, _ in medians))
        for (case, program), figure in sorted(medians.items(), key=lambda item: cases.index(item[0][0])):
            if self.brief and not program.startswith("plait"):
                continue
            ratio = self.ratio(case, program, "plait") if figure.seconds and program != "plait" else None
            print_row(figure, program, f"{ratio:.2f} of plait's time" if ratio else "")
            if program.startswith("plait") and (case, program) in others:
                ratio = self.slowdowns[f"{case}: {program}"] = slowdown(figure, others[case, program])
                verdict = ": MISSED" if ratio > MOST_SLOWDOWN and not self.quick else ""
                print_row(others[case, program], "  on the other build", f"this takes {ratio:.2f}{verdict}")

    def value(self, case: str, program: str, unit: str = "") -> float | None:
        """The median of a note, or without `unit` of the seconds. None if that was not measured."""
        figure = self.medians.get((case, program))
        if figure is None:
            return None
        return figure.notes[unit] if unit else figure.seconds

    def ratio(self, case: str, program: str, over: str, unit: str = "") -> float | None:
        return quotient(self.value(case, program, unit), self.value(case, over, unit))

    def fastest(self, case: str, programs: Iterable[str]) -> str:
        return min(programs, key=lambda program: self.value(case, program) or math.inf)

    def target(self, text: str, value: float | None, least: float = 0, most: float = math.inf) -> None:
        if value is None:
            return
        missed = "" if least <= value <= most or self.quick else ": MISSED"
        print(f"  {text}: {rounded(value)} (target: {f'at least {least}' if least else f'at most {most}'}{missed})")


def quotient(above: float | None, below: float | None) -> float | None:
    return above / below if above is not None and below else None
