"""What each option of `plait concat` does to the output, and what the command reports."""

import json
import os

import numpy as np
import pytest

from joining import same

VALUES = np.arange(40_000, dtype="i4") // 7


@pytest.fixture
def job(alone):
    for _ in range(2):
        with alone.file({"plain/x": VALUES, "small/x": [1]}) as file:
            file.create_dataset("packed/x", data=VALUES, chunks=(999,), compression=6)
    return alone


@pytest.mark.parametrize(
    ("options", "plain", "packed"),
    [
        ([], None, "gzip"),
        (["--compress", "keep"], None, "gzip"),
        (["--compress", "none"], None, None),
        (["--compress", "gzip"], "gzip", "gzip"),
    ],
)
def test_compression(job, options, plain, packed):
    with job.concat(*options) as out:
        assert (out["plain/x"].compression, out["packed/x"].compression) == (plain, packed)
        for path in ("plain/x", "packed/x"):
            same(out[path], np.tile(VALUES, 2), "i4")
            assert out[path].maxshape == (None,)


def test_level_chunk_size_and_no_shuffle(job):
    with job.concat("--compress", "gzip:7", "--chunk", "16KiB", "--no-shuffle") as out:
        assert (out["plain/x"].compression_opts, out["plain/x"].shuffle) == (7, False)
        assert 2048 < out["plain/x"].chunks[0] <= 4096


def test_contiguous(job):
    with job.concat("--contiguous") as out:
        assert out["packed/x"].chunks is None
        same(out["packed/x"], np.tile(VALUES, 2))
    with job.concat("--force", "--contiguous-below", "1KiB") as out:
        assert out["small/x"].chunks is None and out["packed/x"].chunks


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        (["--include", "/plain"], ["plain"]),
        (["--include", "/p*", "--exclude", "/plain"], ["packed"]),
        (["--include", "/plain/x", "--include", "small"], ["plain", "small"]),
        (["--exclude", "/p*"], ["small"]),
    ],
)
def test_include_and_exclude(job, options, kept):
    with job.concat(*options) as out:
        assert [name for name in out if "x" in out[name]] == kept


def test_summary_and_quiet(job):
    job.concat().close()
    assert job.done.stdout.startswith("out.h5: joined 3 datasets from 2 files") and job.done.stderr == ""
    job.concat("--force", "--quiet").close()
    assert (job.done.stdout, job.done.stderr) == ("", "")


def test_json_summary(job, ranks):
    job.concat("--json", ranks=ranks).close()
    report = json.loads(job.done.stdout)
    assert (report["ranks"], report["inputs"], report["datasets"]) == (ranks or 1, 2, 3)
    assert report["input_bytes"] == sum((job.folder / name).stat().st_size for name in job.inputs)
    assert report["output_bytes"] == job.out.stat().st_size
    assert report["value_bytes"] == 4 * VALUES.nbytes + 16
    assert set(report["seconds"]) == {"scan", "plan", "create", "move", "verify", "commit", "total"}
    assert all(report["counts"][name] > 0 for name in ("reads", "writes", "syncs"))


def test_no_sync(job):
    job.concat("--json", "--no-sync").close()
    assert json.loads(job.done.stdout)["counts"]["syncs"] == 0


def test_json_spells_out_bytes_that_are_not_utf8(job):
    name = 'é "q" '.encode() + b"\xe9.h5"
    report = json.loads(job.plait("concat", "--json", "-o", name, *job.inputs).stdout)
    assert report["output"] == 'é "q" \\xe9.h5'
    assert name in os.listdir(bytes(job.folder))


def test_dry_run_describes_each_dataset_once_and_writes_nothing(job, ranks):
    before = job.contents()
    call = ["concat", "-o", "out.h5", "--dry-run", "--stack", "/small/x", *job.inputs]
    lines = job.plait(*call, ranks=ranks).stdout.splitlines()
    assert sorted(line.split()[:2] for line in lines[:-1]) == [
        ["join", "/packed/x:"],
        ["join", "/plain/x:"],
        ["stack", "/small/x:"],
    ]
    items = {item["path"]: item for item in json.loads(job.plait(*call, "--json").stdout)["items"]}
    assert items["/packed/x"]["shape"] == [80_000] and "gzip" in items["/packed/x"]["filters"]
    assert items["/small/x"]["shape"] == [2, 1] and "--stack" in items["/small/x"]["reason"]
    assert job.contents() == before


def test_dry_run_refuses_what_the_run_would(job):
    job.files({"plain/x": [[1, 2]]})
    job.refused("--dry-run", naming=["in2.h5", "plain/x"])
