"""For the cases, which pytest runs on every rank at once. All ranks draw the same random numbers."""

import contextlib
import os

import numpy as np
import pytest

import plait

RANK, SIZE = plait.world().rank, plait.world().size
LAST = RANK == SIZE - 1


def barrier():
    plait.Plan([]).close()


def on_first(action):
    barrier()
    if RANK == 0:
        action()
    barrier()


def mine(array):
    """This rank's part of an array. Rank 1 gets nothing."""
    return np.split(array, cuts(len(array))[1:-1])[RANK]


def cuts(count):
    return [0, *[count // 3] * (SIZE - 1), count]


def same(got, expected):
    expected = np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(got, expected)


def refused(naming, kind=plait.ArgumentError):
    return pytest.raises(kind, match=naming)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(autouse=True)
def shared_folder(request):
    start = os.getcwd()
    with contextlib.suppress(FileExistsError):
        os.mkdir(request.node.name)
    os.chdir(request.node.name)
    yield
    os.chdir(start)
