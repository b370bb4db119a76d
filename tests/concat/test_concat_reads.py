"""Inputs are read in few, large calls, but not whole for the sake of a small part."""

import json

import h5py
import numpy as np

from joining import same

MIB = 2**20


def counts_of(job):
    return json.loads(job.done.stdout)["counts"]


def size_of_first(job):
    return (job.folder / "in0.h5").stat().st_size


def write_tables(job, files=3, groups=40):
    """Returns the values of each column of each file."""
    values = np.random.default_rng(0).integers(0, 256, (groups, 8, 4000), dtype="u2")
    with job.file() as file:
        for group, column in np.ndindex(values.shape[:2]):
            file.create_dataset(f"g{group}/c{column}", data=values[group, column], chunks=(128,), compression=1)
    for _ in range(files - 1):
        job.next_input().write_bytes((job.folder / "in0.h5").read_bytes())
    return values


def test_small_chunks_take_few_reads(alone):
    values = write_tables(alone)
    size = 3 * size_of_first(alone)
    with alone.concat("--json", verify=False) as out:
        same(out["g17/c5"], np.tile(values[17, 5], 3))
    assert counts_of(alone)["reads"] <= 10 * 3 + 2 * size / MIB
    assert counts_of(alone)["bytes_read"] <= 1.01 * size, "the scan and the move share what fits in memory"

    with alone.concat("--json", "--force", "--memory", "8MiB", verify=False) as out:
        for group, column in np.ndindex(values.shape[:2]):
            same(out[f"g{group}/c{column}"], np.tile(values[group, column], 3))
    assert counts_of(alone)["reads"] < 400
    assert counts_of(alone)["bytes_read"] < 6 * size


def test_one_small_dataset_takes_little_of_a_large_file(alone):
    for number in range(2):
        with alone.file() as file:
            file["before"] = np.zeros(8 * MIB, "u1")
            file.create_dataset("small", data=np.arange(5000) + number, chunks=(100,), compression=1)
            file["after"] = np.zeros(8 * MIB, "u1")
    with alone.concat("--json", "--include", "/small", verify=False) as out:
        same(out["small"], np.r_[:5000, 1:5001])
    assert counts_of(alone)["bytes_read"] < MIB


def test_a_column_among_others_is_not_read_with_them(alone):
    """Its chunks lie far apart, as when a writer fills its columns in turn."""
    with h5py.File(alone.next_input(), "w", rdcc_nbytes=0) as file:
        narrow = file.create_dataset("narrow", (200, 16), "u1", chunks=(1, 16))
        wide = file.create_dataset("wide", (200, 200_000), "u1", chunks=(1, 200_000))
        for row in range(200):
            narrow[row], wide[row] = row, row
    with alone.concat("--json", "--include", "/narrow", verify=False) as out:
        same(out["narrow"], np.arange(200).repeat(16).reshape(200, 16))
    assert counts_of(alone)["bytes_read"] < size_of_first(alone) / 5
