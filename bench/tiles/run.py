"""Times `plait concat` on tiles and along a second axis, beside `cat` then `sync` and the peers that are given."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import netCDF4
import numpy as np

from harness import MEMORY, MEMORY_BOUND_MIB, SIZE, Bench, Built, Trial, Words, cache, output_of, quotient
from make_inputs import JITTERS, Ocean, inputs_for, make_tiles

PLAITS = "plait", "plait, 2 ranks"
COMBINERS = "mppnccombine", "mppnccombine-fast"
FEW_OPEN_FILES = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]
BUDGET_MIB, OVERHEAD_MIB = 64, 128

Check = Callable[[Path, list[Path]], None]


def span_of(coordinate: netCDF4.Variable) -> slice:
    if "domain_decomposition" not in coordinate.ncattrs():
        return slice(None)
    _, _, first, last = coordinate.domain_decomposition
    return slice(first - 1, last)


def check_tiles(output: Path, inputs: list[Path]) -> None:
    """Compares every value with its tile's, as netCDF reads them."""
    with netCDF4.Dataset(output) as out:
        out.set_auto_mask(False)
        field, unseen = out["temp"][:], out["temp"].size
        for path in inputs:
            with netCDF4.Dataset(path) as tile:
                tile.set_auto_mask(False)
                spans = {name: span_of(tile[name]) for name in tile["temp"].dimensions}
                if not all(np.array_equal(out[name][span], tile[name][:]) for name, span in spans.items()):
                    raise SystemExit(f"a coordinate differs from {path}")
                if not np.array_equal(field[tuple(spans.values())], tile["temp"][:]):
                    raise SystemExit(f"temp differs from {path}")
                unseen -= tile["temp"].size
        if unseen:
            raise SystemExit("the output has the wrong shape")


def check_recording(output: Path, inputs: list[Path]) -> None:
    with h5py.File(output) as out:
        end = 0
        for path in inputs:
            with h5py.File(path) as file:
                start, end = end, end + file["signal"].shape[1]
                if not np.array_equal(out["signal"][:, start:end], file["signal"][()]):
                    raise SystemExit(f"signal differs from {path}")
        if out["signal"].shape[1] != end:
            raise SystemExit("the output has the wrong number of samples")


def tiles_for(bench: Bench, name: str, ocean: Ocean) -> list[Path]:
    """In the work folder. A quick run gets small tiles."""
    if bench.quick:
        ocean = replace(ocean, rows=30 * ocean.side, columns=60 * ocean.side)
    return make_tiles(bench.work / name, ocean)


class Assembly:
    """The ways to put one list of inputs together."""

    def __init__(
        self, bench: Bench, case: str, inputs: list[Path], options: Words = (), check: Check = check_tiles
    ) -> None:
        self.bench, self.case, self.inputs = bench, case, inputs
        self.out, self.joined = bench.work / "out.nc", bench.work / "joined.nc"
        self.check = partial(check, self.out, inputs)
        self.options = options
        self.plait = [Built("plait"), "concat", *options, "-o", self.out, *inputs]
        self.input_megabytes = sum(path.stat().st_size for path in inputs) / 1e6
        print(f"{len(inputs)} files, {self.input_megabytes:,.1f} MB in all")
        cache(inputs)

    def by(self, program: str, words: Words) -> Trial:
        return self.bench.process(self.case, program, words, self.out, self.check)

    def combiners(self) -> tuple[list[Trial], list[Trial]]:
        """mppnccombine and mppnccombine-fast, where given. Both compress as the inputs do, and neither syncs."""
        plain, fast = self.bench.mppnccombine, self.bench.mppnccombine_fast
        plain_words = [plain, "-n4", "-d", 4, "-s", "-m", self.out, *self.inputs]
        fast_words = [*self.bench.launcher(2), fast, "-q", "-o", self.out, *self.inputs]
        return (
            [self.by("mppnccombine", plain_words)] if plain else [],
            [self.by("mppnccombine-fast", fast_words)] if fast else [],
        )

    def measure(self, ours: Sequence[Trial], peers: Sequence[Trial] = (), slow_peers: Sequence[Trial] = ()) -> None:
        other = self.bench.other
        too_old = other is not None and "--tiles" not in output_of([Built("plait"), "concat", "--help"], other)
        self.bench.measure(ours, peers, slow_peers, alone=too_old)

    def compare(self, peers: Sequence[Trial] = (), slow_peers: Sequence[Trial] = ()) -> None:
        """Measures plait alone, on 2 ranks and verifying, beside `cat` then `sync`, the launcher and the peers."""
        process, launcher = partial(self.bench.process, self.case), self.bench.launcher(2)
        output_of([*self.plait, "--force"], self.bench.build)
        self.out.rename(self.joined)
        verify = [Built("plait"), "verify", *self.options, self.out, *self.inputs]
        ours = [self.by("plait", self.plait), self.by("plait, 2 ranks", [*launcher, *self.plait])]
        ours.append(process("plait verify", verify, self.out, start_from=self.joined))
        cat = process("cat", ["sh", "-c", 'cat "$@" > "$0" && sync', self.out, *self.inputs], self.out)
        idle = process("launcher", [*launcher, Built("bench_empty")], self.out)
        self.measure(ours, [cat, idle, *peers], slow_peers)
        self.joined.unlink()

    def size_ratio(self) -> float | None:
        return quotient(self.bench.value(self.case, "plait", SIZE), self.input_megabytes)


def tiles(bench: Bench) -> None:
    assembly = Assembly(bench, "tiles", tiles_for(bench, "tiles", Ocean(4, JITTERS["tiles"])))
    plain, fast = assembly.combiners()
    assembly.compare(fast, plain)
    bench.target("plait over cat", bench.ratio("tiles", "plait", "cat"), most=1.3)
    launched, idle = bench.ratio("tiles", "plait, 2 ranks", "cat"), bench.ratio("tiles", "launcher", "cat")
    if launched and idle:
        bench.target("2 ranks, less the launcher, over cat", launched - idle, most=1.3)


def uneven(bench: Bench) -> None:
    assembly = Assembly(bench, "uneven", tiles_for(bench, "uneven", Ocean(4, JITTERS["uneven"])))
    plain, fast = assembly.combiners()
    assembly.compare(slow_peers=[*plain, *fast])
    peer = bench.fastest("uneven", COMBINERS)
    for program in PLAITS:
        bench.target(f"the faster peer over {program}", bench.ratio("uneven", peer, program), least=6)
    bench.target("size over the inputs'", assembly.size_ratio(), most=1.05)


def recording(bench: Bench) -> None:
    inputs = inputs_for(bench, "recording")
    assembly = Assembly(bench, "recording", inputs, ["--axis", 1], check_recording)
    loop = assembly.by("h5py", [sys.executable, Path(__file__).with_name("h5py_loop.py"), assembly.out, *inputs])
    assembly.compare(slow_peers=[loop])


def growth_in_files(bench: Bench) -> None:
    """More and more tiles of about one size, with at most 256 files open."""
    sides = [2, 4] if bench.quick else [4, 16, 32]
    sides = sides[-1:] if bench.brief else sides
    for kind, jitter in JITTERS.items():
        cases = {side**2: f"growth in files, {side**2:,} {kind}" for side in sides}
        for side in sides:
            ocean = Ocean(side, jitter, steps=1, rows=45 * side, columns=90 * side)
            assembly = Assembly(bench, cases[side**2], tiles_for(bench, f"{kind}-{side**2}-files", ocean))
            assembly.measure([assembly.by("plait", [*FEW_OPEN_FILES, *assembly.plait])])
        *fewer, most = cases
        for count in fewer:
            ratio = quotient(bench.value(cases[most], "plait"), bench.value(cases[count], "plait"))
            bench.target(f"{most:,} files over {count}", ratio, most=most // count)


def growth_in_size(bench: Bench) -> None:
    """Uneven tiles of a variable of 99 MiB a time step. Seven steps are over ten times the budget."""
    seconds = []
    for steps in [7] if bench.brief else [1, 7]:
        case = f"growth in size, {steps} of 7 steps"
        inputs = tiles_for(bench, f"uneven-{steps}-steps", Ocean(4, JITTERS["uneven"], steps))
        assembly = Assembly(bench, case, inputs, ["--memory", f"{BUDGET_MIB}MiB"])
        assembly.measure([assembly.by("plait", assembly.plait)])
        peak = bench.value(case, "plait", MEMORY)
        bench.target(f"memory with a budget of {BUDGET_MIB} MiB", peak, most=BUDGET_MIB + OVERHEAD_MIB)
        seconds.append(bench.value(case, "plait"))
    if len(seconds) == 2:
        bench.target("seven times the values", quotient(seconds[1], seconds[0]), most=7)


def run(bench: Bench) -> None:
    for section in tiles, uneven, recording, growth_in_files, growth_in_size:
        if bench.wants(section.__name__.replace("_", " ")):
            section(bench)
    peaks = [figure.notes[MEMORY] for figure in bench.medians.values() if figure.program.startswith("plait")]
    bench.target("plait's most memory, in MiB", max(peaks, default=None), most=MEMORY_BOUND_MIB)
