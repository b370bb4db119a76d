"""Joining plain HDF5 datasets along a later axis: all that holds on the first axis holds there too."""

import h5py
import numpy as np
import pytest

from joining import TEXT, names_place, same, stored_chunks

CUBE = np.arange(2 * 7 * 9, dtype="f4").reshape(2, 7, 9)


def noise(shape, seed):
    return np.random.default_rng(seed).random(shape)


def add_columns(job, *widths, **storage):
    """Inputs with /x of five rows. Returns what they join to."""
    parts = [noise((5, width), seed) for seed, width in enumerate(widths)]
    for part in parts:
        with job.file() as file:
            file.create_dataset("x", data=part, **storage)
    return np.hstack(parts)


def test_channels_by_samples(run):
    parts = [np.arange(2 * width, dtype="i4").reshape(2, width) + 100 * width for width in (4, 0, 5)]
    for part in parts:
        with run.file({"channel": [b"A1", b"A2"], "tick": np.arange(part.shape[1])}) as file:
            file.create_dataset("signal", data=part, chunks=(1, 3), maxshape=(2, None), compression=1)
    run.refused("--once", "channel", naming=["/signal", "--axis", "in2.h5"])
    with run.concat("--axis", "signal=1", "--once", "channel") as out:
        same(out["signal"], np.hstack(parts), "i4")
        same(out["tick"], [0, 1, 2, 3, 0, 1, 2, 3, 4])
        assert out["signal"].maxshape == (2, None) and out["signal"].compression == "gzip"
    run.quiet()


def test_the_last_axis_of_everything_and_then_an_append(run):
    run.files(*({"cube": CUBE[..., part], "line": CUBE[0, 0, part]} for part in np.s_[0:4, 4:5, 5:9]))
    with run.concat_then_append("--axis", "-1", first=2) as out:
        same(out["cube"], CUBE)
        same(out["line"], CUBE[0, 0])
        assert out["cube"].maxshape == (2, 7, None)
    run.quiet()


def test_a_bare_axis_spares_what_lacks_it_and_the_longer_pattern_wins(alone):
    alone.files(*[{"line": [1, 2], "gain": 3, "cube": CUBE, "g/any": CUBE, "g/this": CUBE, "g/that": CUBE}] * 2)
    with alone.concat(*["--axis", "g/this=-3", "--axis", "2", "--axis", "g=1", "--axis", "g/that=-1"]) as out:
        same(out["line"], [1, 2, 1, 2])
        same(out["gain"], 3)
        for path, axis in {"cube": 2, "g/any": 1, "g/this": 0, "g/that": 2}.items():
            same(out[path], np.concatenate([CUBE, CUBE], axis))
            assert [most is None for most in out[path].maxshape] == [each == axis for each in range(3)]


@pytest.mark.parametrize(
    ("options", "naming", "code"),
    [
        ("--axis x=2", ["/x", "--axis"], 1),
        ("--axis x=-3", ["/x", "--axis"], 1),
        ("--axis absent=1", ["absent", "--axis"], 1),
        ("--axis 2", ["--axis"], 1),
        ("--axis 0 --axis 1", ["--axis"], 2),
        ("--axis one", ["--axis", "one"], 2),
        ("--axis x=", ["--axis"], 2),
        ("--axis 1.5", ["--axis"], 2),
        ("--axis 99999999999999999999", ["--axis"], 2),
        ("--tiles --tile-offset offset", ["--tiles", "--tile-offset"], 2),
    ],
)
def test_wrong_options(alone, options, naming, code):
    add_columns(alone, 3, 3)
    alone.refused(*options.split(), naming=naming, expect=code)


def test_the_same_bare_axis_may_be_given_twice(alone):
    expected = add_columns(alone, 3, 4)
    with alone.concat("--axis", "1", "--axis", "1") as out:
        same(out["x"], expected)


def test_keys_and_extract_are_for_first_axes(alone):
    alone.files(*[{"t/id": [[1], [2]], "t/x": [[1, 2], [3, 4]]}] * 2)
    alone.refused("--axis", "1", "--key", "/t/id", naming=["/t", "key"], expect=(1, 2))
    alone.plait("extract", "--rows", "0", *alone.arguments(["--axis", "1"], None), expect=(1, 2))
    assert not alone.out.exists()


def test_axis_is_suggested_only_if_it_would_help(alone):
    alone.files({"x": np.ones((2, 3, 4))}, {"x": np.ones((2, 3, 5))}, {"x": np.ones((2, 6, 5))})
    alone.refused(inputs=["in0.h5", "in1.h5"], naming=["/x", "in0.h5", "in1.h5", "--axis"])
    alone.refused("--axis", "1", inputs=["in0.h5", "in1.h5"], naming=["/x", "in0.h5", "in1.h5", "--axis"])
    assert "--axis" not in alone.refused(inputs=["in0.h5", "in2.h5"], naming=["/x", "in2.h5"])


def test_an_only_unlimited_axis_that_is_not_joined_gets_a_warning(alone):
    for _ in range(2):
        with alone.file() as file:
            file.create_dataset("grows", data=CUBE, maxshape=(2, None, 9))
            file.create_dataset("free", data=CUBE, maxshape=(2, None, None))
    with alone.concat() as out:
        same(out["grows"], np.concatenate([CUBE, CUBE]))
    alone.warned("/grows", "--axis")
    assert "/free" not in alone.done.stderr
    for axis in 0, 2:
        alone.concat("--force", "--axis", axis).close()
        alone.quiet()


def test_types_widen_and_strings_join(run):
    def sequences(*lengths):
        rows = np.empty((2, len(lengths) // 2), h5py.vlen_dtype("i4"))
        for index, length in zip(np.ndindex(rows.shape), lengths):
            rows[index] = np.arange(length, dtype="i4")
        return rows

    first = {
        "number": np.array([[-1], [2]], ">i2"),
        "fixed": np.array([[b"a"], [b"b"]]),
        "text": np.array([["é"], [""]], TEXT),
        "mixed": np.array([[b"one"], [b"two"]]),
        "pair": np.array([[(1, b"a")], [(2, b"b")]], [("n", "i1"), ("s", "S1")]),
        "ragged": sequences(2, 0),
    }
    second = {
        "number": np.array([[4_000_000_000, 3], [4, 5]], "u4"),
        "fixed": np.array([[b"long", b"c"], [b"", b"d"]]),
        "text": np.array([["x" * 300, "y"], ["z", "粒"]], TEXT),
        "mixed": np.array([["three", "four"], ["five", "six"]], TEXT),
        "pair": np.array([[(b"cc", 300)] * 2, [(b"dd", 400)] * 2], [("s", "S2"), ("n", "i4")]),
        "ragged": sequences(1, 5, 3, 4),
    }
    run.files(first, second)
    with run.concat("--axis", "1") as out:
        same(out["number"], [[-1, 4_000_000_000, 3], [2, 4, 5]], "i8")
        same(out["fixed"], [[b"a", b"long", b"c"], [b"b", b"", b"d"]], "S4")
        assert out["text"].asstr()[()].tolist() == [["é", "x" * 300, "y"], ["", "z", "粒"]]
        assert out["mixed"].asstr()[()].tolist() == [["one", "three", "four"], ["two", "five", "six"]]
        assert out["pair"]["n"].tolist() == [[1, 300, 300], [2, 400, 400]]
        assert out["pair"]["s"].tolist() == [[b"a", b"cc", b"cc"], [b"b", b"dd", b"dd"]]
        got = [[cell.tolist() for cell in row] for row in out["ragged"][()]]
        assert got == [[list(range(length)) for length in row] for row in [[2, 1, 5], [0, 3, 4]]]
    run.quiet()


def test_empty_and_absent_parts_add_nothing(run):
    run.files(
        {"g/x": np.zeros((3, 0)), "none/x": np.zeros((4, 0))},
        {"g/x": [[1], [2]], "none/x": np.zeros((4, 0))},
        {},
        {"g/x": np.zeros(0, "S1")},
        {"g/x": [[3, 5], [4, 6]]},
    )
    with run.concat("--axis", "1") as out:
        same(out["g/x"], [[1, 3, 5], [2, 4, 6]], "i8")
        assert out["none/x"].shape == (4, 0)


def test_holes_stay_holes_and_each_fill_value_holds(run):
    width = 1 << 40
    for number in range(2):
        with run.file() as file:
            huge = file.create_dataset("huge", (3, width + 5), "i4", chunks=(1, 1000), fillvalue=-1, compression=1)
            huge[number, 7] = huge[2, width] = number + 1
            file.create_dataset("filled", (2, 3), "i2", chunks=(1, 1), fillvalue=number + 5)[0, 1] = 9
            file.create_dataset("blank", (2, 1 << 30), "f4", fillvalue=2)
    with run.concat("--axis", "1") as out:
        huge = out["huge"]
        assert huge.shape == (3, 2 * width + 10) and huge.id.get_num_chunks() <= 2 + 2 * 2
        assert huge[:, 6:9].tolist() == [[-1, 1, -1], [-1] * 3, [-1] * 3]
        assert huge[:, width + 12].tolist() == [-1, 2, -1]
        assert (huge[2, width], huge[2, 2 * width + 5], huge[2, width // 2]) == (1, 2, -1)
        same(out["filled"], [[5, 9, 5, 6, 9, 6], [5, 5, 5, 6, 6, 6]])
        assert out["blank"].id.get_storage_size() == 0 and out["blank"][1, (1 << 31) - 1] == 2


def test_references_and_regions_move_along_the_axis(run):
    for number in range(3):
        with run.file({"x": np.arange(12).reshape(2, 6) + 100 * number, f"own{number}/y": [[0]]}) as file:
            x = file["x"]
            file["refs"] = np.array([[x.ref], [file[f"own{number}"].ref]], h5py.ref_dtype)
            regions = file.create_dataset("regions", (3, 1), h5py.regionref_dtype)
            for row, part in enumerate([np.s_[1:, 1:5:2], x[()] % 100 == 8, ...]):
                regions[row, 0] = x.regionref[part]
    with run.concat("--axis", "1") as out:
        targets = [[out[reference].name for reference in row] for row in out["refs"]]
        assert targets == [["/x"] * 3, ["/own0", "/own1", "/own2"]]
        for number, regions in enumerate(out["regions"][()].T):
            found = [(out["x"][region].ravel() - 100 * number).tolist() for region in regions]
            assert found == [[7, 9], [8], list(range(12))]


def test_rules_work_on_a_later_axis(run):
    for width in 3, 2:
        ends = np.array([[width - 1, width]], "u1") * 80
        run.files({"ends": ends, "starts": [[0, 1, width]], "parent": [[-1, 1], [0, 0]], "x": np.ones((7, width))})
        with h5py.File(run.folder / run.inputs[-1], "r+") as file:
            file.update({"row": [width - 1], "mask": CUBE, "heat": [[width, 0]]})
    rules = "--offsets ends --indptr starts --rebase parent=x --rebase row=x --once mask --stack heat"
    with run.concat("--axis", "1", *rules.split()) as out:
        same(out["ends"], [[160, 240, 320, 400]])
        same(out["starts"], [[0, 1, 3, 4, 5]])
        same(out["parent"], [[-1, 1, -1, 4], [0, 0, 3, 3]])
        same(out["row"], [2, 4])
        same(out["mask"], CUBE)
        same(out["heat"], [[[3, 0]], [[2, 0]]])


def test_a_number_past_its_targets_joined_axis_is_refused(alone):
    alone.files(*[{"row": [4], "x": np.ones((7, 3))}] * 2)
    alone.refused("--axis", "x=1", "--rebase", "row=x", naming=["/row", "in0.h5"])


def test_dry_run_gives_each_axis(run):
    run.files(*[{"cube": CUBE, "line": [1], "mask": CUBE, "link": h5py.SoftLink("/line")}] * 2)
    options = ["--axis", "-1", "--once", "mask"]
    items = run.described(*options)
    assert {path: item.get("axis") for path, item in items.items()} == {
        "/cube": 2,
        "/line": 0,
        "/mask": None,
        "/link": None,
    }
    assert items["/cube"]["shape"] == [2, 7, 18]
    lines = run.plait("concat", "--dry-run", *run.arguments(options, None), ranks=None).stdout.splitlines()
    assert [("/cube" in line, ", along axis 2" in line) for line in lines if "along axis" in line] == [(True, True)]


@pytest.mark.parametrize("options", ["--contiguous", "--contiguous-below 1MiB", "--chunk 4KiB --compress gzip"])
def test_storage_options(alone, options):
    expected = add_columns(alone, 700, 1, 333, chunks=(2, 1))
    with alone.concat("--axis", "1", *options.split()) as out:
        same(out["x"], expected)
        if "--chunk" in options:
            assert 1024 <= 8 * np.prod(out["x"].chunks) <= 8192 and out["x"].compression == "gzip"
        else:
            assert out["x"].chunks is None


def test_chunks_that_line_up_are_copied_as_stored(run):
    expected = add_columns(run, 6000, 3000, 4000, chunks=(2, 3000), compression=9, shuffle=True)
    assert run.described("--axis", "1")["/x"]["method"] == "copy"
    with run.concat("--axis", "1") as out:
        same(out["x"], expected)
        got = stored_chunks(out["x"])
    for name, start in zip(run.inputs, [0, 6000, 9000]):
        with h5py.File(run.folder / name) as file:
            whole = {corner: data for corner, data in stored_chunks(file["x"]).items() if corner[1] + start < 12000}
        assert whole and all(got[row, start + column] == data for (row, column), data in whole.items())


def test_appends_fill_partial_chunks_and_need_no_axis(run):
    words = np.array([[f"{row} {column}" * column for column in range(9)] for row in range(7)], TEXT)
    large = noise((5, 9, 2500), 0)
    for part in np.s_[0:4, 4:5, 5:9]:
        with run.file(
            {"text": words[:, part], "fixed": words[:, part].astype("S30"), "line": CUBE[0, 0, part]}
        ) as file:
            for name, values, chunks in ("small", CUBE[0], (3, 3)), ("large", large, (2, 3, 2500)):
                most = (len(values), None, *values.shape[2:])
                file.create_dataset(name, data=values[:, part], chunks=chunks, maxshape=most, compression=1)
    with run.concat_then_append("--axis", "1", append_args=[]) as out:
        same(out["small"], CUBE[0])
        same(out["large"], large)
        same(out["line"], CUBE[0, 0])
        same(out["fixed"], words.astype("S30"))
        assert out["text"].asstr()[()].tolist() == words.tolist()
    run.quiet()


def test_an_append_continues_offsets_and_regions(alone):
    for number in range(2):
        with alone.file({"ends": [[1, 3]], "x": CUBE[number]}) as file:
            file.create_dataset("regions", (1,), h5py.regionref_dtype)[0] = file["x"].regionref[2, 3:5]
    with alone.concat_then_append("--axis", "1", "--offsets", "ends", append_args=[]) as out:
        same(out["ends"], [[1, 3, 4, 6]])
        assert [out["x"][region].ravel().tolist() for region in out["regions"]] == CUBE[:, 2, 3:5].tolist()


def test_a_refused_append_changes_nothing(run):
    add_columns(run, 3, 4, compression=1)
    run.concat("--axis", "1", inputs=["in0.h5"], ranks=None).close()
    run.files({"x": np.ones((6, 3))}, {"x": np.ones((5, 3))})
    run.refused("--append", inputs=["in1.h5", "in2.h5"], naming=["/x", "in2.h5"])
    run.refused("--append", "--axis", "0", inputs=["in3.h5"], naming=["/x", "out.h5"], ranks=None)
    with h5py.File(run.folder / "in1.h5", "r+") as file:
        file["x"].id.write_direct_chunk((0, 0), b"not deflate")
    run.refused("--append", inputs=["in3.h5", "in1.h5"], naming=["/x", "in1.h5", "damaged"], ranks=None)


def test_verify_names_a_changed_value(run):
    add_columns(run, 40, 30, chunks=(2, 7), compression=1)
    run.concat("--axis", "1", ranks=None).close()
    with h5py.File(run.out, "r+") as out:
        out["x"][3, 57] = 0
    assert names_place(run.verify_refuses("--axis", "1", naming=["/x", "in1.h5"]), 57)


def test_verify_finds_a_wrong_shape_order_or_axis(alone):
    add_columns(alone, 5, 5)
    alone.concat("--axis", "1").close()
    alone.verify_refuses("--axis", "0", naming=["/x"])
    alone.verify_refuses("--axis", "1", inputs=alone.inputs[::-1], naming=["/x"])
    for width in 11, 9:
        with h5py.File(alone.out, "r+") as out:
            out["x"].resize(width, axis=1)
        alone.verify_refuses("--axis", "1", naming=["/x"])
