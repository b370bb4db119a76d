"""Partitions, judged by numpy."""

import numpy as np
from together import LAST, RANK, SIZE, mine, refused

import plait


def test_a_bisection_balances_weights(rng):
    points, weights = rng.random((600, 3)), rng.random(600)
    partition = plait.Partition.bisection(mine(np.asfortranarray(points)), mine(weights), parts=5)
    assert (partition.kind, partition.count, partition.dimensions) == ("bisection", 5, 3)
    loads = np.bincount(partition.locate_points(points), weights)
    assert len(loads) == 5 and np.ptp(loads) < 3
    with refused("point 1", plait.NotFoundError):
        partition.locate_points([[0, 0, 0], [np.nan] * 3])
    for wrong in [[0, 0]], [0, 0, 0], [["0"] * 3]:
        with refused("points"):
            partition.locate_points(wrong)
    with refused("`points` has 600, `weights` has 599"):
        plait.Partition.bisection(points, weights[1:] if LAST else weights)


def test_cuts_classes_and_blocks():
    cuts = plait.Partition.cuts(2, [0, 0.5, 0.25, 0.75], [3, 2, 1, 0])
    assert cuts.locate_points([[0, 0], [0, 0.5], [1, 0.5], [1, 1]]).tolist() == [3, 2, 1, 0]
    classes = plait.Partition.classes([2], [RANK], [RANK + 7])
    assert (classes.kind, classes.count) == ("classes", SIZE)
    assert classes.locate_classes([2, 2, 1], [0, SIZE - 1, 0], missing_ok=True).tolist() == [7, SIZE + 6, -1]
    with plait.Partition.blocks(10) as blocks:
        assert np.flatnonzero(blocks.locate_ids(range(10)) == RANK).tolist() == list(plait.world().share(10))
        with refused("id 10", plait.NotFoundError):
            blocks.locate_ids([10])
    with refused("closed"):
        blocks.locate_ids([1])
    with refused("`ids` has 2"):
        plait.Partition.classes([2], [1, 2] if LAST else [1], [0])
