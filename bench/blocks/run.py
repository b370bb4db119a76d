"""Times a gzip checkpoint of a 3-D grid on 2 ranks, and its restart, through plait and through parallel HDF5."""

from pathlib import Path

import h5py
import numpy as np

from harness import SIZE, Bench, Built, Figure, Trial, output_of

RANKS = 2


def check(path: Path, length: int) -> None:
    z, y, x = (axis / length for axis in np.ogrid[:length, :length, :length])
    expected = 1 + 0.3 * np.sin(7 * x + 3 * y * z) * np.cos(5 * y - 2 * z)
    with h5py.File(path) as file:
        if file["density"].compression != "gzip" or np.abs(file["density"][()] - expected).max() > 1e-13:
            raise SystemExit(f"{path.name} does not hold the grid")


def checkpoint(bench: Bench, length: int, axis: int) -> None:
    case, path = f"checkpoint, split along axis {axis}", bench.work / "blocks.h5"
    if not bench.wants(case):
        return
    checked: set[str] = set()

    def by(name: str, program: str, shuffle: bool = False) -> Trial:
        def trial(build: Path) -> list[Figure]:
            path.unlink(missing_ok=True)
            said = output_of([*bench.launcher(RANKS), Built(program), "write", path, length, axis, int(shuffle)], build)
            figure = Figure(case, name, float(said), {SIZE: path.stat().st_size / 1e6})
            if name not in checked:
                check(path, length)
            checked.add(name)
            path.unlink()
            return [figure]

        return trial

    peers = [by("hdf5", "bench_blocks_hdf5"), by("hdf5+shuffle", "bench_blocks_hdf5", shuffle=True)]
    bench.measure([by("plait", "bench_blocks")], slow_peers=peers if bench.has("bench_blocks_hdf5") else [])
    for peer in "hdf5", "hdf5+shuffle":
        bench.target(f"{peer} over plait", bench.ratio(case, peer, "plait"), least=8)


def restart(bench: Bench, length: int, writer: str, axis: int) -> None:
    """Both programs read one file, which the `writer` wrote split along axis 0."""
    case, path = f"restart from {writer}'s file, split along axis {axis}", bench.work / "blocks.h5"
    programs = {"plait": "bench_blocks", "hdf5": "bench_blocks_hdf5"}
    if not bench.wants(case) or not bench.has(programs[writer]):
        return

    def by(name: str, program: str, independent: bool = False) -> Trial:
        command = [*bench.launcher(RANKS), Built(program), "read", path, length, axis, int(independent)]
        return lambda build: [Figure(case, name, float(output_of(command, build)))]

    path.unlink(missing_ok=True)
    output_of([*bench.launcher(RANKS), Built(programs[writer]), "write", path, length, 0, 1], bench.build)
    peers = [by("hdf5", programs["hdf5"]), by("hdf5, independent", programs["hdf5"], independent=True)]
    bench.measure([by("plait", programs["plait"])], peers if bench.has(programs["hdf5"]) else [])
    path.unlink()
    bench.target("hdf5 over plait", bench.ratio(case, "hdf5", "plait"), least=3)


def run(bench: Bench) -> None:
    length = 64 if bench.quick else 256
    for axis in range(3):
        checkpoint(bench, length, axis)
    for writer, axis in ("plait", 1), ("plait", 2), ("hdf5", 2):
        restart(bench, length, writer, axis)
    if not bench.has("bench_blocks_hdf5"):
        print("Parallel HDF5 was not found when this was built, so there is no peer.")
