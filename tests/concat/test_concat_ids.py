"""`--ids`, rules for members of compounds, and targets that lie beside their columns."""

import shutil

import h5py
import numpy as np
import pytest

from joining import TEXT, column, same

EVENTS = {"events/id": [0, 1, 2], "hits/id": [0, -1, 1]}


def keep_output(job, name):
    shutil.move(job.out, job.folder / name)
    return name


def test_all_that_a_pattern_matches_shift_together(run):
    run.files(
        {**EVENTS, "own": [0, 4]}, {"hits/id": [-1], "own": [1]}, {"hits/id": [7], "own": [0]}, {**EVENTS, "own": [0]}
    )
    with run.concat("--ids", "*/id", "--ids", "own") as out:
        same(out["events/id"], [0, 1, 2, 11, 12, 13])
        same(out["hits/id"], [0, -1, 1, -1, 10, 11, -1, 12])
        same(out["own"], [0, 4, 6, 7, 8])


def test_ranks_that_share_an_input_agree_on_its_highest(run):
    ids = np.arange(300_000)[::-1]
    with run.file() as file:
        file.create_dataset("id", data=ids, chunks=(1000,), compression="gzip")
    run.files({"id": [0]})
    with run.concat("--ids", "id") as out:
        same(out["id"], [*ids, 300_000])


def test_types_widen_only_as_needed(alone):
    alone.files(*[{"a/id": np.uint8([127]), "b/id": np.int8([127, -1])}] * 2)
    with alone.concat("--ids", "*/id") as out:
        same(out["a/id"], [127, 255], "u1")
        same(out["b/id"], [127, -1, 255, -1], "i8")


def test_an_append_widens_what_is_there(alone):
    alone.files(*[{"id": np.uint8([0, 200]), "ends": np.uint8([1, 200])}] * 2)
    with alone.concat_then_append("--ids", "id", "--offsets", "ends") as out:
        same(out["id"], [0, 200, 201, 401], "u8")
        same(out["ends"], [1, 200, 201, 400], "u8")


def test_ids_can_be_a_key(alone):
    alone.files(*[{"events/id": [0, 4], "hits/id": [4, 4, 0]}] * 2)
    with alone.concat("--ids", "*/id", "--key", "/events/id") as out:
        same(out["hits/id"], [4, 4, 0, 9, 9, 5])
        same(out["hits/id.seq"], column([1, 1, 0, 3, 3, 2]))


@pytest.mark.parametrize(("values", "cause"), [([2**62], "overflow"), (np.uint64([2**63]), "fit"), ([0.5], "integers")])
def test_what_cannot_be_ids_is_refused(alone, values, cause):
    alone.files(*[{"id": values}] * 3)
    alone.refused("--ids", "id", naming=["/id", cause])


@pytest.mark.parametrize("ids", [[0, 9], [0, 5]], ids=["shifted", "hit"])
def test_a_marker_among_the_ids_is_refused(alone, ids):
    with alone.file({"id": ids}) as file:
        file["id"].attrs["_FillValue"] = 9
    alone.refused("--ids", "id", inputs=alone.inputs * 2, naming=["/id", "9", "negative"])


def test_the_output_remembers(run):
    run.files(*[EVENTS] * 3)
    with run.concat_then_append("--ids", "*/id", first=2, append_args=[]) as out:
        same(out["hits/id"], [0, -1, 1, 3, -1, 4, 6, -1, 7])
        run.quiet()
    joined = keep_output(run, "joined.h5")
    with run.concat(inputs=["in0.h5", joined, "in1.h5"]) as out:
        same(out["events/id"], np.arange(15))
        run.quiet()


def test_append_trusts_the_recorded_highest_only_for_the_same_rows(alone):
    alone.files({"id": [0, 1]}, {"id": [0]})
    alone.concat("--ids", "id", inputs=["in0.h5"]).close()
    with h5py.File(alone.out, "r+") as out:
        out["id"].attrs["plait_highest_id"] = np.bytes_("19 in 2 values")
    with alone.concat("--append", inputs=["in1.h5"], verify=False) as out:
        same(out["id"], [0, 1, 20])
    with h5py.File(alone.out, "r+") as out:
        out["id"].resize((4,))
        out["id"][3] = 50
    with alone.concat("--append", inputs=["in1.h5"]) as out:
        same(out["id"], [0, 1, 20, 50, 51])


def test_joined_files_that_remember_different_rules_are_refused(alone):
    alone.files({"x": [1, 2]})
    names = []
    for option in ["--ids", "--offsets"]:
        alone.concat(option, "x").close()
        names.append(keep_output(alone, f"{option[2:]}.h5"))
    alone.refused(inputs=names, naming=["/x", "plait_rule", *names])
    with alone.concat("--offsets", "x", inputs=names) as out:
        same(out["x"], [1, 2, 3, 4])


def test_an_unknown_remembered_rule_is_refused(alone):
    with alone.file({"x": [1]}) as file:
        file["x"].attrs["plait_rule"] = "rebased"
    alone.refused(naming=["/x", "rebased", "--first-attr"])
    alone.concat("--first-attr", "plait_rule").close()


PLACE = np.dtype([("row", "i1"), ("x", "f4")])
SPOT = np.dtype([("frame", "u1"), ("place", PLACE), ("end", ">i2"), ("pair", "i4", 2)])
MEMBER_RULES = ["--ids", "*/frame", "--rebase", "*/place/row=./frames", "--offsets", "/g/spots/end"]
MEMBER_RULES += ["--rebase", "/g/spots/pair=/g/spots"]


def spots(dtype=SPOT):
    values = np.zeros(2, dtype)
    values["frame"], values["end"], values["pair"] = [0, 99], [2, 5], [[1, -1], [0, 1]]
    values["place"] = [(-1, 0.5), (69, 1.5)]
    return {"g/spots": values, "g/frames": np.zeros(70)}


def assert_spots(dataset, count):
    steps = np.repeat(np.arange(count), 2)
    assert dataset["frame"].tolist() == (100 * steps + [0, 99] * count).tolist()
    assert dataset["place"]["row"].tolist() == [row for at in range(count) for row in (-1, 70 * at + 69)]
    assert dataset["place"]["x"].tolist() == [0.5, 1.5] * count
    assert dataset["end"].tolist() == (5 * steps + [2, 5] * count).tolist()
    assert dataset["pair"].tolist() == [pair for at in range(0, 2 * count, 2) for pair in ([at + 1, -1], [at, at + 1])]


@pytest.mark.parametrize("extra", [[], [("name", TEXT)]], ids=["flat", "strings"])
def test_members_have_rules_of_their_own(run, extra):
    for order in [1, -1, 1]:
        datasets = spots(np.dtype([(name, SPOT[name]) for name in SPOT.names][::order] + extra))
        if extra:
            datasets["g/spots"]["name"] = "a"
        run.files(datasets)
    with run.concat(*MEMBER_RULES) as out:
        assert_spots(out["g/spots"], 3)
        assert (out["g/spots"].dtype["frame"], out["g/spots"].dtype["end"]) == (np.dtype("u8"), np.dtype(">i2"))


def test_members_remember_their_rules(alone):
    alone.files(*[spots()] * 4)
    with alone.concat_then_append(*MEMBER_RULES, first=3, append_args=[]) as out:
        assert_spots(out["g/spots"], 4)
    joined = keep_output(alone, "joined.h5")
    with alone.concat(inputs=["in0.h5", joined]) as out:
        assert_spots(out["g/spots"], 5)
        alone.quiet()


def test_members_that_cannot_have_a_rule(alone):
    alone.files(spots(), spots())
    alone.refused("--ids", "/g/spots/place/x", naming=["/g/spots", "place/x", "integers"])
    alone.refused("--offsets", "/g/spots/pair", naming=["/g/spots", "pair", "one column"])
    alone.refused("--indptr", "/g/spots/end", naming=["/g/spots", "whole datasets"])
    alone.refused("--ids", "/g/spots/frame", "--once", "/g/spots", naming=["/g/spots", "frame"])
    alone.refused("--ids", "/g/spots/other", naming=["matches no dataset"])


def test_a_wildcard_of_an_older_rule_stays_out_of_compounds(alone):
    alone.files(*[{**spots(), "the_end": [4]}] * 2)
    with alone.concat("--offsets", "*end") as out:
        same(out["the_end"], [4, 8])
        assert out["g/spots"]["end"].tolist() == [2, 5, 2, 5]


def test_one_target_pattern_serves_many_groups(alone):
    alone.files(*[{"a/row": [1], "a/to": [0, 0], "b/row": [2], "b/to": [0] * 3, "c/row": [3], "to": [0] * 4}] * 2)
    with alone.concat("--rebase", "*/row=./to") as out:
        assert [out[group]["row"][1] for group in "abc"] == [3, 5, 7]
        assert [out[group]["row"].attrs["plait_rule"] for group in "ac"] == [b"rebase=/a/to", b"rebase=/to"]
    assert "/a/to, /b/to" in alone.done.stderr


@pytest.mark.parametrize("path", ["events/id", "hits/id"])
def test_verify_sees_a_changed_id(alone, path):
    alone.files(EVENTS, EVENTS)
    alone.concat("--ids", "*/id").close()
    with h5py.File(alone.out, "r+") as out:
        out[path][3] = 0
    alone.verify_refuses("--ids", "*/id", naming=[path])


def test_dry_run_and_extract(alone):
    alone.files(*[{**spots(), "id": [0, 1]}] * 2)
    options = ["--ids", "id", *MEMBER_RULES]
    assert alone.described(*options)["/id"]["action"] == "ids"
    done = alone.plait("concat", "--dry-run", *options, *alone.inputs)
    assert all(path in done.stdout + done.stderr for path in ["/g/spots/frame", "/g/spots/place/row", "/g/spots/end"])
    alone.concat(*options).close()
    words = ["extract", "-o", "part.h5", "--rows", "3", "out.h5"]
    alone.plait.refuses(*words, "out.h5", "--include", "id", naming=["/id", "plait concat"])
    alone.plait.refuses(*words, "out.h5", "--include", "g", naming=["/g/spots", "plait concat"])
    warnings = alone.plait(*words).stderr
    assert "/g/spots/place/row" in warnings
    assert "/id" not in warnings
    with h5py.File(alone.folder / "part.h5") as part:
        assert (part["id"][0], part["g/spots"]["frame"][0]) == (3, 199)
        assert "plait_highest_id" not in part["id"].attrs
