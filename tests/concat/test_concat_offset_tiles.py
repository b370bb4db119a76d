"""--tile-offset places plain HDF5 blocks by an attribute that holds their first index."""

import itertools
import resource

import h5py
import numpy as np
import pytest

from joining import TEXT, Job, names_place, same, stored_chunks

FIELD = np.arange(2 * 7 * 9, dtype="f4").reshape(2, 7, 9)
FACES = np.arange(2.0 * 7 * 10).reshape(2, 7, 10)
TILES = list(itertools.product(np.s_[0:4, 4:7], np.s_[0:2, 2:6, 6:9]))
BY_OFFSET = ["--tile-offset", "offset"]


def add_blocks(job):
    """The faces are one longer than the cells, so neighbours share some."""
    for rows, columns in TILES:
        faces = FACES[:, rows, columns.start : columns.stop + 1]
        with job.file({"density": FIELD[:, rows, columns], "faces": faces, "time": 0.5, "spacing": [1, 2]}) as file:
            file.attrs.update({"offset": [0, rows.start, columns.start], "gamma": 1.4})


def add_block(job, offset, values, **storage):
    with job.file() as file:
        file.create_dataset("x", data=values, **storage).attrs["offset"] = offset


def change(path, name, index, value):
    with h5py.File(path, "r+") as file:
        file[name][index] = value


def test_blocks_with_shared_faces(run):
    add_blocks(run)
    with run.concat(*BY_OFFSET) as out:
        same(out["density"], FIELD, "f4")
        same(out["faces"], FACES)
        same(out["spacing"], [1, 2])
        same(out["time"], 0.5)
        assert dict(out.attrs) == {"gamma": 1.4}
    run.quiet()


def test_the_order_of_tiles_gets_no_warning(alone):
    add_blocks(alone)
    with alone.concat(*BY_OFFSET, inputs=alone.inputs[::-1]) as out:
        same(out["faces"], FACES)
    alone.quiet()


def test_a_gap_is_refused_with_its_place(run):
    add_blocks(run)
    only = [*BY_OFFSET, "--include", "density"]
    run.refused(*only, naming=["/density"], inputs=run.inputs[1:], ranks=None)
    message = run.refused(*only, naming=["/density", ".h5"], inputs=run.inputs[:4] + run.inputs[5:])
    assert names_place(message, 4, 2), message


def test_overlaps_that_disagree_are_refused_with_both_files_and_the_place(run):
    add_blocks(run)
    change(run.folder / "in4.h5", "faces", (1, 1, 4), -1)
    message = run.refused(*BY_OFFSET, naming=["/faces", "in4.h5", "in5.h5"])
    assert names_place(message, 1, 5, 6), message


def test_what_is_kept_once_must_be_equal(alone):
    add_blocks(alone)
    change(alone.folder / "in2.h5", "spacing", 1, 3)
    alone.refused(*BY_OFFSET, naming=["/spacing", "in2.h5"])


def test_a_datasets_own_attribute_comes_before_the_roots(alone):
    for half in 1, 0:
        with alone.file({"cells": FIELD[half : half + 1], "line": [half] * 3}) as file:
            file["fine"] = FIELD[:, :, :4] if half else FIELD[:, :, 4:]
            file.attrs["offset"] = np.array([half, 0, 0], ">u2")
            file["fine"].attrs.update({"offset": [0, 0, 0 if half else 4], "units": "K"})
            file["line"].attrs["offset"] = 3 * half
    with alone.concat(*BY_OFFSET) as out:
        same(out["cells"], FIELD)
        same(out["fine"], FIELD)
        same(out["line"], [0, 0, 0, 1, 1, 1])
        assert dict(out["fine"].attrs) == {"units": "K"}
    alone.quiet()


@pytest.mark.parametrize(
    "offset",
    [[0, -2], [0, 2.5], "0 2", [0, 0, 2], [0, 2**63 - 1], np.array([0, 2**64 - 1], "u8")],
    ids=["negative", "fraction", "text", "too-long", "too-far", "unsigned"],
)
def test_an_offset_that_is_no_index_is_refused(alone, offset):
    add_block(alone, [0, 0], np.ones((2, 2)))
    add_block(alone, offset, np.ones((2, 2)))
    alone.refused(*BY_OFFSET, naming=["in1.h5"])


def test_an_input_without_the_attribute_is_refused(alone):
    add_block(alone, [0], [1, 2])
    alone.files({"x": [3, 4]})
    alone.refused(*BY_OFFSET, naming=["in1.h5", "offset"])
    alone.refused("--tile-offset", "ofset", naming=["ofset"])


def test_a_block_within_another_or_given_twice_agrees_even_in_nan(alone):
    values = np.array([[1, np.nan, 3], [4, 5, 6]])
    add_block(alone, [0, 1], values[:1, 1:2])
    add_block(alone, [0, 0], values)
    add_block(alone, [0, 0], values.astype(">f4"))
    with alone.concat(*BY_OFFSET) as out:
        same(out["x"], values, "f8")


def add_mixed_blocks(job):
    words = np.array([[f"w{row}" * column for column in range(9)] for row in range(7)], TEXT)
    for number, (rows, columns) in enumerate(TILES):
        wider = np.s_[rows, columns.start : columns.stop + 1]
        datasets = {
            "number": FIELD[0][wider].astype(["i1", ">u2", "i2"][number % 3]),
            "text": words[wider],
            "fixed": np.array(words[wider].tolist(), "S"),
        }
        with job.file(datasets) as file:
            file["refs"] = np.full(words[rows, columns].shape, file[["text", "fixed"][number % 2]].ref, h5py.ref_dtype)
            file.attrs["offset"] = [rows.start, columns.start]
    return words


def test_widening_strings_and_references(run):
    words = add_mixed_blocks(run)
    with run.concat(*BY_OFFSET) as out:
        same(out["number"], FIELD[0], "i4")
        same(out["fixed"], words.astype("S16"), "S16")
        assert out["text"].asstr()[()].tolist() == words.tolist()
        for number, tile in enumerate(TILES):
            assert {out[each].name for each in out["refs"][tile].flat} == {["/text", "/fixed"][number % 2]}


@pytest.mark.parametrize(("name", "value"), [("text", "other"), ("fixed", b"w")])
def test_strings_that_disagree_are_refused(alone, name, value):
    add_mixed_blocks(alone)
    change(alone.folder / "in1.h5", name, (3, 0), value)
    alone.refused(*BY_OFFSET, naming=[f"/{name}", "in0.h5", "in1.h5"])


def test_a_region_of_a_tiled_dataset_is_refused(alone):
    add_blocks(alone)
    with h5py.File(alone.folder / "in0.h5", "r+") as file:
        file.attrs["best"] = file["density"].regionref[0, 1:3]
    alone.refused(*BY_OFFSET, naming=["region", "/density"])


def test_holes_stay_holes_and_each_fill_value_holds(run):
    side = 1 << 24
    for number, (row, column) in enumerate(np.ndindex(2, 2)):
        with run.file() as file:
            huge = file.create_dataset("huge", (side + 3, side + 1), "i2", chunks=(64, 64), fillvalue=-1, compression=1)
            huge[5, side // 2] = number
            huge.attrs["offset"] = [row * (side + 3), column * side]
            file.create_dataset("filled", (1, 2), "i2", chunks=(1, 1), fillvalue=number)[0, 0] = 9
            file["filled"].attrs["offset"] = [row, 2 * column]
    with run.concat(*BY_OFFSET) as out:
        huge = out["huge"]
        assert huge.shape == (2 * side + 6, 2 * side + 1) and huge.id.get_num_chunks() <= 1 + 1 + 2 + 2
        for number, (row, column) in enumerate(np.ndindex(2, 2)):
            at = column * side + side // 2
            assert huge[row * (side + 3) + 5, at - 1 : at + 2].tolist() == [-1, number, -1]
        same(out["filled"], [[9, 0, 9, 1], [9, 2, 9, 3]])


def test_a_hole_must_agree_with_what_overlaps_it(alone):
    add_block(alone, [0], [1, 2, 3])
    add_block(alone, [2], None, shape=(4,), dtype="i8", chunks=(2,), fillvalue=7)
    alone.refused(*BY_OFFSET, naming=["/x", "in0.h5", "in1.h5"])


def test_chunks_that_line_up_are_copied_as_stored(run):
    whole, expected = np.random.default_rng(0).random((160, 320)), {}
    for top, left in itertools.product((80, 0), (0, 160)):
        add_block(run, [top, left], whole[top : top + 80, left : left + 160], chunks=(80, 80), compression=9)
        with h5py.File(run.folder / run.inputs[-1]) as file:
            expected |= {(top + row, left + column): data for (row, column), data in stored_chunks(file["x"]).items()}
    item = run.described(*BY_OFFSET)["/x"]
    assert [item[field] for field in ("action", "axis", "shape", "method")] == ["tile", None, [160, 320], "copy"]
    with run.concat(*BY_OFFSET) as out:
        same(out["x"], whole)
        assert stored_chunks(out["x"]) == expected


def test_overlapping_chunks_that_could_be_copied_are_still_compared(alone):
    whole = np.random.default_rng(0).random((80, 240))
    for left in 0, 80:
        add_block(alone, [0, left], whole[:, left : left + 160], chunks=(80, 80), compression=1)
    change(alone.folder / "in1.h5", "x", (79, 79), 0)
    alone.refused(*BY_OFFSET, naming=["/x", "in0.h5", "in1.h5"])


@pytest.mark.parametrize("options", ["--contiguous", "--chunk 1KiB --compress gzip"])
def test_storage_options(alone, options):
    whole = np.random.default_rng(0).random((50, 70))
    add_block(alone, [0, 33], whole[:, 33:], chunks=(7, 9))
    add_block(alone, [0, 0], whole[:, :33])
    with alone.concat(*BY_OFFSET, *options.split()) as out:
        same(out["x"], whole)
        if "--chunk" in options:
            assert 256 <= 8 * np.prod(out["x"].chunks) <= 2048 and out["x"].compression == "gzip"
        else:
            assert out["x"].chunks is None


def test_more_ranks_than_inputs(tmp_path):
    job = Job(tmp_path, ranks=5)
    add_block(job, [0, 3, 0], FIELD[:, 3:], compression=1)
    add_block(job, [0, 0, 0], FIELD[:, :4])
    with job.concat(*BY_OFFSET) as out:
        same(out["x"], FIELD)


def test_more_tiles_than_open_files(run):
    whole = np.arange(97 * 65).reshape(97, 65)
    for row, column in np.ndindex(32, 32):
        add_block(run, [3 * row, 2 * column], whole[3 * row : 3 * row + 4, 2 * column : 2 * column + 3])
    with run.concat(*BY_OFFSET, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))) as out:
        same(out["x"], whole)


def test_verify_names_a_changed_value(run):
    add_blocks(run)
    run.concat(*BY_OFFSET, ranks=None).close()
    change(run.out, "density", (1, 5, 7), 0)
    message = run.verify_refuses(*BY_OFFSET, naming=["/density", "in5.h5"])
    assert names_place(message, 1, 5, 7), message


def test_verify_checks_both_sides_of_an_overlap_and_the_shape(alone):
    add_blocks(alone)
    alone.concat(*BY_OFFSET).close()
    alone.verify_refuses(*BY_OFFSET, inputs=alone.inputs[:3], naming=["/density"])
    for name, index in ("in0.h5", (0, 0, 2)), ("in1.h5", (0, 0, 0)):
        change(alone.folder / name, "faces", index, -1)
        alone.verify_refuses(*BY_OFFSET, naming=["/faces", name])
        change(alone.folder / name, "faces", index, FACES[0, 0, 2])


def test_a_row_of_blocks_can_be_appended_to(run):
    for start in (0, 3, 6):
        add_block(run, [0, start], FIELD[0, :, start : start + 3])
    with run.concat_then_append(*BY_OFFSET, first=2) as out:
        same(out["x"], FIELD[0])
        assert out["x"].maxshape == (7, None)


def test_a_grid_of_blocks_cannot_grow(alone):
    for row, column in itertools.product(range(3), range(2)):
        add_block(alone, [row, column], [[row]])
    alone.concat(*BY_OFFSET, inputs=alone.inputs[:4]).close()
    assert "--once" not in alone.refused("--append", *BY_OFFSET, inputs=alone.inputs[4:], naming=["/x", "cannot grow"])
