"""The corners of `plait concat --append`."""

import h5py
import numpy as np
import pytest

from joining import TEXT, Job, column, same
from keyed import KEY, contents, counts_of, random_events, write


@pytest.fixture
def alone(tmp_path):
    return Job(tmp_path)


def append_each(job, *args, start=()):
    """Joins the first input, appends the others one by one, verifies against all, and returns the output."""
    job.concat(*start, *args, inputs=job.inputs[:1], verify=False).close()
    for name in job.inputs[1:]:
        job.concat("--append", *args, inputs=[name]).close()
    job.plait("verify", "out.h5", *start, *args, *job.inputs, ranks=None)
    return h5py.File(job.out)


def test_empty_datasets_gain_rows_types_and_shapes(tmp_path):
    job = Job(tmp_path, ranks=2)
    empty = {"same": np.zeros(0, "i4"), "type": np.zeros(0, "f4"), "shape": np.zeros((0, 1)), "text": np.zeros(0)}
    filled = {
        "same": np.arange(3, dtype="i4"),
        "type": [2**60],
        "shape": np.ones((2, 3)),
        "text": np.array(["é"], TEXT),
    }
    with job.file({**empty, "stays": np.zeros(0)}) as file:
        file["type"].attrs["units"] = "m"
        file["second_name"] = file["type"]
    with job.file({**filled, "stays": np.zeros(0)}) as file:
        file["type"].attrs["units"] = "m"
        file["second_name"] = file["type"]
    with append_each(job) as out:
        same(out["same"], [0, 1, 2], "i4")
        same(out["type"], [2**60], "i8")
        same(out["shape"], np.ones((2, 3)))
        assert out["text"].asstr()[()].tolist() == ["é"]
        assert out["type"].attrs["units"] == "m"
        assert out["second_name"] == out["type"]
        assert out["stays"].shape == (0,)


def test_new_groups_get_keys_and_counts(alone):
    alone.files(
        {"spill/evt": column([5, 7]), "old/evt": column([7])},
        {"spill/evt": column([5]), "new/deep/evt": column([5, 5]), "new/x": [1.5]},
        {"spill/evt": column([1, 2]), "old/evt": column([2]), "new/deep/evt": column([1]), "new/x": [2.5]},
    )
    with append_each(alone, start=["--key", "/spill/evt", "--key-counts"]) as out:
        same(out["old/evt.seq"], column([1, 4]))
        same(out["new/deep/evt.seq"], column([2, 2, 3]))
        same(out["new/deep/evt.seq_cnt"], [[2, 2], [3, 1]])
        same(out["new/x"], [1.5, 2.5])


def test_many_appends_equal_one_join(alone):
    rng = np.random.default_rng(6)
    for seed, rows in enumerate([3, 0, 2045, 1, 2048, 20000, 5, 4096, 0, 9]):
        datasets = random_events(seed, 40, {"hits": np.sort(rng.integers(0, 40, rows))})
        alone.inputs.append(write(alone.folder / f"in{seed}.h5", {**datasets, "hits/e": rng.random((rows, 2))}).name)
    append_each(alone, start=["--key", KEY, "--key-counts"]).close()
    alone.plait("concat", "-o", "whole.h5", "--key", KEY, "--key-counts", *alone.inputs)
    assert contents(alone.out) == contents(alone.folder / "whole.h5")
    assert alone.out.stat().st_size < 1.5 * (alone.folder / "whole.h5").stat().st_size
    alone.plait("key", "check", "out.h5")


def write_like_ph5concat(path, datasets):
    """Columns in chunks of 262144 rows with plain gzip; an empty dataset is compact, and cannot grow."""
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            width = values.shape[1]
            growing = {"maxshape": (None, width), "chunks": (262144, width), "compression": "gzip"}
            file.create_dataset(name, data=values, **(growing if len(values) else {}))


def test_keys_continue_on_another_programs_output(tmp_path):
    job = Job(tmp_path, ranks=3)
    old = {"spill/evt": [5, 7, 5], "hits/evt": [7, 5], "none/evt": []}
    keys = {"spill/evt.seq": [0, 1, 2], "hits/evt.seq": [1, 2], "none/evt.seq": []}
    write_like_ph5concat(job.out, {name: column(v, "i8" if name in keys else "u4") for name, v in (old | keys).items()})
    job.files({"spill/evt": column([6, 5]), "hits/evt": column([5]), "none/evt": column([6, 6])})
    with job.concat("--append") as out:
        same(out["spill/evt.seq"], column(range(5)), "i8")
        same(out["hits/evt.seq"], column([1, 2, 4]), "i8")
        same(out["none/evt.seq"], column([3, 3]), "i8")


@pytest.mark.parametrize("kind", ["--counts", "--counts-only"])
def test_keys_continue_after_key_add(alone, kind):
    write(alone.out, random_events(0, 200, {"hits": [3, 3, 150]}))
    alone.plait("key", "add", "out.h5", "--key", KEY, kind)
    write(alone.folder / "more.h5", random_events(1, 200, {"hits": [0, 199, 199]}))
    with alone.concat("--append", inputs=["more.h5"]) as out:
        same(out["hits/evt.seq_cnt"], counts_of([3, 3, 150, 200, 399, 399]))
        assert ("hits/evt.seq" in out) == (kind == "--counts")
    alone.plait("key", "check", "out.h5")


def test_text_offsets_and_summed_attributes_continue(alone):
    for words in (["a", "bc"], ["def"], ["", "g"]):
        with alone.file({"words": np.array(words, TEXT), "ends": np.cumsum([len(word) for word in words])}) as file:
            file.attrs["total"] = len(words)
    with append_each(alone, "--offsets", "ends", "--sum-attr", "total") as out:
        assert out["words"].asstr()[()].tolist() == ["a", "bc", "def", "", "g"]
        same(out["ends"], [1, 3, 6, 6, 7])
        assert out.attrs["total"] == 5


@pytest.mark.parametrize(
    ("start", "changes", "args", "naming"),
    [
        ([], {"z": np.array([2**40])}, [], ["in1.h5", "/z", "int64"]),
        (["--contiguous"], {}, [], ["out.h5", "cannot grow"]),
        (["--key", "spill/evt"], {"hits/evt": column([8])}, [], ["in1.h5", "/hits/evt", "8"]),
        (["--key", "spill/evt"], {"spill/evt": column([5, 5])}, [], ["in1.h5", "repeated"]),
        ([], {}, ["--key", "spill/evt"], ["out.h5", "key add"]),
        (["--key", "spill/evt"], {}, ["--key", "hits/evt"], ["out.h5", "/hits/evt.seq", "not the master's"]),
        ([], {}, ["out.h5"], ["out.h5"]),
        ([], {}, ["missing.h5"], ["missing.h5"]),
    ],
)
def test_a_refusal_changes_no_byte(alone, start, changes, args, naming):
    datasets = {"spill/evt": column([5]), "hits/evt": column([5]), "z": np.array([1], "i4")}
    alone.files(datasets, {**datasets, **changes})
    alone.concat(*start, inputs=["in0.h5"], verify=False).close()
    alone.refused("--append", *args, inputs=["in1.h5"], naming=naming)


def test_a_missing_output_is_not_created(alone):
    alone.files({"a": [1]})
    alone.refused("--append", naming=["out.h5"])


PLAIN = {"spill/evt": column([5, 7]), "hits/evt": column([5, 5, 7])}
KEYED = {**PLAIN, "spill/evt.seq": column([0, 1]), "hits/evt.seq": column([0, 0, 1])}
COUNTED = {**KEYED, "spill/evt.seq_cnt": counts_of([0, 1]), "hits/evt.seq_cnt": counts_of([0, 0, 1])}


@pytest.mark.parametrize(
    ("held", "added", "naming"),
    [
        (PLAIN, KEYED, ["out.h5", "evt.seq: accounts for 0 rows", "key add"]),
        ({**KEYED, "spill/evt.seq": column([0])}, PLAIN, ["out.h5", "key add --force"]),
        (KEYED, COUNTED, ["out.h5", "evt.seq_cnt: accounts for 0 rows", "--counts"]),
        ({**KEYED, "hits/evt.seq": column([0])}, PLAIN, ["out.h5", "/hits/evt.seq: accounts for 1 rows"]),
        (KEYED, {**KEYED, "hits/evt.seq": column([0] * 4)}, ["in0.h5", "/hits/evt.seq: accounts for 4", "--key"]),
        (COUNTED, {**COUNTED, "hits/evt.seq_cnt": counts_of([0, 0])}, ["in0.h5", "seq_cnt: accounts for 2 rows"]),
        ({**KEYED, "g/x": [1], "g/evt.seq": column([0], "i8")}, {**KEYED, "g/x": [2]}, ["in0.h5", "/g/x has 1"]),
    ],
)
def test_keys_never_fall_out_of_step_with_their_rows(alone, held, added, naming):
    with h5py.File(alone.out, "w") as file:
        for name, values in held.items():
            file.create_dataset(name, data=values, maxshape=(None, *np.shape(values)[1:]))
    alone.files(added)
    alone.refused("--append", naming=naming)


def test_what_an_append_leaves_behind_gets_a_warning(alone):
    alone.files({"edges/p/source_node_id": [2, 0], "edges/p/target_node_id": [0, 1]})
    alone.concat(verify=False).close()
    alone.plait("sonata", "index", "out.h5")
    leaving_out = ["--append", "--exclude", "*/source_node_id", "in0.h5"]
    alone.plait.refuses("concat", "-o", "out.h5", *leaving_out, naming=["source_to_target", "source_node_id"])
    said = alone.plait("concat", "-o", "out.h5", *leaving_out, "--format", "plain").stderr
    assert "plait sonata index --force" in said
    assert "/edges/p/source_node_id is left out" in said
