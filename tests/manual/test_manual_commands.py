"""The manual's commands run in a shell as they are printed, but for their sizes."""

import json
import re
import shutil

import h5py
import netCDF4
import numpy as np
import pytest
from manual_inputs import HITS, run_datasets, write_edges, write_runs

from faulty import count_calls, fault
from joining import same
from keyed import contents, write
from manual import Shell, blocks
from programs import ROOT


def holds_runs(shell, name):
    with h5py.File(shell.folder / name) as file:
        same(file["hits/energy"], np.arange(2 * HITS))


@pytest.fixture
def shell(tmp_path):
    write_runs(tmp_path, "run_1.h5", "run_2.h5", "tonight.h5")
    (tmp_path / "list.txt").write_text("run_1.h5\nrun_2.h5\n")
    return Shell(tmp_path)


def test_readme(shell):
    assert "energy" in shell.block("README", 2)
    holds_runs(shell, "all.h5")
    holds_runs(shell, "big.h5")


def test_concat(shell):
    assert "/hits/energy" in shell.block("concat", 1)
    holds_runs(shell, "big.h5")
    shell.block("concat", 2)
    with h5py.File(shell.folder / "picked.h5") as file:
        same(file["hits/energy"], [5, 6, 7, 8, 0, 1, 2, 7])


def test_rules(shell):
    shell.block("rules", 1)
    with h5py.File(shell.folder / "all.h5") as file:
        same(file["setup"], np.arange(3))
        same(file["events/hits_end"], np.arange(2, 2 * HITS + 1, 2))
        same(file["hits/event"], np.arange(2 * HITS) // 2)


def test_keys(shell, tmp_path):
    write(tmp_path / "old.h5", run_datasets(0))
    shell.block("keys", 1)
    shell.block("keys", 2)
    with h5py.File(shell.folder / "all.h5") as joined, h5py.File(shell.folder / "old.h5") as old:
        assert joined["hits/evt.seq"][:].ravel().tolist() == [hit // 2 for hit in range(3 * HITS)]
        assert set(old["hits/evt.seq_cnt"][:, -1]) == {2}


def test_migrating(shell):
    shell.block("migrating", 1)
    with h5py.File(shell.folder / "all.h5") as file:
        assert file["hits/evt.seq"][:].ravel().tolist() == [hit // 2 for hit in range(2 * HITS)]


def test_clusters(shell, tmp_path):
    assert "energy" in shell.block("clusters", 1)
    holds_runs(shell, "all.h5")
    (tmp_path / "all.h5").unlink()
    shell.block("clusters", 2)
    holds_runs(shell, "all.h5")


def test_reliability(shell, tmp_path):
    whole = (tmp_path / "run_2.h5").read_bytes()
    (tmp_path / "run_2.h5").write_bytes(whole[:-100])
    shell.block("reliability", 1, expect=1)
    assert sorted(path.name for path in tmp_path.glob("[ar]*.h5")) == ["run_1.h5", "run_2.h5"]
    (tmp_path / "run_2.h5").write_bytes(whole)
    shell.block("reliability", 1)
    holds_runs(shell, "all.h5")
    assert not list(tmp_path.glob("run_*"))


def test_journal(shell, plait, tmp_path):
    for name in "events.h5", "trial.h5", "more.h5":
        write(tmp_path / name, {"x": np.arange(9)})
    before = contents(tmp_path / "events.h5")
    append = ["concat", "--append", "--threads", 1, "more.h5", "-o"]
    changes = count_calls(tmp_path / "count", "change", "plait", *append, "trial.h5", cwd=tmp_path)
    plait(*append, "events.h5", env=fault("change", changes // 2, "tear"), expect=None)
    assert (tmp_path / "events.h5.plait-journal").exists()
    shell.block("journal", 1)
    assert contents(tmp_path / "events.h5") == before and not list(tmp_path.glob("*journal"))


def test_architecture(shell, tmp_path):
    shell.block("architecture", 1)
    assert "/hits/energy" in [item["path"] for item in json.loads((tmp_path / "plan.json").read_text())["items"]]


def test_performance(shell, tmp_path):
    shell.block("performance", 1)
    assert "seconds" in json.loads((tmp_path / "times.json").read_text())
    assert (tmp_path / "all.bin").stat().st_size == sum(path.stat().st_size for path in tmp_path.glob("run_*"))


def test_sonata(shell, tmp_path):
    write_edges(tmp_path / "edges.h5")
    write(tmp_path / "nodes.h5", {"nodes/L4/node_type_id": np.arange(100, 110), "nodes/L4/0/x": np.arange(10)})
    shell.block("sonata", 2)
    printed = shell.block("sonata", 1).splitlines()
    assert printed[:2] == ["row,source_node_id,delay", "12,5,6"] and printed[-1] == "7,107,7"


def test_examples(shell, tmp_path):
    assert "harmonic_mean_TEPS" in shell.block("exchange", 1)
    assert (tmp_path / "trees.bin").stat().st_size > 0
    assert "harmonic_mean_TEPS" in shell.block("examples", 1)
    expression = np.random.default_rng(0).random((9, 4))
    write(tmp_path / "genes.h5", {"expression": expression})
    shell.block("examples", 2)
    np.testing.assert_allclose(np.fromfile(tmp_path / "r.bin").reshape(-1, 4), np.corrcoef(expression.T))


def test_installing(shell, tmp_path):
    """The tests' own build stands for the first two commands."""
    shell(blocks("installing", "sh")[0].splitlines()[-1])
    shutil.copy(ROOT / "tests/api/consumer/consumer.c", tmp_path / "my_program.c")
    shell(next(block for block in blocks("installing", "sh") if "pkg-config" in block))
    shell("mpiexec -n 2 ./a.out all.h5 run_*.h5")
    holds_runs(shell, "all.h5")


GRID = np.arange(48.0).reshape(6, 8)


def write_netcdf(path, values, attributes=(), **coordinates):
    with netCDF4.Dataset(path, "w") as file:
        for name, coordinate in coordinates.items():
            axes = [file.createDimension(name, len(coordinate))] if np.ndim(coordinate) else []
            file.createVariable(name, "f8", axes)[...] = coordinate
        file.createVariable("signal", "f8", list(file.dimensions))[:] = values
        for name, value in dict(attributes).items():
            file["x"].setncattr(name, value)


def write_halves(folder):
    """The left and the right half of GRID, for each of the recipes. A scene is one of its rows."""
    for half, x in enumerate(np.split(np.arange(8), 2)):
        y, values = np.arange(6), GRID[:, x]
        write(folder / f"part_{half}.h5", {"signal": values, "channel": y[:, None]})
        write_netcdf(folder / f"part_{half}.nc", values, y=y, x=x)
        write_netcdf(folder / f"region_{half}.nc", values, y=y, station=x)
        decomposition = {"domain_decomposition": np.int32([1, 8, x[0] + 1, x[-1] + 1])}
        write_netcdf(folder / f"ocean.nc.000{half}", values, decomposition, y=y, x=x)
        with h5py.File(folder / f"5.h5.{half}", "w") as file:
            file["signal"], file.attrs["offset"] = values, [0, x[0]]
    for row, values in enumerate(GRID):
        write_netcdf(folder / f"scene_{row}.nc", values, time=row, x=np.arange(8))


def test_axes(shell, tmp_path):
    write_halves(tmp_path)
    assert len(shell.recipes("axes")) >= 7
    for recipe in shell.recipes("axes"):
        shell(recipe)
        out = tmp_path / re.search(r"-o (\S+)", recipe)[1]
        with h5py.File(out) as file:
            same(file["signal"], GRID)
        out.unlink()
