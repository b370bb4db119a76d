"""`plait info` against h5py, and the table example."""

import json

import h5py
import numpy as np
import pytest

from programs import run


@pytest.fixture
def sample(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("g/x", data=np.arange(3000).reshape(-1, 3), chunks=(100, 2), compression=4, shuffle=True)
        file.create_dataset("g/h/unwritten", (50,), ">f4")
        file["g-2/s"], file['odd "näme"'], file["type"] = 1.5, np.zeros((0, 4), "u1"), np.dtype("i2")
        file["soft"], file["twice"] = h5py.SoftLink("/g/x"), file["g/x"]
        file["dangling"], file["circle"] = h5py.SoftLink("/nothing"), h5py.SoftLink("/circle")
        file["g/h/up"] = file["g"]
    with h5py.File(tmp_path / "a.h5") as file:
        yield file


def test_json(plait, sample, ranks):
    report = json.loads(plait("info", "a.h5", "--json", ranks=ranks).stdout)
    assert [item["path"] for item in report["datasets"]] == ["/g/h/unwritten", "/g/x", "/g-2/s", '/odd "näme"']
    for item in report["datasets"]:
        dataset = sample[item["path"]]
        assert (tuple(item["shape"]), item["chunks"] and tuple(item["chunks"])) == (dataset.shape, dataset.chunks)
        assert (item["bytes"], item["stored_bytes"]) == (dataset.nbytes, dataset.id.get_storage_size())
    assert [(item["type"], item["filters"]) for item in report["datasets"][:2]] == [
        ("float32 big-endian", "none"),
        ("int64", "shuffle+gzip"),
    ]
    totals = {item["path"]: (item["datasets"], item["bytes"]) for item in report["groups"]}
    assert totals == {"/": (4, 24208), "/g": (2, 24200), "/g/h": (1, 200), "/g-2": (1, 8)}
    links = {item["path"]: item["target"] for item in report["links"]}
    assert links == {"/circle": "/circle", "/dangling": "/nothing", "/g/h/up": "/g", "/soft": "/g/x", "/twice": "/g/x"}


@pytest.mark.usefixtures("sample")
def test_text(plait):
    lines = [" ".join(line.split()) for line in plait("info", "a.h5").stdout.splitlines()]
    assert lines[0].startswith("/ 4 datasets, 23.6 KiB")
    assert any(line.startswith("x 1000x3 int64 chunks of 100x2, shuffle+gzip, 23.4 KiB") for line in lines)
    assert {"soft -> /g/x", "type named type", "s scalar float64 contiguous, 8 B, stored in 8 B"} <= set(lines)


def test_a_file_parted_from_its_sources(plait, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["far"], file["near"], file["x"] = h5py.ExternalLink("gone.h5", "/y"), h5py.SoftLink("/far/z"), [1, 2]
        layout = h5py.VirtualLayout((4,), "i8")
        layout[:] = h5py.VirtualSource("lost.h5", "x", (4,))
        file.create_virtual_dataset("virtual", layout)
    done = plait("info", "a.h5", "--json", ranks=2)
    report = json.loads(done.stdout)
    assert [item["path"] for item in report["datasets"]] == ["/x"]
    assert report["links"] == [{"path": "/far", "target": "gone.h5:/y"}, {"path": "/near", "target": "/far/z"}]
    assert "/virtual: its source file lost.h5 is missing" in done.stderr
    assert "virtual  dataset whose source is missing" in plait("info", "a.h5").stdout


def test_what_is_not_hdf5_is_named(plait, tmp_path):
    (tmp_path / "notes.txt").write_text("notes\n" * 1000)
    plait.refuses("info", "notes.txt", naming=["notes.txt", "HDF5"])


def test_the_example_adds_up_two_files(sample):
    done = run("example_table", "g/x", sample.filename, sample.filename, ranks=3)
    assert done.stdout == f"2000 rows of int64, sum {2 * sample['g/x'][...].sum()}\n"
