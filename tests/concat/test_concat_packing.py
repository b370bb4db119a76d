"""netCDF variables whose inputs differ in packing, type or what marks missing values. netCDF4 reads both sides."""

import h5py
import netCDF4
import numpy as np
import pytest
from netcdf_inputs import holds, joined, netcdf, put, reopened

from joining import Job, stored_chunks

UNWRITTEN = object()


def stored(values, dtype, fill=None, **attributes):
    """How one input stores the variable. Attributes that are whole numbers take its type."""
    return values, dtype, fill, attributes


def write(group, name, dimensions, values, dtype, fill, attributes, **options):
    variable = group.createVariable(name, dtype, tuple(dimensions.split()), fill_value=fill, **options)
    variable.set_auto_maskandscale(False)
    for index in np.ndindex(np.shape(values)):
        value = np.array(values, object)[index]
        if value is not UNWRITTEN:
            variable[index or ...] = value
    for key, value in attributes.items():
        variable.setncattr(key, np.array(value, dtype) if type(value) in (int, list) else value)


f4 = np.float32
# The inputs of each variable, and the output's type.
VARIABLES = {
    "scales": ([stored([1, -9, 3], "i2", -9, scale_factor=0.1, add_offset=5.0),
                stored([-9, 2, 7], "i2", 7, scale_factor=0.3, add_offset=900.0),
                stored([4, 5, -32767], "i2", scale_factor=0.7)], "f8"),
    "single_scales": ([stored([1, 2, 301], "i2", scale_factor=f4(0.1), add_offset=f4(5)),
                       stored([1, 2, 301], "i2", scale_factor=f4(0.3)),
                       stored([0.5, 1e20, 2], "f4", 1e20)], "f4"),
    "plain_then_packed": ([stored([0.5, -1, 2], "f4", -1), stored([2, 4, 6], "u1", 6, scale_factor=f4(0.5)),
                           stored([1, 2, 3], "f4", -1)], "f4"),
    "unpacks_to_the_marker": ([stored([0.5, -1, 2], "f4", -1), stored([-2, 4, 6], "i1", 6, scale_factor=f4(0.5)),
                               stored([1, 2, 3], "f4", -1)], "f4"),
    "one_scale": ([stored([1, -9, 3], "i2", -9, scale_factor=0.5), stored([-8, 2, 3], "i2", -8, scale_factor=0.5),
                   stored([1, 2, 3], "i2", scale_factor=0.5)], "i2"),
    "markers": ([stored([1, -999, 3], "i2", missing_value=-999), stored([-9999, 2, -32767], "i4", missing_value=-9999),
                 stored([7, 8, 9], "i2", 7, missing_value=[8, 10])], "i4"),
    "marker_is_real": ([stored([1, -9, 3], "i2", -9), stored([-9, -8, 3], "i2", -8), stored([1, 2, 3], "i2")], "i2"),
    "no_marker_is_free": ([stored([0, 255, 3], "u1", 0), stored([0, 255, 3], "u1", 255),
                           stored([1, 2, 3], "u1", 2)], "u2"),
    "default_fill": ([stored([UNWRITTEN, 5, 6], "i2"), stored([-32767, UNWRITTEN, 6], "i4"),
                      stored([1, UNWRITTEN, 3], "i1")], "i4"),
    "default_fill_to_float": ([stored([UNWRITTEN, 5, 6], "i2"), stored([0.5, UNWRITTEN, 6], "f4"),
                               stored([1, UNWRITTEN, 3], "f8")], "f8"),
    "ranges": ([stored([1, 11, 3], "i2", valid_range=[0, 10]), stored([-1, 11, 21], "i2", valid_range=[0, 20]),
                stored([-1, 30, 99], "i2", valid_max=50)], "i2"),
    "one_range": ([stored([1, 11, 3], "i2", valid_range=[0, 10]), stored([-1, 11, 2], "i4", valid_range=[0, 10]),
                   stored([1, 2, 3], "i2", valid_min=0, valid_max=10)], "i4"),
    "unsigned": ([stored([1, -56, -1], "i1", -1, _Unsigned="true"), stored([-56, 1, 2], "i1", 2),
                  stored([1, -2, 3], "i2", _Unsigned="true")], "i4"),
    "all_unsigned": ([stored([1, -56, -1], "i1", -1, _Unsigned="true"),
                      stored([-56, 1, -2], "i1", -2, _Unsigned="true"), stored([200, 2, 255], "u1", 255)], "i1"),
    "large": ([stored([2**62 + 1, -1, 3], "i8", -1), stored([-1, -2, 2**62 + 3], "i8", -2),
               stored([1, 2, 3], "i4")], "i8"),
    "nan": ([stored([1, 1e20, 3], "f4", 1e20), stored([np.nan, 2, 3], "f4", np.nan), stored([1e20, 2, 3], "f8", 1e20)],
            "f8"),
    "short": ([stored([1], "i2", False), stored([], "i4", -5), stored([1, 2], "i2", -9)], "i2"),
    "short_alike": ([stored([1], "f4", False), stored([1, 2], "f4", False), stored([1, 2, 3], "f4", False)], "f4"),
}
WHOLE = [name for name in VARIABLES if not name.startswith("short")]


def write_inputs(job, names=VARIABLES, dimensions="time", unlimited="time", **options):
    for number in range(3):
        with netcdf(job, unlimited, time=np.arange(3) + 3 * number, y=[0]) as file:
            for name in names:
                values, *how = VARIABLES[name][0][number]
                write(file, name, dimensions, [values] if "y" in dimensions else values, *how, **options)


def assert_reads_as_inputs(job, out, names=VARIABLES, join=np.ma.concatenate, checks_types=True):
    parts = [netCDF4.Dataset(job.folder / name) for name in job.inputs]
    for name in names:
        expected = join([part[name][...] for part in parts])
        holds(out, name, " ".join(out[name].dimensions), expected)
        assert not checks_types or out[name].dtype == VARIABLES[name][1], name
        if "_FillValue" in out[name].ncattrs():
            assert out[name]._FillValue.dtype == out[name].dtype, name


def test_each_value_reads_as_it_did(run):
    write_inputs(run)
    assert_reads_as_inputs(run, joined(run))
    run.quiet()


def test_along_a_later_axis(run):
    write_inputs(run, WHOLE, "y time", zlib=True)
    assert_reads_as_inputs(run, joined(run), WHOLE, lambda parts: np.ma.concatenate(parts, 1))


def test_stacked(run):
    for number in range(3):
        with netcdf(run, x=3) as file:
            for name in WHOLE:
                write(file, name, "x", *VARIABLES[name][0][number])
            write(file, "scalar", "", 4, "i2", None, {"scale_factor": 0.5 + number})
    out = joined(run, "--new-dimension", "member")
    assert_reads_as_inputs(run, out, WHOLE, np.ma.stack)
    holds(out, "scalar", "member", [2, 6, 10])


def test_tiles_are_compared_unpacked_where_they_overlap(run):
    for start, scale in (0, 0.5), (2, 0.25):
        with netcdf(run, x=np.arange(3) + start) as file:
            write(file, "v", "x", (np.arange(3) + start) / scale, "i2", None, {"scale_factor": scale})
    holds(joined(run, "--tiles"), "v", "x", range(5))
    with netCDF4.Dataset(run.folder / "in1.nc", "a") as file:
        file["v"].set_auto_scale(False)
        file["v"][0] = 4
    run.refused("--tiles", "--force", naming=["in1.nc", "/v", "disagree"])


@pytest.mark.parametrize("first", [1, 2])
def test_appended(run, first):
    write_inputs(run, WHOLE, zlib=True)
    assert_reads_as_inputs(run, reopened(run.concat_then_append(first=first)), WHOLE)


def test_appended_to_a_variable_that_was_never_written(run):
    for number, values in enumerate([[], [4]]):
        with netcdf(run, "time", time=[2 * number, 2 * number + 1]) as file:
            write(file, "v", "time", values, "i2", None, {})
    holds(reopened(run.concat_then_append()), "v", "time", np.ma.masked_equal([0, 0, 4, 0], 0))


def test_an_append_that_outgrows_the_classic_model_leaves_it(alone):
    for number, (model, dtype) in enumerate([("NETCDF4_CLASSIC", "i2"), ("NETCDF4", "i8")]):
        with netcdf(alone, "time", model, time=[number]) as file:
            write(file, "v", "time", [number], dtype, None, {})
    out = reopened(alone.concat_then_append())
    assert (out.data_model, out["v"].dtype, out["v"][:].tolist()) == ("NETCDF4", "i8", [0, 1])


def test_with_rows_that_are_filled_and_steps_that_repeat(run):
    for times, scale in ([0, 1], 0.5), ([1, 2], 0.25), ([3], None):
        with netcdf(run, "time", time=times) as file:
            file["time"].units = "days since 2020-01-01"
            if scale:
                write(file, "v", "time", [4, 8], "i2", -9, {"scale_factor": scale})
    out = joined(run, "--missing", "fill", "--overlap", "last")
    holds(out, "v", "time", np.ma.masked_invalid([2, 1, 2, np.nan]))


def test_joined_files_join_again(alone):
    write_inputs(alone)
    alone.concat(inputs=alone.inputs[1:]).close()
    alone.out.rename(alone.folder / "later.nc")
    assert_reads_as_inputs(alone, joined(alone, inputs=["in0.nc", "later.nc"]), checks_types=False)


def test_extracted(alone):
    write_inputs(alone)
    alone.plait("extract", "-o", "out.h5", "--rows", "1:8", *alone.inputs)
    assert_reads_as_inputs(alone, netCDF4.Dataset(alone.out), join=lambda parts: np.ma.concatenate(parts)[1:8])


def test_ranks_that_share_an_input_find_the_marker_anywhere_in_it(tmp_path):
    job = Job(tmp_path, 3)
    values = np.arange(60000, dtype="i4")
    for fill in 59999, -1:
        with netcdf(job, "time", time=len(values)) as file:
            put(file, "v", "time", values, fill_value=fill, chunksizes=[1000])
    holds(joined(job), "v", "time", np.ma.concatenate([np.ma.masked_equal(values, 59999), values]))


def test_chunks_are_copied_from_inputs_that_agree_with_the_first(alone):
    values = np.random.default_rng(0).integers(0, 99, (2, 1 << 15), "i2")
    for number, fill in enumerate([-9, -9, -8]):
        with netcdf(alone, "time", time=[2 * number, 2 * number + 1], x=1 << 15) as file:
            put(file, "v", "time x", values, {"scale_factor": 0.5}, fill_value=fill, zlib=True, complevel=9)
    with alone.concat() as out, h5py.File(alone.folder / "in1.nc") as second:
        assert stored_chunks(out["v"])[2, 0] == stored_chunks(second["v"])[0, 0]
        assert (out["v"].dtype, out["v"].attrs["scale_factor"], out["v"].fillvalue) == ("i2", 0.5, -9)


def test_what_is_kept_once_is_compared_unpacked(run):
    for number, how in enumerate([stored([2, -9], "i2", -9, scale_factor=0.5), stored([1, np.nan], "f8", np.nan),
                                  stored([2, -9], "i2", -9, scale_factor=0.25)]):
        with netcdf(run, "time", time=[number], x=2) as file:
            write(file, "height", "x", *how)
    holds(joined(run, inputs=run.inputs[:2]), "height", "x", np.ma.masked_invalid([1, np.nan]))
    run.refused("--force", naming=["in2.nc", "/height", "kept once"])


def test_an_option_or_the_plain_format_wins(alone):
    write_inputs(alone, ["single_scales"])
    alone.inputs.pop()
    assert "--first-attr" not in alone.refused("--format", "plain", naming=["in1.nc", "scale_factor"])
    out = joined(alone, "--first-attr", "scale_factor", "--first-attr", "add_offset")
    assert out["single_scales"].dtype == "i2"
    np.testing.assert_array_equal(out["single_scales"][:3], out["single_scales"][3:])
    alone.warned("in1.nc", "/single_scales", "values change")


def test_inputs_that_are_all_empty_keep_the_first_packing(alone):
    for kind, fill, attributes in ("i1", None, {"scale_factor": 0.5}), ("f8", np.nan, {"missing_value": np.nan}):
        with netcdf(alone, "time", time=[]) as file:
            put(file, "v", "time", np.zeros(0, kind), attributes, fill_value=fill)
    assert joined(alone)["v"].ncattrs() == ["scale_factor"]
    alone.quiet()


def test_types_that_nothing_holds(alone):
    for number, how in enumerate([stored([1], "i8"), stored([1], "i8", _Unsigned="true")]):
        with netcdf(alone, "time", time=[number]) as file:
            write(file, "v", "time", *how)
    alone.refused(naming=["in0.nc", "/v", "no type holds"])


def test_actual_range_spans_the_inputs(run):
    for number, values in enumerate([[3, 5], [-1, 4], [2, 9]]):
        with netcdf(run, "time", time=[2 * number, 2 * number + 1]) as file:
            put(file, "v", "time", f4(values), {"actual_range": f4(values)})
    assert joined(run)["v"].actual_range.tolist() == [-1, 9]
    run.quiet()


def test_the_dry_run_says_what_is_unpacked(alone):
    write_inputs(alone, ["scales"])
    done = alone.plait("concat", "--dry-run", *alone.inputs)
    assert "/scales is packed differently in the inputs, and is unpacked to float64" in done.stdout + done.stderr


def change_a_value(out):
    out["scales"][0] += 0.1


def give_a_scale(out):
    out["scales"].attrs["scale_factor"] = 2.0


def drop_the_marker(out):
    del out["one_scale"].attrs["_FillValue"]


def mark_with_a_real_value(out):
    """Bit for bit, this is what a join would give that had not looked for the marker in the inputs."""
    values = out["marker_is_real"][()]
    out["marker_is_real"][...] = np.where(values == -32767, -9, values)
    out["marker_is_real"].attrs["_FillValue"] = np.int16([-9])


@pytest.mark.parametrize("tamper", [change_a_value, give_a_scale, drop_the_marker, mark_with_a_real_value])
def test_verify_finds_a_change_of_meaning(alone, tamper):
    write_inputs(alone, ["scales", "one_scale", "marker_is_real"])
    alone.concat().close()
    with h5py.File(alone.out, "r+") as out:
        tamper(out)
    alone.verify_refuses(naming=["reads as missing", "in1.nc"] if tamper is mark_with_a_real_value else ["scale"])
