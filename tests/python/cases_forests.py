"""Forests against numpy."""

import gc

import numpy as np
import pytest
from together import LAST, RANK, SIZE, cuts, mine, refused, same

import plait

UFUNCS = {"sum": np.add, "min": np.minimum, "max": np.maximum}


def forest_of(root_count, named, **options):
    """`named` numbers the roots of all ranks together."""
    starts = np.array(cuts(root_count))
    owners = np.searchsorted(starts, named, "right") - 1
    return plait.Forest(len(mine(np.arange(root_count))), owners=owners, indices=named - starts[owners], **options)


def values_of(rng, dtype, count):
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (count, 2), dtype, endpoint=True)
    values = rng.normal(size=(count, 2)) * 10.0 ** rng.integers(-6, 5, (count, 2))
    values[0, 0] = values[count // 2, 1] = np.nan
    return (values > 1 if dtype.kind == "b" else values * (1 + 2j) if dtype.kind == "c" else values).astype(dtype)


@pytest.mark.parametrize("check", [True, False])
def test_every_type_and_reduction_equals_numpy_to_the_bit(rng, check):
    named = rng.integers(0, 40, 150)
    forest = forest_of(40, mine(named), check=check)
    for dtype in map(np.dtype, "?bhilBHILefdgFD"):
        roots, leaves = values_of(rng, dtype, 40), values_of(rng, dtype, 150)
        same(forest.broadcast(mine(roots)), mine(roots[named]))
        for op in ["sum"] if dtype.kind == "c" else UFUNCS:
            expected, got = roots.copy(), mine(roots).copy()
            with np.errstate(all="ignore"):
                UFUNCS[op].at(expected, named, leaves)
            assert forest.reduce(mine(leaves), got, op=op) is got
            same(got, mine(expected))


def test_rows_of_any_dtype_are_copied_and_replaced(rng):
    named = rng.integers(0, 40, 60)
    forest = forest_of(40, mine(named), message_limit=24)
    for dtype in "U3", "i1,>f4":
        roots, leaves = np.arange(40).astype(dtype), np.arange(100, 160).astype(dtype)
        same(forest.broadcast(mine(roots)), mine(roots[named]))
        got = forest.reduce(mine(leaves), mine(roots).copy(), "replace")
        for root, leaf in zip(named, leaves):
            roots[root] = leaf
        same(got, mine(roots))


def test_ghosts_in_the_array_of_their_roots():
    before, after = (RANK - 1) % SIZE, (RANK + 1) % SIZE
    forest, cells = plait.Forest(5, [after, before], [1, 3], positions=[4, 0]), np.arange(5.0) + 10 * RANK
    same(forest.broadcast(cells), [10.0 * before + 3, 0, 0, 0, 10 * after + 1])
    assert forest.broadcast(cells, cells, wait=False) is cells
    forest.end()
    assert cells[[0, 4]].tolist() == [10 * before + 3, 10 * after + 1]
    forest.reduce(cells.astype("f4"), cells, wait=False)
    gc.collect(0)
    while not forest.progress():
        pass
    forest.end()
    same(cells[1:4], (np.arange(1.0, 4) + 10 * RANK) * [2, 1, 2])


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "c8"])
def test_lists_take_the_dtype_of_the_array_that_they_go_into(dtype):
    forest = forest_of(6, mine(np.arange(6)[::-1]))
    rows = np.arange(12).reshape(6, 2) * {"f4": 0.1, "c8": 0.1j}.get(dtype, 1)
    expected, given = mine(rows[::-1]).astype(dtype), mine(rows).tolist()
    same(forest.broadcast(given, np.zeros_like(expected)), expected)
    same(forest.reduce(given, np.zeros_like(expected)), expected)


def test_the_first_call_compares_dtypes_even_without_checks():
    forest, roots = forest_of(6, [0], check=False), mine(np.arange(1, 7))
    if SIZE > 2:
        with refused("dtype", plait.MismatchError):
            forest.broadcast(roots.tolist())
    for _ in range(2):
        same(forest.broadcast(roots), [1])


def test_arrays_with_gaps_are_read():
    forest, rows = forest_of(6, mine(np.arange(6)[::-1])), np.arange(24.0).reshape(4, 6).T[:, ::2]
    expected = mine(rows[::-1])
    same(forest.broadcast(mine(rows)), expected)
    same(forest.reduce(mine(rows), np.zeros(expected.shape)), expected)


def test_a_mistake_on_one_rank_fails_on_all():
    for naming, wrong in [
        ("names root 2 of rank 0", [[0], [2]]),
        (f"names rank {SIZE}", [[SIZE], [0]]),
        ("two leaves at position 3", [[0, 0], [0, 1], [3, 3]]),
        ("one index", [[0, 0], [0]]),
        ("one position", [[0], [0], []]),
        ("integers", [[0], [0.0]]),
    ]:
        with refused(naming):
            plait.Forest(2, *wrong if LAST else [[], []])
    forest, leaves, roots = plait.Forest(2, [0], [1]), np.ones(1), np.zeros(2)
    for naming, wrong in ("2 rows", [np.zeros(3)]), ("1 rows", [roots, np.zeros(0)]), ("dtype", [roots, leaves > 0]):
        with refused(naming):
            forest.broadcast(*wrong if LAST else [roots])
    for naming, wrong in [
        ("op must be", [leaves, roots, "mean"]),
        ("writable", [leaves, [0.0, 0.0]]),
        ("contiguous", [leaves, np.zeros(4)[::2]]),
        ("do not fit", [leaves, np.zeros(2, int)]),
        ("must fit int8", [[128], np.zeros(2, "i1")]),
        ("do not fit", [[0.5], np.zeros(2, int)]),
        ("do not fit", [[1j], roots]),
        ("a leaf has the shape", [np.ones((1, 2)), roots]),
    ]:
        with refused(naming):
            forest.reduce(*wrong if LAST else [leaves, roots])
    for naming, dtype in ("complex", complex), ("numeric", "U40"):
        with refused(naming):
            forest.reduce(leaves, roots.astype(dtype), "max")
    if SIZE > 1:
        with refused("other arguments", plait.MismatchError):
            forest.reduce(leaves, roots, "min" if LAST else "max")
    same(forest.reduce(leaves, roots), [0.0, SIZE * (RANK == 0)])
