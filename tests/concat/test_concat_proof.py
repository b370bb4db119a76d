"""`plait verify` fails on all that the inputs and options do not account for, and passes what plait derives later."""

import json
import shutil

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t

from joining import column
from programs import run as run_program


def passes(job, *options, **how):
    return job.plait("verify", "out.h5", *options, *job.inputs, **how)


def fails(job, naming, *options, **how):
    job.plait.refuses("verify", "out.h5", *options, *job.inputs, naming=["out.h5", *naming], **how)


def fails_after_each(job, changes, *options):
    """Each change is made to a fresh copy of the output, and is listed under the words that its message must hold."""
    sound = job.out.read_bytes()
    for naming, change in changes:
        with h5py.File(job.out, "r+") as out:
            change(out)
        fails(job, naming.split(), *options)
        job.out.write_bytes(sound)


def put(path, value):
    def change(out):
        out.pop(path, None)
        out[path] = value(out) if callable(value) else value

    return change


def set_row(path, row, value):
    return lambda out: out[path].__setitem__(row, value)


def set_attribute(path, name, value):
    return lambda out: out[path].attrs.create(name, value)


def remake(path, **options):
    def change(out):
        values = out.pop(path)[()]
        out.create_dataset(path, data=values, **options)

    return change


def make_virtual(out, path, *sources):
    layout = h5py.VirtualLayout((2 * len(sources),), "i8")
    for at, source in enumerate(sources):
        layout[2 * at : 2 * at + 2] = h5py.VirtualSource(source, "g/x", (2,))
    out.pop(path, None)
    out.create_virtual_dataset(path, layout)


@pytest.fixture
def plain(alone):
    alone.files({"g/x": [1, 2], "none": np.zeros((0, 3))}, {"g/x": [3, 4]})
    alone.concat().close()
    return alone


def test_stray_objects_links_and_attributes(plain):
    fails_after_each(
        plain,
        [
            ("/g/stray", put("g/stray", [5])),
            ("/h", lambda out: out.create_group("h")),
            ("/kind", put("kind", np.dtype("i2"))),
            ("/soft", put("soft", h5py.SoftLink("/g/x"))),
            ("/nowhere", put("nowhere", h5py.SoftLink("/absent"))),
            ("/hard", put("hard", lambda out: out["g/x"])),
            ("/g/x.seq", put("g/x.seq", column(range(4), "i8"))),
            ("/x", put("x", [1, 1, 1, 1])),
            ("/g/x scale_factor", set_attribute("g/x", "scale_factor", 10)),
            ("/g note", set_attribute("g", "note", "")),
            ("title", set_attribute("/", "title", h5py.Empty("f4"))),
            ("plait_rule", set_attribute("g/x", "plait_rule", np.bytes_("offsets"))),
            ("plait_key", set_attribute("g/x", "plait_key", np.bytes_("/g/x"))),
            ("/g/x fill 7", remake("g/x", fillvalue=7)),
            ("/none", put("none", np.zeros((0, 4)))),
            ("/none", put("none", np.zeros((0, 3), "i1"))),
        ],
    )


def test_stray_dataset_on_several_ranks(plain):
    with h5py.File(plain.out, "r+") as out:
        out["g/stray"] = [5]
    fails(plain, ["/g/stray"], ranks=3)


def test_user_block_that_no_input_has(plain):
    with h5py.File(plain.out) as out, h5py.File(plain.folder / "new.h5", "w", userblock_size=512) as new:
        for name in out:
            out.copy(name, new)
    (plain.folder / "new.h5").replace(plain.out)
    fails(plain, ["user block"])


def test_user_block_that_an_append_cannot_add(plain):
    plain.file({"g/x": [5]}, userblock_size=512).close()
    with open(plain.folder / "in2.h5", "r+b") as file:
        file.write(b"header")
    assert "in2.h5: its user block is not kept" in plain.plait("concat", "--append", "-o", "out.h5", "in2.h5").stderr
    fails(plain, ["user block", "in2.h5"])


def test_every_attribute_that_is_lost_is_named(alone):
    names = [f"setting{number}" for number in range(40)]
    for value in (1, 2):
        with alone.file({"x": [value]}) as file:
            file.attrs.update(dict.fromkeys(names, value))
    alone.concat().close()
    said = passes(alone).stderr
    assert [name for name in names if f"'{name}'" not in said] == []


def test_output_that_needs_other_files(plain):
    shutil.copy(plain.out, plain.folder / "copy.h5")
    fails_after_each(
        plain,
        [
            ("/g/x in0.h5", lambda out: make_virtual(out, "g/x", "in0.h5", "in1.h5")),
            ("/g/x copy.h5", put("g/x", h5py.ExternalLink("copy.h5", "/g/x"))),
            ("/g copy.h5", put("g", h5py.ExternalLink("copy.h5", "/g"))),
            ("/g/x raw", remake("g/x", external=[(str(plain.folder / "raw"), 0, 32)])),
        ],
    )


def test_soft_link_through_a_left_out_external_link(alone):
    alone.files({"x": [1], "view": h5py.SoftLink("/far/x")})
    alone.concat().close()
    with h5py.File(alone.out, "r+") as out:
        out["far"] = h5py.ExternalLink("in0.h5", "/")
    alone.plait.refuses("verify", "out.h5", "--exclude", "/far", "in0.h5", naming=["/view", "in0.h5"])
    passes(alone, "--exclude", "/far", "--exclude", "/view")


def test_output_that_is_or_feeds_an_input(plain):
    (plain.folder / "twin.h5").hardlink_to(plain.out)
    plain.plait.refuses("verify", "out.h5", "twin.h5", naming=["out.h5", "twin.h5"])
    with h5py.File(plain.folder / "view.h5", "w") as view:
        view["g"], view["none"] = h5py.ExternalLink("out.h5", "/g"), np.zeros((0, 3))
    plain.plait.refuses("verify", "out.h5", "view.h5", naming=["out.h5", "view.h5"])


def test_what_is_left_out_is_not_judged(alone):
    with alone.file({"a": [1], "g/x": [2], "g/y": [3]}) as file:
        file["h/x"] = file["a"]
    alone.concat().close()
    with h5py.File(alone.out, "r+") as out:
        out["g/y"][0], out["g/stray"], out["far"] = 9, [5], h5py.ExternalLink("in0.h5", "/a")
    passes(alone, "--include", "*/x")
    passes(alone, "--exclude", "/g", "--exclude", "/far")
    fails(alone, ["/g/stray"], "--exclude", "/g/y", "--exclude", "/far")


def test_untrue_rule(alone):
    alone.files({"x": [0, 2]}, {"x": [1, 3]})
    alone.concat("--offsets", "/x").close()
    fails_after_each(alone, [("plait_rule", set_attribute("x", "plait_rule", np.bytes_("indptr")))], "--offsets", "/x")


def test_users_of_a_scale(alone):
    with alone.file({"a": [1], "b": [2]}) as file:
        file.create_dataset("t", data=[0], maxshape=(None,)).make_scale()
        for name in "ab":
            file[name].dims[0].attach_scale(file["t"])
    alone.concat().close()
    passes(alone, "--exclude", "/a")

    def list_users(rows):
        def change(out):
            out["t"].attrs["REFERENCE_LIST"] = out["t"].attrs["REFERENCE_LIST"][rows]

        return change

    fails_after_each(alone, [("REFERENCE_LIST", list_users([0, 0]))])
    with h5py.File(alone.out, "r+") as out:
        list_users([1, 0])(out)
    passes(alone)


def test_appended_output_keeps_an_earlier_fill_value(run):
    for rows, fill in ((0, 5), (1, 6), (30, 7)):
        with run.file() as file:
            file.create_dataset("x", data=np.arange(rows), fillvalue=fill)
    run.concat(inputs=run.inputs[:1], ranks=None).close()
    with run.concat("--append", inputs=run.inputs[1:], ranks=None) as out:
        assert out["x"].fillvalue == 5
    passes(run)


def test_fill_value_that_is_never_written(alone):
    with alone.file() as file:
        form = h5p.create(h5p.DATASET_CREATE)
        form.set_fill_value(np.array(-9))
        form.set_fill_time(h5d.FILL_TIME_NEVER)
        h5py.Dataset(h5d.create(file.id, b"x", h5t.STD_I64LE, h5s.create_simple((2,)), form))[:] = [1, 2]
    alone.concat().close()
    fails_after_each(alone, [("/x fill", remake("x")), ("/x fill", remake("x", fillvalue=9))])


def test_fill_value_of_a_scalar_that_the_first_release_dropped(alone):
    with alone.file() as file:
        file.create_dataset("x", data=3, fillvalue=-9)
    with alone.concat() as out:
        assert out["x"].fillvalue == -9
    with h5py.File(alone.out, "r+") as out:
        remake("x")(out)
    assert "fill value" in passes(alone).stderr
    fails_after_each(alone, [("/x fill", remake("x", fillvalue=9))])


def test_comments(alone):
    def set_comment(path, text):
        return lambda out: out.id.set_comment(path, text)

    with alone.file({"g/x": [1]}) as file:
        file.id.set_comment(b"g/x", b"calibrated")
    alone.concat().close()
    fails_after_each(
        alone,
        [
            ("/g/x comment in0.h5", set_comment(b"g/x", b"raw")),
            ("/g/x comment in0.h5", remake("g/x")),
            ("/g comment", set_comment(b"g", b"added")),
        ],
    )


@pytest.fixture
def events(alone):
    """The hits are not in the order of their events, and the event numbers start again in each run."""
    for number in (1, 2):
        groups = {"spill": [5, 7, 9], "hits": [9, 5, 5, 9], "tracks": [7]}
        datasets = {f"{group}/evt": column(values) for group, values in groups.items()}
        datasets |= {f"{group}/run": column([number] * len(values), "i2") for group, values in groups.items()}
        alone.files({**datasets, "header/cycle": [number + 3]})
    return alone


def add_key(job, *options):
    job.plait("key", "add", "out.h5", "--key", "/spill/run,/spill/evt", *options)


def test_keys_that_were_added_later(events):
    events.concat().close()
    add_key(events, "--counts")
    passes(events)
    passes(events, ranks=3)
    passes(events, "--exclude", "/spill")
    fails_after_each(
        events,
        [
            ("/hits/evt.seq", set_row("hits/evt.seq", 4, 2)),
            ("/hits/evt.seq", set_row("hits/evt.seq", 0, 6)),
            ("/hits/evt.seq", lambda out: out["hits/evt.seq"].resize((9, 1))),
            ("/hits/evt.seq_cnt", set_row("hits/evt.seq_cnt", slice(2), [[0, 1], [2, 3]])),
            ("/spill/evt.seq", set_row("spill/evt.seq", 1, 0)),
            ("/spill/evt.seq_cnt", set_row("spill/evt.seq_cnt", 1, [1, 2])),
            ("/header/evt.seq", put("header/evt.seq", column([0, 3], "i8"))),
            ("/hits/evt.seq units", set_attribute("hits/evt.seq", "units", "m")),
            ("plait_key", set_attribute("spill/evt.seq", "plait_key", np.bytes_("/hits/run,/hits/evt"))),
            ("plait_key", set_attribute("spill/evt.seq", "plait_key", np.bytes_("/spill/day,/spill/evt"))),
            ("plait_key", set_attribute("tracks/evt.seq", "plait_key", np.bytes_("/tracks/evt"))),
        ],
    )


def test_counts_without_numbers_or_master(events):
    events.concat().close()
    add_key(events, "--counts-only", "--skip", "/spill")
    passes(events)
    fails_after_each(events, [("/hits/evt.seq_cnt", set_row("hits/evt.seq_cnt", 0, [1, 2]))])


def test_master_without_a_key_is_not_sought_anew_for_each_group(alone):
    def count_reads(*options):
        alone.concat("--force").close()
        alone.plait("key", "add", "out.h5", "--key", "/spill/evt", *options)
        return json.loads(passes(alone, "--json").stdout)["counts"]["reads"]

    alone.files({"spill/evt": np.arange(4000), **{f"g{group}/evt": np.full(100, group) for group in range(60)}})
    assert count_reads("--skip", "/spill") < 1.5 * count_reads()


def test_key_that_was_rebuilt_or_continued(events):
    events.concat("--key", "/spill/evt", inputs=events.inputs[:1]).close()
    add_key(events, "--force", "--counts")
    events.concat("--append", inputs=events.inputs[1:]).close()
    passes(events)
    passes(events, "--key", "/spill/evt")


def test_long_unordered_key_in_little_memory(alone):
    count = 300_000
    alone.files(
        {"spill/evt": np.arange(count) * 3, "hits/evt": np.random.default_rng(0).integers(0, count, 50_000) * 3}
    )
    alone.concat().close()
    alone.plait("key", "add", "out.h5", "--key", "/spill/evt")
    passes(alone, "--memory", "1MiB")
    fails_after_each(alone, [("/hits/evt.seq", set_row("hits/evt.seq", -1, 0))], "--memory", "1MiB")


def test_column_and_key_of_the_compatible_programs(events):
    events.concat().close()
    run_program("add_spill_index", "-s", "/header/cycle", "out.h5", cwd=events.folder)
    run_program("add_key", "-k", "/spill/run,/spill/evt", "-a", "out.h5", cwd=events.folder)
    passes(events)
    fails_after_each(events, [("/spill/cycle", set_row("spill/cycle", 5, 5))])


def edges(job):
    job.files({"edges/p/source_node_id": [4, 4, 0, 4], "edges/p/target_node_id": [1, 2, 2, 2]})


def test_indices_that_were_added_later(alone):
    edges(alone)
    edges(alone)
    alone.concat().close()
    alone.plait("sonata", "index", "out.h5", "--target-nodes", 9)
    passes(alone)
    passes(alone, ranks=3)
    index = "edges/p/indices/source_to_target"
    fails_after_each(
        alone,
        [
            ("source_to_target", set_row(f"{index}/range_to_edge_id", 0, [1, 2])),
            ("source_to_target", set_row(f"{index}/node_id_to_ranges", slice(2), [[0, 0], [0, 2]])),
            ("stray", put(f"{index}/stray", [1])),
            ("source_to_target", put(f"{index}/node_id_to_range", np.zeros((5, 2), "u8"))),
            ("note", set_attribute(index, "note", 1)),
        ],
    )


def test_joined_indices_and_those_that_replace_them(alone):
    for name in ("in0.h5", "in1.h5"):
        edges(alone)
        alone.plait("sonata", "index", name)
        with h5py.File(alone.folder / name, "r+") as file:
            file["edges/p/indices/source_to_target"].move("node_id_to_ranges", "node_id_to_range")
    alone.concat().close()
    alone.plait("sonata", "index", "out.h5", "--force")
    passes(alone)
    fails_after_each(alone, [("target_to_source", set_row("edges/p/indices/target_to_source/range_to_edge_id", 0, 0))])


def test_index_that_an_append_has_outdated(alone):
    edges(alone)
    alone.concat().close()
    alone.plait("sonata", "index", "out.h5")
    edges(alone)
    alone.concat("--append", "--format", "plain", inputs=["in1.h5"]).close()
    fails(alone, ["indices", "plait sonata index --force"])
