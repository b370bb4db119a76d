"""Files of pandas and PyTables, which those libraries write and judge."""

import h5py
import numpy as np
import pandas as pd
import pytest
import tables

pytestmark = pytest.mark.filterwarnings("ignore")


def write(job, *each, **how):
    """Each input is a frame, or a dictionary of them by key."""
    for frames in each:
        path = job.next_input()
        for key, frame in (frames if isinstance(frames, dict) else {"df": frames}).items():
            frame.to_hdf(path, key=key, **how)


def labels(column):
    return [None if pd.isna(value) else value for value in column]


def as_pandas_joins(job, key="df"):
    expected = pd.concat([pd.read_hdf(job.folder / name, key) for name in job.inputs])
    got = pd.read_hdf(job.out, key)
    assert list(got.index) == list(expected.index) and got.index.names == expected.index.names
    expected, columns = pd.DataFrame(expected), pd.DataFrame(got)
    assert list(columns) == list(expected)
    for name in expected:
        assert labels(columns[name]) == labels(expected[name]), name
    return got


def joined(job, *args, key="df"):
    job.concat(*args).close()
    job.quiet()
    return as_pandas_joins(job, key)


def events(first, names, kinds):
    count = len(names)
    return pd.DataFrame(
        {
            "x": np.arange(count) + float(first),
            "name": names,
            "kind": pd.Categorical(kinds),
            "run": pd.Categorical([first] * count),
            "when": pd.date_range("2020-01-01", periods=count, tz="UTC"),
            "good": True,
            "late": pd.Categorical([first < 5] * count),
        },
        np.arange(count) + first,
    )


def three_tables(job):
    parts = (
        events(0, ["a", None, "c"], ["mu", "tau", None]),
        events(10, ["a longer name", "é"], ["e", "tau"]),
        events(20, ["b"], [None]),
    )
    write(job, *parts, format="table", data_columns=["x", "kind"])


def test_tables_are_joined_and_can_be_queried_and_appended_to(run):
    three_tables(run)
    got = joined(run)
    assert "indexes are left out" in run.done.stderr and "/meta/" not in run.done.stderr
    assert list(got["kind"].cat.categories) == ["e", "mu", "tau"]
    assert list(pd.read_hdf(run.out, "df", where="x > 1 & kind == 'tau'").index) == [11]
    got.iloc[3:].to_hdf(run.out, key="df", format="table", append=True)
    assert labels(pd.read_hdf(run.out, "df", where="index == 10")["name"]) == ["a longer name"] * 2


def test_an_append_widens_strings_renumbers_codes_and_removes_a_stale_index(run):
    three_tables(run)
    run.concat(inputs=run.inputs[:1], ranks=None).close()
    with pd.HDFStore(run.out) as store:
        store.create_table_index("df")
    run.concat("--append", inputs=run.inputs[1:]).close()
    run.plait("verify", "out.h5", *run.inputs, ranks=None)
    as_pandas_joins(run)
    assert list(pd.read_hdf(run.out, "df", where="x >= 11").index) == [11, 20]


def test_joined_files_join_again_and_rows_can_be_extracted(alone):
    three_tables(alone)
    alone.plait("concat", "-o", "first.h5", *alone.inputs[:2])
    alone.concat(inputs=["first.h5", alone.inputs[2]]).close()
    whole = as_pandas_joins(alone)
    alone.plait("extract", "-o", "some.h5", "--rows", "3:5,0", *alone.inputs)
    pd.testing.assert_frame_equal(pd.read_hdf(alone.folder / "some.h5", "df"), whole.iloc[[3, 4, 0]])


def test_codes_widen_with_their_categories(alone):
    parts = [pd.DataFrame({"c": pd.Categorical([f"{part}{n}" for n in range(100)]), "n": 1}) for part in "ba"]
    write(alone, *parts, format="table", index=False)
    joined(alone).to_hdf(alone.out, key="df", format="table", append=True)


def test_numbers_widen_with_the_type_that_pandas_casts_them_to(alone):
    write(alone, pd.Series([1], dtype="i2", name="n"), pd.Series([1 << 40], name="n"), format="table")
    assert list(joined(alone)) == [1, 1 << 40]


def grades(values, categories):
    return pd.DataFrame({"grade": pd.Categorical(values, categories, ordered=True), "c": pd.Categorical(values)})


def test_ordered_categories_take_the_order_of_the_full_list(run):
    write(run, grades(["low"], ["low", "high"]), grades(["mid", "high"], ["low", "mid", "high"]), format="table")
    got = joined(run)
    assert got["grade"].cat.ordered and list(got["grade"].cat.categories) == ["low", "mid", "high"]


def test_series_and_indexes_of_every_kind_as_tables(alone):
    for start, letters in ("2020-01-01", ["a", "b"]), ("2021-01-01", ["ccc", "a"]):
        days = pd.date_range(start, periods=2, freq="D" if letters[0] == "a" else "B")
        levels = pd.MultiIndex.from_arrays([letters, [1, 2]], names=["p", "q"])
        frames = {
            "series": pd.Series(letters, letters, name="s"),
            "days": pd.DataFrame({"x": [1.0, 2]}, days),
            "months": pd.DataFrame({"x": [1.0, 2]}, pd.period_range(start, periods=2, freq="M")),
            "deep/levels": pd.DataFrame({"x": [1.0, 2]}, levels),
        }
        write(alone, frames, format="table")
    joined(alone, key="series")
    for key in frames:
        as_pandas_joins(alone, key)


def test_a_table_that_pandas_has_appended_to_joins_one_written_at_once(alone):
    part = events(0, ["a"], ["mu"]).set_index(pd.DatetimeIndex(["2020-01-01"], freq="D"))
    write(alone, part, part, format="table")
    part.set_index(pd.DatetimeIndex(["2020-03-01"])).to_hdf(alone.folder / "in1.h5", key="df", append=True)
    joined(alone)


def times(unit, zone=None):
    return pd.DataFrame({"t": pd.DatetimeIndex(["2020-01-01"], tz=zone).as_unit(unit)})


def periods(freq):
    return pd.DataFrame({"x": [1.0]}, pd.period_range("2020", periods=1, freq=freq))


MISMATCHES = {
    "names": (pd.DataFrame({"a": [1.0]}), pd.DataFrame({"b": [1.0]}), "columns"),
    "more": (pd.DataFrame({"a": [1.0]}), pd.DataFrame({"a": [1.0], "n": [1]}), "columns"),
    "order": (pd.DataFrame({"a": [1.0], "b": [2.0]}), pd.DataFrame({"b": [2.0], "a": [1.0]}), "order"),
    "blocks": (pd.DataFrame({"a": [1.5], "n": [2]}), pd.DataFrame({"n": [3], "a": [4.5]}), "order"),
    "units": (times("s"), times("ns"), "unit"),
    "index units": (times("s").assign(x=1).set_index("t"), times("ms").assign(x=1).set_index("t"), "unit"),
    "zones": (times("s", "UTC"), times("s"), "time zone"),
    "periods": (periods("M"), periods("D"), "period"),
}


@pytest.mark.parametrize("kind", ["table", "fixed"])
@pytest.mark.parametrize("case", MISMATCHES)
def test_values_that_mean_different_things_are_refused(alone, kind, case):
    *parts, word = MISMATCHES[case]
    write(alone, *parts, format=kind)
    alone.refused(naming=["in1.h5", word])


def test_data_columns_may_come_in_any_order(alone):
    first, second = events(0, ["a"], ["mu"]), events(10, ["long", "b"], ["e", "mu"])
    write(alone, first, second[second.columns[::-1]], format="table", data_columns=True)
    joined(alone).to_hdf(alone.out, key="df", format="table", append=True)


def test_frames_get_no_more_columns(alone):
    write(alone, *[pd.DataFrame({"x": [1.0]})] * 2)
    alone.refused("--axis", "1", naming=["/df", "more rows"])


def test_time_zones_that_older_releases_stored_by_name_are_compared(alone):
    for zone in "Europe/Paris", "Europe/London":
        write(alone, times("s", zone))
        with tables.open_file(alone.folder / alone.inputs[-1], "a") as file:
            file.root.df.block0_values.attrs.tz = zone
    alone.refused(naming=["in1.h5", "time zone"])


def test_categories_that_cannot_be_united_are_refused(run):
    write(run, grades(["a"], ["a", "b"]), grades(["a"], ["b", "a"]), grades(["c"], ["c"]), format="table")
    run.refused(inputs=run.inputs[:2], naming=["in1.h5", "ordered", '"b" comes before "a"'])
    run.refused(inputs=run.inputs[::2], naming=["in2.h5", "ordered"], ranks=None)
    run.refused("--exclude", "*/meta", naming=["needs its categories"], ranks=None)


def fixed_frames(first, letters):
    count = len(letters)
    days = pd.date_range(f"{2020 + first}-01-01", periods=count)
    frame = pd.DataFrame({"a": np.arange(count) + first / 2, "b": 2.0, "n": first, "t": days, "good": True})
    return {
        "df": frame,
        "series": pd.Series(np.arange(count), days, name="s"),
        "words": frame.set_axis(letters),
        "levels": frame.set_axis(pd.MultiIndex.from_arrays([letters, range(first, first + count)], names=["p", "q"])),
        "wide": pd.DataFrame(np.ones((count, 2)), columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])),
    }


def test_the_fixed_format(run):
    write(run, fixed_frames(5, ["x", "b"]))
    write(run, fixed_frames(0, ["aaa", "x", "c"]), complib="zlib", complevel=1)
    joined(run)
    for key in "words", "levels", "wide":
        as_pandas_joins(run, key)
    assert as_pandas_joins(run, "series").index.freq is None
    assert list(pd.read_hdf(run.out, "levels").sort_index().loc["b":"c"].index) == [("b", 6), ("c", 2)]


def test_the_fixed_format_can_be_appended_to(alone):
    write(alone, fixed_frames(5, ["x", "b"]), fixed_frames(0, ["aaa", "x", "c"]))
    alone.concat_then_append().close()
    for key in "df", "series", "words", "levels", "wide":
        as_pandas_joins(alone, key)


def test_empty_frames_add_no_rows(run):
    frame = pd.DataFrame({"a": [1.0, 2], "b": 3.0, "n": 4})
    write(run, frame[:0], frame, frame[:0], frame)
    pd.testing.assert_frame_equal(joined(run), pd.concat([frame, frame]))
    run.concat("--force", inputs=run.inputs[::2], ranks=None).close()
    pd.testing.assert_frame_equal(pd.read_hdf(run.out), frame[:0], check_index_type=False)
    run.refused("--append", inputs=run.inputs[1:2], naming=["out.h5", "empty frame", "anew"], ranks=None)


def test_pickled_blocks_are_refused_unless_there_is_nothing_to_join(alone):
    write(alone, *[pd.DataFrame({"x": [1.0], "s": ["text"]})] * 2)
    alone.refused(naming=["/df/block1_values", "pickled", "--format plain"])
    alone.concat("--format", "plain").close()
    alone.concat("--force", inputs=alone.inputs[:1]).close()
    assert list(pd.read_hdf(alone.out)["s"]) == ["text"]


def test_the_two_formats_do_not_mix(alone):
    write(alone, pd.DataFrame({"x": [1.0]}))
    write(alone, pd.DataFrame({"x": [1.0]}), format="table")
    alone.refused(naming=["in1.h5", "fixed or table"])


def test_the_rules_that_release_1_0_needed_still_hold(alone):
    write(alone, *[events(0, ["a"], ["mu"])] * 2, format="table")
    joined(alone, "--exclude", "*/_i_*", "--once", "*/meta")


def test_verify_finds_labels_that_were_changed(alone):
    three_tables(alone)
    alone.concat().close()
    with h5py.File(alone.out, "r+") as out:
        table = out["df/meta/kind/meta/table"]
        table["values"] = table["values"][::-1]
    alone.verify_refuses(naming=["/df/"])


def write_as_ctapipe(job, obs_id, telescopes, unit="TeV"):
    with tables.open_file(job.next_input(), "w") as file:
        file.root._v_attrs["CTA PRODUCT DATA MODEL VERSION"] = "v7.0.0"
        file.root._v_attrs["CTA PRODUCT ID"] = f"id{len(job.inputs)}"
        cuts = [("criteria", "S8"), ("counts", "i8"), ("cumulative_counts", "i8")]
        contents = {
            "/configuration/instrument/subarray/layout": np.array([1, 2, 3], [("tel_id", "i2")]),
            "/configuration/observation/observation_block": np.array([obs_id], [("obs_id", "u8")]),
            "/dl1/service/image_statistics": np.array([("TOTAL", 9, 9), ("size", obs_id, 1)], cuts),
        }
        for number in telescopes:
            contents[f"/dl1/event/telescope/images/tel_00{number}"] = np.full(number, obs_id, [("energy", "f4")])
        for path, rows in contents.items():
            file.create_table(*path.rsplit("/", 1), rows, createparents=True).attrs["CTAFIELD_0_UNIT"] = unit


def test_ctapipe_s_tables_are_joined_kept_once_or_added_up(run):
    for obs_id, telescopes in (1, [1, 2]), (2, [2, 3]), (4, [1]):
        write_as_ctapipe(run, obs_id, telescopes)
    run.concat_then_append().close()
    run.quiet()
    with tables.open_file(run.out) as out:
        layout, images = out.root.configuration.instrument.subarray.layout, out.root.dl1.event.telescope.images
        assert layout.col("tel_id").tolist() == [1, 2, 3] and layout.attrs.NROWS == 3
        assert [table.col("energy").tolist() for table in images] == [[1, 4], [1, 1, 2, 2], [2, 2, 2]]
        assert out.root.dl1.service.image_statistics[:].tolist() == [(b"TOTAL", 27, 27), (b"size", 7, 3)]


def test_ctapipe_s_observations_and_units_are_checked(alone):
    for obs_id, unit in (1, "TeV"), (1, "TeV"), (2, "GeV"):
        write_as_ctapipe(alone, obs_id, [1], unit)
    alone.refused(inputs=alone.inputs[::2], naming=["in2.h5", "CTAFIELD_0_UNIT"])
    alone.refused(inputs=alone.inputs[:2], naming=["obs_id 1", "--once /configuration"])
    alone.concat("--once", "/configuration", inputs=alone.inputs[:2]).close()


def test_earrays_grow_along_their_own_axis_and_indexes_go(run):
    for number in range(3):
        with tables.open_file(run.next_input(), "w") as file:
            file.create_earray("/", "signal", tables.Int32Atom(), (2, 0)).append(np.full((2, number), number))
            table = file.create_table("/", "hits", np.array([(number, 0.5)], [("n", "i4"), ("e", "f8")]))
            table.cols.n.create_csindex()
    run.concat_then_append(first=2).close()
    run.quiet()
    with tables.open_file(run.out, "a") as out:
        out.root.signal.append([[7], [7]])
        assert out.root.signal[:].tolist() == [[1, 2, 2, 7]] * 2
        assert not out.root.hits.indexed and out.root.hits.read_where("n > 0")["n"].tolist() == [1, 2]
