"""Files of the formats built on HDF5, and the corners of its data model."""

import shutil
import subprocess

import h5py
import numpy as np
import pytest

from joining import TEXT, same

NETCDF = """netcdf day {{
dimensions: time = UNLIMITED ; lat = 3 ;
variables: double time(time) ; float lat(lat) ; short rain(time, lat) ; int height(lat) ;
  rain:units = "mm" ; rain:_FillValue = -1s ; rain:_DeflateLevel = 2 ;
data: time = {day}, {day}.5 ; lat = 10, 20, 30 ; height = 7, 8, 9 ; rain = {day}, 2, _, 4, 5, 6 ;
}}"""


@pytest.mark.skipif(not all(map(shutil.which, ["ncgen", "ncdump", "ncrcat"])), reason="needs netcdf-bin and nco")
def test_netcdf_equals_ncrcat(alone):
    def tool(*words, text=None):
        return subprocess.run(words, input=text, cwd=alone.folder, check=True, capture_output=True, text=True).stdout

    def values(name):
        return sorted(" ".join(entry.split()) for entry in tool("ncdump", name).split("data:")[1].split(";"))

    inputs = [f"day{day}.nc" for day in range(3)]
    for day, name in enumerate(inputs):
        tool("ncgen", "-k", "nc4", "-o", name, text=NETCDF.format(day=day))
    tool("ncrcat", *inputs, "expected.nc")
    alone.concat(inputs=inputs).close()
    assert values("out.h5") == values("expected.nc")
    assert "time = UNLIMITED ; // (6 currently)" in tool("ncdump", "-h", "out.h5")


def test_scales_of_fixed_size_need_a_dimension(alone):
    for day in range(2):
        with alone.file({"time": [day], "lat": [1.0, 2.0], "rain": [[day, 9]]}) as file:
            for axis, name in enumerate(["time", "lat"]):
                file[name].make_scale(name)
                file["rain"].dims[axis].attach_scale(file[name])
    alone.refused(naming=["--dimension"])
    with alone.concat("--dimension", "time") as out:
        same(out["rain"], [[0, 9], [1, 9]])
        same(out["lat"], [1, 2])


def test_legend_and_pytables_conventions_apply_by_default(alone):
    for _ in range(2):
        with alone.file({"v/flattened_data": [1, 2, 3], "v/cumulative_length": [1, 3], "table": [5, 6]}) as file:
            file["v"].attrs["datatype"] = "array<1>{array<1>{real}}"
            file["table"].attrs.update({"CLASS": np.bytes_("TABLE"), "NROWS": 2})
    with alone.concat() as out:
        same(out["v/cumulative_length"], [1, 3, 4, 6])
        assert out["table"].attrs["NROWS"] == 4


def test_anndata_sparse_matrix_gets_a_warning(alone):
    for _ in range(2):
        with alone.file({"X/data": [1.0], "X/indices": [0], "X/indptr": [0, 1]}) as file:
            file["X"].attrs["encoding-type"] = "csr_matrix"
    alone.concat().close()
    alone.warned("/X")


def test_rows_without_a_scale_are_joined_once_the_scales_are_kept(alone):
    for index in range(2):
        with alone.file({"wavelength": [4, 5], "spectra": [[index, 9]], "gain": [2, 3], "shot": [index]}) as file:
            file["wavelength"].make_scale()
            file["spectra"].dims[1].attach_scale(file["wavelength"])
            file["gain"].dims[0].attach_scale(file["wavelength"])
    alone.refused(naming=["--dimension", "--once"])
    with alone.concat("--once", "wavelength") as out:
        same(out["spectra"], [[0, 9], [1, 9]])
        same(out["spectra"].dims[1][0], [4, 5])
        same(out["gain"], [2, 3])
        same(out["shot"], [0, 1])


def test_legend_values_past_the_last_end_are_refused(run):
    run.files(*[{"v/flattened_data": [1, 2, 3, 0], "v/cumulative_length": [1, 3]}] * 2)
    run.refused(naming=["in0.h5", "/v/flattened_data", "--offsets"])


def test_structures_are_named_until_an_option_deals_with_them(alone):
    for index in range(2):
        scalars = {f"motor{number}": index for number in range(200)}
        arrays = ["_i_table/e/sorted", "events/event_index", "events/event_id", "matrix/indptr", "var/name", "#refs#/a"]
        with alone.file(scalars | {path: [0, 1] for path in arrays}) as file:
            file["_i_table"].attrs["CLASS"] = "TINDEX"
            file["var"].attrs["encoding-type"] = "dataframe"
            file.create_group("Header").attrs["NumPart_ThisFile"] = [0, 8]
    alone.concat("--format", "plain").close()
    for path in ("/_i_table/e/sorted", "/events/event_index", "/matrix/indptr", "/var/name", "/#refs#/a", "/Header"):
        alone.warned(path)
    alone.warned("scalars differ too", "more")
    options = "--exclude _i_* --exclude #refs# --rebase */event_index=events/event_id --indptr */indptr --once var"
    alone.concat("--force", *options.split(), "--sum-attr", "NumPart_ThisFile", "--stack", "motor*").close()
    assert alone.done.stderr == ""


def test_first_attr_overrides_a_refusal(alone):
    for units in ("m", "length of the bar"):
        with alone.file({"x": [1]}) as file:
            file["x"].attrs["units"] = units
    alone.refused(naming=["units"])
    with alone.concat("--first-attr", "units") as out:
        assert out["x"].attrs["units"] == "m"


def test_warnings_stay_brief_over_many_inputs(alone):
    for index in range(100):
        with alone.file({"x": [index], "gain": index}) as file:
            file.attrs["made"] = index
    alone.concat().close()
    assert 2 <= len(alone.done.stderr.splitlines()) <= 4


def test_named_types_null_dataspaces_and_array_types(alone):
    for index in range(2):
        with alone.file({"kind": np.dtype([("a", "i2")]), "nothing": h5py.Empty("f4")}) as file:
            file.create_dataset("named", (1,), file["kind"])[0] = (index,)
            file.create_dataset("triple", (1,), np.dtype(("i4", (3,))))[0] = np.array([index, 2, 3])
    with alone.concat() as out:
        assert isinstance(out["kind"], h5py.Datatype) and list(out["named"]["a"]) == [0, 1]
        assert out["nothing"][()] == h5py.Empty("f4")
        assert out["triple"].shape == (2,) and out["triple"][()].tolist() == [[0, 2, 3], [1, 2, 3]]


def test_references_point_into_the_output(run):
    for index in range(2):
        with run.file({f"pad{index}/x": [0], "a/x": [index], "b/x": [index]}) as file:
            file["refs/to"] = np.array([file["b/x"].ref, file["a"].ref], h5py.ref_dtype)
            file.attrs["main"] = file["a/x"].ref
    with run.concat() as out:
        assert [out[reference].name for reference in out["refs/to"]] == ["/b/x", "/a"] * 2
        assert out[out.attrs["main"]].name == "/a/x"


def test_external_storage_and_compact_layout(alone):
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    for index in range(2):
        raw = alone.folder / f"raw{index}.bin"
        raw.write_bytes(b"head" + np.array([index, 7], "<i4").tobytes())
        with alone.file() as file:
            file.create_dataset("outside", (2,), "<i4", external=[(str(raw), 4, 8)])
            file.create_dataset("compact", data=[index, 8], dcpl=compact)
    with alone.concat() as out:
        same(out["outside"], [0, 7, 1, 7])
        same(out["compact"], [0, 8, 1, 8])
        assert out["outside"].external is None


def test_filter_without_a_plugin_is_copied_or_named(alone):
    bzip2 = {"compression": 307, "allow_unknown_filter": True}
    for rows in (8, 8, 3):
        with alone.file() as file:
            x = file.create_dataset("x", (rows,), "u1", chunks=(4,), maxshape=(None,), **bzip2)
            for start in range(0, rows, 4):
                x.id.write_direct_chunk((start,), b"chunk %d" % start)
    plugins = alone.folder / "plugins"
    misaligned = {"inputs": ["in2.h5", "in0.h5"], "env": {"HDF5_PLUGIN_PATH": plugins}}
    alone.refused(**misaligned, naming=["bzip2", "plugins: No such file", "hdf5-filter-plugin", "HDF5_PLUGIN_PATH"])
    plugins.mkdir()
    alone.refused(**misaligned, naming=["plugins: no plugin there has it"])
    (plugins / "libbzip2.so").write_text("not a library" * 10)
    alone.refused(**misaligned, naming=["libbzip2.so: invalid ELF header"])
    alone.refused(inputs=misaligned["inputs"], env={"HDF5_PLUGIN_PRELOAD": "::"}, naming=["HDF5_PLUGIN_PRELOAD"])
    with alone.concat(inputs=["in0.h5", "in1.h5"], verify=False, env=misaligned["env"]) as out:
        assert [out["x"].id.read_direct_chunk((4 * at,))[1] for at in range(4)] == [b"chunk 0", b"chunk 4"] * 2


def test_a_build_without_zstd_says_so(alone):
    if "libzstd not built in" not in alone.plait("--version").stdout:
        pytest.skip("this build has libzstd")
    alone.files({"x": [1]})
    alone.refused("--compress", "zstd", naming=["built without libzstd"])
    with alone.file() as file:
        x = file.create_dataset("x", (4,), "i8", chunks=(4,), compression=32015, allow_unknown_filter=True)
        x.id.write_direct_chunk((0,), b"?")
    alone.refused(naming=["in1.h5", "built without libzstd", "hdf5plugin"], env={"HDF5_PLUGIN_PATH": alone.folder})


def test_szip_chunks_that_do_not_line_up_become_gzip(alone):
    for _ in range(2):
        with alone.file() as file:
            file.create_dataset("x", data=np.arange(1000, dtype="i4"), chunks=(64,), compression="szip")
    with alone.concat() as out:
        assert out["x"].compression == "gzip"
        same(out["x"], np.tile(np.arange(1000), 2))


def test_names_that_look_like_patterns_or_hold_any_letters(alone):
    names = ["a[0]", "b*", "粒子 x", "back\\slash", "%s"]
    alone.files(*({name: np.array([f"{name}{index}"], TEXT) for name in names} for index in range(2)))
    with alone.concat() as out:
        assert {name: list(out[name].asstr()) for name in out} == {name: [f"{name}0", f"{name}1"] for name in names}
