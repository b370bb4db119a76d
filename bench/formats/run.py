"""Times `plait concat` on netCDF months and AnnData shards, beside the tools of those formats."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import h5py
import netCDF4
import numpy as np

from harness import MEMORY, MEMORY_BOUND_MIB, SIZE, Bench, Built, Trial, cache, quotient
from make_inputs import inputs_for

Check = Callable[[Path, list[Path]], None]


def dates_of(file: netCDF4.Dataset) -> list[object]:
    time = file["time"]
    return list(np.ravel(netCDF4.num2date(time[:], time.units, time.calendar)))


def check_months(output: Path, inputs: list[Path]) -> None:
    with netCDF4.Dataset(output) as out:
        dates, end = dates_of(out), 0
        for path in inputs:
            with netCDF4.Dataset(path) as month:
                start, end = end, end + len(month["time"])
                if dates[start:end] != dates_of(month) or not np.array_equal(out["tas"][start:end], month["tas"][:]):
                    raise SystemExit(f"the dates or the field differ from {path}")
        if len(dates) != end:
            raise SystemExit("the output has the wrong number of steps")


def labels_of(column: h5py.Group, rows: slice) -> list[bytes | None]:
    labels = [*column["categories"][()], None]
    return [labels[code] for code in column["codes"][rows]]


def holds_shard(out: h5py.File, shard: h5py.File, rows: slice) -> bool:
    starts = out["X/indptr"][rows.start : rows.stop + 1]
    values = slice(starts[0], starts[-1])
    return (
        np.array_equal(starts - starts[0], shard["X/indptr"])
        and all(np.array_equal(out["X"][name][values], shard["X"][name]) for name in ("data", "indices"))
        and all(
            labels_of(out[name], rows) == labels_of(shard[name], slice(None))
            for name in ("obs/sample", "obs/cell_type")
        )
    )


def check_cells(output: Path, inputs: list[Path]) -> None:
    with h5py.File(output) as out:
        end = 0
        for path in inputs:
            with h5py.File(path) as shard:
                start, end = end, end + shard["X"].attrs["shape"][0]
                if not holds_shard(out, shard, slice(start, end)):
                    raise SystemExit(f"the cells differ from {path}")
        if out["X"].attrs["shape"][0] != end:
            raise SystemExit("the matrix has the wrong shape")


def compare(bench: Bench, case: str, inputs: list[Path], out: Path, check: Check, slow_peers: Sequence[Trial]) -> None:
    """Measures plait alone and on 2 ranks, beside `cat` then `sync` and the peers."""
    print(f"{len(inputs)} files, {sum(path.stat().st_size for path in inputs) / 1e6:,.1f} MB in all")
    cache(inputs)
    plait, checked = [Built("plait"), "concat", "-o", out, *inputs], partial(check, out, inputs)
    ours = [
        bench.process(case, "plait", plait, out, checked),
        bench.process(case, "plait, 2 ranks", [*bench.launcher(2), *plait], out, checked),
    ]
    cat = bench.process(case, "cat", ["sh", "-c", 'cat "$@" > "$0" && sync', out, *inputs], out)
    # Release 1.0.0 joins neither format rightly.
    bench.measure(ours, [cat], slow_peers, alone=True)


def months(bench: Bench) -> None:
    inputs, out = inputs_for(bench, "months"), bench.work / "out.nc"
    peers = [bench.process("months", "ncrcat", ["ncrcat", *inputs, out], out)] if shutil.which("ncrcat") else []
    compare(bench, "months", inputs, out, check_months, peers)
    bench.target("ncrcat over plait", bench.ratio("months", "ncrcat", "plait"), least=25)


def cells(bench: Bench) -> None:
    inputs, out = inputs_for(bench, "cells"), bench.work / "out.h5ad"
    peer = [bench.anndata_python, Path(__file__).with_name("anndata_peer.py")]
    peers = [
        bench.process("cells", program, [*peer, where, out, *inputs], out)
        for program, where in [("concat_on_disk", "disk"), ("anndata.concat", "memory")]
        if bench.anndata_python
    ]
    compare(bench, "cells", inputs, out, check_cells, peers)
    bench.target("concat_on_disk over plait", bench.ratio("cells", "concat_on_disk", "plait"), least=3)
    input_megabytes = sum(path.stat().st_size for path in inputs) / 1e6
    bench.target("size over the inputs'", quotient(bench.value("cells", "plait", SIZE), input_megabytes), most=1.05)
    if bench.brief:
        return
    case = "cells, each file ten times"
    bench.measure([bench.process(case, "plait", [Built("plait"), "concat", "-o", out, *inputs * 10], out)], alone=True)
    bench.target("memory, in MiB", bench.value(case, "plait", MEMORY), most=MEMORY_BOUND_MIB)
    bench.target("ten times the files", quotient(bench.value(case, "plait"), bench.value("cells", "plait")), most=10)


def run(bench: Bench) -> None:
    for section in months, cells:
        if bench.wants(section.__name__):
            section(bench)
