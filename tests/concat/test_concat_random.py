"""Joins seeded random files with random options, and compares every value with what h5py reads from the inputs.

PLAIT_SEEDS=100:600 runs other seeds.
"""

import os

import h5py
import numpy as np
import pytest
from random_inputs import add_joined_dataset, add_ruled_datasets, assert_joined, pick, random_options

from joining import Job, same

SEEDS = range(*map(int, os.environ.get("PLAIT_SEEDS", "0:20").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_files_join_to_what_h5py_reads(tmp_path, seed):
    rng = np.random.default_rng(seed)
    job = Job(tmp_path, ranks=[None, 2, None, 3, 5][seed % 5])
    files = [job.file(libver=pick(rng, ["earliest", "v110"])) for _ in range(rng.integers(1, 7))]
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
