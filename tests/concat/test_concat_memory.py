"""Memory must not grow with what each input says of itself and the output drops."""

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


@pytest.mark.parametrize("add", [numbers, text, comment, large_type])
def test_each_input_has_its_own(alone, add):
    for number in range(FILES):
        with alone.file({"x": [number]}) as file:
            file["x"].attrs["units"] = np.bytes_("m")
            is_right = add(file, number)
    how = {} if sanitized("plait") else {"preexec_fn": cap_memory}  # a sanitizer maps terabytes for itself
    with alone.concat("--memory", "4MiB", "--threads", "1", **how) as out:
        same(out["x"], np.arange(FILES))
        assert out["x"].attrs["units"] == b"m" and is_right(out)
