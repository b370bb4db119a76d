"""Sound files with unusual settings, as instruments and other libraries write them."""

import ctypes
import re
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t

from joining import same


def short_chunks(file, values, chunk, shuffle=False, lacking=0):
    """Each chunk ends with its last value inside the dataset, and the last one `lacking` values earlier."""
    data = file.create_dataset("x", values.shape, values.dtype, chunks=chunk, compression=4, shuffle=shuffle)
    parts = list(data.iter_chunks())
    for part in parts:
        inside = values[part]
        whole = np.zeros(chunk, values.dtype)
        whole[tuple(map(slice, inside.shape))] = inside
        count = np.ravel_multi_index([length - 1 for length in inside.shape], chunk) + 1
        kept = whole.ravel()[: count - (lacking if part is parts[-1] else 0)]
        raw = kept.view("u1").reshape(-1, values.itemsize).T if shuffle else kept
        data.id.write_direct_chunk([axis.start for axis in part], zlib.compress(raw.tobytes()))


@pytest.mark.parametrize(
    ("shape", "chunk", "shuffle"), [((3,), (2,), False), ((5, 7), (3, 4), True), ((50000,), (20000,), True)]
)
def test_a_last_chunk_may_end_with_its_values(run, shape, chunk, shuffle):
    values = np.arange(1, np.prod(shape) + 1, dtype="i4").reshape(shape)
    for _ in range(2):
        with run.file() as file:
            short_chunks(file, values, chunk, shuffle)
    with run.concat(inputs=run.inputs[:1], verify=False) as out:
        x = out["x"]
        last = x.id.read_direct_chunk(
            [(length - 1) // step * step for length, step in zip(x.shape, x.chunks, strict=True)]
        )
        assert len(zlib.decompress(last[1])) == np.prod(x.chunks) * values.itemsize
    with run.concat("--append", inputs=run.inputs[1:], verify=False) as out:
        same(out["x"], np.concatenate([values, values]))
    # verify has HDF5 read a sample, and HDF5 2 refuses the inputs.
    done = run.plait("verify", "out.h5", *run.inputs, expect=(0, 1))
    assert done.returncode == 0 or re.search(r"in\d.h5: /x: .*chunk size is incorrect", done.stderr)
    run.plait("extract", "-o", "last.h5", "--rows", f"{shape[0] - 1},0", "in0.h5")
    with h5py.File(run.folder / "last.h5") as out:
        same(out["x"], values[[-1, 0]])


def test_a_whole_last_chunk_is_still_copied(alone):
    with alone.file() as file:
        data = file.create_dataset("x", data=np.arange(50000), chunks=(20000,), compression=9)
        stored = data.id.read_direct_chunk((40000,))
    with alone.concat() as out:
        assert out["x"].id.read_direct_chunk((40000,)) == stored


def test_a_chunk_that_lacks_values_is_damaged(alone):
    with alone.file() as file:
        short_chunks(file, np.arange(7), (4,), lacking=1)
    alone.refused(naming=["in0.h5", "/x", "row 4", "damaged"])
    alone.plait.refuses("extract", "-o", "out.h5", "--rows", "6", "in0.h5", naming=["in0.h5", "/x", "damaged"])


def set_reference_fill(settings, stored_type, target):
    """h5py does not wrap this."""
    maps = Path("/proc/self/maps").read_text().splitlines()
    hdf5 = ctypes.CDLL(next(line.split()[-1] for line in maps if "libhdf5" in line and "_hl" not in line))
    address = ctypes.c_uint64(h5py.h5g.get_objinfo(target.id).objno[0])
    assert (
        hdf5.H5Pset_fill_value(ctypes.c_int64(settings.id), ctypes.c_int64(stored_type.id), ctypes.byref(address)) >= 0
    )


def test_a_fill_value_may_refer_to_an_object_made_later(run):
    for _ in range(2):
        with run.file({"refs/deep/empty": [0], "b": [1]}) as file:
            for name, target in [(b"refs/inner", "refs/deep/empty"), (b"cell", "refs/inner")]:
                settings = h5p.create(h5p.DATASET_CREATE)
                set_reference_fill(settings, h5t.STD_REF_OBJ, file[target])
                data = h5py.Dataset(h5d.create(file.id, name, h5t.STD_REF_OBJ, h5s.create_simple((2,)), settings))
                data[0] = file["b"].ref
    with run.concat() as out:
        assert [out[item].name for item in out["cell"]] == ["/b", "/refs/inner"] * 2
        assert [out[item].name for item in out["refs/inner"]] == ["/b", "/refs/deep/empty"] * 2


@pytest.mark.parametrize(("pixel", "options"), [(0.5, []), ([0.5], ["--once", "/pixel"])])
def test_one_value_attached_as_a_scale_is_no_dimension(run, pixel, options):
    for _ in range(2):
        with run.file({"image": np.ones((2, 2)), "dark": np.zeros((2, 2)), "pixel": pixel}) as file:
            file["pixel"].make_scale()
            for name in ("image", "dark"):
                file[name].dims[0].attach_scale(file["pixel"])
    with run.concat("--exclude", "/dark", *options) as out:
        same(out["image"], np.ones((4, 2)))
        same(out["image"].dims[0][0], pixel)
        assert [out[user].name for user, _ in out["pixel"].attrs["REFERENCE_LIST"]] == ["/image"]


def never_filled(file, rows, written):
    settings = h5p.create(h5p.DATASET_CREATE)
    settings.set_chunk((1000,))
    settings.set_fill_value(np.array(-9))
    settings.set_fill_time(h5d.FILL_TIME_NEVER)
    h5py.Dataset(h5d.create(file.id, b"x", h5t.STD_I64LE, h5s.create_simple((rows,)), settings))[:written] = 5


def test_a_fill_value_that_is_never_written_is_kept(run):
    with run.file() as file:
        never_filled(file, 10**6, 1000)
    with run.file() as file:
        file.create_dataset("x", (3000,), "i8", chunks=(1000,))
    with run.concat() as out:
        x = out["x"]
        assert (x.fillvalue, x.id.get_create_plist().get_fill_time()) == (-9, h5d.FILL_TIME_NEVER)
        # The first input's holes leave a reader's buffer alone, and the second's are zeros.
        values = np.full(x.shape, 7)
        x.read_direct(values)
        np.testing.assert_array_equal(values, np.repeat([5, 7, 0], [1000, 10**6 - 1000, 3000]))


COMMENTS = {b"/": b"night 1", b"g": b"detector", b"g/x": "kalibriert, \u00b5s".encode(), b"g/y": b"", b"g/z": b"raw"}


def commented(run, comments):
    with run.file({"g/x": [1], "g/y": [2], "g/z": [3]}) as file:
        for path, text in comments.items():
            if text:
                file.id.set_comment(path, text)


def test_comments_are_kept_from_the_first_input_that_has_them(run):
    commented(run, {**COMMENTS, b"g/z": b""})
    commented(run, COMMENTS)
    commented(run, {**COMMENTS, b"g": b"another"})
    with run.concat() as out:
        assert {path: out.id.get_comment(path) for path in COMMENTS} == COMMENTS
    run.warned("in2.h5", "comment", "/g")


def test_an_append_brings_new_comments(run):
    commented(run, {})
    commented(run, COMMENTS)
    run.concat(inputs=run.inputs[:1]).close()
    with run.concat("--append", inputs=run.inputs[1:]) as out:
        assert {path: out.id.get_comment(path) for path in COMMENTS} == COMMENTS
    assert "warning" not in run.done.stderr
