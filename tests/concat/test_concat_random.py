"""Joins seeded random files with random options, and compares every value with what h5py reads from the inputs.

PLAIT_SEEDS=100:600 runs other seeds.
"""

import os

import h5py
import numpy as np
import pytest
from random_inputs import add_joined_dataset, add_ruled_datasets, pick

from joining import Job, same

SEEDS = range(*map(int, os.environ.get("PLAIT_SEEDS", "0:20").split(":")))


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
    options = list(pick(rng, storage))
    if "--contiguous" not in options:
        options += pick(rng, [[], ["--chunk", "1KiB"], ["--chunk", "5000"], ["--chunk", "64KiB"]])
    options += pick(rng, [[], ["--memory", "1MiB"], ["--memory", "3MiB"]])
    return [*options, "--threads", pick(rng, [1, 2, 3]), "--io", pick(rng, ["posix", "mpiio"]), "--no-sync"]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_files_join_to_what_h5py_reads(tmp_path, seed):
    rng = np.random.default_rng(seed)
    job = Job(tmp_path, ranks=[None, 2, None, 3, 5][seed % 5])
    files = [job.file(libver=pick(rng, ["earliest", "latest"])) for _ in range(rng.integers(1, 7))]
    paths = [f"{pick(rng, ['a', 'a/b', 'c/d/e'])}/g{index}/x" for index in range(24)]
    joined = {path: add_joined_dataset(rng, files, path) for path in paths}
    rules, ruled = add_ruled_datasets(rng, files)
    for file in files:
        file.close()

    options = [*rules, *random_options(rng)]
    with job.concat(*options, verify=False) as out:
        for path, parts in joined.items():
            assert_joined(out[path][()], parts, path)
            if all(part.dtype == parts[0].dtype for part in parts) and len(parts[0]):
                assert out[path].dtype == parts[0].dtype, path
                assert h5py.check_enum_dtype(out[path].dtype) == h5py.check_enum_dtype(parts[0].dtype), path
        for path, values in ruled.items():
            same(out[path], values)
    job.plait("verify", "out.h5", *options, *job.inputs, ranks=2 if seed % 5 == 0 else None)
