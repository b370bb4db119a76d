"""A netCDF dimension is joined on whichever axis each variable has it."""

import netCDF4
import numpy as np
import pytest
from netcdf_inputs import add_dimensions, holds, joined, netcdf, put, reopened, unlimited_in

LEVEL = np.add.outer([10.0, 20.0], range(5))
CUBE = np.arange(2 * 5 * 3).reshape(2, 5, 3)


def add_stations(job, unlimited="time", **how):
    for part in np.s_[0:2, 2:3, 3:5]:
        with netcdf(job, unlimited, station=[7, 8], time=np.arange(5)[part], depth=3, **how) as file:
            put(file, "level", "station time", LEVEL[:, part], {"units": "m"}, zlib=True)
            put(file, "flipped", "time station", LEVEL.T[part], fill_value=False)
            put(file, "profile", "station time depth", CUBE[:, part].astype("i4"), fill_value=-1)
            put(file, "height", "station", [1.5, 2.5])


def assert_stations(out):
    holds(out, "level", "station time", LEVEL)
    holds(out, "flipped", "time station", LEVEL.T)
    holds(out, "profile", "station time depth", CUBE)
    holds(out, "height", "station", [1.5, 2.5])
    holds(out, "station", "station", [7, 8])
    holds(out, "time", "time", range(5))
    assert unlimited_in(out) == {"time"} and "depth" not in out.variables and out["level"].units == "m"


def test_a_record_dimension_that_is_not_first(run):
    add_stations(run)
    with joined(run) as out:
        assert_stations(out)
    run.quiet()


@pytest.mark.parametrize("options", ["--dimension time", "--axis level=1", "--axis profile=-2"])
def test_a_fixed_dimension_is_chosen_by_name_or_by_axis(alone, options):
    add_stations(alone, unlimited="")
    with joined(alone, *options.split()) as out:
        assert_stations(out)
    alone.quiet()


def test_appending_grows_the_dimension(run):
    add_stations(run)
    with reopened(run.concat_then_append()) as out:
        assert_stations(out)
    run.quiet()


def test_dry_run_gives_each_variables_axis(alone):
    add_stations(alone)
    items = alone.described()
    assert [items[path]["axis"] for path in ("/level", "/flipped", "/profile", "/height")] == [1, 0, 1, None]


@pytest.mark.parametrize("model", ["NETCDF4", "NETCDF4_CLASSIC"])
def test_another_unlimited_dimension_stays_so(alone, model):
    for station in range(2):
        with netcdf(alone, "time", model, time=range(5), station=[station]) as file:
            put(file, "level", "time station", LEVEL.T[:, station : station + 1])
    with joined(alone, "--dimension", "station") as out:
        holds(out, "level", "time station", LEVEL.T)
        holds(out, "time", "time", range(5))
        assert unlimited_in(out) == {"time", "station"} and out.data_model == "NETCDF4"


def test_the_classic_model_is_kept_while_it_holds(alone):
    for time in range(2):
        with netcdf(alone, "time", "NETCDF4_CLASSIC", time=[time], station=2) as file:
            put(file, "level", "time station", LEVEL.T[time : time + 1])
    with joined(alone) as out:
        holds(out, "level", "time station", LEVEL.T[:2])
        assert out.data_model == "NETCDF4_CLASSIC"


def test_the_classic_model_is_dropped_if_the_unlimited_dimension_is_not_first(alone):
    add_stations(alone, unlimited="", model="NETCDF4_CLASSIC")
    with joined(alone, "--dimension", "time") as out:
        assert_stations(out)
        assert out.data_model == "NETCDF4"


def test_an_unlimited_string_length_is_never_joined(run):
    def letters(*words):
        return netCDF4.stringtochar(np.array(words, "S4"))

    for time, word in enumerate(["rain", "hail"]):
        with netcdf(run, "time length", length=4, time=[time]) as file:
            put(file, "weather", "time length", letters(word))
            put(file, "site", "length", letters("Oslo")[0])
    with joined(run) as out:
        holds(out, "weather", "time length", letters("rain", "hail"))
        holds(out, "site", "length", letters("Oslo")[0])


def test_a_string_length_is_not_chosen_even_as_the_only_unlimited_dimension(alone):
    for time in range(2):
        with netcdf(alone, "length", length=2, time=[time]) as file:
            put(file, "code", "time length", np.array([[b"a", b"b"]]))
    alone.refused(naming=["--dimension"])
    with joined(alone, "--dimension", "time") as out:
        holds(out, "code", "time length", [[b"a", b"b"]] * 2)


def test_variables_that_stop_short_read_as_missing(run):
    for start, written in (0, 1), (2, 0), (4, 2):
        with netcdf(run, "time", station=2, time=[start, start + 1]) as file:
            put(file, "given", "station time", np.full((2, written), start, "i2"), fill_value=-9)
            put(file, "default", "station time", np.full((2, written), start, "f4"))
            put(file, "note", "station time", np.full((2, written), "wet"))
    expected = np.ma.masked_equal([[0, -1, -1, -1, 4, 4]] * 2, -1)
    with joined(run) as out:
        holds(out, "given", "station time", expected)
        holds(out, "default", "station time", expected)
        holds(out, "note", "station time", [["wet", "", "", "", "wet", "wet"]] * 2)


def test_a_dimension_without_a_coordinate_and_groups(run):
    for part in np.s_[0:2, 2:5]:
        with netcdf(run, "time", time=0) as file:
            inner = file.createGroup("site").createGroup("gauge")
            add_dimensions(inner.parent, station=[7, 8])
            put(inner, "level", "station time", LEVEL[:, part])
    with joined(run) as out:
        holds(out["site/gauge"], "level", "station time", LEVEL)
        holds(out["site"], "station", "station", [7, 8])
        assert len(out.dimensions["time"]) == 5 and not out.variables


def test_dimensions_that_were_defined_in_another_order(alone):
    with netcdf(alone, "time", station=[7, 8], time=[0, 1]) as file:
        put(file, "level", "station time", LEVEL[:, :2])
    with netcdf(alone, "time", time=[2, 3, 4], station=[7, 8]) as file:
        put(file, "level", "station time", LEVEL[:, 2:])
    with joined(alone) as out:
        holds(out, "level", "station time", LEVEL)


def test_a_variable_on_two_joined_dimensions_is_refused(alone):
    for time in range(2):
        with netcdf(alone, "time station", time=[time], station=[7, 8]) as file:
            put(file, "level", "station time", LEVEL[:, time : time + 1])
    alone.refused(naming=["/level", "--dimension"])
    with joined(alone, "--dimension", "time") as out:
        holds(out, "level", "station time", LEVEL[:, :2])
        assert unlimited_in(out) == {"time", "station"}


def test_a_variable_that_has_the_dimension_twice_is_refused(alone):
    for time in range(2):
        with netcdf(alone, "time", time=[time]) as file:
            put(file, "covariance", "time time", [[1.0]])
    alone.refused(naming=["/covariance"])


def test_what_lacks_the_dimension_must_be_equal(alone):
    for time in range(2):
        with netcdf(alone, "time", station=[7, 8 + time], time=[time]) as file:
            put(file, "level", "station time", LEVEL[:, time : time + 1])
    alone.refused(naming=["/station", "in1.nc"])


def test_a_fixed_string_length_is_not_suggested_as_the_axis(alone):
    for length in (2, 3):
        with netcdf(alone, "time", time=[length], letters=length) as file:
            put(file, "name", "time letters", np.full((1, length), "a", "S1"))
    assert "--axis" not in alone.refused("--format", "plain", naming=["/name", "--exclude"])
