#!/usr/bin/python3
"""Times whole `plait concat` processes beside `cat` then `sync`, an h5py script and, if it is given, ph5concat."""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

import h5py
import make_inputs
import numpy as np
from h5py_concat import dataset_names

Words = Sequence[object]
LAUNCHER = [*shlex.split(os.environ.get("PLAIT_MPIEXEC", "mpiexec")), "-n", "2"]
MEMORY_TARGET = (256 + 128) << 20
MOST_CHECKED = 100


@dataclass(frozen=True)
class Timing:
    seconds: float
    size: int
    memory: int  # the peak of the largest process


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.bin, self.work, self.quick = args.build.resolve() / "bin", args.work.resolve(), args.quick
        self.ph5concat: Optional[Path] = args.ph5concat
        self.out, self.list = self.work / "out.h5", self.work / "list.txt"
        self.repeats = 1 if self.quick else args.repeats
        self.inputs: list[Path] = []
        self.results: list[dict[str, object]] = []

    def make(self, kind: str, files: int = 16, scale: float = 1) -> list[Path]:
        folder = kind + ("" if scale == 1 else f"-{scale}") + ("-quick" if self.quick else "")
        return make_inputs.make(kind, self.work / folder, 2 if self.quick else files, scale / (10 if self.quick else 1))

    def use(self, inputs: list[Path]) -> None:
        """Also brings them into the page cache."""
        self.inputs = inputs
        self.list.write_text("".join(f"{path}\n" for path in inputs))
        subprocess.run(["cat", *set(inputs)], stdout=subprocess.DEVNULL, check=True)

    def once(self, words: Words, start_from: Optional[Path] = None) -> Timing:
        self.out.unlink(missing_ok=True)
        if start_from:
            shutil.copyfile(start_from, self.out)
        os.sync()
        peak = self.work / "peak.txt"
        began = time.perf_counter()
        timed = ["/usr/bin/time", "-f%M", f"-o{peak}", *map(str, words)]
        subprocess.run(timed, stdout=subprocess.DEVNULL, check=True, timeout=1800)
        seconds = time.perf_counter() - began
        return Timing(seconds, self.out.stat().st_size if self.out.exists() else 0, int(peak.read_text()) << 10)

    def check(self) -> None:
        """Compares a spread of the output's datasets with the inputs', as h5py reads them."""
        with h5py.File(self.out) as out:
            names = [name for name in dataset_names(out) if len(out[name]) and ".seq" not in name]
            ends = dict.fromkeys(names[:: len(names) // MOST_CHECKED + 1], 0)
            for path in self.inputs:
                with h5py.File(path) as file:
                    for name, start in ends.items():
                        ends[name] += len(file[name])
                        if not np.array_equal(out[name][start : ends[name]], file[name][()]):
                            raise SystemExit(f"{name} differs from {path}")
            if not ends or any(len(out[name]) != end for name, end in ends.items()):
                raise SystemExit("the output has the wrong number of rows")

    def plait(self, *options: str) -> Words:
        return [self.bin / "plait", "concat", "-o", self.out, "-i", self.list, *options]

    def compare(self, case: str, quick: dict[str, Words], slow: Optional[dict[str, Words]] = None) -> dict[str, Timing]:
        """Takes turns at the quick commands, for their medians, and runs each slow one once. Checks the first."""
        runs: dict[str, list[Timing]] = {name: [] for name in quick}
        for repeat in range(self.repeats):
            for name, words in quick.items():
                runs[name].append(self.once(words))
                if repeat == 0 and name == next(iter(quick)):
                    self.check()
        runs.update({name: [self.once(words)] for name, words in (slow or {}).items()})
        middle = {name: sorted(each, key=lambda run: run.seconds)[len(each) // 2] for name, each in runs.items()}
        for name, run in middle.items():
            over = "  over the memory target" if name.startswith("plait") and run.memory > MEMORY_TARGET else ""
            print(f"{case:22}{name:18}{run.seconds:8.2f} s{run.size / 1e6:9.1f} MB{run.memory >> 20:6} MiB{over}")
        self.results.append({"case": case, "seconds": {name: run.seconds for name, run in middle.items()}})
        return middle

    def target(self, text: str, ratio: float, least: float = 0, most: float = float("inf")) -> None:
        missed = "" if least <= ratio <= most or self.quick else ": MISSED"
        print(
            f"  {text}: {ratio:.2f} (target {f'at least {least}' if least else f'at most {most}'}{missed})", flush=True
        )

    def both_ways(self) -> dict[str, Words]:
        return {"plait": self.plait(), "plait, 2 ranks": [*LAUNCHER, *self.plait()]}

    def original(self, *options: str) -> dict[str, Words]:
        words = [*LAUNCHER, self.ph5concat, "-q", "-i", self.list, "-o", self.out, *options]
        return {"ph5concat": words} if self.ph5concat else {}

    def script(self) -> dict[str, Words]:
        return {"h5py": [sys.executable, "-B", Path(__file__).with_name("h5py_concat.py"), self.out, *self.inputs]}


def tables(bench: Bench) -> None:
    bench.use(bench.make("tables"))
    front = [*LAUNCHER, bench.bin / "ph5_concat", "-q", "-i", bench.list, "-o", bench.out]
    ours = {**bench.both_ways(), "plait --key": bench.plait("--key", "/spill/evt"), "plait's front": front}
    runs = bench.compare("tables", ours, {**bench.original(), **bench.script()})
    peer = min(runs[name].seconds for name in ("ph5concat", "h5py") if name in runs)
    for name in bench.both_ways():
        bench.target(f"the faster peer over {name}", peer / runs[name].seconds, least=10)
    bench.target("with --key over without", runs["plait --key"].seconds / runs["plait"].seconds, most=1.25)
    if bench.ph5concat:
        bench.target("size over ph5concat's", runs["plait"].size / runs["ph5concat"].size, most=1)
        bench.target("ph5concat over the front", runs["ph5concat"].seconds / runs["plait's front"].seconds, least=4)


def beside_cat(bench: Bench, kind: str, most: float, *original_options: str) -> None:
    bench.use(bench.make(kind))
    cat = ["sh", "-c", 'cat "$@" > "$0" && sync', bench.out, *bench.inputs]
    others: dict[str, Words] = {"cat": cat, "launcher": [*LAUNCHER, bench.bin / "bench_empty"]}
    runs = bench.compare(kind, {**bench.both_ways(), **others}, bench.original(*original_options))
    bench.target("plait over cat", runs["plait"].seconds / runs["cat"].seconds, most=most)
    launched = runs["plait, 2 ranks"].seconds - runs["launcher"].seconds
    bench.target("2 ranks, less the launcher, over cat", launched / runs["cat"].seconds, most=most)


def frames(bench: Bench) -> None:
    beside_cat(bench, "frames", 1.5)


def snapshot(bench: Bench) -> None:
    beside_cat(bench, "snapshot", 1, "-c")


def nova(bench: Bench) -> None:
    bench.use(bench.make("nova", files=8))
    bench.compare("nova", bench.both_ways(), {**bench.original(), **bench.script()})


def growth(bench: Bench) -> None:
    few = bench.make("tables", files=4)
    cases = {"4 files": few, "ten times the files": few * 10, "ten times the rows": bench.make("tables", 4, 10)}
    seconds = {}
    for case, inputs in cases.items():
        bench.use(inputs)
        seconds[case] = bench.compare(case, bench.both_ways())["plait"].seconds
    for case in list(cases)[1:]:
        bench.target(case, seconds[case] / seconds["4 files"], most=10)


def append(bench: Bench) -> None:
    inputs, earlier, seconds = bench.make("tables"), bench.work / "earlier.h5", []
    for copies in (1, 10):
        bench.use(inputs * copies)
        whole = bench.once(bench.plait("--key", "/spill/evt"))
        bench.out.rename(earlier)
        bench.use(inputs[:1])
        seconds.append(
            statistics.median(bench.once(bench.plait("--append"), earlier).seconds for _ in range(bench.repeats))
        )
        print(f"{len(inputs) * copies} files join in {whole.seconds:.2f} s and {whole.memory >> 20} MiB;", end=" ")
        print(f"one more is appended in {seconds[-1]:.2f} s")
        if copies == 1:
            bench.inputs = inputs + inputs[:1]
            bench.check()
    earlier.unlink()
    bench.target("appending to the larger over the smaller", seconds[1] / seconds[0], most=2)


def main() -> None:
    sections = {section.__name__: section for section in (tables, frames, snapshot, nova, growth, append)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True, help="the inputs are kept here, about 2 GB")
    parser.add_argument("--quick", action="store_true", help="two small files of each kind, one run")
    parser.add_argument("--only", action="append", choices=sections)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--ph5concat", type=Path, default=os.environ.get("PH5CONCAT"), help="the original ph5_concat")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(args)
    for name in args.only or sections:
        sections[name](bench)
    bench.out.unlink(missing_ok=True)
    (args.work / "concat.json").write_text(json.dumps(bench.results, indent=2) + "\n")


if __name__ == "__main__":
    main()
