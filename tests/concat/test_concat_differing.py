"""Joining inputs that differ as real ones do, and the rest of the HDF5 data model."""

import h5py
import numpy as np

from joining import TEXT, same


def test_group_absent_from_some_inputs(run):
    run.files({"gas/m": [1.0]}, {"gas/m": [2.0], "stars/m": [7.0, 8.0]}, {"stars/m": [9.0]})
    with run.concat() as out:
        same(out["gas/m"], [1, 2])
        same(out["stars/m"], [7, 8, 9])


def test_empty_placeholder_does_not_set_the_type(run):
    run.files({"x": []}, {"x": np.array([[2**62 + 1, 2]], "i8")})
    with run.concat() as out:
        same(out["x"], [[2**62 + 1, 2]], "i8")


def test_numbers_widen_without_loss(run):
    run.files(
        {"i": np.array([1], ">i2"), "u": np.array([2**32 - 1], "u4"), "f": np.array([0.5], "f4")},
        {"i": np.array([70000], "<i4"), "u": np.array([-1], "i4"), "f": np.array([0.1], ">f8")},
    )
    with run.concat() as out:
        same(out["i"], [1, 70000], "i4")
        same(out["u"], [2**32 - 1, -1], "i8")
        same(out["f"], [0.5, 0.1], "f8")


def test_lossy_mix_is_refused(run):
    run.files({"ident": np.array([2**62 + 1], "i8")}, {"ident": np.array([0.5], "f4")})
    run.refused(naming=["in1.h5", "ident"])


def test_strings_keep_every_byte(run):
    words = ["é" * 100, "", "粒子"]
    run.files(
        {"fixed": np.array([b"ab"]), "free": np.array(words[:1], TEXT)},
        {"fixed": np.array([b"x" * 90, b"yz"]), "free": np.array(words[1:], TEXT)},
    )
    with run.concat() as out:
        same(out["fixed"], [b"ab", b"x" * 90, b"yz"], "S90")
        assert list(out["free"].asstr()) == words


def test_compound_members_match_by_name(run):
    run.files(
        {"t": np.array([(1, 0.5, b"mu")], [("n", "i2"), ("e", "f4"), ("kind", "S2")])},
        {"t": np.array([(b"proton", 70000, 0.1)], np.dtype([("kind", "S6"), ("n", "i4"), ("e", "f8")], align=True))},
    )
    with run.concat() as out:
        table = out["t"][()]
        assert [list(table[name]) for name in ("n", "e", "kind")] == [[1, 70000], [0.5, 0.1], [b"mu", b"proton"]]


def test_enums_booleans_and_ragged_rows(run):
    labels = {"ok": 0, "saturated": 4}
    for index in range(2):
        with run.file({"flag": [bool(index)], "state": np.array([4 * index], h5py.enum_dtype(labels, "u1"))}) as file:
            file.create_dataset("hits", (2,), h5py.vlen_dtype("i4"))[index] = np.arange(3 + index)
    with run.concat() as out:
        same(out["flag"], [False, True], bool)
        assert h5py.check_enum_dtype(out["state"].dtype) == labels
        assert [list(row) for row in out["hits"]] == [[0, 1, 2], [], [], [0, 1, 2, 3]]


def test_scalars_stay_once_or_stack(run):
    run.files({"x": [1], "gain": 2.5}, {"x": [2], "gain": 3.5})
    with run.concat() as out:
        same(out["gain"], 2.5)
    run.warned("gain")
    with run.concat("--force", "--stack", "/gain") as out:
        same(out["gain"], [2.5, 3.5])


def test_stack_maps_chunks_holes_and_strings(run):
    frames = np.random.default_rng(1).integers(0, 9, (3, 250, 200))
    frames[1, :100] = 7
    names = [[f"{at}-{row}" for row in range(40)] for at in range(3)]
    for at in range(3):
        with run.file({"x": [at]}) as file:
            frame = file.create_dataset("s/frame", (250, 200), "i8", chunks=(100, 100), compression="gzip", fillvalue=7)
            first = 100 * (at == 1)
            frame[first:] = frames[at, first:]
            file.create_dataset("s/names", data=names[at], dtype=TEXT)
    with run.concat("--stack", "/s") as out:
        same(out["s/frame"], frames)
        assert out["s/frame"].chunks == (1, 100, 100) and out["s/frame"].id.get_num_chunks() == 3 * 6 - 2
        assert out["s/names"].asstr()[()].tolist() == names
    with h5py.File(run.out, "r+") as out:
        out["s/frame"][2, 123, 5] = -1
    run.plait.refuses("verify", *run.arguments(["--stack", "/s"], None), naming=["row 2 holds -1", "row 123 of in2.h5"])


def test_constant_tables_stay_once(run):
    run.files({"x": [1], "setup/pixels": [4, 5]}, {"x": [2], "setup/pixels": [4, 5]})
    with run.concat("--once", "/setup/*") as out:
        same(out["setup/pixels"], [4, 5])
    run.files({"x": [3], "setup/pixels": [4, 6]})
    run.refused("--force", "--once", "/setup/*", naming=["in2.h5", "setup/pixels"])


def test_differing_attributes_warn_or_sum(run):
    for count in (3, 4):
        with run.file({"x": np.zeros(count)}) as file:
            file.attrs["n_events"] = count
    with run.concat() as out:
        assert out.attrs["n_events"] == 3
    run.warned("n_events")
    with run.concat("--force", "--sum-attr", "n_events") as out:
        assert out.attrs["n_events"] == 7


def test_differing_packing_is_refused(run):
    for scale in (0.01, 0.02):
        with run.file({"rain": np.array([5], "i2")}) as file:
            file["rain"].attrs["scale_factor"] = scale
    run.refused(naming=["in1.h5", "rain", "scale_factor"])


def test_running_offsets_are_shifted(run):
    run.files(
        {
            "v/ends": np.array([2, 5], "u4"),
            "m/starts": np.array([0, 7, 2**31 - 9], "i4"),
            "hit/track": [1, 0],
            "track/p": [0.1, 0.2],
        },
        {"v/ends": np.array([0, 4], "u4"), "m/starts": np.array([0, 100], "i4"), "hit/track": [0], "track/p": [0.3]},
    )
    with run.concat("--offsets", "/v/ends", "--indptr", "/m/starts", "--rebase", "/hit/track=/track/p") as out:
        same(out["v/ends"], [2, 5, 5, 9])
        same(out["m/starts"], [0, 7, 2**31 - 9, 2**31 + 91], "i8")
        same(out["hit/track"], [1, 0, 2])


def test_links_stay_links(run):
    for index in range(2):
        with run.file({"raw/x": [index], "view/soft": h5py.SoftLink("/raw/x")}) as file:
            file["view/hard"] = file["raw/x"]
            file["raw/up"] = file["/"]
    with run.concat() as out:
        same(out["raw/x"], [0, 1])
        assert out["view/hard"] == out["raw/x"] and out["raw/up"] == out["/"]
        assert out["view"].get("soft", getlink=True).path == "/raw/x"


def test_data_held_in_other_files_is_brought_in(run):
    for index in range(2):
        with h5py.File(run.folder / f"source{index}.h5", "w") as source:
            source["x"] = np.array([index + 1, index + 10], "i8")
        layout = h5py.VirtualLayout((2,), "i8")
        layout[:] = h5py.VirtualSource(f"source{index}.h5", "x", (2,))
        with run.file() as file:
            file.create_virtual_dataset("virtual", layout)
            file["linked"] = h5py.ExternalLink(f"source{index}.h5", "/x")
    run.concat().close()
    (run.folder / "source1.h5").unlink()
    with h5py.File(run.out) as out:
        same(out["virtual"], [1, 10, 2, 11])
        same(out["linked"], [1, 10, 2, 11])
    run.refused("--force", "--exclude", "/linked", naming=["source1.h5"])


def test_unwritten_chunks_read_as_their_own_fill(run):
    for fill in (-1, -2):
        with run.file() as file:
            file.create_dataset("x", (8,), "i4", chunks=(4,), fillvalue=fill)[:2] = 9
            file.create_dataset("hole", (50_000_000,), "f8", chunks=(100_000,))
    with run.concat() as out:
        same(out["x"], [9, 9] + [-1] * 6 + [9, 9] + [-2] * 6)
        assert out["hole"].shape == (100_000_000,) and out["hole"][-1] == 0
    assert run.out.stat().st_size < 1_000_000


def test_user_block_is_kept(run):
    for index in range(2):
        with run.file(userblock_size=512) as file:
            file.create_dataset("x", data=np.arange(9) + index, chunks=(4,), compression=1)
        with open(run.folder / run.inputs[-1], "r+b") as file:
            file.write(b"header")
    with run.concat() as out:
        same(out["x"], [*range(9), *range(1, 10)])
    assert run.out.read_bytes().startswith(b"header")


def test_dimension_scales_choose_what_is_joined(run):
    for day in range(2):
        with run.file({"lat": [10.0, 20.0, 30.0], "height": [7, 8, 9]}) as file:
            file.create_dataset("time", data=[day], maxshape=(None,)).make_scale("time")
            file["lat"].make_scale("lat")
            temp = file.create_dataset("temp", data=np.full((1, 3), day), maxshape=(None, 3))
            temp.dims[0].attach_scale(file["time"])
            temp.dims[1].attach_scale(file["lat"])
            file["height"].dims[0].attach_scale(file["lat"])
    with run.concat() as out:
        same(out["temp"], [[0, 0, 0], [1, 1, 1]])
        same(out["temp"].dims[0][0], [0, 1])
        same(out["temp"].dims[1][0], [10, 20, 30])
        same(out["height"], [7, 8, 9])
