"""Times shuffled batches from gzip chunks on one thread, beside h5py with as large a cache."""

from __future__ import annotations

import itertools
import sys
from pathlib import Path

from harness import Bench, Figure, Trial, cache, output_of

SIDE = [sys.executable, Path(__file__).with_name("batches.py")]
KINDS, BATCHES = ["images", "table"], [32, 256]
# The option `memory`, and how many times as fast as h5py plait should be with it.
CACHES = {"fits": (256 << 20, 3), "does not fit": (16 << 20, 2)}
# Sorted indices take h5py many times as long for images.
WAYS = {"images": ["each"], "table": ["each", "sorted"]}


def trial_of(case: str, program: str, action: str, *arguments: object) -> Trial:
    def trial(build: Path) -> list[Figure]:
        words = ["env", f"PYTHONPATH={build}/python", "OPENBLAS_NUM_THREADS=1", *SIDE, action, *arguments]
        return [Figure(case, program, float(output_of(words, build)))]

    return trial


def run(bench: Bench) -> None:
    for kind, fit, batch in itertools.product(KINDS, CACHES, BATCHES[: 1 if bench.quick or bench.brief else None]):
        case, path = f"{batch} rows of {kind}, {fit}", bench.work / f"loader-{kind}.h5"
        if not bench.wants(case):
            continue
        if not path.exists():
            output_of([*SIDE, "make", kind, path], bench.build)
        cache([path])
        memory, least = CACHES[fit]
        peers = {f"h5py, {way}": way for way in WAYS[kind]}
        trials = [trial_of(case, name, way, path, batch, memory) for name, way in peers.items()]
        bench.measure([trial_of(case, "plait", "plait", path, batch, memory)], trials)
        bench.target("h5py over plait", bench.ratio(case, bench.fastest(case, peers), "plait"), least=least)
