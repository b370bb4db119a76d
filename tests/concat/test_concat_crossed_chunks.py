"""Inputs whose chunks lie across the output's: the values are right, and each chunk is read about once."""

import json

import h5py
import numpy as np
import pytest

from joining import same

TABLE, FRAMES = (4000, 300), (48, 96, 256)
SMALL = ["--memory", "1MiB", "--threads", "2"]


def noise(shape, seed, dtype="f4"):
    """Values that compress little, so that a stored chunk is about as large as a decoded one."""
    return np.random.default_rng(seed).random(shape).astype(dtype)


def add(job, values, chunks, **storage):
    with job.file() as file:
        file.create_dataset("x", data=values, chunks=chunks, **{"compression": chunks and 1, **storage})
    return values


def bytes_read(done):
    return json.loads(done.stdout)["counts"]["bytes_read"]


def join_and_verify(job, expected, *args):
    """A value is read from its input, and at most once more from the scratch file.

    `verify` also reads the output, and reads ahead in vain where that holds the inputs' chunks in turns.
    """
    with job.concat("--json", *args, verify=False) as out:
        same(out["x"], expected)
    assert bytes_read(job.done) < 2.2 * expected.nbytes
    verified = job.plait("verify", "--json", *job.arguments(args, None), ranks=None)
    assert bytes_read(verified) < 4.5 * expected.nbytes


@pytest.mark.parametrize(
    ("shape", "first", "second"),
    [
        (TABLE, (100, 300), (4000, 1)),
        (TABLE, (4000, 3), (100, 300)),
        (TABLE, (4000, 3), None),
        (FRAMES, (1, 96, 256), (48, 5, 7)),
        (FRAMES, (48, 16, 16), (1, 96, 256)),
    ],
)
def test_rows_and_columns(run, shape, first, second):
    expected = np.concatenate([add(run, noise(shape, 1), first), add(run, noise(shape, 2), second)])
    join_and_verify(run, expected, *SMALL)


@pytest.mark.parametrize("storage", [{}, {"compression": None}, {"compression": "szip"}])
def test_columns_into_a_contiguous_output(run, storage):
    expected = np.concatenate([add(run, noise((9000, 150), seed), (9000, 1), **storage) for seed in (1, 2)])
    join_and_verify(run, expected, "--contiguous", *SMALL)


def test_columns_of_strings(run):
    """The descriptors go through the cache of chunks, and each row needs collections from all over the heap."""
    words = np.array([b"%d" % number for number in range(2 * 3000 * 40)], h5py.string_dtype()).reshape(2, 3000, 40)
    add(run, words[0], (100, 40))
    add(run, words[1], (3000, 1))
    with run.concat("--json", *SMALL) as out:
        assert out["x"][...].tolist() == np.concatenate(words).tolist()
    assert bytes_read(run.done) < 40 * 40 * words.size  # a value and its descriptor take 40 bytes


def test_columns_that_fit_in_memory_need_no_scratch_file(alone):
    expected = np.concatenate([add(alone, noise(TABLE, 1), (100, 300)), add(alone, noise(TABLE, 2), (4000, 1))])
    with alone.concat("--json", env={"TMPDIR": alone.folder / "absent"}) as out:
        same(out["x"], expected)
    assert bytes_read(alone.done) < 1.05 * expected.nbytes


def test_a_scratch_file_that_cannot_be_made_is_named(alone):
    add(alone, noise(TABLE, 1), (100, 300))
    add(alone, noise(TABLE, 2), (4000, 1))
    alone.refused(*SMALL, naming=["TMPDIR", "absent"], expect=(1, 3), env={"TMPDIR": alone.folder / "absent"})


def test_ragged_columns_with_holes_and_a_narrower_type(run):
    first = add(run, noise((3001, 301), 1, "f8"), (50, 301))
    second = np.full((2503, 301), -1, "f4")
    second[:2000, 7:290] = noise((2000, 283), 2)
    with run.file() as file:
        file.create_dataset("x", second.shape, "f4", chunks=(1000, 2), compression=1, fillvalue=-1)
        file["x"][:2000, 7:290] = second[:2000, 7:290]
    with run.concat(*SMALL) as out:
        same(out["x"], np.concatenate([first, second]))


@pytest.mark.parametrize("compression", [1, "szip"])
def test_stacked_columns(run, compression):
    parts = [add(run, noise(TABLE, seed), (4000, 1), compression=compression) for seed in (1, 2)]
    join_and_verify(run, np.stack(parts), "--stack", "/x", "--contiguous", *SMALL)


def test_columns_are_appended_to_rows(run):
    old = add(run, noise((3950, 300), 1), (100, 300))
    run.concat().close()
    new = add(run, noise(TABLE, 2), (4000, 1))
    with run.concat("--append", *SMALL, inputs=run.inputs[1:]) as out:
        same(out["x"], np.concatenate([old, new]))


def test_a_damaged_column_is_named(run):
    add(run, noise(TABLE, 1), (100, 300))
    add(run, noise(TABLE, 2), (4000, 1))
    with h5py.File(run.folder / "in1.h5", "r+") as file:
        file["x"].id.write_direct_chunk((0, 150), b"not deflate")
    run.refused(*SMALL, naming=["in1.h5", "/x", "damaged"])


def test_verify_finds_one_wrong_value_among_columns(run):
    add(run, noise(TABLE, 1), (4000, 3))
    add(run, noise(TABLE, 2), (100, 300))
    run.concat().close()
    with h5py.File(run.out, "r+") as out:
        out["x"][6789, 123] = 7
    run.plait.refuses("verify", *run.arguments(SMALL, None), naming=["row 6789 holds 7", "row 2789 of in1.h5"])


def test_columns_are_compared_with_rows_that_are_kept_once(alone):
    values = add(alone, noise(TABLE, 1), (4000, 1))
    add(alone, values, (100, 300))
    with alone.concat("--once", "/x", "--json", *SMALL) as out:
        same(out["x"], values)
    assert bytes_read(alone.done) < 5.5 * values.nbytes


def test_tall_chunks_over_rounds_whose_writes_wait(alone):
    """Several rounds on two threads, of values that are quick to compress."""
    rows = np.broadcast_to(np.arange(2 * 601, dtype="u2")[:, None], (2 * 601, 1 << 15))
    for part in np.split(rows, 2):
        add(alone, part, (16, 1 << 15), compression="lzf")
    with alone.concat("--threads", "2", "--chunk", "256KiB", verify=False) as out:
        assert np.array_equal(out["x"], rows)
