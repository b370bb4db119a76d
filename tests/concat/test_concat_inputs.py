"""What concat says of its inputs as files: that they read from the output, cannot be read, or are too new."""

import re

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t

from joining import same
from programs import run as run_program


def virtual(file, path, *sources):
    layout = h5py.VirtualLayout((4 * len(sources),), "i8")
    for at, source in enumerate(sources):
        layout[4 * at : 4 * at + 4] = h5py.VirtualSource(source, "x", (4,))
    file.create_virtual_dataset(path, layout)


def by_virtual_source(job, file):
    virtual(file, "g/far", "out.h5")


def by_external_link(job, file):
    file["g/far"] = h5py.ExternalLink("out.h5", "/x")


def by_external_storage(job, file):
    file.create_dataset("g/far", (4,), "u1", external=[(str(job.out), 0, 4)])


def by_another_name_behind_two_files(job, file):
    (job.folder / "alias.h5").hardlink_to(job.out)
    with h5py.File(job.folder / "deep.h5", "w") as deep, h5py.File(job.folder / "near.h5", "w") as near:
        virtual(deep, "x", "alias.h5")
        near["y"], near["top/z"] = h5py.ExternalLink("deep.h5", "/x"), h5py.SoftLink("/y")
    file["g/far"] = h5py.ExternalLink("near.h5", "/top")


def by_a_pattern_of_sources(job, file):
    with h5py.File(job.folder / "part0.h5", "w") as first, h5py.File(job.folder / "part1.h5", "w") as second:
        first["x"], second["x"] = np.arange(4), h5py.ExternalLink("out.h5", "/x")
    space = h5s.create_simple((0,), (h5s.UNLIMITED,))
    space.select_hyperslab((0,), (h5s.UNLIMITED,), (4,), (4,))
    form = h5p.create(h5p.DATASET_CREATE)
    form.set_virtual(space, b"part%b.h5", b"x", h5s.create_simple((4,)))
    h5d.create(file.create_group("g").id, b"far", h5t.STD_I64LE, space, form)


def last_input_reads_output(job, way):
    with h5py.File(job.out, "w") as out:
        out.create_dataset("x", data=np.arange(4), maxshape=(None,))
    job.files({"x": [1]}, {"x": [2]})
    with job.file({"x": [3]}) as file:
        way(job, file)


WAYS = [
    by_virtual_source,
    by_external_link,
    by_external_storage,
    by_another_name_behind_two_files,
    by_a_pattern_of_sources,
]
NAMING = ["in2.h5", "/g/far", "reads from out.h5"]


@pytest.mark.parametrize("way", WAYS)
def test_output_that_an_input_reads_is_not_replaced(alone, way):
    last_input_reads_output(alone, way)
    for options in (["--force"], ["--force", "--dry-run"], ["--force", "--exclude", "/g"], ["--append"]):
        alone.refused(*options, naming=NAMING)
    alone.plait("concat", "-o", "other.h5", *alone.inputs)
    alone.plait("concat", "-o", "other.h5", "--force", "--exclude", "/g", *alone.inputs)


def test_any_rank_and_command_guards_the_output(alone):
    last_input_reads_output(alone, by_virtual_source)
    alone.refused("--force", naming=NAMING, ranks=3)
    alone.refused("--force", "--include", "/x", naming=NAMING, ranks=3)
    alone.refused("--append", naming=NAMING, env={"HDF5_USE_FILE_LOCKING": "FALSE"})
    alone.plait.refuses("extract", "-o", "out.h5", "--force", "--rows", "0", "in2.h5", naming=NAMING)
    with alone.concat("--append", "--exclude", "/g") as out:
        same(out["x"], [0, 1, 2, 3, 1, 2, 3])


def test_left_out_faults_neither_stop_a_join_nor_hide_the_output(alone):
    alone.out.write_text("old")
    (alone.folder / "text.h5").write_text("no HDF5")
    with alone.file(
        {"x": [1], "g/a": h5py.ExternalLink("absent.h5", "/"), "g/b": h5py.ExternalLink("text.h5", "/")}
    ) as file:
        file["g/circle"] = file["g"]
    alone.concat("--force", "--exclude", "/g").close()
    with h5py.File(alone.folder / "in0.h5", "r+") as file:
        virtual(file, "g/far", "absent.h5", "out.h5")
    alone.refused("--force", "--exclude", "/g", naming=["/g/far", "reads from out.h5"])


def test_sorted_list_replaces_no_data(alone):
    alone.files({"x": [2]}, {"x": [1]})
    (alone.folder / "list.txt").write_text("in0.h5\nin1.h5\n")
    before = alone.contents()
    done = run_program("sort_file_list", "-k", "/x", "-o", "in1.h5", "list.txt", cwd=alone.folder, expect=1)
    assert "in1.h5" in done.stderr and alone.contents() == before


def test_all_unreadable_inputs_are_named(alone):
    alone.files(*[{"x": np.arange(1000)}] * 5)
    (alone.folder / "in1.h5").write_text("no HDF5")
    (alone.folder / "in2.h5").write_bytes((alone.folder / "in0.h5").read_bytes()[:3000])
    (alone.folder / "folder.h5").mkdir()
    inputs = [*alone.inputs, "absent.h5", "folder.h5"]
    naming = ["5 inputs", "in1.h5 is not an HDF5", "in2.h5 is cut off", "in4.h5", "HDF5_USE_FILE_LOCKING", *inputs[-2:]]
    with h5py.File(alone.folder / "in4.h5", "r+"):
        said = {
            alone.plait.refuses("concat", "-o", "out.h5", *options, *inputs, naming=naming, ranks=ranks)
            for options, ranks in (([], None), ([], 3), (["--sort-by", "/x"], None))
        }
    assert len(said) == 1 and "in0.h5" not in said.pop()
    alone.refused(inputs=alone.inputs, naming=["2 inputs", "in1.h5", "in2.h5"])


def test_too_many_unreadable_inputs_are_counted(run):
    run.files({"x": [1]})
    missing = [f"absent_{number:04}.h5" for number in range(1000)]
    said = run.plait.refuses("concat", "-o", "out.h5", "in0.h5", *missing, naming=["1000 inputs"])
    named = re.findall(r"absent_\d+\.h5", said)
    assert len(named) > 100 and named == missing[: len(named)] and len(said) < 4096
    assert said.endswith(f"and {1000 - len(named)} more")


INT32 = bytes.fromhex("10080000 04000000 00002000")  # a datatype message: version 1, 4 bytes, 32 bits


@pytest.mark.parametrize(
    ("libver", "find", "offset", "byte"),
    [
        ("earliest", b"\x89HDF\r\n\x1a\n", 8, 9),
        ("earliest", INT32, 0, 0xF0),
        ("earliest", bytes.fromhex("08001800"), 8, 15),
        ("earliest", bytes.fromhex("01001800"), 8, 15),
        ("earliest", b"label\0", -8, 15),
        ("latest", b"OHDR", 4, 9),
    ],
    ids=["superblock", "datatype", "layout", "dataspace", "attribute", "header"],
)
def test_file_that_is_too_new(alone, libver, find, offset, byte):
    with alone.file({"x": np.int32([1])}, libver=libver) as file:
        file["x"].attrs["label"] = 0.5
    content = bytearray((alone.folder / "in0.h5").read_bytes())
    content[content.rindex(find) + offset] = byte
    (alone.folder / "in0.h5").write_bytes(content)
    version = re.search(r"HDF5 \d+\.\d+\.\d+", alone.plait("--version").stdout)[0]
    alone.refused(naming=["in0.h5", f"too new for {version}"])


def test_garbage_is_not_called_too_new(alone):
    with alone.file({"x": [1]}) as file:
        address = h5py.h5o.get_info(file["x"].id).addr
    with open(alone.folder / "in0.h5", "r+b") as file:
        file.seek(address)
        file.write(b"\xff" * 64)
    assert "too new" not in alone.plait.refuses("concat", "-o", "out.h5", "in0.h5", naming=["in0.h5", "/x"])
