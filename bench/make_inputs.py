#!/usr/bin/python3
"""Writes the inputs of the concat, keys, ragged, tiles and formats benchmarks. The same arguments give the same values.

tables    event tables: many (rows, 1) columns in 128-row gzip chunks, many empty groups, run/subrun/evt keys
frames    detector images, one shuffled gzip chunk a frame
snapshot  simulation particles, contiguous and uncompressed
nova      the shape of NOvA's production files: 18,000 datasets in 1,000 groups, five in six empty
recording channels by samples, in gzip chunks that the files' lengths are no multiple of
tiles     a netCDF-4 field of an ocean model, one file for each subdomain (FMS); --files is a square
uneven    the same, with subdomains and chunks of differing sizes
months    netCDF-4 fields; each file counts its time from its own first day
ragged    strings of any length, and rows of any number of floats
cells     AnnData shards: a CSR matrix, names, and categories that differ among files
"""

import argparse
import calendar
import math
import multiprocessing
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
from numpy.typing import NDArray

from harness import Bench

Array = NDArray[Any]
Random = np.random.Generator
Writer = Callable[[Path, int], None]  # takes the path and the number of a file


def column(rng: Random, index: int, rows: int) -> Array:
    kind = index % 4
    if kind == 0:
        return rng.normal(0, 300, rows).astype("f4")
    if kind == 1:
        return rng.poisson(12, rows).astype("u4")
    if kind == 2:
        return np.where(rng.random(rows) < 0.7, -5, rng.random(rows)).astype("f4")
    return rng.integers(0, 3, rows).astype("u2")


def put(group: h5py.Group, name: str, values: Array) -> None:
    values = values.reshape(len(values), 1) if values.ndim == 1 else values
    width = values.shape[1]
    group.create_dataset(name, data=values, chunks=(128, width), maxshape=(None, width), compression=6)


def table(group: h5py.Group, number: int, rng: Random, events: Array, columns: int) -> h5py.Group:
    put(group, "run", np.full(len(events), 11981, "u4"))
    put(group, "subrun", np.full(len(events), number, "u4"))
    put(group, "evt", events)
    for index in range(columns):
        put(group, f"col{index}", column(rng, index, len(events)))
    return group


def tables(file: h5py.File, number: int, rng: Random, scale: float) -> None:
    events = np.cumsum(rng.integers(1, 4, int(rng.integers(2400, 3000) * scale))).astype("u4")
    table(file.create_group("spill"), number, rng, events, 4)
    for index in range(24):
        repeated = np.repeat(events, rng.poisson(1 + index % 8, len(events)))
        table(file.create_group(f"rec.t{index:02}"), number, rng, repeated, 12)
    for index in range(40):
        table(file.create_group(f"empty.t{index:02}"), number, rng, events[:0], 9)
    mapped = np.repeat(events, rng.poisson(0.5, len(events)))
    hits = rng.integers(1, 255, (len(mapped), 4000), dtype=np.uint8)
    group = table(file.create_group("rec.maps"), number, rng, mapped, 0)
    put(group, "map", hits * (rng.random(hits.shape, dtype=np.float32) < 0.02))


def nova(file: h5py.File, number: int, rng: Random, scale: float) -> None:
    events = np.arange(int(rng.integers(400, 600) * scale), dtype="u4")
    table(file.create_group("spill"), number, rng, events, 15)
    for index in range(1, 1000):
        repeated = np.repeat(events, rng.poisson(2 * (index % 6 == 0), len(events)))
        table(file.create_group(f"rec.g{index:03}"), number, rng, repeated, 15)


def frames(file: h5py.File, number: int, rng: Random, scale: float) -> None:
    count, pixels = int(rng.integers(28, 36) * scale), 512 * 1024
    group = file.create_group("entry")
    data = group.create_dataset(
        "data", (count, pixels), "u2", chunks=(1, pixels), maxshape=(None, pixels), compression=6, shuffle=True
    )
    for frame in range(count):
        data[frame] = rng.poisson(3, pixels)
    group["time"] = (number * 1e3 + np.arange(count, dtype="f8")).reshape(count, 1)


def snapshot(file: h5py.File, number: int, rng: Random, scale: float) -> None:
    rows = int(rng.integers(1_400_000, 1_700_000) * scale)
    group = file.create_group("PartType1")
    group["Coordinates"] = rng.random((rows, 3))
    group["Velocities"] = rng.standard_normal((rows, 3), dtype=np.float32)
    group["ParticleIDs"] = (number * 2**32 + rng.permutation(rows).astype("u8")).reshape(rows, 1)


def tiny(file: h5py.File, _number: int, rng: Random, _scale: float) -> None:
    rows = int(rng.integers(5, 20))
    file.attrs["detector"] = "near"
    file["time"] = rng.random(rows)
    file["id"] = np.arange(rows)
    file.create_dataset("hits", data=rng.integers(0, 99, (rows, 4), dtype="i4"), compression=4)


def recording(file: h5py.File, _number: int, rng: Random, scale: float) -> None:
    samples = int(rng.integers(140_000, 170_000) * scale)
    signal = np.rint(20 * rng.standard_normal((64, samples), dtype=np.float32)).astype("i2")
    chunks = (16, min(8192, samples))
    file.create_dataset("signal", data=signal, chunks=chunks, maxshape=(64, None), compression=4, shuffle=True)


def encoded(item: h5py.HLObject, kind: str, version: str, **attributes: object) -> Any:
    item.attrs.update(attributes, **{"encoding-type": kind, "encoding-version": version})
    return item


def put_array(group: h5py.Group, name: str, values: Array | list[str]) -> None:
    if isinstance(values, list):
        made = group.create_dataset(name, data=values, dtype=h5py.string_dtype(), compression=4)
        encoded(made, "string-array", "0.2.0")
    else:
        encoded(group.create_dataset(name, data=values, compression=4), "array", "0.2.0")


def put_frame(file: h5py.File, name: str, index: list[str], columns: Array | list[str]) -> h5py.Group:
    group = encoded(file.create_group(name), "dataframe", "0.2.0", _index="_index")
    group.attrs["column-order"] = columns
    put_array(group, "_index", index)
    return group


def put_categorical(group: h5py.Group, name: str, labels: list[str], codes: Array) -> None:
    categorical = encoded(group.create_group(name), "categorical", "0.2.0", ordered=False)
    put_array(categorical, "categories", labels)
    put_array(categorical, "codes", codes.astype("i1"))


def names_and_pulses(number: int, rng: Random, scale: float) -> tuple[Array, Array]:
    rows = int(rng.integers(230_000, 270_000) * scale)
    names = [f"read-{number}-{row:x}" + "ACGT" * (row % 13) for row in range(rows)]
    ends = np.cumsum(rng.poisson(24, rows // 4))
    pulses = np.empty(len(ends), h5py.vlen_dtype(np.dtype("f4")))
    pulses[:] = np.split(rng.standard_normal(ends[-1], dtype=np.float32), ends[:-1])
    return np.array(names, h5py.string_dtype()), pulses


def ragged(file: h5py.File, number: int, rng: Random, scale: float) -> None:
    names, pulses = names_and_pulses(number, rng, scale)
    file.create_dataset("reads/name", data=names, chunks=(4096,), compression=4)
    file["events/pulse"] = pulses


def cells(file: h5py.File, number: int, rng: Random, scale: float) -> None:
    rows, genes = int(rng.integers(7000, 9000) * scale), 20_000
    encoded(file, "anndata", "0.1.0")
    counts = rng.integers(200, 800, rows)
    matrix = encoded(file.create_group("X"), "csr_matrix", "0.1.0", shape=(rows, genes))
    parts = {
        "indptr": np.r_[0, np.cumsum(counts)].astype("i4"),
        "indices": np.concatenate([np.cumsum(rng.integers(1, 25, count)) for count in counts]).astype("i4"),
        "data": rng.geometric(0.6, counts.sum()).astype("f4"),
    }
    for name, values in parts.items():
        matrix.create_dataset(name, data=values, maxshape=(None,), compression=4)
    obs = put_frame(file, "obs", [f"s{number}-cell{row}" for row in range(rows)], ["sample", "cell_type", "total"])
    put_categorical(obs, "sample", [f"s{number}"], np.zeros(rows))
    kinds = [f"type{kind:02}" for kind in sorted(rng.choice(30, 12, False))]
    put_categorical(obs, "cell_type", kinds, rng.integers(-1, 12, rows))
    put_array(obs, "total", counts)
    put_frame(file, "var", [f"gene{gene}" for gene in range(genes)], np.zeros(0))
    for name in "layers", "obsm", "obsp", "uns", "varm", "varp":
        encoded(file.create_group(name), "dict", "0.1.0")
    put_array(file["obsm"], "X_pca", rng.standard_normal((rows, 30), dtype=np.float32))


KINDS = {maker.__name__: maker for maker in (tables, frames, snapshot, nova, tiny, recording, ragged, cells)}
JITTERS = {"tiles": 0, "uneven": 7}


@dataclass(frozen=True)
class Ocean:
    """A field cut into `side` by `side` tiles. Each cut is moved by 0, 1 or 2 times `jitter`."""

    side: int
    jitter: int
    steps: int = 4
    rows: int = 720
    columns: int = 1440

    def span(self, size: int, place: int) -> tuple[int, int]:
        cuts = np.arange(self.side + 1) * size // self.side
        cuts[1:-1] += np.arange(1, self.side) % 3 * self.jitter
        return cuts[place], cuts[place + 1]


def coordinate(file: netCDF4.Dataset, name: str, values: Array, unlimited: bool = False, **attributes: object) -> None:
    file.createDimension(name, None if unlimited else len(values))
    variable = file.createVariable(name, "f8", (name,))
    variable.setncatts(attributes)
    variable[:] = values


def temperature(file: netCDF4.Dataset, name: str, chunks: dict[str, int], rng: Random) -> None:
    """`chunks` has a length for each of its dimensions."""
    dimensions = tuple(chunks)
    grid = np.meshgrid(*(file[dimension][:].data for dimension in dimensions), indexing="ij", sparse=True)
    waves = [np.sin(values * 0.05 * (index + 1)) for index, values in enumerate(grid)]
    smooth = np.asarray(sum(waves), "f4")
    storage: dict[str, Any] = {"zlib": True, "complevel": 4, "chunksizes": tuple(chunks.values())}
    variable = file.createVariable(name, "f4", dimensions, fill_value=-1e20, **storage)
    variable[:] = 280 + 5 * smooth + 0.01 * rng.standard_normal(smooth.shape, dtype=np.float32)


def write_tile(ocean: Ocean, path: Path, number: int) -> None:
    with netCDF4.Dataset(path, "w") as file:
        file.NumFilesInSet = np.int32(ocean.side**2)
        coordinate(file, "time", np.arange(ocean.steps), unlimited=True, units="days since 0001-01-01 00:00:00")
        coordinate(file, "depth", np.arange(25))
        for name, size, place in ("yt", ocean.rows, number // ocean.side), ("xt", ocean.columns, number % ocean.side):
            first, end = ocean.span(size, place)
            decomposition = np.array([1, size, first + 1, end], "i4")
            coordinate(file, name, np.arange(first, end), domain_decomposition=decomposition)
        chunks = {"time": 1, "depth": 5, "yt": len(file["yt"]), "xt": len(file["xt"])}
        temperature(file, "temp", chunks, np.random.default_rng(number))


def write_month(scale: float, path: Path, number: int) -> None:
    year, month = 2000 + number // 12, number % 12 + 1
    hours = np.arange(0, 24 * calendar.monthrange(year, month)[1], 6 / scale)
    with netCDF4.Dataset(path, "w") as file:
        units = f"hours since {year}-{month:02}-01 00:00:00"
        coordinate(file, "time", hours, unlimited=True, units=units, calendar="standard")
        coordinate(file, "lat", np.linspace(-90, 90, 181), units="degrees_north")
        coordinate(file, "lon", np.arange(360), units="degrees_east")
        temperature(file, "tas", {"time": 1, "lat": 181, "lon": 360}, np.random.default_rng(number))


def write_part(kind: str, scale: float, path: Path, number: int) -> None:
    with h5py.File(path, "w") as file:
        KINDS[kind](file, number, np.random.default_rng(number), scale)


def write_then_rename(write: Writer, path: Path, number: int) -> None:
    write(path.with_suffix(".tmp"), number)
    path.with_suffix(".tmp").rename(path)


def fill(folder: Path, files: int, write: Writer) -> list[Path]:
    """Writes those of part_0000.h5 ... that the folder lacks, and list.txt."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder.resolve() / f"part_{number:04}.h5" for number in range(files)]
    lacking = [(write, path, number) for number, path in enumerate(paths) if not path.exists()]
    with multiprocessing.Pool() as pool:
        pool.starmap(write_then_rename, lacking, 1)
    (folder / "list.txt").write_text("".join(f"{path}\n" for path in paths))
    return paths


def make_tiles(folder: Path, ocean: Ocean) -> list[Path]:
    return fill(folder, ocean.side**2, partial(write_tile, ocean))


def make(kind: str, folder: Path, files: int = 16, scale: float = 1) -> list[Path]:
    if kind in JITTERS:
        return make_tiles(folder, Ocean(math.isqrt(files), JITTERS[kind], steps=max(1, int(4 * scale))))
    if kind == "months":
        return fill(folder, files, partial(write_month, scale))
    return fill(folder, files, partial(write_part, kind, scale))


def inputs_for(bench: Bench, kind: str, files: int = 16, scale: float = 1) -> list[Path]:
    """In the work folder. A quick run gets two files with a tenth of the rows."""
    folder = bench.work / (kind if scale == 1 else f"{kind}-{scale}")
    return make(kind, folder, 2, scale / 10) if bench.quick else make(kind, folder, files, scale)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=[*KINDS, *JITTERS, "months"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=16)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the rows, samples or times in each file")
    make(**vars(parser.parse_args()))
