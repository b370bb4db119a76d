"""CF's units, flags, companions and ragged arrays, and dimensions that the inputs name apart."""

import netCDF4
import numpy as np
import pytest
from netcdf_inputs import add_dimensions, holds, joined, netcdf, put, reopened

EQUAL_UNITS = [("K", "kelvin"), ("degrees_north", "degree_N"), (" m  s-1", "m/s"), ("kg m**-2 s**-1", "kg/m^2/s"),
               ("degrees C", "Celsius"), ("hPa", "millibars"), ("1", None), ("%", "percent"), ("a (b)", "a  (b) ")]
OTHER_UNITS = [("K", "degC"), ("m s-1", "ms-1"), ("mm", "Mm"), ("kg/kg", "mol/mol"), ("m", None), ("Pa", "hPa"),
               ("degrees_north", "degrees_east"), ("W/m2 K", "W m-2 K-1"), ("1e-3", "1"), ("m", "ms")]


def write_attributes(job, *pairs, name="units"):
    for side in range(2):
        with netcdf(job, "time", time=[side]) as file:
            for number, pair in enumerate(pairs):
                put(file, f"v{number}", "time", [side], {} if pair[side] is None else {name: pair[side]})


def test_spellings_of_one_unit(run):
    write_attributes(run, *EQUAL_UNITS)
    assert [variable.units for variable in list(joined(run).variables.values())[1:]] == [a for a, _ in EQUAL_UNITS]
    run.quiet()


@pytest.mark.parametrize("pair", OTHER_UNITS)
def test_units_that_differ(alone, pair):
    write_attributes(alone, pair)
    assert "--first-attr" not in alone.refused(naming=["in1.nc", "/v0", "units", pair[0]])


@pytest.mark.parametrize("name, pair", [("flag_values", ([0, 1], [1, 2])), ("flag_meanings", ("land sea", "sea land"))])
def test_flags_that_differ(run, name, pair):
    write_attributes(run, pair, name=name)
    assert "--first-attr" not in run.refused(naming=["in1.nc", "/v0", name])


def test_flags_that_differ_in_white_space(alone):
    write_attributes(alone, ("land sea", "land\n  sea"), name="flag_meanings")
    alone.concat().close()
    alone.quiet()


def characters(*words):
    return np.array(words, "S").view("S1").reshape(len(words), -1)


def words_in(variable):
    return netCDF4.chartostring(variable[...]).tolist()


def test_a_variable_brings_its_companions(run):
    for number in range(2):
        with netcdf(run, "time", time=[number], y=[1, 2], lev=[5], nv=2, site=1, letters=3, other=[0]) as file:
            file["time"].bounds = "time_bounds"
            file["lev"].formula_terms = "other: depth"
            put(file, "time_bounds", "time nv", [[number, number + 1]])
            put(file, "lat", "y", [10, 20])
            put(file, "depth", "lev", [7])
            put(file, "crs", "", 0)
            put(file, "unwanted", "time other", [[number]])
            group = file.createGroup("model")
            group.createDimension("name", 1)
            put(group, "name", "name letters", characters("abc"))
            put(group, "lat", "y", [30, 40])
            put(group, "tas", "time name lev y", [[[[number, 2]]]], {"coordinates": "lat", "grid_mapping": "crs: y"})
    out = joined(run, "--include", "model/tas")
    assert set(out.variables) == {"time", "time_bounds", "y", "lev", "depth", "crs"}
    assert set(out["model"].variables) == {"tas", "lat", "name"}
    holds(out, "time_bounds", "time nv", [[0, 1], [1, 2]])
    assert words_in(out["model/name"]) == ["abc"]
    run.quiet()
    out.close()
    assert "crs" not in joined(run, "--force", "--include", "model/tas", "--exclude", "crs").variables


def write_indexed(job, unlimited, *parts, dtype="i4"):
    for ids, which in parts:
        with netcdf(job, unlimited, station=len(ids), obs=len(which)) as file:
            put(file, "id", "station", ids)
            put(file, "which", "obs", np.ma.masked_less(np.array(which, dtype), 0), {"instance_dimension": "station"})
            put(file, "v", "obs", np.arange(len(which)), {"coordinates": "id"})


def stations_of_samples(out):
    return [None if at is None else int(out["id"][at]) for at in out["which"][:].tolist()]


@pytest.mark.parametrize("unlimited", ["station obs", "obs", "station"])
def test_an_indexed_ragged_array(run, unlimited):
    write_indexed(run, unlimited, ([10, 20], [0, 1, -1]), ([30], [0]), ([40, 50, 60], [2, 0]))
    assert stations_of_samples(joined(run, "--include", "v")) == [10, 20, None, 30, 60, 40]
    run.quiet()


def test_indexes_are_shifted_once_in_an_append_and_under_a_rule(alone):
    write_indexed(alone, "obs", ([10, 20], [0, 1]), ([30], [0]), ([40, 50], [1, 0]))
    with reopened(alone.concat_then_append(first=2)) as out:
        assert stations_of_samples(out) == [10, 20, 30, 50, 40]
    assert stations_of_samples(joined(alone, "--force", "--rebase", "which=id")) == [10, 20, 30, 50, 40]


def test_indexes_that_outgrow_their_type(alone):
    write_indexed(alone, "obs", (range(100), [99]), (range(100, 200), [99]), dtype="i1")
    assert stations_of_samples(joined(alone)) == [99, 199]


def test_samples_of_the_same_stations_share_them(run):
    write_indexed(run, "obs", ([10, 20], [0, 1]), ([10, 20], [1]))
    out = joined(run)
    holds(out, "id", "station", [10, 20])
    assert stations_of_samples(out) == [10, 20, 20]


def write_contiguous(job, *parts):
    for counts, length in parts:
        with netcdf(job, "obs", station=len(counts), obs=length) as file:
            put(file, "row_size", "station", counts, {"sample_dimension": "obs"})
            put(file, "v", "obs", np.arange(length))


def test_a_contiguous_ragged_array_gains_instances_with_its_samples(run):
    write_contiguous(run, ([1, 2], 3), ([1, 2], 3))
    out = joined(run, "--include", "v")
    holds(out, "row_size", "station", [1, 2, 1, 2])
    holds(out, "v", "obs", [0, 1, 2, 0, 1, 2])


def test_counts_that_leave_samples_over(run):
    write_contiguous(run, ([1, 2], 4), ([1], 1))
    run.refused(naming=["in0.nc", "/row_size", "adds up to 3", "4"])


def write_granule(job, number, repeats, inner_x=(5, 6), inner_steps=1):
    with netcdf(job, "time", time=[number], x=[5, 6]) as file:
        group = file.createGroup("geo")
        if repeats:
            add_dimensions(group, "time", time=inner_steps, x=inner_x)
        put(group, "v", "time x", np.full((inner_steps, len(inner_x)), number))
        put(group.createGroup("deep"), "w", "x", np.ones(len(inner_x)))


@pytest.mark.parametrize("repeats", [(False, True, False), (True, False, True)])
def test_groups_that_repeat_the_roots_dimensions_in_some_inputs(run, repeats):
    for number, repeat in enumerate(repeats):
        write_granule(run, number, repeat)
    for join in run.concat_then_append, lambda: run.concat("--force"):
        with reopened(join()) as out:
            holds(out["geo"], "v", "time x", [[0, 0], [1, 1], [2, 2]])
            holds(out["geo/deep"], "w", "x", [1, 1])
            assert not out["geo"].dimensions
        run.quiet()


@pytest.mark.parametrize("how, naming", [({"inner_x": (5, 7)}, ["/geo/x", "other coordinates"]),
                                         ({"inner_steps": 2}, ["/geo/time", "length 2"])])
def test_a_groups_dimension_that_is_not_the_roots(alone, how, naming):
    write_granule(alone, 0, False)
    write_granule(alone, 1, True, **how)
    alone.refused(naming=["in1.nc", *naming])


def test_a_variable_on_other_dimensions(alone):
    for number, dimension in enumerate("xy"):
        with netcdf(alone, "time", time=[number], x=2, y=2) as file:
            put(file, "v", f"time {dimension}", [[1, 2]])
    assert "--first-attr" not in alone.refused(naming=["in1.nc", "/v", "/x", "/y"])


WORDS = [["north", "east"], ["western"], ["up"]]


@pytest.mark.parametrize("name", ["string{}", "letters"])
def test_strings_of_differing_lengths(run, name):
    for number, words in enumerate(WORDS):
        width = len(words[0])
        letters = name.format(width)
        with netcdf(run, "time", time=np.arange(len(words)) + 2 * number, site=1, **{letters: width}) as file:
            put(file, "wind", f"time {letters}", characters(*words))
            put(file, "place", f"site {letters}", characters("ab".ljust(width, "\0")))
            put(file, "mode", letters, characters("on".ljust(width, "\0"))[0])
    for join in run.concat_then_append, lambda: run.concat("--force"):
        with reopened(join()) as out:
            assert words_in(out["wind"]) == ["north", "east", "western", "up"]
            assert (words_in(out["place"]), words_in(out["mode"])) == (["ab"], "on")
            assert out["wind"].dimensions == ("time", name.format(7))
        run.quiet()


def test_a_string_that_is_kept_once_is_compared_to_its_end(run):
    for number, word in enumerate(["abcde", "abc"]):
        with netcdf(run, "time", time=[number], site=1, letters=len(word)) as file:
            put(file, "place", "site letters", characters(word))
    run.refused(naming=["in1.nc", "/place", "kept once"])


@pytest.mark.parametrize("coordinates", [(2, [10, 20]), ([10, 20], 2)])
def test_a_coordinate_that_only_some_inputs_have(run, coordinates):
    for number, lat in enumerate(coordinates):
        with netcdf(run, "time", time=[number], lat=lat) as file:
            put(file, "v", "time lat", [[1, 2]])
    message = run.refused(naming=["/lat", "no coordinate variable", "in0.nc", "in1.nc"])
    assert message.index(f"in{coordinates.index(2)}.nc") < message.index("/lat")


def test_files_that_are_not_netcdf_are_not_read_by_its_rules(alone):
    for day in (1, 2):
        with alone.file({"t": np.uint16([1, 65535]), "flags": [day]}) as file:
            file["t"].attrs["units"] = f"seconds since 2020-01-0{day}"
            file["flags"].attrs["flag_values"] = day
    alone.refused(naming=["in1.h5", "/t", "units"])
    with alone.concat("--first-attr", "units") as out:
        assert out["t"][:].tolist() == [1, 65535] * 2 and out["flags"][:].tolist() == [1, 2]
