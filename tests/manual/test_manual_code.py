"""The manual's C blocks run as they are printed, and every page has an example that some test runs."""

import re

import h5py
import numpy as np
from manual_inputs import write_edges, write_restart, write_runs

from manual import PAGES, c_blocks
from programs import ROOT, run


def test_the_c_blocks(tmp_path, plait):
    write_runs(tmp_path, "run1.h5", "run2.h5")
    write_restart(tmp_path / "restart.h5")
    write_edges(tmp_path / "edges.h5")
    plait("concat", "-o", "keyed.h5", "--key", "/spill/evt", "run1.h5", "run2.h5")
    plait("sonata", "index", "edges.h5")
    with h5py.File(tmp_path / "records.h5", "w") as file:
        file["hits"] = np.array([(n / 2, b"a", n) for n in range(20)], [("energy", "f4"), ("tag", "S3"), ("id", ">i2")])
        file["hits"].attrs.update(origin=file.ref, units="GeV")
    printed = run("manual_c_blocks", ranks=3, cwd=tmp_path).stdout
    assert "MB/s" in printed and "tag takes 3 bytes" in printed and "units = GeV" in printed
    with h5py.File(tmp_path / "chosen.h5") as file:
        assert file["chosen"][:].tolist() == [(n, n / 2) for n in range(5, 15)] * 3
    with h5py.File(tmp_path / "spikes.h5") as file:
        spikes = file["spikes/L4"]
        assert h5py.check_enum_dtype(spikes.attrs.get_id("sorting").dtype) == {"none": 0, "by_id": 1, "by_time": 2}
        assert (spikes.attrs["sorting"], spikes["timestamps"].attrs["units"]) == (1, "ms")
        assert (spikes["node_ids"][:].tolist(), spikes["timestamps"][:].tolist()) == ([1, 2, 7], [0.5, 0.5, 0.25])
    assert np.fromfile(tmp_path / "field.bin").tolist() == list(range(6))
    with h5py.File(tmp_path / "particles.h5") as file:
        position = file["particles/position"]
        assert position[:, 0].tolist() == [1, 1, 4, 0, 1, 2] and position.attrs["units"] == "m"
    with h5py.File(tmp_path / "checkpoint.h5") as file:
        assert file["field"][7].tolist() == file["history"][0, 7].tolist() == [0, 0, 1, 1, 2, 2]


def test_no_c_block_is_left_out():
    included = re.findall(r'#include "(.*\.inc)"', (ROOT / "tests/manual/c_blocks.c").read_text())
    assert sorted(included) == sorted(c_blocks())


def test_every_page_has_an_example_that_is_run():
    tests = "".join(path.read_text() for path in (ROOT / "tests").glob("*/test_*.py"))
    named = re.findall(r'\b(?:blocks|shell\.block|shell\.recipes)\("(\w+)"', tests)
    assert {*named, *(name.split(".")[0] for name in c_blocks())} == set(PAGES)
