"""--new-dimension and --stack give netCDF variables a first dimension that netCDF can read."""

import h5py
import numpy as np
import pytest
from netcdf_inputs import add_dimensions, holds, joined, netcdf, put, reopened, unlimited_in

from joining import same

IMAGES = np.arange(3 * 2 * 3, dtype="f4").reshape(3, 2, 3)


def add_scenes(job, **how):
    for scene, image in enumerate(IMAGES):
        with netcdf(job, y=[1, 2], x=[1, 2, 3], **how) as file:
            put(file, "time", "", 600.0 * scene, {"units": "s"})
            put(file, "gain", "", np.int32(scene))
            put(file, "image", "y x", image, zlib=True)


def assert_scenes(out):
    holds(out, "time", "time", [0, 600, 1200])
    holds(out, "gain", "time", [0, 1, 2])
    holds(out, "image", "time y x", IMAGES)
    holds(out, "x", "x", [1, 2, 3])
    assert unlimited_in(out) == {"time"} and out["time"].units == "s"


def test_a_scalar_of_that_name_becomes_the_coordinate(run):
    add_scenes(run)
    with joined(run, "--new-dimension", "time") as out:
        assert_scenes(out)
    run.quiet()


def test_the_new_dimension_can_be_appended_to(run):
    add_scenes(run, model="NETCDF4_CLASSIC")
    with reopened(run.concat_then_append("--new-dimension", "time")) as out:
        assert_scenes(out)
        assert out.data_model == "NETCDF4_CLASSIC"
    run.quiet()


@pytest.mark.parametrize("model", ["NETCDF4", "NETCDF4_CLASSIC"])
def test_members_with_a_record_dimension_of_their_own(alone, model):
    for image in IMAGES:
        with netcdf(alone, "time", model, time=[0, 1], x=3) as file:
            put(file, "v", "time x", image)
    with joined(alone, "--new-dimension", "member") as out:
        holds(out, "v", "member time x", IMAGES)
        holds(out, "time", "time", [0, 1])
        assert set(out.variables) == {"v", "time"} and len(out.dimensions["x"]) == 3
        assert unlimited_in(out) == {"member"} and out.data_model == model
    alone.quiet()


def test_groups_and_strings(alone):
    for member, image in enumerate(IMAGES):
        with netcdf(alone, y=[1, 2]) as file:
            group = file.createGroup("band")
            add_dimensions(group, x=[4, 5, 6])
            put(group, "image", "y x", image, fill_value=False)
            put(group, "label", "y", ["a" * member, "b"])
    with joined(alone, "--new-dimension", "member") as out:
        holds(out["band"], "image", "member y x", IMAGES)
        holds(out["band"], "label", "member y", [["", "b"], ["a", "b"], ["aa", "b"]])
        holds(out["band"], "x", "x", [4, 5, 6])


def add_swaths(job, drift):
    for member, image in enumerate(IMAGES):
        with netcdf(job, y=[1, 2], x=3, ends=2) as file:
            file["y"].bounds = "y_bounds"
            put(file, "y_bounds", "y ends", [[0.5, 1.5], [1.5, 2.5]])
            put(file, "lat", "y x", IMAGES[0] + drift * member)
            put(file, "lon", "y x", IMAGES[1])
            put(file, "image", "y x", image, {"coordinates": "lat lon"})


def test_bounds_and_auxiliary_coordinates_are_kept_once(alone):
    add_swaths(alone, drift=0)
    with joined(alone, "--new-dimension", "member") as out:
        holds(out, "y_bounds", "y ends", [[0.5, 1.5], [1.5, 2.5]])
        holds(out, "lat", "y x", IMAGES[0])
        holds(out, "image", "member y x", IMAGES)


def test_auxiliary_coordinates_that_differ_must_be_stacked(alone):
    add_swaths(alone, drift=6)
    alone.refused("--new-dimension", "member", naming=["/lat", "in1.nc", "--stack"])
    with joined(alone, "--new-dimension", "member", "--stack", "lat") as out:
        holds(out, "lat", "member y x", IMAGES)
        holds(out, "lon", "y x", IMAGES[1])


def test_refusals(alone):
    add_scenes(alone)
    alone.refused("--new-dimension", "x", naming=["/x", "--dimension"])
    alone.refused("--new-dimension", "image", naming=["image", "--new-dimension"])
    alone.refused("--new-dimension", "", naming=["--new-dimension"], expect=2)
    with netcdf(alone, y=[1, 2], x=[1, 2, 4]) as file:
        put(file, "time", "", 0.0, {"units": "s"})
        put(file, "gain", "", np.int32(0))
        put(file, "image", "y x", IMAGES[0])
    alone.refused("--new-dimension", "time", naming=["/x", "in3.nc"])


def add_members(job):
    for member in range(3):
        with netcdf(job, x=[1, 2]) as file:
            put(file, "v", "x", [member, 5])


def test_a_stacked_variable_gets_a_record_dimension(run):
    add_members(run)
    with joined(run, "--stack", "v", "--once", "x") as out:
        holds(out, "v", "record x", [[0, 5], [1, 5], [2, 5]])


def test_a_stacked_variable_can_be_appended_to(alone):
    add_members(alone)
    with reopened(alone.concat_then_append("--stack", "v", "--once", "x", first=2)) as out:
        holds(out, "v", "record x", [[0, 5], [1, 5], [2, 5]])


def test_stacking_beside_a_joined_dimension(alone):
    for day in range(2):
        with netcdf(alone, "time", time=[2 * day, 2 * day + 1], x=2) as file:
            put(file, "offset", "x", [day, 5])
            put(file, "version", "", day)
    with joined(alone, "--stack", "offset", "--stack", "version") as out:
        holds(out, "offset", "record x", [[0, 5], [1, 5]])
        holds(out, "version", "record", [0, 1])
        holds(out, "time", "time", range(4))


def test_plain_hdf5_is_stacked(alone):
    alone.files(*({"image": image, "g/gain": number} for number, image in enumerate(IMAGES)))
    with alone.concat("--new-dimension", "scene") as out:
        same(out["image"], IMAGES)
        same(out["g/gain"], [0, 1, 2])


def test_verify_finds_a_changed_coordinate(alone):
    add_scenes(alone)
    alone.concat("--new-dimension", "time").close()
    with h5py.File(alone.out, "r+") as out:
        out["time"][2] = 0
    alone.verify_refuses("--new-dimension", "time", naming=["/time", "in2.nc"])


def add_partly_written(job):
    for member, image in enumerate(IMAGES):
        with netcdf(job, "time", time=[0, 1], x=3) as file:
            put(file, "v", "time x", image)
            put(file, "short", "time", [member + 0.5])
            put(file, "some", "x time", image.T[:, : 2 * (member == 1)])
            put(file, "never", "time x", image[:0])


def assert_partly_written(out):
    holds(out, "short", "member time", np.ma.masked_equal([[0.5, -1], [1.5, -1], [2.5, -1]], -1))
    holds(out, "some", "member x time", np.ma.masked_outside(IMAGES, 6, 11).transpose(0, 2, 1))
    holds(out, "never", "member time x", np.ma.masked_all(IMAGES.shape))
    assert unlimited_in(out) == {"member"}


def test_records_that_a_member_lacks_read_as_missing(run):
    add_partly_written(run)
    with joined(run, "--new-dimension", "member") as out:
        assert_partly_written(out)


def test_a_member_that_lacks_records_is_appended(run):
    add_partly_written(run)
    with reopened(run.concat_then_append("--new-dimension", "member")) as out:
        assert_partly_written(out)


def test_labels_stay_with_their_axes(alone):
    for image in IMAGES:
        with alone.file({"image": image}) as file:
            file["image"].dims[0].label = "row"
            file["image"].dims[1].label = "column"
    with alone.concat_then_append("--new-dimension", "scene", first=2) as out:
        assert [axis.label for axis in out["image"].dims] == ["", "row", "column"]
    alone.quiet()


def test_verify_passes_over_the_holes_of_a_stack(alone):
    for layer in range(3):
        with alone.file() as file:
            file.create_dataset("x", (10**8, 10**8), "f4", chunks=(100, 100), compression="gzip")[layer, -1] = 1
    with alone.concat("--new-dimension", "scene") as out:
        np.testing.assert_array_equal(out["x"][:, :3, -1], np.eye(3))
    with h5py.File(alone.out, "r+") as out:
        out["x"][1, 5000, 70000] = 2
    alone.verify_refuses("--new-dimension", "scene", naming=["/x", "in1.h5"])


@pytest.mark.parametrize("name", [" member", "member ", "-m", "a\tb"])
def test_a_name_that_netcdf_cannot_read_is_refused(alone, name):
    add_scenes(alone)
    alone.refused(f"--new-dimension={name}", naming=["--new-dimension", "netCDF name"], expect=2)


def test_an_append_does_not_make_a_file_classic(alone):
    for model in "NETCDF4", "NETCDF4_CLASSIC":
        with netcdf(alone, x=[1, 2], model=model) as file:
            put(file, "v", "x", [3.0, 4.0])
    with reopened(alone.concat_then_append("--new-dimension", "member")) as out:
        assert out.data_model == "NETCDF4"
