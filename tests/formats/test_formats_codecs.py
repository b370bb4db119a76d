"""h5py with hdf5plugin, PyTables and netCDF4 write inputs under their codecs, and read what plait makes of them."""

import subprocess
import sys

import h5py
import hdf5plugin
import numpy as np
import pytest
import tables

from joining import TEXT, same, stored_chunks
from plugin_filters import BITSHUFFLE, BLOSC, CODECS, LZ4, LZF, ZSTD, plugin

GZIP, SHUFFLE, FLETCHER32 = 1, 2, 3
WITH_PLUGINS = {"HDF5_PLUGIN_PATH": hdf5plugin.PLUGIN_PATH}


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch, tmp_path):
    monkeypatch.setenv("HDF5_PLUGIN_PATH", str(tmp_path / "none"))


def filters(dataset):
    """Each one's values, by its number."""
    form = dataset.id.get_create_plist()
    return {form.get_filter(at)[0]: form.get_filter(at)[2] for at in range(form.get_nfilters())}


def codecs(dataset):
    return set(filters(dataset)) - {SHUFFLE}


def counts(rows, dtype="u2", row=(7,)):
    return np.random.default_rng(rows).poisson(3, (rows, *row)).astype(dtype)


def add(job, values, chunk, kinds=CODECS, **more):
    """The next input holds the values once under each codec."""
    with job.file() as file:
        for name, codec in kinds.items():
            row = values.shape[1:]
            file.create_dataset(name, data=values, chunks=(chunk, *row), maxshape=(None, *row), **codec, **more)
    return values


def assert_stored_as_the_plugin_would(dataset, codec):
    with h5py.File("like", "w", driver="core", backing_store=False) as file:
        like = file.create_dataset("x", dataset.chunks, dataset.dtype, chunks=dataset.chunks, **codec)
        assert filters(like).items() <= filters(dataset).items(), dataset.name


def test_codecs_are_kept_and_fitted_to_the_output(run):
    parts = [add(run, counts(5003), 500, fletcher32=True), add(run, counts(1099, "i4"), 333)]
    with run.concat("--verify", "--through-hdf5", verify=False) as out:
        run.plait("verify", "--through-hdf5", run.out, *run.inputs, env=WITH_PLUGINS)
        for name, codec in CODECS.items():
            same(out[name], np.concatenate(parts))
            assert_stored_as_the_plugin_would(out[name], codec)
            assert len(codecs(out[name]) - {FLETCHER32}) == 1 and out[name].fletcher32


@pytest.mark.parametrize("dtype", ["u1", "S3", "c16", "S300", [("n", "i2"), ("at", "f4", (3,))]], ids=str)
def test_elements_of_any_size(alone, dtype):
    parts = [add(alone, counts(rows, "u1", ()).astype(dtype), 77) for rows in (5, 1001)]
    with alone.concat("--chunk", "5000") as out:
        for name, codec in CODECS.items():
            same(out[name], np.concatenate(parts))
            assert_stored_as_the_plugin_would(out[name], codec)


def test_noise_does_not_grow(alone):
    noise = np.frombuffer(np.random.default_rng(0).bytes(400_000), "u4")
    parts = [add(alone, noise[:101], 9000), add(alone, noise[101:], 7000)]
    with alone.concat() as out:
        for name in CODECS:
            same(out[name], np.concatenate(parts))
            assert out[name].id.get_storage_size() < 1.06 * noise.nbytes
        assert out["lzf"].id.get_storage_size() == out["blosclz"].id.get_storage_size() == noise.nbytes


def test_chunks_that_line_up_are_copied_if_they_mean_the_same(run):
    first = {"zstd": plugin(ZSTD, 1), "blosc": CODECS["blosclz"], "frame": plugin(BITSHUFFLE, 0, 2)}
    second = {"zstd": plugin(ZSTD, 9), "blosc": CODECS["blosc zstd"], "frame": plugin(BITSHUFFLE, 64, 2)}
    parts = [
        add(run, counts(9000), 3000, first | {"plain": plugin(BITSHUFFLE, 0, 0)}),
        add(run, counts(3100), 3000, second | {"plain": plugin(BITSHUFFLE, 64, 0)}),
    ]
    with run.concat() as out, h5py.File(run.folder / "in1.h5") as source:
        for name in out:
            same(out[name], np.concatenate(parts))
            assert (stored_chunks(out[name])[9000, 0] == stored_chunks(source[name])[0, 0]) == (name != "plain")


def test_chunks_shuffled_by_another_element_size_are_not_copied(alone):
    values = add(alone, counts(6000), 3000, {"x": CODECS["bitshuffle lz4"]})
    path = alone.folder / "in0.h5"
    with h5py.File(path, "r+") as file:
        stored = np.array(filters(file["x"])[BITSHUFFLE], "<u4")
        with h5py.File("bytes", "w", driver="core", backing_store=False) as other:
            by_bytes = other.create_dataset("x", data=values.view("u1"), chunks=(3000, 14), **CODECS["bitshuffle lz4"])
            for corner, chunk in stored_chunks(by_bytes).items():
                file["x"].id.write_direct_chunk(corner, chunk)
    path.write_bytes(
        path.read_bytes().replace(stored.tobytes(), np.r_[stored[:2], 1, stored[3:]].astype("<u4").tobytes())
    )
    with alone.concat() as out, h5py.File(path) as source:
        assert filters(source["x"])[BITSHUFFLE][2] == 1
        same(out["x"], values)


def test_inputs_that_differ_give_gzip(run):
    first = add(run, counts(9000), 3000, {"a": CODECS["zstd"], "b": CODECS["bitshuffle lz4"], "c": CODECS["lzf"]})
    second = add(run, counts(3000), 3000, {"a": CODECS["lz4"], "b": CODECS["bitshuffle zstd"], "c": {}})
    with run.concat() as out:
        for name in out:
            same(out[name], np.concatenate([first, second]))
            assert codecs(out[name]) == {GZIP}


@pytest.mark.parametrize(
    "wish, number, level", [("gzip", GZIP, None), ("zstd", ZSTD, None), ("zstd:19", ZSTD, 19), ("none", None, None)]
)
def test_a_codec_that_is_asked_for_wins(alone, wish, number, level):
    values = add(alone, counts(3000), 3000, CODECS | {"gzip": {"compression": 4}, "plain": {}})
    with alone.concat("--compress", wish) as out:
        for name in out:
            same(out[name], values)
            assert codecs(out[name]) == {number} - {None}
            if number == ZSTD:
                assert filters(out[name])[ZSTD] == (level or (1 if name == "zstd" else 3),)


def test_bitshuffle_stays_before_a_compressor(alone):
    for rows in 1001, 2002:
        with alone.file() as file:
            form = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            form.set_filter(BITSHUFFLE, h5py.h5z.FLAG_OPTIONAL, (0, 0))
            file.create_dataset("x", data=counts(rows), chunks=(300, 7), compression="lzf", dcpl=form)
    with alone.concat() as out:
        same(out["x"], np.concatenate([counts(1001), counts(2002)]))
        assert list(filters(out["x"])) == [BITSHUFFLE, LZF]


def test_zstd_with_a_negative_level_and_no_size_in_its_frame(alone):
    values = np.arange(100, dtype="u1")
    frame = bytes.fromhex("28b52ffd0000") + (1 | len(values) << 3).to_bytes(3, "little") + values.tobytes()
    with alone.file() as file:
        file.create_dataset("x", (100,), "u1", chunks=(100,), **plugin(ZSTD, 2**32 - 7)).id.write_direct_chunk(
            (0,), frame
        )
    with alone.concat("--verify", "--through-hdf5", verify=False) as out:
        same(out["x"], values)
        assert filters(out["x"])[ZSTD] == (2**32 - 7,)


def test_variable_length_values(run):
    kinds = {name: codec for name, codec in CODECS.items() if codec["compression"] != BLOSC}
    words = [add(run, np.array([b"w" * (at % 9) for at in range(rows)], TEXT), 50, kinds) for rows in (301, 77)]
    with run.concat() as out:
        for name in kinds:
            same(out[name], np.concatenate(words))
        assert [codecs(out[name]) for name in ("lzf", "zstd", "lz4")] == [{LZF}, {ZSTD}, {LZ4}]


def test_records_that_hold_strings(alone):
    records = np.array([(at, b"w" * (at % 9)) for at in range(301)], [("n", "i2"), ("word", TEXT)])
    for _ in range(2):
        add(alone, records, 50)
    with alone.concat() as out:
        for name in CODECS:
            assert out[name][()].tolist() == 2 * records.tolist()


def test_noise_that_hdf5_writes(alone):
    """Records with references pass through HDF5, whose blosc plugin may crash on a chunk that does not shrink."""
    kind = np.dtype([("noise", "u1", (60_000,)), ("link", h5py.ref_dtype)])
    noise = np.random.default_rng(0).integers(256, size=(5, 60_000), dtype="u1")
    for _ in range(2):
        with alone.file() as file:
            for name in "lzf", "blosclz":
                records = np.array([(row, file.ref) for row in noise], kind)
                file.create_dataset(name, data=records, chunks=(2,), maxshape=(None,), **CODECS[name])
    with alone.concat(env=WITH_PLUGINS) as out:
        for name in out:
            assert np.array_equal(out[name]["noise"], np.concatenate([noise, noise]))
            assert out[name].id.get_chunk_info(0).filter_mask and codecs(out[name]) <= {LZF, BLOSC}


def test_appends(run):
    parts = [add(run, counts(rows), 3000) for rows in (4001, 1999, 6000, 5)]
    with run.concat_then_append() as out:
        for name, codec in CODECS.items():
            same(out[name], np.concatenate(parts))
            assert_stored_as_the_plugin_would(out[name], codec)


def add_virtual(file, name, sources, shape):
    layout = h5py.VirtualLayout((len(sources) * shape[0], *shape[1:]), "u2")
    for at, source in enumerate(sources):
        layout[at * shape[0] : (at + 1) * shape[0]] = h5py.VirtualSource(*source, shape)
    file.create_virtual_dataset(name, layout)


def test_virtual_datasets_keep_their_sources_codec(run):
    values = add(run, counts(1001), 300)
    with run.file() as file:
        for name in CODECS:
            add_virtual(file, name, [("in0.h5", name)] * 2, values.shape)
        add_virtual(file, "mixed", [("in0.h5", "lzf"), ("in0.h5", "zstd")], values.shape)
        add_virtual(file, "nested", [(".", "lz4")], (2002, 7))
    with run.concat(inputs=["in1.h5"]) as out:
        for name in out:
            same(out[name], np.concatenate([values, values]))
        for name, codec in CODECS.items():
            assert_stored_as_the_plugin_would(out[name], codec)
        assert (codecs(out["mixed"]), codecs(out["nested"])) == ({GZIP}, {LZ4})


@pytest.mark.parametrize("name", CODECS)
def test_a_damaged_chunk_is_named(alone, name):
    values = add(alone, counts(1000), 500, {"x": CODECS[name]})
    with h5py.File(alone.folder / "in0.h5", "r+") as file:
        file["x"].id.write_direct_chunk((500, 0), stored_chunks(file["x"])[500, 0][:-14])
    with alone.file() as file:
        add_virtual(file, "x", [("in0.h5", "x")], values.shape)
    for source in alone.inputs:
        message = alone.refused(inputs=[source], naming=[source, "/x"], env=WITH_PLUGINS)
        assert "damaged" in message or "size of a chunk" in message


def test_the_codecs_are_shown(alone):
    add(alone, counts(100), 50)
    names = {name: item["filters"].removeprefix("shuffle+") for name, item in alone.described().items() if name != "/"}
    assert set(names.values()) == {"lzf", "zstd", "lz4", "blosc", "bitshuffle", "bitshuffle-lz4", "bitshuffle-zstd"}
    assert "bitshuffle-zstd" in alone.plait("info", "in0.h5").stdout


@pytest.mark.parametrize("library, bits", [("blosc", False), ("blosc:zstd", False), ("blosc:lz4hc", True)])
def test_pytables(alone, library, bits):
    wanted = tables.Filters(4, library, shuffle=not bits, bitshuffle=bits, fletcher32=True)
    parts = [np.rec.fromarrays([np.arange(rows), counts(rows, "f4", ())], names="id,energy") for rows in (3001, 77)]
    for part in parts:
        with tables.open_file(alone.next_input(), "w") as file:
            file.create_table("/", "events", part, filters=wanted)
    alone.concat().close()
    with tables.open_file(alone.out, "a") as out:
        assert out.root.events.filters == wanted
        out.root.events.append(parts[1])
        assert out.root.events.read().tolist() == np.concatenate([*parts, parts[1]]).tolist()


def test_pytables_ragged_rows(alone):
    rows = [list(range(length % 9)) for length in range(300)]
    for _ in range(2):
        with tables.open_file(alone.next_input(), "w") as file:
            ragged = file.create_vlarray("/", "x", tables.Int32Atom(), filters=tables.Filters(4, "blosc"))
            for row in rows:
                ragged.append(row)
    alone.concat_then_append().close()
    with tables.open_file(alone.out) as out:
        assert out.root.x.filters.complib == "blosc"
        assert [row.tolist() for row in out.root.x] == 2 * rows


@pytest.mark.parametrize("compression", ["zstd", "blosc_lz4", "blosc_zlib"])
def test_netcdf(alone, compression):
    """In a process of its own, as netCDF's plugins and hdf5plugin's would take each other's place."""
    alone.inputs = ["0.h5", "1.h5"]
    write = f"""
for number, rows in enumerate((1001, 502)):
    with netCDF4.Dataset(f"{{number}}.h5", "w") as file:
        file.createDimension("time"), file.createDimension("x", 7)
        more = dict(compression="{compression}", complevel=2, fletcher32=True, chunksizes=(300, 7))
        file.createVariable("v", "i4", ("time", "x"), **more)[:] = np.arange(7 * rows).reshape(-1, 7)
"""
    check = """
with netCDF4.Dataset("out.h5") as out, netCDF4.Dataset("0.h5") as first:
    assert np.array_equal(out["v"][:].ravel(), np.r_[:7007, :3514])
    assert {**out["v"].filters(), "shuffle": 0} == {**first["v"].filters(), "shuffle": 0}
"""
    python(alone, "import netCDF4, numpy as np" + write)
    alone.concat().close()
    python(alone, "import netCDF4, numpy as np" + check)


def python(job, code):
    subprocess.run(
        ["env", "-u", "HDF5_PLUGIN_PATH", sys.executable, "-c", code], cwd=job.folder, check=True, timeout=120
    )
