"""Files made with HDF5's rarer settings, as programs other than plait make them."""

import ctypes
from pathlib import Path

import h5py
import numpy as np
from h5py import h5d, h5f, h5p, h5s, h5t, h5z

# For the calls that h5py does not wrap.
MAPPED = [line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
HDF5 = ctypes.CDLL(next(name for name in MAPPED if "libhdf5" in name and "_hl" not in name))

SHARED_SPACES, SHARED_OTHERS = 1 << 1, 1 << 3 | 1 << 5 | 1 << 11 | 1 << 12
FILTERS = {
    "shuffle": lambda form: form.set_shuffle(),
    "gzip": lambda form: form.set_deflate(1),
    "fletcher32": lambda form: form.set_fletcher32(),
    "lzf": lambda form: form.set_filter(h5z.FILTER_LZF, h5z.FLAG_OPTIONAL),
    "szip": lambda form: form.set_szip(h5z.SZIP_NN_OPTION_MASK, 8),
    "nbit": lambda form: form.set_filter(h5z.FILTER_NBIT, h5z.FLAG_OPTIONAL),
    "scaleoffset": lambda form: form.set_scaleoffset(h5z.SO_INT, 0),
    "three bits": lambda form: form.set_scaleoffset(h5z.SO_INT, 3),
    "one decimal": lambda form: form.set_scaleoffset(h5z.SO_FLOAT_DSCALE, 1),
}


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def create_file(path, *, shared=0, strategy=None, persist=False, libver=h5f.LIBVER_EARLIEST, user_block=0):
    creation, access = h5p.create(h5p.FILE_CREATE), h5p.create(h5p.FILE_ACCESS)
    if shared:
        assert HDF5.H5Pset_shared_mesg_nindexes(ctypes.c_int64(creation.id), 1) == 0
        assert HDF5.H5Pset_shared_mesg_index(ctypes.c_int64(creation.id), 0, shared, 8) == 0
    if strategy is not None:
        creation.set_file_space_strategy(strategy, persist, 1)
    creation.set_userblock(user_block)
    access.set_libver_bounds(libver, h5f.LIBVER_LATEST)
    return h5py.File(h5f.create(bytes(path), h5f.ACC_TRUNC, creation, access))


def random_file_settings(rng):
    return {
        "shared": pick(rng, [0, 0, 0, 0, SHARED_OTHERS, SHARED_SPACES, SHARED_SPACES | SHARED_OTHERS]),
        "strategy": pick(rng, [None, h5f.FSPACE_STRATEGY_FSM_AGGR, h5f.FSPACE_STRATEGY_PAGE]),
        "persist": rng.random() < 0.7,
        "libver": pick(rng, [h5f.LIBVER_EARLIEST, h5f.LIBVER_V18, h5f.LIBVER_V110]),
        "user_block": pick(rng, [0, 0, 4096]),
    }


def create_dataset(
    file, path, values, chunks, *, filters=(), plain_edges=False, alloc=None, fill_time=None, fill=None, stored=None
):
    """One that can grow. Rows of a masked array that are masked stay unwritten. `stored` is the type in the file."""
    form = h5p.create(h5p.DATASET_CREATE)
    form.set_chunk(chunks)
    if fill is not None:
        form.set_fill_value(np.array(fill, values.dtype))
    for name in filters:
        FILTERS[name](form)
    if plain_edges:
        assert HDF5.H5Pset_chunk_opts(ctypes.c_int64(form.id), 2) == 0
    if alloc is not None:
        form.set_alloc_time(alloc)
    if fill_time is not None:
        form.set_fill_time(fill_time)
    space = h5s.create_simple(values.shape, (h5s.UNLIMITED, *values.shape[1:]))
    group, _, name = path.rpartition("/")
    parent = file.require_group(group or "/")
    stored = stored or h5t.py_create(values.dtype, logical=True)
    dataset = h5py.Dataset(h5d.create(parent.id, name.encode(), stored, space, form))
    written = len(values) - np.ma.count_masked(values) // max(1, values[:1].size)
    if written:
        dataset[:written] = np.asarray(values[:written])
    return dataset


def leave_free_space(file):
    """Full of bytes that are no fill value."""
    file["freed"] = np.full(50000, -2)
    file["after/freed"] = np.ones(600)
    file.flush()
    del file["freed"]


def chunk_masks(dataset):
    return [dataset.id.read_direct_chunk((row,))[0] for row in range(0, len(dataset), dataset.chunks[0])]
