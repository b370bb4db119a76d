"""`plait probe` runs every test, reports consistent figures and leaves nothing behind."""

import json

import pytest


def test_every_test_is_measured_and_the_folder_is_left_empty(plait, tmp_path):
    report = json.loads(plait("probe", ".", "--size", "200KiB", "--json", ranks=3).stdout)
    assert list(tmp_path.iterdir()) == []
    assert report["ranks"] == 3
    results = report["results"]
    assert {(one["test"], one["method"], one["shared"]) for one in results if one["unit"] == "bytes/s"} >= {
        (test, method, shared)
        for test in ("write", "read")
        for method in ("posix", "mpiio", "direct")
        for shared in (True, False)
    }
    assert [one["bytes"] for one in results if one["test"] == "sync_existing"] == [4096, 65536]
    assert [one["min"] for one in results if one["unit"] == "fraction"] == [1] * 5
    for one in results:
        if one["method"] == "direct" and one["min"] is None:
            assert "O_DIRECT" in one["note"]
            continue
        assert 0 < one["min"] <= one["mean"] * (1 + 1e-9)
        assert one["mean"] <= one["max"] * (1 + 1e-9)
        if one["unit"] == "bytes/s":
            assert one["bytes"] == 17 * 4096
            assert one["total"] == pytest.approx(3 * one["min"])


def test_one_rank_prints_a_table(plait, tmp_path):
    (tmp_path / "a: b").mkdir()
    table = plait("probe", "a: b", "--size", "1").stdout
    assert "write and sync" in table
    assert table.count("needs two ranks") == 5
    assert list((tmp_path / "a: b").iterdir()) == []


def test_what_is_no_folder_is_refused(plait, tmp_path):
    (tmp_path / "file").touch()
    plait.refuses("probe", "missing", naming=["missing", "No such file"])
    plait.refuses("probe", "file", naming=["file", "Not a directory"])
