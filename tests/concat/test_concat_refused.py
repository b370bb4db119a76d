"""Structures that no join mends are refused by name, and MATLAB's arrays get a warning about their axes."""

import h5py
import numpy as np
import pytest

from joining import same


def cooler(file, number):
    file["resolutions/1000/pixels/count"] = [5]
    file["resolutions/1000"].attrs["format"] = "HDF5::Cooler"


def fast5(file, number):
    file[f"Raw/Reads/Read_{number}/Signal"] = [5]
    file.create_group("UniqueGlobalKey/channel_id")


def km3pipe(file, number):
    file["hits/_indices"] = np.array([(0, 1)], [("index", "i8"), ("n_items", "i8")])


def histogram(file, number):
    file["spectrum/weights"] = [5]
    file["spectrum"].attrs["datatype"] = "struct{binning,weights,isdensity}"


def cell(file, number, path="c"):
    file["#refs#/b"] = [[5.0]]
    file["#refs#/b"].attrs["MATLAB_class"] = np.bytes_("double")
    file.create_dataset(path, data=[[file["#refs#/b"].ref]], dtype=h5py.ref_dtype)
    file[path.split("/")[0]].attrs["MATLAB_class"] = np.bytes_("cell" if path == "c" else "struct")


def structs(file, number):
    cell(file, number, "s/field")


PARTS = [(cooler, "cooler", "resolutions"), (km3pipe, "km3pipe", "hits"), (histogram, "LEGEND histogram", "spectrum"),
         (cell, "MATLAB cell", "c"), (structs, "structs", "s")]


def write_inputs(job, write):
    for number in range(2):
        with job.file({"x": [number]}) as file:
            write(file, number)


@pytest.mark.parametrize("write, name", [(write, name) for write, name, _ in PARTS] + [(fast5, "fast5")])
def test_refused_by_name_unless_plain_or_alone(alone, write, name):
    write_inputs(alone, write)
    alone.refused(naming=[name, "--format plain"])
    same(alone.concat("--format", "plain")["x"], [0, 1])
    same(alone.concat("--force", inputs=["in1.h5"])["x"], [1])


@pytest.mark.parametrize("write, _, path", PARTS)
def test_left_out_or_kept_once(alone, write, _, path):
    write_inputs(alone, write)
    for option in "--exclude", "--once":
        with alone.concat("--force", option, path) as out:
            same(out["x"], [0, 1])
            assert (path in out) == (option == "--once")
            assert "#refs#" not in out or (option == "--once" and out["#refs#/b"].shape == (1, 1))
        alone.quiet()


def test_a_name_alone_is_not_refused(alone):
    alone.files({"_indices": [1]}, {"_indices": [2]})
    same(alone.concat()["_indices"], [1, 2])


def test_refused_on_all_ranks_and_in_an_append(run):
    write_inputs(run, cooler)
    run.concat(inputs=["in0.h5"]).close()
    run.refused("--append", inputs=["in1.h5"], naming=["cooler"])


def test_matlabs_arrays_warn_until_an_axis_is_given(alone):
    for number in range(2):
        with alone.file({"a": np.full((3, 2), number), "nothing": np.uint64([0, 0])}, userblock_size=512) as file:
            for dataset in file.values():
                dataset.attrs["MATLAB_class"] = np.bytes_("double")
            file["nothing"].attrs["MATLAB_empty"] = np.uint8(1)
        with open(alone.folder / alone.inputs[-1], "r+b") as raw:
            raw.write(b"MATLAB 7.3 MAT-file, Created on: day %d" % number)
    alone.concat().close()
    alone.warned("MATLAB", "--axis", "/a")
    for axis, shape in ("0", (6, 2)), ("-1", (3, 4)):
        with alone.concat("--force", "--axis", axis) as out:
            assert (out["a"].shape, out["nothing"].shape) == (shape, (2,))
        alone.quiet()
