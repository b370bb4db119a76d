"""`plait verify` finds what is wrong in chunks that HDF5 does not decode for it, and judges values, not bytes."""

import zlib

import h5py
import numpy as np
import pytest

from joining import GARBLING, names_place, stored_chunks

HEIGHT, CHUNKS = 8192, 6
WAYS = [["--threads", "1"], ["--threads", "4"], ["--threads", "3", "--memory", "16MiB"], ["--through-hdf5"]]


@pytest.fixture
def copied(alone):
    """All chunks are copied. The last of each input and of the output are HDF5's samples; the very last is not full."""
    rng = np.random.default_rng(1)
    for rows in CHUNKS * HEIGHT, CHUNKS * HEIGHT - 100:
        with alone.file() as file:
            file.create_dataset("x", data=rng.integers(0, 2**40, rows), chunks=(HEIGHT,), compression=1)
    with alone.concat() as out, h5py.File(alone.folder / "in1.h5") as second:
        assert stored_chunks(out["x"])[(CHUNKS * HEIGHT,)] == stored_chunks(second["x"])[(0,)]
    return alone


def refusals(job, *naming, ranks=None):
    """The messages of each way."""
    messages = [job.verify_refuses(*way, naming=naming) for way in WAYS]
    if ranks:
        messages.append(job.verify_refuses(naming=naming, ranks=ranks))
    return messages


def passes(job):
    for way in WAYS:
        job.plait("verify", *job.arguments(way, None))


def flip_stored_byte(path, number):
    with h5py.File(path) as file:
        chunk = file["x"].id.get_chunk_info(number)
    contents = bytearray(path.read_bytes())
    contents[chunk.byte_offset + chunk.size // 2] ^= 4
    path.write_bytes(contents)


@pytest.mark.parametrize("files", [["out.h5"], ["in0.h5"], ["out.h5", "in0.h5"]], ids=["output", "input", "both"])
def test_damage_inside_a_copied_chunk(copied, files):
    for name in files:
        flip_stored_byte(copied.folder / name, 2)
    for message in refusals(copied, "/x", ranks=3 if len(files) == 2 else None):
        assert any(name in message for name in files)


def test_swapped_chunks(copied):
    with h5py.File(copied.out, "r+") as out:
        chunks = stored_chunks(out["x"])
        out["x"].id.write_direct_chunk((HEIGHT,), chunks[(2 * HEIGHT,)])
        out["x"].id.write_direct_chunk((2 * HEIGHT,), chunks[(HEIGHT,)])
    assert len(set(refusals(copied, f"row {HEIGHT} ", "in0.h5"))) == 1


def test_the_same_bytes_under_another_filter_mask(alone):
    values = np.random.default_rng(2).integers(0, 2**40, 4 * HEIGHT)
    for file, odd_mask in (alone.file(), 0), (h5py.File(alone.out, "w"), 1):
        with file:
            dataset = file.create_dataset("x", values.shape, values.dtype, chunks=(HEIGHT,), shuffle=True)
            for number, mask in enumerate([0, odd_mask, 1, 0]):
                dataset.id.write_direct_chunk((number * HEIGHT,), values[number * HEIGHT :][:HEIGHT].tobytes(), mask)
    refusals(alone, f"row {HEIGHT} ")


def test_an_edge_chunk_with_other_padding(copied):
    corner = ((2 * CHUNKS - 1) * HEIGHT,)
    with h5py.File(copied.out, "r+") as out:
        raw = zlib.decompress(stored_chunks(out["x"])[corner])
        out["x"].id.write_direct_chunk(corner, zlib.compress(raw[:-800] + b"\x55" * 800, 1))
    passes(copied)


@pytest.mark.parametrize("storage", [["--compress", "gzip:6"], ["--chunk", "1MiB"], ["--contiguous"]], ids=" ".join)
def test_an_output_that_is_stored_otherwise(copied, storage):
    copied.concat("--force", *storage, verify=False).close()
    passes(copied)
    with h5py.File(copied.out, "r+") as out:
        out["x"][3 * HEIGHT - 1] += 1
    refusals(copied, f"row {3 * HEIGHT - 1} ")


@pytest.mark.parametrize("filled", ["out.h5", "in0.h5"])
def test_a_hole_on_one_side(alone, filled):
    for _ in range(2):
        with alone.file() as file:
            dataset = file.create_dataset("x", (6 * HEIGHT,), "i8", chunks=(HEIGHT,), compression=1, fillvalue=7)
            dataset[:HEIGHT] = dataset[-HEIGHT:] = np.random.default_rng(3).integers(0, 2**40, HEIGHT)
    alone.concat().close()
    with h5py.File(alone.folder / filled, "r+") as file:
        file["x"][3 * HEIGHT : 4 * HEIGHT] = 7
    passes(alone)
    with h5py.File(alone.folder / filled, "r+") as file:
        file["x"][3 * HEIGHT + 5] = 0
    refusals(alone, f"row {3 * HEIGHT + 5} ")


def test_a_fault_of_the_decoder_cannot_make_both_sides_agree(alone):
    """The join decodes a value of each chunk wrongly and writes that. So does its check, unless it asks HDF5."""
    values = np.random.default_rng(6).integers(0, 2**40, CHUNKS * HEIGHT)
    values[5::HEIGHT] = 0x1122334455667788
    with alone.file() as file:
        file.create_dataset("x", data=values, chunks=(HEIGHT,), compression=1)
    (alone.folder / "pattern").write_bytes(values[5].tobytes())
    faulty = {**GARBLING, "GARBLE_DECODER": 1}
    alone.refused("--verify", "--compress", "none", env=faulty, naming=["in0.h5", "HDF5 reads", str(values[5])])
    alone.concat().close()
    alone.plait("verify", "--through-hdf5", "out.h5", "in0.h5", env=faulty)


def test_large_rows_after_many_small_ones(alone):
    rows = [np.arange(3, dtype="i4")] * 3000 + [np.full(200_000, row, "i4") for row in range(8)]
    with alone.file() as file:
        dataset = file.create_dataset("x", (len(rows),), h5py.vlen_dtype("i4"), chunks=(100,))
        for place, row in enumerate(rows):
            dataset[place] = row
    alone.concat("--memory", "8MiB").close()
    with h5py.File(alone.out, "r+") as out:
        out["x"][3005] = np.r_[rows[3005][:-1], 0].astype("i4")
    refusals(alone, "row 3005 ")


def test_the_first_difference_does_not_depend_on_the_threads(alone):
    rng = np.random.default_rng(4)
    for _ in range(3):
        with alone.file() as file:
            for name in "abcdefgh":
                file.create_dataset(name, data=rng.integers(0, 9, 20_000), chunks=(500,), compression=1)
    alone.concat("--chunk", "16KiB").close()
    with h5py.File(alone.out, "r+") as out:
        out["d"][15_999:] = -1
        for name in "efgh":
            out[name][:] = -1
    assert len(set(refusals(alone, "/d: row 15999 ", "in0.h5"))) == 1


@pytest.mark.parametrize("axis", [0, 1])
def test_every_edge_between_inputs_and_chunks_is_compared(alone, axis):
    """Small inputs share the output's chunks, and large ones among them are cut by their own."""
    rng, lengths = np.random.default_rng(5), [3, 700, 0, 1, 2500, 900, 40_000, 5, 7000, 7000, 7000, 2]
    for length in lengths:
        with alone.file() as file:
            values = np.moveaxis(rng.integers(0, 99, (length, 3)), 0, axis)
            chunks = (300, 2) if axis == 0 else (2, 300)
            file.create_dataset("x", data=values, chunks=chunks, maxshape=(None, None), compression=1)
    options = ["--axis", str(axis), "--threads", "3"]
    with alone.concat(*options, "--chunk", "48KiB") as out:
        height = out["x"].chunks[axis]
    ends = np.cumsum(lengths)
    for place in sorted({0, *(ends - 1), *ends[:-1], height - 1, 3 * height, 27 * height % ends[-1]}):
        index = (place, 2) if axis == 0 else (2, place)
        with h5py.File(alone.out, "r+") as out:
            out["x"][index] += 100
        assert names_place(alone.verify_refuses(*options, naming=["/x"]), place)
        with h5py.File(alone.out, "r+") as out:
            out["x"][index] -= 100
