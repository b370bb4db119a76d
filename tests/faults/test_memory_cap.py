"""The tests of damaged input once more, with little memory: no size that a file claims may be taken on trust."""

import os
import resource

import h5py
import numpy as np
import pytest

from programs import run, sanitized

CAP_MIB = 512


def run_capped(program, *args):
    """A sanitizer maps terabytes for itself, so there it has to keep the cap; passing that ends the program."""
    if sanitized(program):
        caps = f"allocator_may_return_null=0:max_allocation_size_mb={CAP_MIB}:hard_rss_limit_mb={CAP_MIB}"
        run(program, *args, env={"ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:{caps}"})
    else:
        run(program, *args, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP_MIB << 20,) * 2))


@pytest.mark.parametrize("program", ["test_codec", "test_codec_framing", "test_lime_fuzz", "test_damaged_records"])
def test_chunks_lime_and_records(program):
    run_capped(program)


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_hdf5_headers_and_indexes(tmp_path, libver):
    path = tmp_path / f"{libver}.h5"
    with h5py.File(path, "w", libver=libver) as file:
        for number, most in enumerate([None, (None, 2), (None, None)] * 4):
            dataset = file.create_dataset(f"g/{number}", data=np.ones((300, 2)), chunks=(1, 2), maxshape=most)
            dataset.attrs["number"] = number
    run_capped("h5_damage", path)
