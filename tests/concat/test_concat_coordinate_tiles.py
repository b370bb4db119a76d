"""--tiles places netCDF files by the values of their coordinates."""

import itertools

import h5py
import netCDF4
import numpy as np
import pytest
from netcdf_inputs import add_dimensions, holds, joined, netcdf, put, unlimited_in

from joining import names_place

FIELD = np.arange(2 * 7 * 9, dtype="f4").reshape(2, 7, 9)
LATITUDE, LONGITUDE = np.linspace(60, -30, 7), np.arange(9) ** 2 - 20.5
TILES = list(itertools.product(np.s_[1:2, 0:1], np.s_[0:4, 4:7], np.s_[0:2, 2:6, 6:9]))
OVERLAPPING = list(itertools.product([np.s_[0:2]], np.s_[3:7, 0:5], np.s_[0:3, 2:7, 5:9]))


def add_tiles(job, tiles, unlimited=""):
    for times, rows, columns in tiles:
        coordinates = {"time": np.arange(2)[times], "lat": LATITUDE[rows], "lon": LONGITUDE[columns]}
        with netcdf(job, unlimited, **coordinates, ends=2, depth=[5, 1, 9]) as file:
            put(file, "v", "time lat lon", FIELD[times, rows, columns], zlib=True)
            put(file, "height", "lon lat", FIELD[0, rows, columns].T)
            put(file, "lat_bounds", "lat ends", np.add.outer(LATITUDE[rows], [1, -1]))
            put(file, "weight", "depth", [1, 2, 3])


def assert_whole(out):
    holds(out, "v", "time lat lon", FIELD)
    holds(out, "height", "lon lat", FIELD[0].T)
    holds(out, "lat_bounds", "lat ends", np.add.outer(LATITUDE, [1, -1]))
    holds(out, "weight", "depth", [1, 2, 3])
    for name, values in {"time": [0, 1], "lat": LATITUDE, "lon": LONGITUDE, "depth": [5, 1, 9]}.items():
        holds(out, name, name, values)


def test_in_time_and_space_rising_and_falling(run):
    add_tiles(run, TILES)
    with joined(run, "--tiles") as out:
        assert_whole(out)
    run.quiet()


def test_overlapping_coordinates(run):
    add_tiles(run, OVERLAPPING, unlimited="time")
    with joined(run, "--tiles") as out:
        assert_whole(out)
        assert "time" in unlimited_in(out)
    run.quiet()


def test_tiles_that_form_no_grid_and_have_one_latitude(alone):
    add_tiles(alone, [np.s_[:, 6:7, 0:9], np.s_[0:1, 0:6, 0:4], np.s_[1:2, 0:6, 0:4], np.s_[:, 0:6, 4:9]])
    with joined(alone, "--tiles") as out:
        assert_whole(out)


def test_overlaps_that_disagree_are_refused(alone):
    add_tiles(alone, OVERLAPPING)
    with netCDF4.Dataset(alone.folder / "in2.nc", "r+") as file:
        file["v"][1, 2, 1] = -1
    message = alone.refused("--tiles", naming=["/v", "in1.nc", "in2.nc"])
    assert names_place(message, 1, 5, 6), message


def test_a_missing_tile_is_refused(run):
    add_tiles(run, TILES[:4] + TILES[5:])
    message = run.refused("--tiles", naming=["/v", ".nc"])
    assert names_place(message, 1, 4, 2), message


@pytest.mark.parametrize(
    "second",
    [[7, 6, 5], [5, 7, 6], [5, 5, 6], [5, np.nan, 7], [1, 3, 5]],
    ids=["other-way", "unordered", "repeated", "nan", "interleaved"],
)
def test_coordinates_that_give_no_place_are_refused(alone, second):
    for x in [0, 2, 4], second:
        with netcdf(alone, x=x) as file:
            put(file, "v", "x", [1, 2, 3])
    alone.refused("--tiles", naming=["x", ".nc"])


def test_a_dimension_without_a_coordinate_cannot_differ(alone):
    for time in range(2):
        with netcdf(alone, time=[time], x=2 + time) as file:
            put(file, "v", "time x", np.ones((1, 2 + time)))
    alone.refused("--tiles", naming=["in1.nc"])


def test_files_without_coordinates_are_refused(alone):
    alone.files({"x": [1, 2]}, {"x": [3, 4]})
    alone.refused("--tiles", naming=[".h5"])


def test_coordinates_in_other_units_are_refused(alone):
    for time, units in enumerate(["days since 2000-01-01", "metres"]):
        with netcdf(alone, time=[time]) as file:
            file["time"].units = units
    alone.refused("--tiles", naming=["/time", "units", "in1.nc"])


def test_integer_coordinates_that_a_double_cannot_tell_apart(alone):
    ticks = 2**60 + np.arange(4)
    for part in np.s_[2:4, 0:2]:
        with netcdf(alone, tick=2) as file:
            put(file, "tick", "tick", ticks[part])
            put(file, "v", "tick", np.arange(4)[part])
    with joined(alone, "--tiles") as out:
        holds(out, "tick", "tick", ticks)
        holds(out, "v", "tick", range(4))


def test_dimensions_in_groups_and_strings(alone):
    names = FIELD[:, 0].astype("U5")
    for time, columns in itertools.product((1, 0), np.s_[4:9, 0:5]):
        with netcdf(alone, "time", time=[time]) as file:
            group = file.createGroup("band")
            add_dimensions(group, lon=LONGITUDE[columns])
            put(group, "name", "time lon", names[time : time + 1, columns])
    with joined(alone, "--tiles") as out:
        holds(out["band"], "name", "time lon", names)
        holds(out["band"], "lon", "lon", LONGITUDE)


def test_a_variable_that_stops_short_reads_as_missing(alone):
    for x in 1, 0:
        with netcdf(alone, "time", time=[0, 1], x=[x]) as file:
            put(file, "v", "time x", np.full((1 + x, 1), 5.0))
    with joined(alone, "--tiles") as out:
        holds(out, "v", "time x", np.ma.masked_equal([[5, 5], [0, 5]], 0))


def test_verify_names_a_changed_value(alone):
    add_tiles(alone, TILES)
    alone.concat("--tiles").close()
    with h5py.File(alone.out, "r+") as out:
        out["height"][8, 6] = 0
    alone.verify_refuses("--tiles", naming=["/height"])
