"""Seeded HDF5 files that hold every layout and kind of chunk index."""

import ctypes

import h5py
import numpy as np

# h5py has no call for this option; its own extension module leads to the HDF5 that it uses.
SET_CHUNK_OPTIONS = ctypes.CDLL(h5py.h5p.__file__).H5Pset_chunk_opts
PLAIN_EDGES = 2
TYPES = ["u1", "<i4", ">i4", "f8", "S5", np.dtype([("n", "i2"), ("e", "f4", (2,))])]
FILTERS = [{}, {}, {"compression": 1}, {"compression": 4, "shuffle": True}, {"fletcher32": True}]


def pick(rng, options):
    return options[rng.integers(len(options))]


def noise(rng, shape, dtype):
    dtype = np.dtype(dtype)
    return rng.integers(1, 5, (*shape, dtype.itemsize), "u1").view(dtype).reshape(shape)


def settings():
    return h5py.h5p.create(h5py.h5p.DATASET_CREATE)


def add_chunked(rng, group, name):
    """Few shapes after the first axis, so that datasets often differ only in their rows."""
    shape = (pick(rng, [0, 1, 4, 5, 23, 130]), *pick(rng, [(), (), (5,), (4, 3)]))
    chunks = (pick(rng, [1, 4]), *(pick(rng, [2, 3]) for _ in shape[1:]))
    most = tuple(pick(rng, [None, max(length, 4), length + 9]) for length in shape)
    dcpl = settings()
    filters = pick(rng, FILTERS)
    if rng.random() < 0.2:
        dcpl.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    dtype = np.dtype(pick(rng, TYPES))
    fill = pick(rng, [None, None, 7, 8]) if dtype.kind in "iuf" else None
    dataset = group.create_dataset(
        name, shape, dtype, chunks=chunks, maxshape=most, fillvalue=fill, dcpl=dcpl, **filters
    )
    for _ in range(pick(rng, [0, 1, 5]) if shape[0] else 0):
        starts = [rng.integers(length) for length in shape]
        part = tuple(slice(start, rng.integers(start, length) + 1) for start, length in zip(starts, shape))
        dataset[part] = noise(rng, dataset[part].shape, dtype)
    if shape[0] and rng.random() < 0.5:
        dataset[...] = noise(rng, shape, dtype)
    if rng.random() < 0.2:
        dataset.resize(shape[0] // 2, axis=0)
    return dataset


def add_unchunked(rng, group, name):
    shape = pick(rng, [(), (0,), (3,), (8,), (2, 5), (7, 5), (3, 0), None])
    dtype = pick(rng, TYPES)
    if shape is None:
        return group.create_dataset(name, data=h5py.Empty(dtype))
    dcpl = settings()
    if rng.random() < 0.2:
        dcpl.set_layout(h5py.h5d.COMPACT)
    dataset = group.create_dataset(name, shape, dtype, dcpl=dcpl, track_order=pick(rng, [False, True]))
    if rng.random() < 0.8 and dataset.size:
        dataset[...] = noise(rng, shape, dtype)
    return dataset


def add_attributes(rng, item):
    for index in rng.permutation(pick(rng, [0, 0, 0, 1, 1, 2, 11])):
        item.attrs[f"a{index}"] = pick(rng, [1, 2, np.bytes_("GeV"), [0.5, 1.5], h5py.Empty("f4"), "one", "two"])


def add_plain_edges(file, name, most):
    dcpl = settings()
    dcpl.set_chunk((4, 4))
    dcpl.set_shuffle()
    dcpl.set_deflate(1)
    assert SET_CHUNK_OPTIONS(ctypes.c_int64(dcpl.id), PLAIN_EDGES) == 0
    space = h5py.h5s.create_simple((10, 9), tuple(length or h5py.h5s.UNLIMITED for length in most))
    h5py.h5d.create(file.id, name.encode(), h5py.h5t.NATIVE_INT32, space, dcpl)
    file[name][...] = np.arange(90).reshape(10, 9)


def add_large_indexes(rng, file):
    """Each has several levels or pages."""
    for name, most in {"fixed": (1500, 3), "rows": (None, 3), "columns": (1500, None), "both": (None, None)}.items():
        filters = pick(rng, FILTERS[1:3])
        dataset = file.create_dataset(f"large/{name}", (1500, 3), "u1", chunks=(1, 1), maxshape=most, **filters)
        for start in (1400, 0):
            dataset[start : start + pick(rng, [30, 700])] = 1


def write_mixed(path, seed, count=60, **options):
    rng = np.random.default_rng(seed)
    with h5py.File(path, "w", **options) as file:
        groups = [file]
        for index in rng.permutation(count):
            parent, name = pick(rng, groups), f"{pick(rng, ['x', 'é', 'a.b'])}{index}"
            if index % 12 == 0:
                groups.append(parent.create_group(name, track_order=pick(rng, [False, True])))
                add_attributes(rng, groups[-1])
            elif index % 12 == 1:
                parent[name] = h5py.SoftLink(pick(rng, ["/nowhere", "x2", "/"]))
            else:
                add_attributes(rng, pick(rng, [add_chunked, add_chunked, add_unchunked])(rng, parent, name))
        for filters in FILTERS[1:3]:
            file.create_dataset(f"single{len(filters)}", data=np.arange(50), chunks=(50,), **filters)
        masked = file.create_dataset("masked", (8,), "u1", chunks=(4,), compression=1)
        masked.id.write_direct_chunk((4,), b"abcd", filter_mask=1)
        add_large_indexes(rng, file)
    return path
