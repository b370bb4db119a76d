"""--renumber and --nest: objects are carried whole under new names, and what names them follows."""

import h5py
import netCDF4
import numpy as np
import pytest

from joining import TEXT, same, stored_chunks


def firsts(group):
    return {name: item[0] for name, item in group.items()}


def test_numbered_in_numeric_order_without_gaps(run):
    run.files({"x_10": [2], "x_2": [1], "x_1": [0]}, {}, {"x_0": [3], "x_11": [5], "x_7": [4]})
    with run.concat("--renumber", "x_*") as out:
        assert firsts(out) == {f"x_{at + 1}": at for at in range(6)}
    run.quiet()


def test_each_family_keeps_its_first_number_and_width(alone):
    alone.files({"a/f098": [0], "a/f099": [1], "a/g5": [2], "b/f0": [3], "t/rows2": [1]},
              {"a/f1": [4], "a/g0": [5], "b/f0": [6], "b/007": [7], "t/rows2": [2]})
    with alone.concat("--renumber", "/a", "--renumber", "b/*") as out:
        assert firsts(out["a"]) == {"f098": 0, "f099": 1, "f100": 4, "g5": 2, "g6": 5}
        assert firsts(out["b"]) == {"f0": 3, "f1": 6, "007": 7}
        same(out["t/rows2"], [1, 2])


def write_linked(file, top, seed):
    """A group with every way of naming an object, among them to its neighbour."""
    group, other = file.create_group(f"{top}_0"), file.create_group(f"{top}_1")
    group["kind"] = np.dtype([("a", "i2"), ("b", "f4")])
    group.create_dataset("typed", data=np.array([(seed, 1)], group["kind"].dtype), dtype=group["kind"])
    other["values"] = np.arange(6.0) + seed
    other["values"].attrs["units"] = f"m{seed}"
    other["axis"] = np.arange(6) * seed
    other["axis"].make_scale("axis")
    other["values"].dims[0].attach_scale(other["axis"])
    group["texts"] = np.array([f"text {seed}", ""], TEXT)
    group["scalar"] = seed
    group["hard"] = other["values"]
    group["soft"] = h5py.SoftLink(f"/{top}_1/values")
    group["near"] = h5py.SoftLink("texts")
    group.create_dataset("references", data=[other.ref, other["values"].ref], dtype=h5py.ref_dtype)
    group.create_dataset("regions", data=[other["values"].regionref[2:4]], dtype=h5py.regionref_dtype)
    group.attrs["next"] = other.ref
    group.attrs["part"] = other["values"].regionref[1:2]
    file[f"{top}_2"] = h5py.SoftLink(f"{top}_1")


def check_linked(out, names, seed):
    group, other, link = (out[name] for name in names)
    same(other["values"], np.arange(6.0) + seed)
    assert other["values"].attrs["units"] == f"m{seed}" and group["scalar"][()] == seed
    assert group["hard"] == group["soft"] == other["values"] and link == other
    assert group.get("near", getlink=True).path == "texts" and group["near"][0] == f"text {seed}".encode()
    assert [out[reference] for reference in group["references"]] == [other, other["values"]]
    assert out[group.attrs["next"]] == other
    for region, expected in (group["regions"][0], [2, 3]), (group.attrs["part"], [1]):
        assert list(out[region][region]) == [value + seed for value in expected]
    assert group["typed"].id.get_type().committed() and group["typed"][0]["a"] == seed
    assert h5py.h5o.get_info(group["typed"].id.get_type()).addr == h5py.h5o.get_info(group["kind"].id).addr
    assert other["values"].dims[0][0] == other["axis"]
    assert [out[user[0]] for user in other["axis"].attrs["REFERENCE_LIST"]] == [other["values"]]


@pytest.mark.parametrize("appends", [False, True])
def test_links_and_references_follow_numbered_objects(run, appends):
    for seed in range(3):
        with run.file() as file:
            write_linked(file, "g", seed)
            file.create_dataset("index", data=[file["g_1"].ref], dtype=h5py.ref_dtype)
    with (run.concat_then_append if appends else run.concat)("--renumber", "g_*") as out:
        for seed in range(3):
            check_linked(out, [f"g_{3 * seed + at}" for at in range(3)], seed)
        assert [out[reference].name for reference in out["index"]] == ["/g_1", "/g_4", "/g_7"]
    run.quiet()


@pytest.mark.parametrize("appends", [False, True])
def test_nested_inputs_are_whole(run, appends):
    for seed in range(3):
        with run.file(name=f"run.{seed}.h5") as file:
            write_linked(file, "g", seed)
            file.attrs.update(seed=seed, root=file.ref)
            file["top"] = h5py.SoftLink("/")
    with (run.concat_then_append if appends else run.concat)("--nest") as out:
        assert list(out) == ["run.0", "run.1", "run.2"] and not out.attrs
        for seed, group in enumerate(out.values()):
            check_linked(out, [f"run.{seed}/g_{at}" for at in range(3)], seed)
            assert group.attrs["seed"] == seed and out[group.attrs["root"]] == group["top"] == group
    run.quiet()


def test_a_hard_link_to_what_is_joined_becomes_a_copy(alone):
    for seed in range(2):
        with alone.file({"all": [seed], "calibration": [7]}) as file:
            file["g_0/mine"], file["g_0/shared"] = file["all"], file["calibration"]
    with alone.concat("--renumber", "g_*", "--once", "calibration") as out:
        same(out["all"], [0, 1])
        same(out["g_1/mine"], [1])
        assert out["g_1/shared"] == out["calibration"]


def test_patterns_go_by_the_inputs_paths(alone):
    alone.files(*({f"g_{at}/{name}": [10 * seed + at] for at in range(3) for name in "ab"} for seed in range(2)))
    with alone.concat("--renumber", "g_*", "--include", "g_[02]/a") as out:
        assert {name: firsts(group) for name, group in out.items()} == {
            f"g_{at}": {"a": value} for at, value in enumerate((0, 2, 10, 12))}
    with alone.concat("--force", "--nest", "--exclude", "/g_[01]", "--exclude", "/g_2/a") as out:
        assert firsts(out["in1/g_2"]) == {"b": 12} and list(out["in0"]) == ["g_2"]


def test_an_append_excludes_only_from_the_new_inputs(alone):
    alone.files(*({f"x_{at}": [10 * seed + at] for at in range(3)} for seed in range(2)))
    with alone.concat_then_append("--renumber", "x_*", "--exclude", "x_1") as out:
        assert firsts(out) == {"x_0": 0, "x_1": 2, "x_2": 10, "x_3": 12}
    alone.quiet()


def test_what_names_a_left_out_object_does_not_get_its_successor(alone):
    with alone.file({"x_0": [0], "x_1": [1], "x_2": [2], "best": h5py.SoftLink("/x_1")}) as file:
        file.create_dataset("index", data=[file["x_1"].ref], dtype=h5py.ref_dtype)
    alone.refused("--renumber", "x_*", "--exclude", "x_1", naming=["/index", "/x_1", "left out"])
    with alone.concat("--renumber", "x_*", "--exclude", "x_1", "--exclude", "index") as out:
        assert out.get("best") is None and out["x_1"][0] == 2


def test_stored_chunks_and_holes_are_kept(run):
    for seed in range(2):
        with run.file() as file:
            values = np.random.default_rng(seed).integers(0, 9, 50_000)
            file.create_dataset("x_0", data=values, chunks=(8000,), compression="gzip", compression_opts=9)
            file.create_dataset("x_1", (1 << 34,), "i1", chunks=(1000,), fillvalue=seed)[5000] = 9
    with run.concat("--renumber", "x_*") as out, h5py.File(run.folder / "in1.h5") as second:
        assert stored_chunks(out["x_2"]) == stored_chunks(second["x_0"])
        assert list(out["x_3"][4999:5001]) == [1, 9] and out["x_3"].id.get_num_chunks() == 1


def test_conventions_leave_what_is_carried_alone(alone):
    for seed in range(2):
        with alone.file({"g_0/cumulative_length": [1, 5], "g_0/flattened_data": [seed], "g_0/event_index": [0],
                         "g_0/evt.seq": np.zeros((1, 1), "i8")}) as file:
            file["g_0"].attrs.update({"format": "HDF5::Cooler", "encoding-type": "csr_matrix", "NROWS": 3})
    for option, group in (["--renumber", "g_*"], "g_1"), (["--nest"], "in1/g_0"):
        with alone.concat("--force", *option) as out, h5py.File(alone.folder / "in1.h5") as second:
            assert dict(out[group].attrs) == dict(second["g_0"].attrs)
            for name, dataset in second["g_0"].items():
                same(out[group][name], dataset[()])
        alone.quiet()


@pytest.mark.parametrize("appends", [False, True])
def test_nested_netcdf_files_are_read_by_netcdf(run, appends):
    for seed, model in enumerate(("NETCDF4_CLASSIC", "NETCDF4", "NETCDF4")):
        with netCDF4.Dataset(run.next_input(suffix=".nc"), "w", format=model) as file:
            for name, length in [("time", None), ("x", 2 + seed)][::1 if seed % 2 else -1]:
                file.createDimension(name, length)
            file.createVariable("time", "f8", "time")[:] = np.arange(4 - seed)
            file["time"].units = f"days since 200{seed}-01-01"
            file.createVariable("v", "i2", ("time", "x"))[:] = np.full((4 - seed, 2 + seed), seed)
            file.title = f"run {seed}"
    (run.concat_then_append if appends else run.concat)("--nest").close()
    run.quiet()
    with netCDF4.Dataset(run.out) as out:
        for seed, group in enumerate(out.groups.values()):
            assert group.title == f"run {seed}" and group["time"].units == f"days since 200{seed}-01-01"
            assert group["v"].dimensions == ("time", "x") and group.dimensions["time"].isunlimited()
            np.testing.assert_array_equal(group["v"][:], np.full((4 - seed, 2 + seed), seed))


def test_files_of_one_name_take_their_folders_names(alone):
    for seed, name in enumerate(("a/x/out.h5", "b/x/out.h5", "./c/./out.h5", "c/other.h5")):
        (alone.folder / name).parent.mkdir(parents=True, exist_ok=True)
        alone.file({"v": [seed]}, name=name).close()
    with alone.concat("--nest") as out:
        assert [out[name]["v"][0] for name in ("a_x_out", "b_x_out", "c_out", "other")] == [0, 1, 2, 3]
    alone.refused("--nest", "--append", inputs=["c/other.h5"], naming=["c/other.h5", "/other", "already"])
    alone.file(name="c/other.hdf5").close()
    alone.refused("--nest", "--force", naming=["c/other.h5", "c/other.hdf5", "same group"])


def test_an_append_takes_only_the_folders_that_it_needs(alone):
    for seed, folder in enumerate("abc"):
        (alone.folder / folder).mkdir()
        alone.file({"v": [seed]}, name=f"{folder}/out.h5").close()
    with alone.concat_then_append("--nest", first=2) as out:
        assert {name: group["v"][0] for name, group in out.items()} == {"a_out": 0, "b_out": 1, "out": 2}


def test_refusals(alone):
    alone.files({"x_1": [1], "x_2": [2]}, {"x_1": [3]})
    alone.refused("--renumber", "x_1", naming=["in1.h5", "/x_1", "/x_2"])
    alone.refused("--renumber", "x_1", inputs=["in1.h5", "in0.h5"], naming=["in0.h5", "/x_2"])
    alone.refused("--renumber", "y_*", naming=["y_*", "ends in a number"])
    alone.refused("--renumber", "x_*", "--nest", naming=["--nest", "--renumber"], expect=2)


def test_the_dry_run_and_verify_know_the_new_names(alone):
    alone.files({"x_1": [1]}, {"x_1": [2]})
    assert {path: item["action"] for path, item in alone.described("--nest").items()} == {
        "/in0/x_1": "carry", "/in1/x_1": "carry"}
    done = alone.plait("concat", "--dry-run", "--renumber", "x_*", *alone.inputs)
    assert "/x_1 of in1.h5 becomes /x_2" in done.stdout + done.stderr
    alone.concat("--renumber", "x_*").close()
    alone.verify_refuses("--renumber", "x_*", inputs=alone.inputs[::-1], naming=["/x_1", "in1.h5"])


def test_numbered_variables_share_a_dimension_that_is_kept_once(alone):
    for seed in range(2):
        with netCDF4.Dataset(alone.next_input(suffix=".nc"), "w") as file:
            file.createDimension("time", None)
            file.createVariable("time", "f8", "time")[:] = [0, 1]
            file.createVariable("member1", "i4", "time")[:] = [seed, seed]
    alone.refused("--renumber", "member*", naming=["/member1", "/time", "--once"])
    alone.concat("--renumber", "member*", "--once", "time").close()
    with netCDF4.Dataset(alone.out) as out:
        assert out["member2"].dimensions == ("time",) and list(out["member2"][:]) == [1, 1]
