"""Strings and ragged rows, whose heap plait writes itself. HDF5 must read, change and extend the result."""

import itertools
import re
import struct
import subprocess

import h5py
import numpy as np
import pytest
from h5py import h5f, h5p
from random_inputs import VARIABLE, assert_joined, random_values, write_box
from test_concat_memory import capped

from joining import TEXT, Job, same

GROWING = {"chunks": (50,), "maxshape": (None,)}


def put(dataset, values, start=0):
    """As dataset[start:] = values, which h5py gets wrong for some ragged arrays."""
    whole = np.concatenate([values[:1]] * start + [values])
    write_box(dataset, (slice(start, len(whole)), *(slice(0, size) for size in values.shape[1:])), whole)


def add(file, path, values, **layout):
    dataset = file.create_dataset(path, values.shape, values.dtype, **layout)
    if values.size:
        put(dataset, values)
    return values


def words(prefix, count):
    return np.array([f"{prefix}{row}{'.' * (row % 23)}".encode() for row in range(count)], TEXT)


def collection_sizes(path):
    raw = path.read_bytes()
    return [struct.unpack_from("<Q", raw, found.end())[0] for found in re.finditer(b"GCOL\1\0\0\0", raw)]


def tool(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout


@pytest.mark.parametrize(
    ("ranks", "options"),
    [
        (None, "--threads 3 --memory 1MiB"),
        (2, "--compress gzip --chunk 4KiB"),
        (3, "--contiguous --io mpiio"),
        (5, "--compress gzip"),
    ],
)
def test_hdf5_reads_changes_and_extends_every_type(tmp_path, ranks, options):
    rng, job = np.random.default_rng(ranks or 1), Job(tmp_path, ranks)
    parts = {f"d{number}": [] for number in range(len(VARIABLE))}
    for rows in 700, 0, 3:
        with job.file(userblock_size=1024) as file:
            for (path, seen), dtype in zip(parts.items(), VARIABLE, strict=True):
                seen.append(add(file, path, random_values(rng, np.dtype(dtype), (rows, 2))))
    assert {item["method"] for item in job.described(*options.split()).values() if "method" in item} == {"recode"}
    job.concat(*options.split(), "--no-sync").close()
    tool("h5repack", job.out, tmp_path / "repacked.h5")
    assert "error" not in tool("h5dump", job.out)

    changed = {}
    with h5py.File(job.out, "r+") as out, h5py.File(tmp_path / "repacked.h5") as repacked:
        for path, seen in parts.items():
            assert_joined(out[path][()], seen, path)
            assert_joined(repacked[path][()], seen, path)
            values, other = np.concatenate(seen), random_values(rng, seen[0].dtype, (600, 2))
            put(out[path], other[:1], 701)
            put(out[path], other, 5)  # empties whole collections
            changed[path] = [values[:5], other, values[605:701], other[:1], values[702:]]
            if out[path].chunks:
                out[path].resize(706 + 600, 0)
                put(out[path], np.concatenate([other[:3], other]), 703)
                changed[path] += [other[:3], other]
        del out["d0"], changed["d0"]
    with h5py.File(job.out) as out:
        for path, expected in changed.items():
            assert_joined(out[path][()], expected, path)


def test_null_and_empty_strings_stay_apart(run):
    for _ in range(2):
        with run.file() as file:
            file.create_dataset("s", (3,), TEXT)[:2] = ["", "a"]
    run.concat().close()
    assert '"", "a", NULL, "", "a", NULL' in tool("h5dump", run.out)


def test_collections_stay_small_beside_large_values(alone):
    values = np.concatenate([words("a", 9000), [b"x" * 3_000_000], words("b", 9000), [b""] * 70_000]).astype(TEXT)
    alone.files({"s": values})
    with alone.concat("--memory", "2MiB") as out:
        same(out["s"], values)
    sizes = sorted(collection_sizes(alone.out))
    assert sizes[0] >= 4096 and sizes[-2] <= 40_000 and sizes[-1] < 3_000_100


def test_holes_and_growth_read_as_the_fill_value(run):
    for number in range(3):
        with run.file() as file:
            for path, fill in ("filled", "none"), ("plain", None):
                file.create_dataset(path, (1030,), TEXT, fillvalue=fill, **GROWING)[:7] = words(number, 7)
            file.create_dataset("huge", (10**12,), TEXT, **GROWING)[10**9] = "far"
    expected = np.full(3100, b"none", object)
    for number in range(3):
        expected[1030 * number :][:7] = words(number, 7)
    run.concat(verify=False).close()
    with h5py.File(run.out, "r+") as out:
        assert out["huge"].id.get_num_chunks() == 3 and out["huge"][2 * 10**12 + 10**9] == b"far"
        same(out["plain"], np.where(expected == b"none", b"", expected)[:3090])
        out["filled"].resize((3100,))
        for row in 8, 1029, 3091:  # each deletes its own copy of the fill value
            out["filled"][row] = expected[row] = b"changed"
    with h5py.File(run.out) as out:
        same(out["filled"], expected)


@pytest.mark.parametrize("storage", ["--chunk=200", "--contiguous"])
def test_tiles(run, storage):
    whole = words("t", 23 * 17).reshape(23, 17)
    for rows, columns in itertools.product([slice(0, 9), slice(9, 23)], [slice(0, 10), slice(10, 17)]):
        with run.file({"s": whole[rows, columns]}) as file:
            file["s"].attrs["corner"] = [rows.start, columns.start]
    with run.concat("--tile-offset", "corner", storage) as out:
        same(out["s"], whole)


@pytest.mark.parametrize("axis", [0, 1])
def test_an_append_stores_no_value_twice(run, axis):
    parts = [words(f"part{number}-", 6 * length).reshape(6, length) for number, length in enumerate([5, 2, 90, 41])]
    parts = [part if axis else part.T for part in parts]
    for part in parts:
        with run.file() as file:
            add(file, "s", part, chunks=(4, 4), maxshape=(None, None), compression=1, fillvalue="none")
    (run.folder / run.inputs[0]).rename(run.out)
    for more in run.inputs[1:2], run.inputs[2:]:
        run.concat("--append", "--axis", axis, inputs=more).close()
    with h5py.File(run.out) as out:
        same(out["s"], np.concatenate(parts, axis))
    assert len(re.findall(rb"part\d-", run.out.read_bytes())) == sum(part.size for part in parts)


@pytest.mark.parametrize(
    ("setting", "method"),
    [
        (lambda creation: creation.set_userblock(2048), "recode"),
        (lambda creation: creation.set_sizes(4, 8), "hdf5"),
        (lambda creation: creation.set_file_space_strategy(h5f.FSPACE_STRATEGY_PAGE, False, 1), "hdf5"),
        (lambda creation: creation.set_file_space_strategy(h5f.FSPACE_STRATEGY_FSM_AGGR, True, 1), "hdf5"),
    ],
    ids=["user block", "short addresses", "pages", "free lists"],
)
def test_an_append_to_a_file_with_rare_settings(alone, setting, method):
    creation, old, new = h5p.create(h5p.FILE_CREATE), words("old", 70), words("new", 400)
    setting(creation)
    with h5py.File(h5f.create(bytes(alone.out), h5f.ACC_TRUNC, creation)) as out:
        add(out, "g/s", old, **GROWING)
        out["freed"], out["last"] = np.full(9000, -2), [1]
        out.flush()
        del out["freed"]
    alone.files({"g/s": new, "h/added": new})
    options = ["--append", "--contiguous-below", "1MiB"]
    assert [alone.described(*options)[path]["method"] for path in ("/g/s", "/h/added")] == [method] * 2
    alone.concat(*options).close()
    with h5py.File(alone.out, "r+") as out:
        out["g/s"][100:] = out["h/added"][30:] = words("changed", 370)
    with h5py.File(alone.out) as out:
        same(out["g/s"], np.concatenate([old, new[:30], words("changed", 370)]))
        same(out["h/added"], np.concatenate([new[:30], words("changed", 370)]))


def test_an_extract_in_many_windows(run):
    values = words("row", 40_000)
    with run.file({"plain": values}) as file:
        add(file, "filled", values, fillvalue="none")
    run.plait("extract", "-o", "out.h5", "--rows", "7:40000,0:3", "--memory", "1MiB", *run.inputs)
    with h5py.File(run.out) as out:
        for path in "plain", "filled":
            same(out[path], np.concatenate([values[7:], values[:3]]))


def test_large_rows_after_small_ones_stay_within_the_budget(alone):
    """80 MiB in one chunk of descriptors, which is over the cap."""
    with alone.file() as file:
        rows = file.create_dataset("r", (20_080,), h5py.vlen_dtype("u1"), chunks=(65_536,), maxshape=(None,))
        for row in range(80):
            rows[20_000 + row] = np.full(1 << 20, row, "u1")
    options = ["--memory", "8MiB", "--threads", "1", "--no-sync"]
    with alone.concat(*options, verify=False, **capped()) as out:
        assert all(np.array_equal(got, np.full(1 << 20, row)) for row, got in enumerate(out["r"][20_000:]))
        assert out["r"].shape == (20_080,) and not any(map(len, out["r"][:20_000]))
    alone.plait("extract", "-o", "some.h5", "--rows", "20001:20080", *options, *alone.inputs, **capped())
    with h5py.File(alone.folder / "some.h5") as some:
        assert [(len(row), row[-1]) for row in some["r"]] == [(1 << 20, row) for row in range(1, 80)]


def test_wide_texts_that_become_strings_stay_within_the_budget(alone):
    """They are 120 MB as they are stored."""
    with alone.file() as file:
        file.create_dataset("s", (2000,), "S60000", chunks=(10,), compression=1)[::10] = b"wide"
    alone.files({"s": words("string", 3)})
    with alone.concat("--memory", "8MiB", "--threads", "1", "--no-sync", verify=False, **capped()) as out:
        same(out["s"], np.array(([b"wide"] + [b""] * 9) * 200 + [*words("string", 3)], TEXT))


def test_one_thread_gives_the_same_bytes_twice(alone):
    alone.files({"s": words("a", 50_000)}, {"s": words("b", 9)})
    outputs = set()
    for _ in range(2):
        alone.concat("--force", "--threads", "1", "--memory", "1MiB", "--no-sync").close()
        outputs.add(alone.out.read_bytes())
    assert len(outputs) == 1


def test_arrays_of_compounds_keep_their_strings(tmp_path):
    """Older HDF5 loses them if it writes several such arrays at once, and references send the rows through HDF5."""
    record = np.dtype([("pairs", [("name", TEXT)], 2), ("to", h5py.ref_dtype), ("rest", "i8", 8)])
    values, job = np.zeros((3, 2), record), Job(tmp_path)
    values["pairs"]["name"] = words("name", 12).reshape(3, 2, 2)
    with job.file() as file:
        values["to"] = file.ref
        dataset = file.create_dataset("x", values.shape, record)
        for row, column in np.ndindex(values.shape):
            write_box(dataset, (slice(row, row + 1), slice(column, column + 1)), values)
        file.attrs["one"] = values[0, :1]
    with job.concat(inputs=job.inputs * 2) as out:
        assert out["x"][:]["pairs"].tolist() == values["pairs"].tolist() * 2
        assert out.attrs["one"]["pairs"].tolist() == values["pairs"][0, :1].tolist()

    job.out.unlink()
    with h5py.File(tmp_path / job.inputs[0], "r+") as file:
        if h5py.version.hdf5_version_tuple >= (1, 14, 6):
            file.attrs["all"] = values[0]
        else:  # h5py would damage it, so it stays unwritten
            stored = file["x"].id.get_type()
            h5py.h5a.create(file.id, b"all", stored, h5py.h5s.create_simple((2,))).close()
        names = file.attrs["all"]["pairs"].tolist()
    done = job.plait("concat", *job.arguments([], None), expect=None)
    if done.returncode:
        assert "attribute all" in done.stderr and "HDF5 1.14.6" in done.stderr and not job.out.exists()
    else:
        with h5py.File(job.out) as out:
            assert out.attrs["all"]["pairs"].tolist() == names
