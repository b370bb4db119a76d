"""The arguments of block reads and of grid_block. test_python_block_reads.py has the seeded cases."""

import h5py
import numpy as np
import pytest
from together import LAST, RANK, SIZE, on_first, refused, same

import plait

GRID = np.arange(240).reshape(4, 6, 10)


@pytest.fixture
def table():
    def write():
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("x", data=GRID, chunks=(3, 4, 4), compression="gzip")
            file.update(one=2.5, names=["a", "bc"], empty=np.zeros((0, 3)))

    on_first(write)
    with plait.Table("a.h5") as opened:
        yield opened


def test_defaults_of_a_block(table):
    same(table.read_block("x"), GRID)
    same(table.read_block("x", start=(1, RANK, 2), stride=(2, 1, 3)), GRID[1::2, RANK:, 2::3])
    same(table.read_block("x", count=(1, 2, RANK), dtype="f4"), GRID[:1, :2, :RANK].astype("f4"))
    same(table.read_block("one"), 2.5)
    same(table.read_block("empty"), np.zeros((0, 3)))
    assert table.read_block("names", start=[1]).tolist() == ["bc"] and table.read_blocks("x", starts=[]) == []
    out = np.zeros((5, 4, 3), "u1").T
    assert table.read_block("x", start=(0, 1, RANK), out=out) is out
    same(out, GRID[:3, 1:5, RANK : RANK + 5].astype("u1"))


def test_one_ranks_bad_block_fails_on_all(table):
    for naming, wrong in [
        ("a.h5: /x: on axis 1, 7 elements from 0 do not fit the 6", {"count": (1, 7, 1)}),
        (
            "on axis 2, 4 elements from 1 with a stride of 3 do not",
            {"start": (0, 0, 1), "count": (1, 1, 4), "stride": (1, 1, 3)},
        ),
        ("on axis 0, -1 elements", {"count": (-1, 1, 1)}),
        ("on axis 0, 0 elements from 5", {"start": (5, 0, 0)}),
        ("stride is 0, but must be 1 or more", {"stride": (1, 0, 1)}),
        ("`start` must be a list with a number for each axis", {"start": (0, 0)}),
        ("must have the dataset's 3 axes", {"out": np.zeros(3)}),
        ("must have the shape", {"count": (1, 1, 2), "out": np.zeros((1, 1, 1))}),
        ("must have the dtype", {"dtype": "f4", "out": np.zeros((1, 1, 1))}),
        ("must be contiguous, or", {"out": np.zeros((2, 2, 2))[::-1]}),
        ("text cannot be read into", {"out": np.zeros((2, 2, 2), "S8")}),
    ]:
        with refused(naming):
            table.read_block("x", **(wrong if LAST else {}))
    with refused("no dataset /y", plait.NotFoundError):
        table.read_block("y")
    with refused("cannot be read as", plait.DataError):
        table.read_block("names", dtype="f8")
    same(table.read_block("x"), GRID)


def test_a_rank_without_blocks_need_not_know_the_others_dtype(table):
    out = [] if LAST else [np.zeros((4, 6, 1), "f4" if RANK else "u1")]
    for got in table.read_blocks("x", starts=[(0, 0, RANK)] * len(out), out=out):
        same(got, GRID[..., RANK : RANK + 1].astype(out[0].dtype))
    with refused("an array for each of the 1 blocks, not 0"):
        table.read_blocks("x", starts=[(0, 0, 0)], out=[])


def test_only_wanted_values_must_fit(table):
    same(table.read_block("x", count=(3, 1, 8), dtype="i1"), GRID[:3, :1, :8].astype("i1"))
    with refused(r"a.h5: /x: element \[2, 0, 8\] holds 128, which does not fit int8", plait.DataError):
        table.read_block("x", count=(2, 1, 3 if LAST else 2), stride=(2, 1, 4), dtype="i1")


def test_grid_block_without_mpi4py():
    share = plait.world().share(10)
    along_rows, along_columns = ((share.start, 0), (len(share), 7)), ((0, share.start), (7, len(share)))
    assert plait.grid_block("world", (10, 7)) == along_rows
    assert plait.grid_block(plait.world(), (7, 10), dimensions=(1, 0)) == along_columns
    assert plait.grid_block("world", (7, 10), mapping=(1, 0)) == along_columns
    assert plait.grid_block("self", (4, 5)) == ((0, 0), (4, 5))
    for wrong in (SIZE + 1, 0), (SIZE,), (-1, -SIZE):
        with refused("dimensions"):
            plait.grid_block("world", (4, 5), dimensions=wrong)
    assert plait._blocks._fill_dimensions([0, 2, 0, 0], 48) == [4, 2, 3, 2]
