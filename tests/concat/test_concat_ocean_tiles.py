"""The tiles that FMS and NEMO write are recognised and assembled with no option."""

import contextlib
import itertools
import shutil

import h5py
import netCDF4
import numpy as np
import pytest
from netcdf_inputs import holds, joined, netcdf, put, reopened, unlimited_in

from joining import Job, names_place, stored_chunks

FIELD = np.arange(4 * 7 * 9, dtype="f4").reshape(4, 7, 9)
TILES = list(itertools.product(np.s_[0:4, 4:7], np.s_[0:2, 2:6, 6:9]))


def decompose(file, name, size, part, first=1):
    file[name].domain_decomposition = np.int32([first, first + size - 1, first + part.start, first + part.stop - 1])


@contextlib.contextmanager
def fms_tile(job, rows, columns, count, times=np.s_[0:4], field=FIELD, **how):
    """The next input: one subdomain of `field`, open for more."""
    time, y, x = (np.arange(size)[part] for size, part in zip(field.shape, (times, rows, columns)))
    with netcdf(job, "time", time=time, y=y, x=x, **how) as file:
        file.setncatts({"NumFilesInSet": np.int32(count), "title": "ocean"})
        decompose(file, "y", field.shape[1], rows)
        decompose(file, "x", field.shape[2], columns)
        values = field[times, rows, columns]
        put(file, "sst", "time y x", values, zlib=True, fill_value=-1e20, chunksizes=(1, *values.shape[1:]))
        put(file, "mean", "time", time + 3.0)
        yield file


def add_fms(job, tiles, count=None, **how):
    for rows, columns in tiles:
        with fms_tile(job, rows, columns, count or len(tiles), **how):
            pass


def with_land(values, tile=TILES[0]):
    masked = np.ma.array(values, copy=True)
    masked[(..., *tile)] = np.ma.masked
    return masked


def assert_fms(out, expected=FIELD):
    holds(out, "sst", "time y x", expected)
    for name, size in zip(["time", "y", "x"], expected.shape):
        holds(out, name, name, range(size))
        assert "domain_decomposition" not in out[name].ncattrs()
    holds(out, "mean", "time", np.arange(len(expected)) + 3)
    assert out.ncattrs() == ["title"] and unlimited_in(out) == {"time"}


def test_fms_in_any_order_with_land_left_out(run):
    add_fms(run, TILES[:0:-1], model="NETCDF4_CLASSIC")
    with joined(run) as out:
        assert_fms(out, with_land(FIELD))
        assert out.data_model == "NETCDF4_CLASSIC"
    run.quiet()


def test_fms_with_a_file_missing(run):
    add_fms(run, TILES[1:], count=6)
    assert names_place(run.refused(naming=["NumFilesInSet"]), 6)


def test_a_duplicate_does_not_make_up_for_a_missing_file(alone):
    add_fms(alone, TILES[1:], count=6)
    shutil.copyfile(alone.folder / "in2.nc", alone.next_input(suffix=".nc"))
    alone.refused(naming=["NumFilesInSet"])
    alone.refused("--dry-run", naming=["NumFilesInSet"])


def test_land_reads_as_each_variables_missing_value(run):
    for tile in TILES[:4] + TILES[5:]:
        with fms_tile(run, *tile, 5) as file:
            values = FIELD[0][tile]
            put(file, "both", "y x", values, {"missing_value": np.float32(-2)}, fill_value=-1)
            put(file, "missing", "y x", values, {"missing_value": np.float32(-2)})
            put(file, "default", "y x", values.astype("i2"))
            put(file, "unfilled", "y x", values, fill_value=False)
            put(file, "name", "y x", values.astype("U5"))
    default = netCDF4.default_fillvals
    with joined(run) as out:
        out.set_auto_mask(False)
        for name, fill in {"both": -1, "missing": -2, "default": default["i2"], "unfilled": default["f4"]}.items():
            holds(out, name, "y x", with_land(FIELD[0], TILES[4]).filled(fill))
        holds(out, "name", "y x", with_land(FIELD[0].astype("U5"), TILES[4]).filled(""))


def test_land_in_a_contiguous_output(alone):
    add_fms(alone, TILES[1:])
    with joined(alone, "--contiguous") as out:
        holds(out, "sst", "time y x", with_land(FIELD))


def test_a_whole_column_of_land_keeps_the_global_size(alone):
    add_fms(alone, [tile for tile in TILES if tile[1].stop < 9])
    with joined(alone) as out:
        holds(out, "sst", "time y x", with_land(FIELD, np.s_[:, 6:]))


def add_staggered(job):
    faces = np.arange(7 * 10.0).reshape(7, 10)
    for rows, columns in TILES:
        with fms_tile(job, rows, columns, 6) as file:
            shared = slice(columns.start, columns.stop + 1)
            file.createDimension("xq", shared.stop - shared.start)
            put(file, "xq", "xq", np.arange(10.0)[shared] - 0.5)
            decompose(file, "xq", 10, shared, first=0)
            put(file, "u", "y xq", faces[rows, shared])
            put(file, "turned", "xq y", faces[rows, shared].T)
            put(file, "zonal", "time y", FIELD[:, rows, 0])
    return faces


def test_staggered_dimensions_overlap(run):
    faces = add_staggered(run)
    with joined(run) as out:
        assert_fms(out)
        holds(out, "u", "y xq", faces)
        holds(out, "turned", "xq y", faces.T)
        holds(out, "xq", "xq", np.arange(10) - 0.5)
        holds(out, "zonal", "time y", FIELD[:, :, 0])
    run.quiet()


@pytest.mark.parametrize(("name", "index"), [("u", (1, 0)), ("zonal", (1, 1)), ("mean", 1), ("x", 1)])
def test_what_tiles_share_must_agree(alone, name, index):
    add_staggered(alone)
    with netCDF4.Dataset(alone.folder / "in4.nc", "r+") as file:
        file[name][index] = 2.5
    alone.refused(naming=[f"/{name}", "in4.nc"])


@pytest.mark.parametrize("decomposition", [[1, 9, 3, 7], [1, 9, 7, 10], [1, 8, 3, 6], [1, 9, 3]], ids=str)
def test_a_decomposition_that_does_not_fit_is_refused(alone, decomposition):
    add_fms(alone, TILES)
    with netCDF4.Dataset(alone.folder / "in4.nc", "r+") as file:
        file["x"].domain_decomposition = np.int32(decomposition)
    alone.refused(naming=["in4.nc"])


def test_tiles_of_several_times(run):
    for times in np.s_[3:4, 0:3]:
        add_fms(run, TILES[1:], times=times)
    with joined(run, inputs=run.inputs[::2] + run.inputs[1::2]) as out:
        assert_fms(out, with_land(FIELD))
    run.quiet()


def test_a_file_missing_at_one_time_is_not_land(alone):
    for times in np.s_[0:3, 3:4]:
        add_fms(alone, TILES, times=times)
    alone.refused(inputs=alone.inputs[:-1], naming=["NumFilesInSet"])


def test_the_tiles_of_later_times_are_appended(run):
    for times in np.s_[0:1, 3:4, 1:3]:
        add_fms(run, TILES[1:], times=times)
    with reopened(run.concat_then_append(first=5)) as out:
        assert_fms(out, with_land(FIELD))
    run.quiet()


def test_a_contiguous_output_cannot_take_later_tiles(alone):
    for times in np.s_[0:3, 3:4]:
        add_fms(alone, TILES, times=times)
    alone.concat("--contiguous", inputs=alone.inputs[:6]).close()
    alone.refused("--append", inputs=alone.inputs[6:], naming=["out.h5", "cannot grow"])


def test_an_append_of_too_few_tiles_changes_nothing(alone):
    for times in np.s_[0:3, 3:4]:
        add_fms(alone, TILES, times=times)
    alone.concat(inputs=alone.inputs[:6]).close()
    alone.refused("--append", inputs=alone.inputs[7:], naming=["NumFilesInSet"])


def test_files_of_one_tile_are_joined_in_time_and_stay_a_tile(alone):
    rows, columns = TILES[4]
    for times in np.s_[0:3, 3:4]:
        add_fms(alone, [TILES[4]], count=6, times=times)
    with joined(alone) as out:
        holds(out, "sst", "time y x", FIELD[:, rows, columns])
        assert out.NumFilesInSet == 6 and out["x"].domain_decomposition.tolist() == [1, 9, 3, 6]
    with joined(alone, "--force", inputs=["in0.nc"]) as out:
        holds(out, "sst", "time y x", FIELD[:3, rows, columns])
    alone.warned("tile")


def test_even_tiles_are_copied_as_stored_and_land_takes_no_room(run):
    field, expected = np.random.default_rng(0).random((2, 160, 180)), {}
    tiles = list(itertools.product(np.s_[0:80, 80:160], np.s_[0:90, 90:180]))
    add_fms(run, tiles[1:], field=field)
    for name, (rows, columns) in zip(run.inputs, tiles[1:]):
        with h5py.File(run.folder / name) as file:
            expected |= {(at[0], rows.start, columns.start): data for at, data in stored_chunks(file["sst"]).items()}
    out = run.concat()
    assert stored_chunks(out["sst"]) == expected
    with reopened(out) as out:
        assert_fms(out, with_land(field, tiles[0]))


def test_dry_run(alone):
    add_fms(alone, TILES)
    item = alone.described()["/sst"]
    assert (item["action"], item["axis"], item["shape"]) == ("tile", None, [4, 7, 9])


@pytest.mark.parametrize(("index", "naming"), [((2, 3, 1), []), ((2, 5, 8), ["in4.nc"])], ids=["land", "sea"])
def test_verify_names_a_changed_value(run, index, naming):
    add_fms(run, TILES[1:])
    run.concat(ranks=None).close()
    with h5py.File(run.out, "r+") as out:
        out["sst"][index] = 0
    message = run.verify_refuses(naming=["/sst", *naming])
    assert names_place(message, *index), message


def test_verify_finds_a_time_too_many(alone):
    add_fms(alone, TILES)
    alone.concat().close()
    with h5py.File(alone.out, "r+") as out:
        out["sst"].resize(5, axis=0)
    alone.verify_refuses(naming=["/sst"])


def add_nemo(job, tiles, count=None, times=np.s_[0:4], ids=(1, 2), timed=True):
    """Each tile has a halo of wrong values wherever the domain goes on. Positions are given as x, then y."""
    for number, (rows, columns) in enumerate(tiles):
        before = np.array([columns.start > 0, rows.start > 0], int)
        after = np.array([columns.stop < 9, rows.stop < 7], int)
        halos = [(0, 0), *zip(before[::-1], after[::-1])]
        values = np.pad(FIELD[times, rows, columns], halos, constant_values=-7 - number)
        time = np.arange(4)[times] if timed else len(values)
        with netcdf(job, "t", x=values.shape[2], y=values.shape[1], t=time) as file:
            put(file, "tn", "t y x", values, zlib=True)
            put(file, "nav_lon", "y x", np.pad(FIELD[0, rows, columns], halos[1:], constant_values=-1))
            put(file, "kt", "", 12.0)
            domain = {
                "number_total": count or len(tiles),
                "number": number,
                "dimensions_ids": ids,
                "size_global": [9, 7],
                "size_local": values.shape[:0:-1],
                "position_first": [columns.start + 1, rows.start + 1] - before,
                "position_last": [columns.stop, rows.stop] + after,
                "halo_size_start": before,
                "halo_size_end": after,
            }
            file.setncatts({f"DOMAIN_{name}": np.int32(value) for name, value in domain.items()})
            file.setncatts({"DOMAIN_type": "BOX", "title": "ocean"})


def assert_nemo(out, land=np.s_[:0, :0]):
    holds(out, "tn", "t y x", with_land(FIELD, land))
    holds(out, "nav_lon", "y x", with_land(FIELD[0], land))
    holds(out, "kt", "", 12)
    assert out.ncattrs() == ["title"] and not {"x", "y"} & set(out.variables)


def test_nemo_without_its_halos(run):
    add_nemo(run, [np.s_[0:7, 0:4], np.s_[0:7, 4:9]], timed=False)
    with joined(run) as out:
        assert_nemo(out)
    run.quiet()


def test_nemo_halos_do_not_reach_into_land(run):
    add_nemo(run, TILES[:1:-1] + TILES[:1])
    with joined(run) as out:
        assert_nemo(out, land=TILES[1])
    run.quiet()


@pytest.mark.parametrize("ids", [(2, 3), (2, 1), (7, 8)], ids=str)
def test_nemo_with_wrong_dimension_ids(alone, ids):
    add_nemo(alone, TILES, ids=ids)
    with joined(alone) as out:
        assert_nemo(out)


def test_nemo_with_a_file_missing(alone):
    add_nemo(alone, TILES[1:], count=6)
    alone.refused(naming=["DOMAIN_number_total"])


def test_nemo_at_several_times_and_appended(alone):
    for times in np.s_[1:2, 0:1, 2:4]:
        add_nemo(alone, TILES, times=times)
    with reopened(alone.concat_then_append(first=12)) as out:
        assert_nemo(out)
        holds(out, "t", "t", range(4))


def test_more_ranks_than_tiles(tmp_path):
    job = Job(tmp_path, ranks=5)
    add_fms(job, [np.s_[0:7, 4:9], np.s_[0:7, 0:4]])
    with joined(job) as out:
        assert_fms(out)


def test_a_dimension_that_the_tiles_lack_is_refused(run):
    add_fms(run, TILES)
    run.refused("--dimension", "depth", naming=["--dimension depth", "/time"])


@pytest.mark.parametrize("count", [0, 2])
def test_a_count_that_is_unknown_or_too_low_explains_no_gap(alone, count):
    for tile in TILES[1:]:
        with fms_tile(alone, *tile, count):
            pass
    alone.refused(naming=["/sst", "[0:4, 0:4, 0:2]", "--first-attr NumFilesInSet"])
    with joined(alone, "--first-attr", "NumFilesInSet") as out:
        assert_fms(out, with_land(FIELD))


def test_a_variable_that_a_tile_lacks_is_not_land(alone):
    for tile in TILES:
        with fms_tile(alone, *tile, 6) as file:
            if tile != TILES[2]:
                put(file, "ice", "y x", FIELD[0][tile])
    alone.refused(naming=["/ice", "[0:4, 6:9]", "--exclude"])


def add_nemo_strip(job, length, halo):
    for first in (1, 3):
        with netcdf(job, x=2) as file:
            place = {"size_global": length, "size_local": 2, "position_first": first, "halo_size_start": halo}
            file.DOMAIN_number_total = np.int32(2)
            file.setncatts({f"DOMAIN_{name}": np.int32(value) for name, value in place.items()})
            put(file, "v", "x", [first, first + 1])


def test_land_leaves_a_dimension_without_a_variable_unwritten(alone):
    add_nemo_strip(alone, 1000, halo=0)
    with alone.concat() as out:
        assert not out["x"][:].any()
        assert list(out["v"][:4]) == [1, 2, 3, 4]


def test_a_tile_that_is_all_halo_is_refused(alone):
    add_nemo_strip(alone, 4, halo=2)
    alone.refused(naming=["in0.nc", "halos"])


def test_a_dimension_that_is_left_out_is_not_taken_for_missing_files(run):
    add_fms(run, TILES)
    run.refused("--exclude", "x", naming=["/sst", "/x is left out"])


def test_a_record_variable_that_no_tile_has_written(run):
    for rows, columns in TILES:
        with fms_tile(run, rows, columns, len(TILES)) as file:
            file.createVariable("never", "f4", ("time", "y", "x"))
    with joined(run) as out:
        assert out["never"].shape == FIELD.shape and out["never"][:].mask.all()
