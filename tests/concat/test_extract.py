"""`plait extract`, judged by indexing with numpy."""

import h5py
import numpy as np

from joining import TEXT, same


def extract(job, rows, *options):
    job.plait("extract", "-o", "out.h5", "--rows", rows, *options, *job.inputs)
    return h5py.File(job.out)


def test_rows_come_in_the_order_asked_across_files(run):
    for start, dtype in ((0, "i2"), (6, ">i4")):
        rows = np.arange(start, start + 6)
        values = {"g/n": rows.astype(dtype), "name": np.array([f"é{row}" for row in rows], TEXT), "gain": 2.5}
        with run.file({**values, "never": np.zeros((0, 3)), "alias": h5py.SoftLink("/g/n")}) as file:
            file.create_dataset("g/t", data=np.rec.fromarrays([rows, rows / 2], names="a,b"), compression=4)
            file["g/t"].attrs.update(NROWS=6, units="m")
    wanted = [5, 6, 7, 8, 0, 1, 2, 7]
    with extract(run, "5:9,0:3,7") as out:
        same(out["alias"], wanted, "i4")
        assert out["g/t"][()].tolist() == [(row, row / 2) for row in wanted]
        assert list(out["name"].asstr()) == [f"é{row}" for row in wanted]
        assert dict(out["g/t"].attrs) == {"NROWS": 8, "units": "m"} and out["g/t"].compression == "gzip"
        assert out["gain"][()] == 2.5 and out["never"].shape == (0, 3)


def test_more_rows_than_the_budget_holds(run):
    values = {name: np.random.default_rng(0).random((40_000, width)) for name, width in zip("abcd", (9, 1, 1, 2))}
    with run.file({name: values[name] for name in "bcd"}) as file:
        file.create_dataset("a", data=values["a"], chunks=(700, 4), compression=1)
    with extract(run, "30000:40000,5:20000", "--memory", "1MiB") as out:
        for name, whole in values.items():
            same(out[name], whole[np.r_[30000:40000, 5:20000]])


def test_inputs_of_very_different_sizes_and_placeholders(run):
    """Ranks share the large input, and the first of them answers for it."""
    whole = np.arange(120_012).reshape(-1, 2)
    for part in whole[:3], np.zeros((5, 0)), whole[3:60_003], np.zeros(0, "S2"), whole[60_003:]:
        with run.file() as file:
            file.create_dataset("x", data=part, **({"chunks": True, "compression": 1} if part.size else {}))
    with extract(run, "60001:60006,1:5,30000") as out:
        same(out["x"], whole[np.r_[60001:60006, 1:5, 30000]])


def test_a_row_that_one_dataset_lacks_is_refused(run):
    run.files({"long/x": np.arange(9), "short/x": [1, 2]})
    run.plait.refuses("extract", "-o", "out.h5", "--rows", "4", "in0.h5", naming=["in0.h5", "/short/x", "--include"])
    assert not run.out.exists()
    with extract(run, "4", "--include", "long") as out:
        assert list(out) == ["long"]
        same(out["long/x"], [4])


def test_missing_and_format(alone):
    alone.files({"x": [1]}, {"x": [2], "y": [3]})
    with extract(alone, "1,0", "--missing", "drop") as out:
        assert list(out) == ["x"]
    with alone.file({"x": [4], "y": [5]}) as file:
        file.attrs["format"] = "HDF5::Cooler"
    words = ["extract", "-f", "-o", "out.h5", "--rows", "2,0", "--missing", "fill", *alone.inputs]
    assert "in /y" in alone.plait(*words, "--format", "plain").stderr
    with h5py.File(alone.out) as out:
        same(out["y"], [5, -(2**63)])
    alone.plait.refuses(*words, "--format", "plai", naming=["auto|plain"], expect=2)
