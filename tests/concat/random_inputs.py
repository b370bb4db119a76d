"""Seeded random input files for `plait concat`: many shapes, types and layouts in each, with what they must join to."""

import math

import h5py
import numpy as np

from plugin_filters import HAS_PLUGINS, random_codec

TEXT = h5py.string_dtype()
# One of each form that plait keeps in the heap itself.
VARIABLE = [
    TEXT,
    h5py.string_dtype("ascii"),
    *map(h5py.vlen_dtype, ["u1", "i4", "f8", np.dtype([("t", "f4"), ("n", "i2")])]),
    [("id", "i2"), ("name", TEXT)],
    [("names", TEXT, (2,)), ("n", "u1"), ("in", [("name", TEXT), ("e", "f4")]), ("last", "i8")],
    [("n", "u1"), ("pulse", h5py.vlen_dtype("i2")), ("name", TEXT), ("tag", "S3")],
]

# The types in each family have a lossless common type.
FAMILIES = [
    *(
        [name]
        for name in ("i1", "u1", "<i2", ">u2", "i4", ">i4", "u4", "i8", ">u8", "f2", "f4", ">f4", "f8", "c8", "?")
    ),
    ["i1", ">i2", "i4", "i8"],
    ["u1", "u2", ">u4", "u8"],
    ["u1", "i1", "u4", ">i2"],
    ["f4", ">f8", "f8"],
    ["S5"],
    ["S1", "S7", h5py.string_dtype("utf-8", 40)],
    *([dtype] for dtype in VARIABLE),
    ["S6", TEXT],
    ["V7"],
    [h5py.enum_dtype({"off": 0, "on": 1, "hot": 2}, "i2")],
    [[("id", "u4"), ("at", "f4", (3,)), ("tag", "S3")]],
    [
        [("n", "i2"), ("in", [("e", "f4"), ("kind", "S2")])],
        np.dtype([("in", [("kind", "S6"), ("e", ">f8")]), ("n", "i4")], align=True),
    ],
]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_word(rng, most):
    return bytes(rng.integers(97, 123, rng.integers(0, most + 1), "u1"))


def random_values(rng, dtype, shape):
    count, ragged = math.prod(shape), h5py.check_vlen_dtype(dtype)
    if dtype.subdtype:
        return random_values(rng, dtype.base, shape + dtype.shape)
    values = np.zeros(count, dtype)
    if dtype.names:
        for name in dtype.names:
            values[name] = random_values(rng, dtype[name], (count,))
    elif dtype.kind == "S" or ragged in (str, bytes):
        words = [random_word(rng, dtype.itemsize if dtype.kind == "S" else 30) for _ in range(20)]
        values[:] = np.array(words, dtype)[rng.integers(20, size=count)]
    elif ragged is not None:
        least = 1 if np.dtype(ragged).names else 0  # h5py 3.7 cannot read an empty sequence of compounds
        for index in range(count):
            values[index] = rng.integers(0, 99, rng.integers(least, 6)).astype(ragged)
    elif dtype.kind == "b" or h5py.check_enum_dtype(dtype):
        values[:] = rng.integers(0, 2, count)
    elif dtype.kind in "fc":
        values[:] = rng.normal(0, 100, count)
    elif dtype.kind == "V" or rng.random() < 0.3:
        values = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
    else:
        values[:] = rng.poisson(5, count)
    return values.reshape(shape)


def random_layout(rng, dtype, rows, tail):
    """Arguments for create_dataset."""
    if rng.random() < 0.25 or 0 in tail:
        return {}
    across = tail if rng.random() < 0.6 else tuple(int(rng.integers(max(1, n // 4), n + 1)) for n in tail)
    layout = {"chunks": (int(rng.integers(max(1, rows // 40), rows + 3)), *across), "maxshape": (None, *tail)}
    if dtype.hasobject:
        return layout | pick(rng, [{}, {"compression": 4}, random_codec(rng, dtype)])
    if rng.random() < (0.7 if HAS_PLUGINS else 0.2):
        layout |= random_codec(rng, dtype)
    elif rng.random() < 0.7:
        layout["compression"] = int(rng.integers(1, 10))
    layout["shuffle"] = bool(rng.random() < 0.5)
    if rng.random() < 0.2:
        layout["fletcher32"] = True
    elif dtype.kind in "iu" and dtype.isnative and not dtype.metadata and rng.random() < 0.1:
        layout["scaleoffset"] = 0
    return layout


def write_box(dataset, box, values):
    """As dataset[box] = values[box], which h5py gets wrong for some ragged arrays."""
    space = dataset.id.get_space()
    space.select_hyperslab(tuple(part.start for part in box), values[box].shape)
    dataset.id.write(h5py.h5s.create_simple(values[box].shape), space, values[box].copy())


def write_dataset(rng, file, path, values, layout):
    """Leaves some rows of some numeric datasets unwritten, under a fill value of their own."""
    if "scaleoffset" in layout:
        values = values % 16  # HDF5 1.14.6 cannot read such a chunk whose values need every bit of their type
    holey = values.dtype.kind in "iuf" and not values.dtype.metadata and rng.random() < 0.25
    fill = {"fillvalue": int(rng.integers(0, 4))} if holey else {}
    dataset = file.create_dataset(path, values.shape, values.dtype, **layout, **fill)
    start, stop = sorted(rng.integers(0, len(values) + 1, 2)) if holey else (0, len(values))
    if values[start:stop].size:
        write_box(dataset, (slice(start, stop), *(slice(0, size) for size in values.shape[1:])), values)
    return dataset[()]


def add_joined_dataset(rng, files, path):
    """Returns the values of each input that has rows, or an empty part if none has."""
    family = [np.dtype(name) for name in pick(rng, FAMILIES)]
    tail = pick(rng, [(), (), (1,), (1,), (3,), (17,), (300,), (4, 5), (2, 1, 3)])
    elements = pick(rng, [30, 300] if any(dtype.hasobject for dtype in family) else [30, 3000, 3000, 100_000])
    most_rows = max(2, elements // math.prod(tail))
    # Half of the datasets are laid out alike everywhere, and half of those in whole chunks, which can be copied.
    shared = random_layout(rng, max(family, key=lambda dtype: dtype.hasobject), most_rows // 2, tail)
    shared.pop("scaleoffset", None)
    alike, whole_chunks = rng.random(2) < 0.5
    parts = []
    for file in files:
        dtype, rows = pick(rng, family), int(rng.integers(1, most_rows + 1))
        if alike and whole_chunks and shared:
            rows = shared["chunks"][0] * int(rng.integers(1, 4))
        luck = rng.random()
        if luck < 0.1 and (parts or file is not files[-1]):
            continue
        if luck < 0.2:
            rows = 0
        layout = shared if alike else random_layout(rng, dtype, rows, tail)
        parts.append(write_dataset(rng, file, path, random_values(rng, dtype, (rows, *tail)), layout))
    return [part for part in parts if len(part)] or parts[:1]


def add_ruled_datasets(rng, files):
    """Datasets for each rule by path. Returns the options, and each path's expected values."""
    constant, stacked, lengths, targets, pointers = rng.random((50, 2)), [], [], [], []
    for file in files:
        rows = int(rng.integers(1, 5000))
        stacked.append(rng.integers(0, 99, (2, 3)))
        lengths.append(rng.integers(0, 9, rows))
        pointers.append(rng.integers(0, rows, rng.integers(1, 900)))
        ends = np.cumsum(lengths[-1])
        for path, values in {
            "rules/once/x": constant,
            "rules/stack/x": stacked[-1],
            "rules/offsets/x": ends.astype("u4"),
            "rules/indptr/x": np.append(0, ends).astype(">i4"),
            "rules/rebase/x": pointers[-1].astype("u2"),
        }.items():
            layout = random_layout(rng, values.dtype, len(values), values.shape[1:])
            file.create_dataset(path, data=values, **layout)
        targets.append(rows)
    all_ends = np.cumsum(np.concatenate(lengths))
    options = [word for rule in ("once", "stack", "offsets", "indptr") for word in (f"--{rule}", f"/rules/{rule}/x")]
    return [*options, "--rebase", "/rules/rebase/x=/rules/offsets/x"], {
        "rules/once/x": constant,
        "rules/stack/x": np.stack(stacked),
        "rules/offsets/x": all_ends,
        "rules/indptr/x": np.append(0, all_ends),
        "rules/rebase/x": np.concatenate([rows + sum(targets[:index]) for index, rows in enumerate(pointers)]),
    }


def assert_joined(got, parts, path):
    if got.dtype.names:
        assert set(got.dtype.names) == set(parts[0].dtype.names), path
        for name in got.dtype.names:
            assert_joined(got[name], [part[name] for part in parts], f"{path}.{name}")
        return
    assert got.shape == (sum(map(len, parts)), *parts[0].shape[1:]), path
    if got.dtype.kind in "OSV":
        assert [bytes(item) for item in got.flat] == [bytes(item) for part in parts for item in part.flat], path
    else:
        assert all(np.can_cast(part.dtype, got.dtype) for part in parts), f"{path}: {got.dtype} is too narrow"
        np.testing.assert_array_equal(got, np.concatenate([part.astype(got.dtype) for part in parts]), path)


def random_options(rng):
    storage = [[], [], ["--compress", "none"], ["--compress", "gzip"], ["--compress", "gzip:6"], ["--contiguous"]]
    if HAS_PLUGINS:
        storage += [[], [], [], ["--compress", "zstd"], ["--compress", "zstd:7"]]
    options = list(pick(rng, storage))
    if "--contiguous" not in options:
        options += pick(rng, [[], ["--chunk", "1KiB"], ["--chunk", "5000"], ["--chunk", "64KiB"]])
    options += pick(rng, [[], ["--memory", "1MiB"], ["--memory", "3MiB"]])
    return [*options, "--threads", pick(rng, [1, 2, 3]), "--io", pick(rng, ["posix", "mpiio"]), "--no-sync"]
