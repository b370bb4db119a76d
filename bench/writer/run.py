"""Times a compressed write of 100 columns on 2 ranks, through plait and through parallel HDF5 at gzip 6."""

from pathlib import Path

import h5py
import numpy as np

from harness import SIZE, Bench, Built, Figure, Trial, output_of

CASE = "compressed write"
RANKS, APPENDS = 2, 1024


def check(path: Path, reference: Path, rows: int, appends: int) -> None:
    """Several appends interleave the ranks' rows."""
    with h5py.File(path) as file, h5py.File(reference) as expected:
        for name, column in expected.items():
            values = column[()].reshape(RANKS, appends, rows // appends).swapaxes(0, 1).ravel()
            if file[name].dtype != values.dtype or not np.array_equal(file[name], values):
                raise SystemExit(f"{path.name}: {name} differs from {reference.name}")


def run(bench: Bench) -> None:
    if not bench.wants(CASE):
        return
    path, first = bench.work / "writer.h5", bench.work / "writer-first.h5"
    first.unlink(missing_ok=True)
    rows = 1 << (16 if bench.quick else 18)
    checked: set[str] = set()

    def by(name: str, program: str, appends: int = 1, shuffle: bool = False) -> Trial:
        """The very first file is kept, and each other writer's first is compared with it."""

        def trial(build: Path) -> list[Figure]:
            path.unlink(missing_ok=True)
            said = output_of([*bench.launcher(RANKS), Built(program), path, rows, appends, int(shuffle)], build)
            figure = Figure(CASE, name, float(said), {SIZE: path.stat().st_size / 1e6})
            if not checked:
                path.rename(first)
            elif name not in checked:
                check(path, first, rows, appends)
            checked.add(name)
            path.unlink(missing_ok=True)
            return [figure]

        return trial

    ours = [by("plait", "bench_writer"), by(f"plait, {APPENDS} appends", "bench_writer", APPENDS)]
    peers = [by("hdf5", "bench_writer_hdf5"), by("hdf5+shuffle", "bench_writer_hdf5", shuffle=True)]
    bench.measure(ours, slow_peers=peers if bench.has("bench_writer_hdf5") else [])
    first.unlink()
    bench.target("parallel HDF5 over plait", bench.ratio(CASE, "hdf5", "plait"), least=8)
    bench.target("size over parallel HDF5's", bench.ratio(CASE, "plait", "hdf5", SIZE), most=1.05)
    if not bench.has("bench_writer_hdf5"):
        print("Parallel HDF5 was not found when this was built, so there is no peer.")
