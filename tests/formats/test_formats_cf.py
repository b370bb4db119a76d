"""xarray writes files that differ in packing, markers and strings, and must read the output as it joins them."""

import numpy as np
import pytest
import xarray as xr


def weather(number, names=("a", "b")):
    values = 900.0 * number + np.arange(4.0).reshape(2, 2)
    values[0, number % 2] = np.nan
    return xr.Dataset({"tas": (("time", "lat"), values), "name": ("time", np.array(names, "S"))},
                      {"time": [2 * number, 2 * number + 1], "lat": [10.0, 20.0]})


def assert_as_xarray_joins(job, out, dimension="time"):
    out.close()
    parts = [xr.load_dataset(job.folder / name) for name in job.inputs]
    expected = xr.concat(parts, dimension, data_vars="minimal", coords="minimal", compat="equals", join="exact")
    xr.testing.assert_equal(xr.load_dataset(job.out, engine="netcdf4"), expected)


ENCODINGS = {
    "packed": [{"dtype": "i2", "scale_factor": 0.01 * (1 + n), "add_offset": 900.0 * n, "_FillValue": -32767}
               for n in range(3)],
    "packed_in_single_precision": [
        {"dtype": "i2", "scale_factor": np.float32(0.01), "add_offset": np.float32(900 * n), "_FillValue": -1}
        for n in range(3)],
    "marked": [{"dtype": "i2", "_FillValue": 901}, {"dtype": "i4", "missing_value": -9}, {"dtype": "f4"}],
    "unsigned": [{"dtype": "i1", "_Unsigned": "true", "_FillValue": -1}, {"dtype": "i2", "_FillValue": 3},
                 {"dtype": "u2", "_FillValue": 0}],
}


@pytest.mark.parametrize("encodings", ENCODINGS.values(), ids=ENCODINGS)
def test_values_and_gaps_are_as_xarray_read_them(alone, encodings):
    for number, encoding in enumerate(encodings):
        coordinate = {"_FillValue": None} if number else {}
        weather(number).to_netcdf(alone.next_input(suffix=".nc"), encoding={"tas": encoding, "lat": coordinate},
                                  unlimited_dims=["time"])
    assert_as_xarray_joins(alone, alone.concat_then_append())
    assert_as_xarray_joins(alone, alone.concat("--force"))
    alone.quiet()


def test_strings_as_characters(run):
    for number, names in enumerate([("north", "east"), ("western", "up"), ("a", "b")]):
        weather(number, names).to_netcdf(run.next_input(suffix=".nc"))
    assert_as_xarray_joins(run, run.concat("--dimension", "time"))
    run.quiet()


def test_a_coordinate_of_characters(alone):
    for names in [b"north", b"east"], [b"western"]:
        stations = xr.Dataset({"height": ("station", np.arange(len(names)))}, {"station": names})
        stations.to_netcdf(alone.next_input(suffix=".nc"))
    assert_as_xarray_joins(alone, alone.concat("--dimension", "station"), "station")


def test_one_variable_brings_its_coordinates(alone):
    for number in range(2):
        weather(number).assign_coords(height=2.0).to_netcdf(alone.next_input(suffix=".nc"), unlimited_dims=["time"])
    alone.concat("--include", "tas").close()
    assert set(xr.load_dataset(alone.out, engine="netcdf4").variables) == {"tas", "time", "lat", "height"}
