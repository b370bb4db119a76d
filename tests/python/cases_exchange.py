"""Exchanges against a serial model, and the lives of handles."""

import copy
import gc
import weakref

import numpy as np
import pytest
from together import LAST, RANK, SIZE, mine, refused, same

import plait


@pytest.mark.parametrize("check", [True, False])
def test_there_and_back(rng, check):
    destinations = rng.integers(-1, SIZE, 300)
    plan = plait.Plan(mine(destinations), check=check, message_limit=64)
    for items in rng.random((2, 300)).T, rng.integers(0, 99, 300).astype("i1,>f4"), np.arange(300).astype("U3"):
        received = plan.forward(mine(items))
        same(received, items[destinations == RANK])
        expected = mine(items).copy()
        expected[mine(destinations) < 0] = np.zeros(1, items.dtype)
        same(plan.reverse(received), expected)
    out = np.empty(plan.received_count, int)
    assert plan.forward(mine(np.arange(300)) * 2, out, wait=False) is out
    gc.collect(0)
    while not plan.progress():
        pass
    plan.end()
    same(out, np.flatnonzero(destinations == RANK) * 2)
    senders = plan.forward(np.full(plan.item_count, RANK, np.intc))
    same(np.repeat(plan.sources, np.diff(plan.source_offsets)), senders)


def test_batches_and_varying_items(rng):
    destinations, lengths = rng.integers(-1, SIZE, 40), rng.integers(0, 5, 40)
    owners = np.repeat(np.arange(40), lengths)
    sent, expected = owners[np.isin(owners, mine(np.arange(40)))], owners[destinations[owners] == RANK]
    same(plait.Plan(mine(destinations), mine(lengths)).forward(sent), expected)
    plan, received_lengths = plait.Plan(mine(destinations)).varying(mine(lengths))
    same(received_lengths, lengths[destinations == RANK])
    same(plan.forward(sent), expected)


def test_a_mistake_on_one_rank_fails_on_all():
    for naming, wrong in ("fit int32", [2**32]), ("integers", [0.0]), (str(SIZE), [SIZE]):
        with refused(naming):
            plait.Plan(wrong if LAST else [])
    with refused("io must be"):
        plait.Context(io="tape" if LAST else "auto")
    with refused("1MiB"):
        plait.Context(memory=5 if LAST else 0)
    plan, items = plait.Plan([RANK, RANK]), np.arange(2)
    for naming, wrong in [
        ("2 rows", [items[:1]]),
        ("Python objects", [[None, None]]),
        ("overlaps", [items, items]),
        ("dtype", [items, np.zeros(2)]),
    ]:
        with refused(naming):
            plan.forward(*wrong if LAST else [items])
    if SIZE > 1:
        with refused("dtype or shape", plait.MismatchError):
            plan.forward(items.astype(float) if LAST else items)
        with refused("differ", plait.MismatchError):
            plan.forward(items) if LAST else plait.Table("a.h5")
    same(plan.forward(items), items)


def test_a_handle_keeps_its_context_and_closes_with_it():
    context = plait.Context()
    alive, plan = weakref.ref(context), plait.Plan([(RANK + 1) % SIZE], context=context)
    del context
    assert plan.forward([RANK]).tolist() == [(RANK - 1) % SIZE]
    assert alive().statistics().messages >= (SIZE > 1)
    with pytest.raises(TypeError):
        copy.copy(plan)
    other = plait.Plan([], context=alive())
    if LAST:
        other.close()
    with refused("Plan is closed"):
        other.forward([])
    alive().close()
    assert plan.closed
    with refused("Context is closed"):
        plan.forward([1])


def test_shares():
    assert list(plait.world().share(11)) == np.array_split(np.arange(11), SIZE)[RANK].tolist()
    assert plait.Context("self").share(11) == range(11)
