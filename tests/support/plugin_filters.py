"""The codecs beyond gzip that this Python's h5py can write and read: lzf, and the others where it has hdf5plugin."""

import contextlib

import h5py

LZF, BLOSC, LZ4, BITSHUFFLE, ZSTD = 32000, 32001, 32004, 32008, 32015

# PyTables puts its Blosc filter in the place of hdf5plugin's, which in 6.0 crashes on a chunk that does not shrink.
with contextlib.suppress(ImportError):
    import hdf5plugin  # noqa: F401
    import tables  # noqa: F401

HAS_PLUGINS = all(h5py.h5z.filter_avail(number) for number in (BLOSC, LZ4, BITSHUFFLE, ZSTD))


def plugin(number, *values):
    return {"compression": number, "compression_opts": values}


# Arguments for create_dataset. Blosc's values end with a level, a shuffle and a compressor; bitshuffle's are the
# elements in a block, a compressor and a level.
CODECS = {"lzf": {"compression": "lzf"}}
if HAS_PLUGINS:
    CODECS |= {
        "zstd": plugin(ZSTD, 1),
        "lz4": plugin(LZ4, 0),
        "lz4 in blocks": plugin(LZ4, 1000),
        "blosclz": plugin(BLOSC, 0, 0, 0, 0, 5, 1, 0),
        "blosc lz4 bits": plugin(BLOSC, 0, 0, 0, 0, 3, 2, 1),
        "blosc zstd": plugin(BLOSC, 0, 0, 0, 0, 2, 0, 5),
        "bitshuffle": plugin(BITSHUFFLE, 0, 0),
        "bitshuffle lz4": plugin(BITSHUFFLE, 0, 2),
        "bitshuffle zstd": plugin(BITSHUFFLE, 72, 3, 2),
    }


def random_codec(rng, dtype):
    """Blosc's plugin crashes on variable-length values, whose size HDF5 does not tell it."""
    choices = [codec for codec in CODECS.values() if not (dtype.hasobject and codec["compression"] == BLOSC)]
    return choices[rng.integers(len(choices))]
