"""Times joins of awkward inputs, where a careless reader takes a time or memory out of all proportion."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from harness import CPU, MEMORY, MEMORY_BOUND_MIB, Bench, Built, cache, quotient

Shape = tuple[int, ...]
SPARSE_ROWS, SPARSE_CHUNK, WRITTEN_CHUNKS = 10, 1000, 20


def kept(path: Path, write: Callable[[h5py.File], None]) -> Path:
    """Writes the file, unless an earlier run has."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with h5py.File(path.with_suffix(".tmp"), "w") as file:
            write(file)
        path.with_suffix(".tmp").rename(path)
    return path


def floats(bench: Bench, shape: Shape, chunks: Shape) -> Path:
    def write(file: h5py.File) -> None:
        values = np.random.default_rng(chunks).integers(0, 1000, shape, "i2").astype("f4")
        file.create_dataset("x", data=values, chunks=chunks, compression=1)

    name = "-in-".join("x".join(map(str, lengths)) for lengths in (shape, chunks))
    return kept(bench.work / "cliffs" / f"{name}.h5", write)


def sparse_boxes(width: int) -> list[tuple[int, slice]]:
    starts = range(0, width, width // WRITTEN_CHUNKS)
    return [(at % SPARSE_ROWS, slice(start, start + SPARSE_CHUNK)) for at, start in enumerate(starts)]


def check_rows(output: Path, inputs: list[Path]) -> None:
    with h5py.File(output) as out:
        joined, start = out["x"][()], 0
    for path in inputs:
        with h5py.File(path) as file:
            values = file["x"][()]
        if not np.array_equal(joined[start : start + len(values)], values):
            raise SystemExit(f"the output differs from {path}")
        start += len(values)
    if start != len(joined):
        raise SystemExit("the output has the wrong number of rows")


def check_sparse(output: Path, inputs: list[Path]) -> None:
    """The written boxes, and the hole that follows each."""
    with h5py.File(output) as out:
        for number, path in enumerate(inputs):
            with h5py.File(path) as file:
                if out["x"].shape != (SPARSE_ROWS * len(inputs), file["x"].shape[1]):
                    raise SystemExit("the output has the wrong shape")
                for row, written in sparse_boxes(file["x"].shape[1]):
                    wider = slice(written.start, written.stop + SPARSE_CHUNK)
                    if not np.array_equal(out["x"][number * SPARSE_ROWS + row, wider], file["x"][row, wider]):
                        raise SystemExit(f"the output differs from {path}")


def measure(bench: Bench, case: str, inputs: list[Path], how: str = "chunked", alone: bool = False) -> None:
    out, listing = bench.work / "out.h5", bench.work / "list.txt"
    listing.write_text("".join(f"{path}\n" for path in inputs))
    cache(inputs)
    words = [Built("plait"), "concat", "-q", "-i", listing, "-o", out, *["--contiguous"] * (how == "contiguous")]
    check = partial(check_sparse if how == "sparse" else check_rows, out, inputs)
    loop = bench.process(
        case, "h5py", [sys.executable, Path(__file__).with_name("h5py_loop.py"), how, out, listing], out
    )
    bench.measure([bench.process(case, "plait", words, out, check)], slow_peers=[loop], alone=alone)
    bench.target("memory, in MiB", bench.value(case, "plait", MEMORY), most=MEMORY_BOUND_MIB)


def growth(bench: Bench, larger: str, smaller: str, unit: str) -> float | None:
    return quotient(bench.value(larger, "plait", unit), bench.value(smaller, "plait", unit))


def at_two_sizes(bench: Bench, case: str, rows: int, inputs_of: Callable[[int], list[Path]], how: str) -> None:
    """Another build is spared the larger size, where a time that grows with the square would be many minutes."""
    if not bench.wants(case):
        return
    larger = f"{case}, ten times the rows"
    for name, scale in [(case, 1)] if bench.brief else [(case, 1), (larger, 10)]:
        measure(bench, name, inputs_of(rows * scale // (20 if bench.quick else 1)), how, alone=scale > 1)
        bench.target("CPU time over h5py's", bench.ratio(name, "plait", "h5py", CPU), most=1)
    bench.target("CPU time over that of a tenth", growth(bench, larger, case, CPU), most=12)


def crossed_chunks(bench: Bench) -> None:
    def rows_and_columns(rows: int) -> list[Path]:
        return [floats(bench, (rows, 500), chunks) for chunks in [(100, 500), (rows, 1)]]

    def frames_and_series(frames: int) -> list[Path]:
        return [floats(bench, (frames, 256, 256), chunks) for chunks in [(1, 256, 256), (frames, 8, 8)]]

    def columns(rows: int) -> list[Path]:
        return [floats(bench, (rows, 500), (rows, 1))] * 2

    at_two_sizes(bench, "rows and columns", 20_000, rows_and_columns, "chunked")
    at_two_sizes(bench, "frames and series", 100, frames_and_series, "chunked")
    at_two_sizes(bench, "tall to contiguous", 20_000, columns, "contiguous")


def large_attributes(bench: Bench) -> None:
    def write(number: int, file: h5py.File) -> None:
        file["x"] = np.arange(10) + 10 * number
        file.attrs["history"] = np.bytes_(f"{number:06}" * 10_000)

    count, folder = 100 if bench.quick else 5000, bench.work / "cliffs" / "attributes"
    inputs = [kept(folder / f"{number:04}.h5", partial(write, number)) for number in range(count)]
    few, many = (f"large attributes, {files} files" for files in (count // 10, count))
    measure(bench, few, inputs[: count // 10])
    measure(bench, many, inputs)
    bench.target("memory over that of a tenth of the files", growth(bench, many, few, MEMORY), most=2)


def sparse(bench: Bench) -> None:
    def write(width: int, file: h5py.File) -> None:
        x = file.create_dataset("x", (SPARSE_ROWS, width), "f4", chunks=(1, SPARSE_CHUNK), compression=1)
        for box in sparse_boxes(width):
            x[box] = np.arange(SPARSE_CHUNK) + box[1].start % 997 + 1

    cases = {power: f"sparse, 10 x 10^{power}" for power in (6, 7 if bench.quick else 9)}
    for power, case in cases.items():
        path = kept(bench.work / "cliffs" / f"sparse-{power}.h5", partial(write, 10**power))
        measure(bench, case, [path] * 2, "sparse")
    narrow, wide = cases.values()
    bench.target("time over that of the narrow one", growth(bench, wide, narrow, ""), most=2)


def run(bench: Bench) -> None:
    crossed_chunks(bench)
    if bench.wants("large attributes"):
        large_attributes(bench)
    if bench.wants("sparse"):
        sparse(bench)
