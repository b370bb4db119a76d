"""Cuts seeded random arrays into tiles or along an axis, joins the parts, and compares with the arrays.

PLAIT_SEEDS=100:600 runs other seeds.
"""

import os

import h5py
import numpy as np
import pytest
from netcdf_inputs import holds, joined, netcdf, put
from random_cuts import RandomArray, coverage, cut_along, cut_as_grid, random_shape, random_tiles
from random_inputs import assert_joined, pick, random_options, random_values

from joining import Job

SEEDS = range(*map(int, os.environ.get("PLAIT_SEEDS", "0:10").split(":")))
ARRAYS = 14


@pytest.fixture(params=SEEDS)
def seed(request):
    return request.param


@pytest.fixture
def rng(seed):
    return np.random.default_rng(seed)


@pytest.fixture
def job(tmp_path, seed):
    return Job(tmp_path, ranks=[None, 2, None, 3, 5][seed % 5])


def new_files(rng, job, count):
    return [job.file(libver=pick(rng, ["earliest", "latest"])) for _ in range(count)]


def close_all(files):
    for file in files:
        file.close()


def assert_arrays(out, arrays):
    for path, array in arrays.items():
        assert_joined(out[path][()], [array.values], path)


def test_cuts_along_an_axis(job, rng, seed):
    appends = seed % 3 == 1
    files = new_files(rng, job, rng.integers(2, 7))
    arrays = {f"g{number}/x": RandomArray(rng, widen=not appends) for number in range(ARRAYS)}
    axes = []
    for path, array in arrays.items():
        axis = int(rng.integers(len(array.shape)))
        axes += ["--axis", f"{path}={axis - pick(rng, [0, len(array.shape)])}"]
        for file, box in zip(files, cut_along(rng, array.shape, array.steps, axis, len(files))):
            array.write(file, path, box)
    close_all(files)

    options = random_options(rng)
    if appends:
        options = [word for word in options if word != "--contiguous"]
        first, append_args = rng.integers(1, len(files)), pick(rng, [axes, []]) + ["--no-sync"]
        out = job.concat_then_append(*axes, *options, first=first, append_args=append_args)
    else:
        out = job.concat(*axes, *options)
    with out:
        assert_arrays(out, arrays)


def leaves_a_gap(shape, boxes):
    """Whether the boxes fail to fill the extent that they span."""
    extent = tuple(slice(max(box[axis].stop for box in boxes)) for axis in range(len(shape)))
    return not coverage(shape, boxes)[extent].all()


def refuse_a_removed_tile(job, rng, options, arrays, tiles):
    choices = [
        (path, name)
        for path, boxes in tiles.items()
        for name in boxes
        if len(boxes) > 1 and leaves_a_gap(arrays[path].shape, [boxes[other] for other in boxes if other != name])
    ]
    path, name = pick(rng, choices)
    others = [other for other in job.inputs if other != name]
    job.refused(*options, "--include", path, inputs=others, naming=[path], ranks=None)


def refuse_a_changed_overlap(job, rng, options, arrays, tiles):
    numeric = [path for path in arrays if arrays[path].values.dtype.kind in "iuf"]
    shared = {path: coverage(arrays[path].shape, tiles[path].values()) > 1 for path in numeric}
    path, name = pick(rng, [(it, name) for it in numeric for name, box in tiles[it].items() if shared[it][box].any()])
    index = tuple(pick(rng, np.argwhere(shared[path][tiles[path][name]])))
    with h5py.File(job.folder / name, "r+") as file:
        file[path][index] = int(file[path][index] == 0)
    job.refused(*options, naming=[path, name], ranks=pick(rng, [None, job.plait.how["ranks"]]))


def test_tiles_by_offsets(job, rng):
    files = new_files(rng, job, rng.integers(4, 13))
    # The first few are numbers that overlap, so that there is an overlap to change.
    arrays = {f"g{number}/x": RandomArray(rng, ["i2", "i4"] if number < 2 else None) for number in range(ARRAYS)}
    tiles = {}
    for number, (path, array) in enumerate(arrays.items()):
        boxes = random_tiles(rng, array.shape, array.steps, len(files), overlap=number < 2 or rng.random() < 0.3)
        owners = rng.permutation(len(files))
        tiles[path] = {job.inputs[owner]: box for owner, box in zip(owners, boxes)}
        for owner, box in zip(owners, boxes):
            array.write(files[owner], path, box).attrs["first"] = [part.start for part in box]
    close_all(files)

    options = ["--tile-offset", "first", *random_options(rng)]
    with job.concat(*options) as out:
        assert_arrays(out, arrays)
    job.out.unlink()
    refuse_a_removed_tile(job, rng, options, arrays, tiles)
    refuse_a_changed_overlap(job, rng, options, arrays, tiles)


def random_variables(rng, shape):
    """The axes and values of each. The first has all axes; the others have some, in any order."""
    variables = {}
    for number in range(5):
        axes = rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1) if number else None]
        dtype = np.dtype(pick(rng, ["i2", "u4", "i8", "f4", "f8"]))
        values = random_values(rng, dtype, tuple(shape[axis] for axis in axes))
        variables[f"v{number}"] = axes, values % 1000  # clear of the values that mean "missing"
    return variables


def dimensions_of(axes):
    return " ".join(f"d{axis}" for axis in axes)


def write_netcdf_tile(rng, file, variables, box):
    for name, (axes, values) in variables.items():
        part = values[tuple(box[axis] for axis in axes)]
        chunks = [rng.integers((size + 3) // 4, size + 1) for size in part.shape]
        storage = pick(rng, [{}, {"chunksizes": chunks, "zlib": rng.random() < 0.7, "shuffle": rng.random() < 0.5}])
        put(file, name, dimensions_of(axes), part, **storage)


def test_tiles_by_coordinates(job, rng):
    shape = random_shape(rng, pick(rng, [100, 20_000]))
    coordinates = [np.cumsum(rng.random(size) + 0.1) * pick(rng, [1, -1]) for size in shape]
    variables, steps = random_variables(rng, shape), (1,) * len(shape)
    boxes = random_tiles(rng, shape, steps, 8, overlap=rng.random() < 0.5)
    for box in boxes:
        with netcdf(job, **{f"d{axis}": coordinates[axis][part] for axis, part in enumerate(box)}) as file:
            write_netcdf_tile(rng, file, variables, box)

    # Where no tile has two values of a coordinate, nothing tells that it falls.
    shows_its_way = [any(box[axis].stop - box[axis].start > 1 for box in boxes) for axis in range(len(shape))]
    orders = [np.arange(len(it)) if shows else np.argsort(it) for it, shows in zip(coordinates, shows_its_way)]
    with joined(job, "--tiles", *random_options(rng)) as out:
        for axis, order in enumerate(orders):
            holds(out, f"d{axis}", f"d{axis}", coordinates[axis][order])
        for name, (axes, values) in variables.items():
            holds(out, name, dimensions_of(axes), values[np.ix_(*(orders[axis] for axis in axes))])


def test_fms_tiles_with_land(job, rng):
    shape = tuple(rng.integers(4, 60, 2))
    variables, boxes = random_variables(rng, shape), cut_as_grid(rng, shape, (1, 1), 16)
    sea = [boxes[at] for at in rng.permutation(len(boxes))[: rng.integers(2, len(boxes) + 1)]]
    for box in sea:
        with netcdf(job, **{f"d{axis}": range(part.start, part.stop) for axis, part in enumerate(box)}) as file:
            file.NumFilesInSet = np.int32(len(sea))
            for axis, part in enumerate(box):
                file[f"d{axis}"].domain_decomposition = np.int32([1, shape[axis], part.start + 1, part.stop])
            write_netcdf_tile(rng, file, variables, box)

    with joined(job, *random_options(rng)) as out:
        for name, (axes, values) in variables.items():
            land = coverage(values.shape, [tuple(box[axis] for axis in axes) for box in sea]) == 0
            holds(out, name, dimensions_of(axes), np.ma.array(values, mask=land))
