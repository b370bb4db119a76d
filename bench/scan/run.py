"""Times the scan of HDF5 files (their trees and chunk lists) as plait parses them and as HDF5 does."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from harness import Bench, Built, Figure, Trial, output_of


@dataclass(frozen=True)
class Workload:
    """Groups of columns in 128-row gzip chunks. One group in `filled_every` has rows."""

    name: str
    files: int
    groups: int
    columns: int
    filled_every: int
    rows: int
    libver: str = "earliest"
    target: float = 0


WORKLOADS = [
    Workload("tables", files=16, groups=56, columns=15, filled_every=2, rows=10_880, target=0.1),
    Workload("tables-latest", files=16, groups=56, columns=15, filled_every=2, rows=10_880, libver="latest"),
    Workload("nova", files=8, groups=1000, columns=18, filled_every=6, rows=500),
]


def write_inputs(workload: Workload, folder: Path, count: int) -> list[Path]:
    """Copies of one file: a scan remembers kinds of dataset, never files."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number}.h5" for number in range(count)]
    rng = np.random.default_rng(0)
    with h5py.File(paths[0], "w", libver=workload.libver) as file:
        for group in range(workload.groups):
            rows = workload.rows if group % workload.filled_every == 0 else 0
            for column in range(workload.columns):
                values = rng.integers(0, 1000, (rows, 1)).astype(["f4", "u4", "u2"][column % 3])
                file.create_dataset(
                    f"g{group}/c{column}", data=values, chunks=(128, 1), maxshape=(None, 1), compression=1
                )
    for path in paths[1:]:
        shutil.copyfile(paths[0], path)
    return paths


def measure(bench: Bench, workload: Workload) -> None:
    folder = bench.work / "scan"
    paths = write_inputs(workload, folder, 2 if bench.quick else workload.files)
    digests = set()

    def scan(program: str, parser: str) -> Trial:
        def trial(build: Path) -> list[Figure]:
            seconds, datasets, chunks, digest = output_of([Built("bench_scan"), parser, *paths], build).split()[:4]
            digests.add((datasets, chunks, digest))
            return [Figure(workload.name, program, float(seconds), {"datasets": int(datasets), "chunks": int(chunks)})]

        return trial

    bench.measure([scan("plait", "plait")], slow_peers=[scan("HDF5", "hdf5")])
    shutil.rmtree(folder)
    if len(digests) > 1:
        raise SystemExit(f"{workload.name}: the scans found different datasets, chunks or digests: {digests}")
    if workload.target:
        bench.target("seconds", bench.value(workload.name, "plait"), most=workload.target)


def run(bench: Bench) -> None:
    for workload in WORKLOADS:
        if bench.wants(workload.name):
            measure(bench, workload)
