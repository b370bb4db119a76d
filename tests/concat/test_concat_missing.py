"""`--missing`: datasets that some inputs lack."""

import h5py
import netCDF4
import numpy as np
import pytest

from joining import TEXT, same

NAN = np.nan


def test_each_choice(run):
    run.files({"t/a": [1.0], "t/b": [2.0]}, {"t/a": [3.0, 4.0]}, {"u/c": [5]})
    run.refused(naming=["/t/b", "in1.h5", "--missing"])
    with run.concat("--missing", "skip") as out:
        same(out["t/b"], [2])
        run.quiet()
    with run.concat("-f", "--missing", "fill") as out:
        same(out["t/b"], [2, NAN, NAN])
        same(out["u/c"], [5])
        run.quiet()
    run.verify_refuses("--missing", "skip", naming=["/t/b"], ranks=None)
    with run.concat("-f", "--missing", "drop") as out:
        assert (list(out["t"]), list(out["u"])) == (["a"], ["c"])
        assert "/t/b" in run.done.stderr


def test_the_value_of_each_type(alone):
    record = np.dtype([("n", "i2"), ("e", ">f4", 2), ("name", "S3")])
    alone.files({"x": [0, 0]})
    with alone.file(
        {"x": [0], "half": np.ones(1, "f2"), "signed": np.ones(1, ">i2"), "unsigned": np.ones(1, "u1")}
    ) as file:
        file["record"] = np.array([(1, (2, 3), b"abc")], record)
        file.create_dataset("text", data=["a"], dtype=TEXT)
        file.create_dataset("set", data=[[1, 2]], fillvalue=-9)
        file["marked"] = [1]
        file["marked"].attrs["_FillValue"] = -5
    with alone.concat("--missing", "fill") as out:
        same(out["half"], [NAN, NAN, 1], "f2")
        same(out["signed"], [-32768, -32768, 1], "i2")
        same(out["unsigned"], [255, 255, 1], "u1")
        same(out["set"], [[-9, -9], [-9, -9], [1, 2]])
        same(out["marked"], [-5, -5, 1])
        assert out["text"].asstr()[()].tolist() == ["", "", "a"]
        assert out["record"]["n"].tolist() == [-32768, -32768, 1]
        assert out["record"]["name"].tolist() == [b"", b"", b"abc"]
        np.testing.assert_array_equal(out["record"]["e"], [[NAN, NAN], [NAN, NAN], [2, 3]])
        assert out["unsigned"].attrs["plait_missing"] == 255
        assert "plait_missing" not in out["half"].attrs
    assert "255 in /unsigned" in alone.done.stderr


def test_a_filled_file_keeps_its_marker(alone):
    alone.files({"x": [0]}, {"x": [0], "n": np.int8([1])}, {"x": [0], "n": np.int16([2])})
    for name, whole in ("narrow.h5", "in1.h5"), ("wide.h5", "in2.h5"):
        alone.concat("--missing", "fill", inputs=["in0.h5", whole]).close()
        alone.out.rename(alone.folder / name)
    with alone.concat("--missing", "fill", inputs=["in2.h5", "narrow.h5", "in0.h5"]) as out:
        same(out["n"], [2, -128, 1, -128], "i2")
        assert out["n"].attrs["plait_missing"] == -128
        alone.quiet()
    alone.concat("-f", inputs=["narrow.h5", "wide.h5"]).close()
    alone.warned("/n", "plait_missing")


def test_a_type_without_a_value_to_spare_is_refused(alone):
    alone.files({"x": [0], "flag": [True]}, {"x": [0]})
    alone.refused("--missing", "fill", naming=["/flag", "no value to spare"])


def test_rows_follow_the_siblings_that_are_in_step_elsewhere(run):
    run.files({"pulse": [1.0], "charge": [2.0], "id": [1, 2, 3]}, {"pulse": [3.0, 4.0], "id": [4] * 5}, {"id": [5]})
    with run.concat("--missing", "fill") as out:
        same(out["charge"], [2, NAN, NAN])
        same(out["pulse"], [1, 3, 4])


@pytest.mark.parametrize("first", [{"a": [1], "b": [1.0], "c": [1]}, {"a": [1], "b": [1.0, 2.0], "c": [1]}])
def test_an_unclear_number_of_rows_is_refused(alone, first):
    alone.files(first, {"a": [1, 2], "c": [1, 2, 3]})
    alone.refused("--missing", "fill", naming=["in1.h5", "/b", "how many"])


def test_offsets_and_row_numbers_stay_right(run):
    whole = {"t/x": [1, 2], "t/ends": [1, 3], "t/indptr": [0, 1, 3], "t/values": [7.0, 8, 9], "t/row": np.uint8([1, 0])}
    run.files({"t/x": [0]}, whole, {"t/x": [3, 4, 5, 6]}, whole)
    with run.concat("--missing", "fill", "--offsets", "t/ends", "--indptr", "t/indptr", "--rebase", "t/row=t/x") as out:
        same(out["t/ends"], [0, 1, 3, 3, 3, 3, 3, 4, 6])
        same(out["t/indptr"], [0, 0, 1, 3, 3, 3, 3, 3, 4, 6])
        same(out["t/values"], [7, 8, 9] * 2)
        same(out["t/row"], [-1, 2, 1, -1, -1, -1, -1, 8, 7])


def test_what_offsets_point_into_is_filled_to_their_end(alone):
    alone.files({"ends": [1, 3], "values": [7.0, 8, 9]}, {"ends": [4]})
    with alone.concat("--missing", "fill", "--offsets", "ends") as out:
        same(out["values"], [7, 8, 9, NAN, NAN, NAN, NAN])


def test_values_without_their_offsets_are_refused(alone):
    alone.files({"x": [1, 2], "ends": [1, 3], "values": [7, 8, 9]}, {"x": [3], "values": [1, 2]})
    alone.refused("--missing", "fill", "--offsets", "ends", naming=["in1.h5", "/ends", "/values"])


def test_a_filled_target_counts_for_row_numbers(run):
    run.files({"t/a": [1, 2], "u/row": [1]}, {"t/a": [3], "t/b": [4.0], "u/row": [0]})
    with run.concat("--missing", "fill", "--rebase", "u/row=t/b") as out:
        same(out["u/row"], [1, 2])


def test_stacks(alone):
    alone.files({"x": [1]}, {"x": [2], "gain": [1.0, 2.0], "heat": 3.0}, {"x": [3]})
    stack = ["--stack", "gain", "--stack", "heat"]
    alone.refused(*stack, naming=["/gain", "--missing"])
    with alone.concat(*stack, "--missing", "fill") as out:
        same(out["gain"], [[NAN, NAN], [1, 2], [NAN, NAN]])
        same(out["heat"], [NAN, 3, NAN])
    with alone.concat("-f", *stack, "--missing", "skip") as out:
        same(out["heat"], [3])
    with alone.concat("-f", *stack, "--missing", "drop") as out:
        assert list(out) == ["x"]


def test_a_later_axis(alone):
    alone.files({"a": np.ones((3, 2))}, {"a": np.ones((3, 1)), "b": [[1.0], [2.0]]})
    with alone.concat("--missing", "fill", "--axis", "1") as out:
        same(out["b"], [[NAN, NAN, 1], [NAN, NAN, 2]])


def test_netcdf_variables_are_filled_to_their_dimension(run):
    for number, steps in enumerate([2, 1, 3]):
        with netCDF4.Dataset(run.next_input(suffix=".nc"), "w") as file:
            file.createDimension("step", None)
            file.createDimension("x", 2)
            file.createVariable("step", "i4", "step")[:] = 10 * number + np.arange(steps)
            if number == 1:
                file.createVariable("count", "i2", ("x", "step"))[:] = [[1], [2]]
                file.createVariable("wind", "f4", "step")[:] = [4]
                file.createGroup("g").createVariable("rain", "f4", "step", fill_value=-1)[:] = [5]
    run.concat("--missing", "fill").close()
    with netCDF4.Dataset(run.out) as out:
        assert out["count"][:].tolist() == [[None, None, value, None, None, None] for value in (1, 2)]
        np.testing.assert_array_equal(out["wind"][:].data, [NAN, NAN, 4, NAN, NAN, NAN])
        assert out["g/rain"][:].tolist() == [None, None, 5, None, None, None]


def test_a_netcdf_variable_may_be_absent_only_after_its_last_values(run):
    for number in range(3):
        with netCDF4.Dataset(run.next_input(suffix=".nc"), "w") as file:
            file.createDimension("step", None)
            file.createVariable("step", "i4", "step")[:] = [number]
            if number == 0:
                file.createVariable("g/rain", "f4", "step")[:] = [5]
    run.concat().close()
    with netCDF4.Dataset(run.out) as out:
        assert out["g/rain"][:].tolist() == [5, None, None]
    late = {"inputs": ["in1.nc", "in2.nc", "in0.nc"], "naming": ["/g/rain", "fill"]}
    run.refused("-f", **late)
    run.refused("-f", "--missing", "skip", ranks=None, **late)


def test_a_subgroup_that_is_as_long_as_its_group_belongs_to_it(run):
    whole = {"t/x": [2, 3], "t/at/y": [4.0, 5], "t/at/on/z": [6.0, 7], "t/log/n": [1, 2, 3]}
    run.files({"t/x": [1]}, whole, {"t/x": [8], "t/log/n": [4]})
    with run.concat("--missing", "fill") as out:
        same(out["t/at/y"], [NAN, 4, 5, NAN])
        same(out["t/at/on/z"], [NAN, 6, 7, NAN])
        same(out["t/log/n"], [1, 2, 3, 4])
    with run.concat("-f", "--missing", "drop", ranks=None) as out:
        assert "t/at/y" not in out and "t/log/n" in out


def test_append_fills_old_rows_and_new_ones(run):
    with run.file({"a": [1, 2], "old": [1.0, 2.0], "heat": 1.0}) as file:
        file.create_dataset("was", data=["x", "y"], dtype=TEXT)
    run.files({"a": [3], "old": [3.0], "heat": 2.0})
    with run.file({"a": [4], "new": [4.0], "heat": 3.0, "cold": 4.0}) as file:
        file.create_dataset("is", data=["z"], dtype=TEXT)
    options = ["--missing", "fill", "--stack", "[hc]*"]
    with run.concat_then_append(*options, first=2) as out:
        same(out["old"], [1, 2, 3, NAN])
        same(out["new"], [NAN, NAN, NAN, 4])
        same(out["cold"], [NAN, NAN, 4])
        assert out["was"].asstr()[()].tolist() == ["x", "y", "", ""]
        assert out["is"].asstr()[()].tolist() == ["", "", "", "z"]


def test_an_empty_dataset_is_filled_once_it_has_values(alone):
    alone.files({"a": [1], "b": np.zeros(0)}, {"a": [2]}, {"a": [3], "b": [1.0]})
    with alone.concat_then_append("--missing", "fill", first=2) as out:
        same(out["b"], [NAN, NAN, 1])


def test_append_drops_nothing_of_the_output(alone):
    alone.files({"a": [1], "b": [1]}, {"a": [2]})
    alone.concat(inputs=["in0.h5"]).close()
    alone.refused("--append", "--missing", "drop", inputs=["in1.h5"], naming=["/b", "anew"])


def test_links_to_what_is_dropped_go_too(alone):
    with alone.file({"t/a": [1], "t/b": [2]}) as file:
        file["u/same"] = file["t/b"]
    alone.files({"t/a": [3]})
    with alone.concat("--missing", "drop") as out:
        assert (list(out["t"]), list(out["u"])) == (["a"], [])


def test_verify_sees_a_changed_filling(alone):
    alone.files({"a": [1], "b": [1.0]}, {"a": [2]})
    with alone.concat("--missing", "fill"):
        pass
    with h5py.File(alone.out, "r+") as out:
        out["b"][1] = 0
    alone.verify_refuses("--missing", "fill", naming=["/b", "row 1"])
