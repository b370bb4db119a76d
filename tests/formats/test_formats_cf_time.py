"""CF's times: xarray and cftime write them, and say which instants the output holds."""

import datetime

import cftime
import h5py
import hdf5plugin
import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

CALENDARS = {
    "standard": ["standard", "Gregorian"],
    "proleptic_gregorian": ["proleptic_gregorian"],
    "julian": ["julian", "JULIAN"],
    "noleap": ["noleap", "365_day", "NOLEAP"],
    "all_leap": ["all_leap", "366_day"],
    "360_day": ["360_day"],
}
HOURS = "hours since 2020-01-01"


@pytest.fixture
def ranks():
    """`run` is on three ranks only here: most tests run alone, and so does every `plait verify`."""
    return 3


def new_input(job, model="NETCDF4"):
    file = netCDF4.Dataset(job.next_input(suffix=".nc"), "w", format=model)
    file.createDimension("time", None)
    return file


def put(file, name, dimensions, values, kind=None, fill=None, options=(), **attributes):
    values = np.ma.asarray(values, kind)
    for dimension, length in zip(dimensions.split(), values.shape, strict=True):
        if dimension not in file.dimensions:
            file.createDimension(dimension, length)
    is_text = values.dtype.kind == "U"
    variable = file.createVariable(
        name, str if is_text else values.dtype, dimensions.split(), fill_value=fill, **dict(options)
    )
    if values.size:
        variable[tuple(map(slice, values.shape)) or ...] = values.data.astype(object) if is_text else values
    variable.setncatts(attributes)
    return variable


def series(job, times, units=HOURS, kind="f8", **attributes):
    """An input whose variable `v` holds its number."""
    with new_input(job) as file:
        put(file, "time", "time", times, kind, units=units, **attributes)
        put(file, "v", "time", [len(job.inputs) - 1] * len(times), "i4")


def opened(out):
    path = out.filename
    out.close()
    return netCDF4.Dataset(path)


def dates(file, name="time", owner=None):
    """As text, with None for what is missing."""
    says = file[owner or name]
    values = np.ma.atleast_1d(file[name][...]).ravel()
    calendar = getattr(says, "calendar", "standard")
    return [None if value is None else str(cftime.num2date(value, says.units, calendar)) for value in values.tolist()]


def input_dates(job, name="time", owner=None):
    found = []
    for path in job.inputs:
        with netCDF4.Dataset(job.folder / path) as file:
            found += dates(file, name, owner)
    return found


def weather(start, steps=3, frequency="6h"):
    values = 280 + np.arange(steps * 2.0).reshape(steps, 2)
    coordinates = {"time": pd.date_range(start, periods=steps, freq=frequency), "lat": [10.0, 20.0]}
    return xr.Dataset({"tas": (("time", "lat"), values), "height": ("lat", [5.0, 6.0])}, coordinates)


def write(job, *parts, **how):
    for part in parts:
        part.to_netcdf(job.next_input(suffix=".nc"), **how)


def as_xarray_joins(job, parts, **how):
    expected = xr.concat(parts, "time", **{"data_vars": "minimal", "coords": "minimal", "compat": "equals", **how})
    xr.testing.assert_equal(xr.load_dataset(job.out, engine="netcdf4"), expected)


def test_files_as_xarray_writes_them(run):
    parts = [weather("2020-01-31", frequency="D"), weather("2020-02-29T03"), weather("2021-03-01T00:00:07")]
    write(run, *parts)
    with run.concat() as out:
        assert out["time"].dtype == "i8" and out["time"].attrs["units"].startswith(b"seconds since 2020-01-31")
    run.quiet()
    as_xarray_joins(run, parts)


def test_nanoseconds_stay(alone):
    parts = [weather("2020-01-01"), weather("2023-05-01T00:00:00.000000001", frequency="7ns")]
    write(alone, *parts)
    alone.concat().close()
    as_xarray_joins(alone, parts)


def test_the_dry_run_says_what_happens_and_plain_does_none_of_it(alone):
    write(alone, weather("2020-01-01"), weather("2020-02-01"))
    done = alone.plait("concat", "--dry-run", *alone.inputs)
    assert "along their time" in done.stdout + done.stderr and "hours since 2020-01-01" in done.stdout + done.stderr
    alone.refused("--format", "plain", naming=["--dimension"])
    alone.refused("--format", "plain", "--dimension", "time", naming=["units", "in1.nc"])


def spell(rng, date):
    zone = int(rng.integers(-11, 12))
    day = f"{date.year:04}-{date.month:02}-{date.day:02}"
    return rng.choice(
        [
            day,
            f"{date.year}-{date.month}-{date.day} {date.hour}:{date.minute}:{date.second}",
            f"{day}T{date.hour:02}:{date.minute:02}:00Z",
            f"{day} {date.hour:02}:00:00.5",
            f"{day} {date.hour:02}:{date.minute:02} {zone:+03}:30",
        ]
    )


@pytest.mark.parametrize("calendar", CALENDARS)
def test_random_dates_against_cftime(alone, calendar):
    """Each variable is a case of its own."""
    rng = np.random.default_rng(list(CALENDARS).index(calendar))
    names = [f"t{number}" for number in range(10)]
    for _ in range(4):
        with new_input(alone) as file:
            for name in names:
                epoch = cftime.num2date(rng.integers(3e9, 9e10), "seconds since 0001-01-01", calendar)
                unit = rng.choice(["days", "hours", "minutes", "seconds", "day", "hr", "Seconds", "milliseconds"])
                kind = rng.choice(["i2", "i4", "i8", "u4", "f4", "f8"])
                values = np.sort(rng.integers(0, 30000, 5)) / (8 if kind[0] == "f" else 1)
                units = f"{unit} since {spell(rng, epoch)}"
                put(file, name, "time", values, kind, units=units, calendar=rng.choice(CALENDARS[calendar]))
    with opened(alone.concat()) as out:
        for name in names:
            assert dates(out, name) == input_dates(alone, name), name
    alone.quiet()


@pytest.mark.parametrize(
    ("calendar", "first", "second"),
    [
        ("standard", "days since 1582-10-04", "days since 1582-10-15"),
        ("standard", "days since 0001-01-01", "days since -0001-03-01"),
        ("proleptic_gregorian", "days since -0401-02-01", "days since 0000-03-01"),
        ("julian", "days since -0005-02-01", "days since 1900-03-01"),
        ("360_day", "months since 2000-01-01", "days since 2001-02-30"),
        ("noleap", "common_years since 0000-01-01", "days since 0100-03-01"),
    ],
)
@pytest.mark.filterwarnings("ignore::cftime.CFWarning")
def test_the_corners_of_calendars(alone, calendar, first, second):
    series(alone, [0, 1], first, calendar=calendar)
    series(alone, [0, 1], second, calendar=calendar)
    with opened(alone.concat()) as out:
        assert dates(out) == input_dates(alone)


@pytest.mark.parametrize(("year", "expected"), [(2000, "proleptic_gregorian"), (1500, "standard")])
def test_a_calendar_that_only_a_later_input_names(alone, year, expected):
    series(alone, [0], f"days since {year}-01-01")
    series(alone, [1], "days since 2000-01-01", calendar="proleptic_gregorian")
    with opened(alone.concat()) as out:
        assert out["time"].calendar == expected and dates(out) == input_dates(alone)


def test_loose_spellings_of_one_instant(alone):
    spellings = [
        "2020-01-01",
        "2020-1-1 0:0:0",
        "2020-01-01T00:00:00.000Z",
        "2020-01-01 00:00:00 UTC",
        "2020-01-01 00:00:00 0:00",
        "2019-12-31 18:00 -6:00",
        "2020-01-01T05:30+0530",
        "20200101T000000",
        "2020-01",
        "2020-01-01 00",
    ]
    for step, date in enumerate(spellings):
        series(alone, [step], f"Hours  since {date}")
    with alone.concat() as out:
        assert out["time"][:].tolist() == list(range(len(spellings)))
    alone.quiet()


@pytest.mark.parametrize(
    ("kind", "values", "second", "stored", "unit"),
    [
        ("i2", [0, 1], "days since 2000-02-01", "i2", "days"),
        ("i2", [0, 1], "days since 2100-01-01", "i8", "days"),
        ("u4", [0, 1], "days since 1999-01-01", "i8", "days"),
        ("i4", [0, 1], "days since 2000-02-01 06:00", "i4", "hours"),
        ("f4", [0, 0.5], "days since 2000-02-01", "f4", "days"),
        ("f4", [0, 2**-11], "days since 2100-02-01", "f8", "days"),
        ("f8", [0, 1 / 24], "days since 2090-02-01", "f8", "hours"),
        ("f8", [0.123456789, 0.987654321], "days since 2010-02-01", "f8", "days"),
    ],
)
def test_the_unit_and_type_hold_every_instant(alone, kind, values, second, stored, unit):
    series(alone, values, "days since 2000-01-01", kind)
    series(alone, values, second, kind)
    with opened(alone.concat()) as out:
        assert dates(out) == input_dates(alone)
        assert (out["time"].dtype, out["time"].units) == (stored, f"{unit} since 2000-01-01")


def test_integers_and_floats_of_one_epoch(alone):
    series(alone, [0, 1], kind="i8")
    series(alone, [1.5, 2], kind="f8")
    with alone.concat() as out:
        assert out["time"][:].tolist() == [0, 1, 1.5, 2]


def test_bounds_auxiliary_times_and_their_ranges(run):
    for month in (1, 2, 3):
        units = f"days since 2020-{month}-1"
        with new_input(run, model="NETCDF4_CLASSIC") as file:
            limits = {"actual_range": np.int32([1, 2]), "valid_range": np.int32([0, 5])}
            put(file, "time", "time", [1, 2], "i4", units=units, bounds="edges", **limits)
            put(file, "edges", "time two", [[0.5, 1 + 1 / 3], [1.5, 2.5]], "f8")
            put(file, "seen", "x time", np.ma.masked_equal([[7, 0], [3, 4]], 0), "i2", fill=-month, units=units)
            put(file, "start", "", 31 - [0, 31, 60][month - 1], "f8", units=units)
            put(file, "marks", "x", np.array([60, 61]) - [0, 31, 60][month - 1], "i4", units=units)
            put(file, "packed", "time", [1, 3], "i2", units=units, scale_factor=0.25 * month)
    with opened(run.concat()) as out:
        assert dates(out) == input_dates(run)
        assert dates(out, "edges", "time") == input_dates(run, "edges", "time")
        assert dates(out, "packed") == input_dates(run, "packed")
        assert out["seen"][:].tolist() == [[7, None, 38, None, 67, None], [3, 4, 34, 35, 63, 64]]
        assert dates(out, "start") == ["2020-02-01 00:00:00"] and out["marks"][:].tolist() == [60, 61]
        assert out["time"].actual_range.tolist() == [out["time"][0], out["time"][-1]]
    run.quiet()


def test_equal_numbers_that_are_kept_once_but_are_other_instants(alone):
    for month in (1, 2):
        with new_input(alone) as file:
            put(file, "time", "time", [month], units=HOURS)
            put(file, "start", "", 0, units=f"days since 2020-{month}-1")
            put(file, "marks", "x", [0, 1], units=f"days since 2020-{month}-1")
    alone.refused(naming=["in1.nc", "/marks", "kept once"])
    alone.concat("--exclude", "marks").close()
    alone.warned("in1.nc", "/start", "differs")


def test_missing_times_stay_missing_and_no_time_becomes_so(alone):
    parts = [weather(start) for start in ("2020-01-01", "2020-02-01")]
    for part in parts:
        part["seen"] = part.time.where([True, False, True]).variable.to_base_variable()
    write(alone, *parts)
    alone.concat().close()
    as_xarray_joins(alone, parts)

    alone.inputs.clear()
    for day in (2, 1):
        with new_input(alone) as file:
            put(file, "t", "time", np.ma.masked_equal([0, 9], 9), "i4", fill=-1, units=f"days since 2020-01-0{day}")
    with opened(alone.concat("--force", verify=False)) as out:
        assert out["t"][:].tolist() == [0, None, -1, None]


def test_scalar_times_are_stacked(run):
    parts = [weather(start).isel(time=0) for start in ("2020-01-01", "2020-01-01T06", "2020-01-01T06", "2020-03-01")]
    write(run, *parts)
    run.concat("--new-dimension", "time", "--overlap", "last").close()
    as_xarray_joins(run, parts[:1] + parts[2:], data_vars="all")
    run.quiet()


def test_an_empty_input_says_nothing_of_time(run):
    series(run, [], "days since 1900-01-01", calendar="360_day")
    series(run, [0, 1], "days since 2000-01-01")
    series(run, [], "months since 2000-01-01")
    series(run, [0], "days since 2000-03-01", calendar="proleptic_gregorian")
    with opened(run.concat()) as out:
        assert dates(out) == [f"2000-{day} 00:00:00" for day in ("01-01", "01-02", "03-01")]


@pytest.mark.parametrize(("later", "ranks"), [("2020-02-01", None), ("2020-02-01T00:20", 3)])
def test_an_append_keeps_the_epoch(run, later):
    parts = [weather("2020-01-01"), weather("2020-01-05"), weather(later)]
    write(run, *parts)
    with run.concat_then_append(first=2) as out:
        assert b"since 2020-01-01" in out["time"].attrs["units"]
    as_xarray_joins(run, parts)


def test_the_chunks_of_fields_are_still_copied(alone):
    rng = np.random.default_rng(0)
    for month in (1, 2):
        with new_input(alone) as file:
            put(file, "time", "time", [0, 1], units=f"days since 2020-{month}-1")
            options = {"zlib": True, "complevel": 9, "chunksizes": (1, 9000)}
            put(file, "v", "time x", rng.integers(0, 9, (2, 9000)), "f4", options=options)
    with alone.concat() as out, h5py.File(alone.folder / "in1.nc") as second:
        assert out["v"].id.read_direct_chunk((3, 0)) == second["v"].id.read_direct_chunk((1, 0))


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (("days since 2000-01-01", "standard"), ("days since 2000-01-01", "360_day"), "calendar"),
        (("days since 2000-01-01", "standard"), ("days since 2000-01-01", "julian"), "calendar"),
        (("days since 1500-01-01", "standard"), ("days since 1500-01-01", "proleptic_gregorian"), "1582"),
        (("months since 2000-01-01", "standard"), ("months since 2001-01-01", "standard"), "no fixed length"),
        (("days since 2000-01-01", "noleap"), ("years since 2000-01-01", "noleap"), "no fixed length"),
        (("days since 2000-01-01", "noleap"), ("days since 2000-02-29", "noleap"), "no date"),
        (("days since 2000-01-01", "martian"), ("days since 2001-01-01", "martian"), "that calendar"),
        (("days since 2000-01-01", "standard"), ("days", "standard"), "no epoch"),
        (("ns since 2000-01-01", "standard"), ("ns since 1000-01-01", "standard"), "too far"),
    ],
)
def test_what_cannot_be_converted_is_refused(alone, first, second, cause):
    for units, calendar in (first, second):
        series(alone, [1], units, "i8", calendar=calendar)
    assert "--first-attr" not in alone.refused(naming=["in1.nc" if cause != "too far" else "in0.nc", "/time", cause])


def test_calendars_that_differ_are_refused_on_all_ranks(run):
    for calendar in ("standard", "standard", "360_day"):
        series(run, [len(run.inputs)], calendar=calendar)
    run.refused(naming=["in2.nc", "360_day"])


@pytest.mark.parametrize("units", ["months since 2000-01-01", "hours since 0000-01-01", "days since the start"])
def test_equal_units_need_no_conversion(alone, units):
    series(alone, [0, 1], units)
    series(alone, [2], units)
    with alone.concat() as out:
        assert out["time"][:].tolist() == [0, 1, 2]
    alone.quiet()


def test_keeping_the_first_attribute_moves_no_date_in_silence(alone):
    series(alone, [0], "days since 2020-01-01")
    series(alone, [0], "days since 2020-02-01")
    with alone.concat("--first-attr", "units") as out:
        assert out["time"][:].tolist() == [0, 31]
    alone.quiet()
    assert "are converted" in alone.done.stderr
    series(alone, [40], "days since 2020-01-01", calendar="360_day")
    alone.out.unlink()
    with alone.concat("--first-attr", "calendar") as out:
        assert out["time"][:].tolist() == [0, 31, 40]
    alone.warned("in2.nc", "dates change")


def test_units_that_are_set_leave_the_numbers_alone(alone):
    series(alone, [0], "days since 2020-01-01")
    series(alone, [1], "days since 2020-02-01")
    with opened(alone.concat("--set-attr", "time/units=days since 1990-01-01")) as out:
        assert dates(out) == ["1990-01-01 00:00:00", "1990-01-02 00:00:00"]
    alone.warned("in1.nc", "dates change")


def test_times_that_need_a_plugin_are_still_copied_without_it(alone):
    for number in range(2):
        with alone.file() as file:
            time = file.create_dataset(
                "time", data=np.arange(64.0) + 64 * number, chunks=(64,), maxshape=(None,), **hdf5plugin.BZip2()
            )
            time.attrs["units"] = HOURS
            time.make_scale()
    with alone.concat(verify=False, env={"HDF5_PLUGIN_PATH": alone.folder}) as out:
        assert out["time"][:].tolist() == list(range(128))


def test_filled_and_added_columns_lose_the_same_steps(run):
    for day in (1, 3, 5):
        with new_input(run) as file:
            put(file, "time", "time", [0, 1, 2], "i4", units=f"days since 2020-01-0{day}")
            if day > 1:
                put(file, "seen", "time", [0, 1, 2], "i2", units=f"days since {2000 + 40 * day}-01-01")
    with opened(run.concat("--overlap", "last", "--missing", "fill", "--source-column", "source")) as out:
        assert out["source"][:].tolist() == [0, 0, 1, 1, 2, 2, 2]
        assert dates(out, "seen")[:6:2] == [None, "2120-01-01 00:00:00", "2200-01-01 00:00:00"]


def test_sorting_compares_instants(run):
    parts = [weather(start) for start in ("2020-03-01", "2020-01-01", "2020-02-01")]
    write(run, *parts, unlimited_dims=["time"])
    run.concat("--sort-by", "time").close()
    run.quiet()
    as_xarray_joins(run, [parts[1], parts[2], parts[0]])
    run.out.unlink()
    run.concat().close()
    run.warned("in1.nc", "runs backwards", "--sort-by")
    assert run.done.stderr.count("warning:") == 1


def test_sorting_by_bounds(alone):
    for month in (2, 1):
        with new_input(alone) as file:
            put(file, "time", "time", [1.0], units=f"days since 2020-{month}-1", bounds="edges")
            put(file, "edges", "time two", [[0.0, 2]])
    with alone.concat("--sort-by", "edges") as out:
        assert out["edges"][:].tolist() == [[0, 2], [31, 33]]


def restarts(job, *spans, width=3):
    """Each has its own epoch. Returns the hour and the input of each step."""
    for number, hours in enumerate(spans):
        hours = np.array(hours)
        marks = 1000 * number + hours
        with new_input(job) as file:
            epoch = datetime.datetime(2020, 1, 1) + datetime.timedelta(hours=number)
            put(file, "time", "time", hours - number, "i4", units=f"hours since {epoch}")
            options = {"zlib": True, "chunksizes": (2, width)}
            put(file, "v", "time x", np.repeat(marks[:, None], width, 1), "f8", options=options)
            put(file, "across", "two time", [marks, -marks], "i4", options={"chunksizes": (1, 3)})
            put(file, "label", "time", marks.astype(str))
            put(file, "short", "time", marks[:-1], "i4")
    return [(hour, number) for number, hours in enumerate(spans) for hour in hours]


def holds_steps(out, steps, choice):
    kept = {}
    for place, (hour, _) in enumerate(steps):
        if choice == "last" or hour not in kept:
            kept[hour] = place
    places = sorted(kept.values())
    marks = [1000 * steps[place][1] + steps[place][0] for place in places]
    ends = [place + 1 == len(steps) or steps[place + 1][1] != steps[place][1] for place in places]
    with opened(out) as file:
        assert file["time"][:].tolist() == [steps[place][0] for place in places]
        assert (file["v"][:] == np.array(marks)[:, None]).all()
        assert file["across"][:].tolist() == [marks, [-mark for mark in marks]]
        assert file["label"][:].tolist() == [str(mark) for mark in marks]
        assert file["short"][:].tolist() == [None if is_end else mark for mark, is_end in zip(marks, ends, strict=True)]


@pytest.mark.parametrize(("choice", "ranks"), [("first", None), ("last", 3)])
def test_a_restart_that_repeats_steps(run, choice):
    steps = restarts(run, range(8), range(4, 40), [39, 39, 40], range(38, 44), width=5000)
    holds_steps(run.concat("--overlap", choice), steps, choice)
    run.quiet()


@pytest.mark.parametrize(("choice", "ranks"), [("first", None), ("last", 3)])
@pytest.mark.parametrize("later", [range(5, 12), range(6, 8), range(8)], ids=["longer", "no_longer", "whole"])
def test_an_append_that_repeats_steps(run, choice, later):
    steps = restarts(run, range(8), later, width=5000)
    holds_steps(run.concat_then_append("--overlap", choice), steps, choice)
    run.quiet()


def test_an_append_that_repeats_steps_in_the_middle(alone):
    steps = restarts(alone, range(9), [3, 4])
    holds_steps(alone.concat_then_append("--overlap", "last"), steps, "last")
    alone.warned("in1.nc", "runs backwards")


@pytest.mark.parametrize(("second", "fault"), [([3, 4], "stands still"), ([2, 4], "runs backwards")])
def test_a_restart_gets_one_warning_and_no_advice_to_sort(run, second, fault):
    series(run, [0, 1, 2, 3])
    series(run, second)
    run.concat().close()
    run.warned("in1.nc", fault, "--overlap")
    assert run.done.stderr.count("warning:") == 1 and "--sort-by" not in run.done.stderr


@pytest.mark.parametrize(("hours", "warnings"), [([0, 1], 1), ([1, 0], 0)])
def test_time_judges_the_order_and_names_do_not(alone, hours, warnings):
    for hour in hours:
        series(alone, [hour])
    alone.concat(inputs=alone.inputs[::-1]).close()
    assert alone.done.stderr.count("warning:") == warnings


def test_time_that_falls_throughout_is_meant_so(alone):
    series(alone, [9, 8])
    series(alone, [7, 6])
    alone.concat().close()
    alone.quiet()


@pytest.mark.parametrize("has_counter", [True, False])
def test_steps_go_by_the_true_times_beside_a_dimension(alone, has_counter):
    for hours in ([0, 1], [2, 3], [3, 4]):
        with new_input(alone) as file:
            if has_counter:
                put(file, "time", "time", [0, 0], axis="T")
            put(file, "centered", "time", hours, units=HOURS, standard_name="time")
    alone.concat(inputs=alone.inputs[:2]).close()
    alone.quiet()
    alone.out.unlink()
    with opened(alone.concat("--overlap", "first")) as out:
        assert out["centered"][:].tolist() == [0, 1, 2, 3, 4] and len(out.dimensions["time"]) == 5


def test_the_coverage_spans_all_inputs(run):
    for start, end in (("2020-01-02", "2020-01-03T23:00Z"), ("2020-1-1", "2020-1-9"), ("20200103T00", "20200104T00")):
        with new_input(run) as file:
            put(file, "time", "time", [len(run.inputs)], units=HOURS)
            file.setncatts({"time_coverage_start": start, "time_coverage_end": end})
    with opened(run.concat_then_append()) as out:
        assert (out.time_coverage_start, out.time_coverage_end) == ("2020-1-1", "2020-1-9")
    run.quiet()


def test_overlap_is_refused_where_it_has_no_meaning(alone):
    alone.files({"time": [0, 1]}, {"time": [1, 2]})
    alone.refused("--overlap", "first", naming=["--overlap", "time coordinate"])
    alone.inputs.clear()
    for _ in range(2):
        with new_input(alone) as file:
            put(file, "time", "time", [0, 1], units=HOURS)
            put(file, "ends", "time", [2, 5])
    alone.refused("--overlap", "first", "--offsets", "ends", naming=["/ends", "--overlap"])


def test_tiles_are_placed_by_their_instants(run):
    whole = weather("2020-01-01", steps=6)
    cuts = [(slice(2, 6), [1]), (slice(0, 3), [0]), (slice(3, 6), [0]), (slice(0, 3), [1])]
    write(run, *(whole.isel(time=times, lat=places) for times, places in cuts))
    run.concat("--tiles").close()
    xr.testing.assert_equal(xr.load_dataset(run.out, engine="netcdf4"), whole)


@pytest.mark.parametrize(("choice", "expected", "ranks"), [("first", [0, 0, 0, 1], None), ("last", [0, 1, 1, 1], 3)])
def test_sets_of_tiles_that_repeat_times(run, choice, expected):
    for number in range(2):
        for place in range(2):
            with new_input(run) as file:
                file.NumFilesInSet = np.int32(2)
                put(file, "time", "time", [0.0, 1, 2], units=f"days since 0001-01-0{number + 1}", calendar="NOLEAP")
                put(file, "x", "x", [place], "f8", domain_decomposition=np.int32([1, 2, place + 1, place + 1]))
                put(file, "v", "time x", np.full((3, 1), number), "f4")
    run.refused(naming=["disagree"], ranks=None)
    with run.concat("--overlap", choice) as out:
        assert out["time"][:].tolist() == [0, 1, 2, 3]
        assert out["v"][:].T.tolist() == [expected] * 2


def test_sets_of_tiles_whose_time_is_not_unlimited(alone):
    whole = weather("2020-01-01", steps=4).assign_attrs(NumFilesInSet=2)
    for times in np.s_[2:, :2]:
        for place in range(2):
            tile = whole.isel(time=times, lat=[place]).copy(deep=True)
            tile.lat.attrs["domain_decomposition"] = np.int32([1, 2, place + 1, place + 1])
            write(alone, tile)
    alone.concat().close()
    xr.testing.assert_equal(xr.load_dataset(alone.out, engine="netcdf4"), whole)


def test_an_extract_converts_too(alone):
    series(alone, [0, 1], "days since 2020-01-01")
    series(alone, [0, 1], "days since 2020-02-01")
    alone.plait("extract", "-o", "out.h5", "--rows", "1:3", *alone.inputs)
    with h5py.File(alone.out) as out:
        assert out["time"][:].tolist() == [1, 31]


@pytest.mark.parametrize("harm", ["value", "epoch", "calendar"])
def test_verify_notices_another_instant(alone, harm):
    series(alone, [0, 1], "days since 2020-01-01", calendar="noleap")
    series(alone, [0, 1], "days since 2020-03-01", calendar="noleap")
    alone.concat().close()
    with h5py.File(alone.out, "r+") as out:
        if harm == "value":
            out["time"][2] = 0
        elif harm == "epoch":
            out["time"].attrs["units"] = "days since 2020-01-02"
        else:
            del out["time"].attrs["calendar"]
    alone.verify_refuses(naming=["/time"])


def test_verify_reads_the_output_by_its_own_units(alone):
    """Units that plait wrote are in no input, so only their meaning can show that they are gone."""
    series(alone, [0, 1], "days since 2020-01-01", "i4")
    series(alone, [0, 1], "days since 2020-03-01 06:00", "i4")
    alone.concat().close()
    with h5py.File(alone.out, "r+") as out:
        del out["time"].attrs["units"]
    alone.verify_refuses(naming=["/time"])
