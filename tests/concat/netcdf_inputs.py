"""Writes netCDF-4 inputs and judges outputs with netCDF's own library."""

import contextlib

import netCDF4
import numpy as np


@contextlib.contextmanager
def netcdf(job, unlimited="", model="NETCDF4", **coordinates):
    """The next input, open."""
    with netCDF4.Dataset(job.next_input(suffix=".nc"), "w", format=model) as file:
        add_dimensions(file, unlimited, **coordinates)
        yield file


def add_dimensions(group, unlimited="", **coordinates):
    """A coordinate is its values, or only a length for a dimension without a variable."""
    for name, values in coordinates.items():
        length = values if np.isscalar(values) else len(values)
        group.createDimension(name, None if name in unlimited.split() else length)
        if not np.isscalar(values):
            put(group, name, name, np.asarray(values, "f8"))


def put(group, name, dimensions, values, attributes=(), **options):
    values = np.asanyarray(values)
    is_text = values.dtype.kind in "UO"
    variable = group.createVariable(name, str if is_text else values.dtype, tuple(dimensions.split()), **options)
    if values.size:
        variable[tuple(map(slice, values.shape)) or ...] = values.astype(object) if is_text else values
    variable.setncatts(dict(attributes))
    return variable


def reopened(out):
    """The output that h5py has open, as netCDF sees it."""
    path = out.filename
    out.close()
    return netCDF4.Dataset(path)


def joined(job, *args, **how):
    return reopened(job.concat(*args, **how))


def holds(group, name, dimensions, expected):
    """A masked value must read as missing."""
    got, expected = np.ma.array(group[name][...]), np.ma.array(expected)
    assert group[name].dimensions == tuple(dimensions.split()), name
    assert got.shape == expected.shape, name
    present = ~np.ma.getmaskarray(expected)
    np.testing.assert_array_equal(~np.ma.getmaskarray(got), present, f"{name}: the values that are not missing")
    np.testing.assert_array_equal(got.data[present], expected.data[present], name)


def unlimited_in(group):
    return {name for name, dimension in group.dimensions.items() if dimension.isunlimited()}
