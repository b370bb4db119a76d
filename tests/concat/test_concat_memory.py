"""Memory must not grow with what each input says of itself and the output drops, nor with the size of a variable."""

import itertools
import resource

import h5py
import numpy as np
import pytest

from joining import same
from programs import sanitized

FILES, SIZE, CAP_MIB = 700, 60_000, 56  # a single copy of them all, beside the program itself, is over the cap
MEMBERS = {f"{number:0400}": number for number in range(140)}


def numbers(file, number):
    file.attrs["own"] = np.full(SIZE // 8, number)
    return lambda out: np.array_equal(out.attrs["own"], np.zeros(SIZE // 8))


def text(file, number):
    file["x"].attrs["own"] = str(number).ljust(SIZE)
    return lambda out: out["x"].attrs["own"] == "0".ljust(SIZE)


def comment(file, number):
    file.id.set_comment(b"x", str(number).ljust(SIZE).encode())
    return lambda out: out.id.get_comment(b"x") == b"0".ljust(SIZE)


def large_type(file, number):
    enum = h5py.enum_dtype(MEMBERS, "i2")
    file.create_dataset("e", data=[number % 140], dtype=enum, chunks=(number + 1,), maxshape=(None,))
    return lambda out: np.array_equal(out["e"], np.arange(FILES) % 140)


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_MIB << 20,) * 2)


def capped():
    return {} if sanitized("plait") else {"preexec_fn": cap_memory}  # a sanitizer maps terabytes for itself


@pytest.mark.parametrize("add", [numbers, text, comment, large_type])
def test_each_input_has_its_own(alone, add):
    for number in range(FILES):
        with alone.file({"x": [number]}) as file:
            file["x"].attrs["units"] = np.bytes_("m")
            is_right = add(file, number)
    with alone.concat("--memory", "4MiB", "--threads", "1", **capped()) as out:
        same(out["x"], np.arange(FILES))
        assert out["x"].attrs["units"] == b"m" and is_right(out)


@pytest.mark.parametrize(
    ("options", "row_cuts", "storage"),
    [
        ("--axis 2", [0, 1024], {"chunks": (10, 1024, 3), "compression": 1}),
        ("--axis 2 --contiguous", [0, 1024], {}),
        ("--tile-offset offset", [0, 333, 1024], {"chunks": (1, 300, 250), "compression": 1}),
    ],
    ids=["columns", "contiguous", "tiles"],
)
def test_a_variable_of_ten_times_the_budget(alone, options, row_cuts, storage):
    whole = np.zeros((10, 1024, 1024))  # 80 MiB, which is also over the cap
    whole[:, ::7, ::5] = np.arange(10 * 147 * 205).reshape(10, 147, 205)
    for (top, bottom), (left, right) in itertools.product(zip(row_cuts, row_cuts[1:]), [(0, 701), (701, 1024)]):
        with alone.file() as file:
            file.create_dataset("x", data=whole[:, top:bottom, left:right], **storage)
            file["x"].attrs["offset"] = [0, top, left]
    with alone.concat(*options.split(), "--memory", "8MiB", "--threads", "1", "--no-sync", **capped()) as out:
        assert np.array_equal(out["x"][()], whole)
