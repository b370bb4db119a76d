"""Runs on every rank: reads the blocks that test_python_block_reads.py drew, and saves the results and their cost."""

import pickle
from pathlib import Path

import numpy as np

import plait


def array_for(count, layout, dtype):
    """An array of sevens with a halo and its axes in another order, and its inside."""
    order, before, after = layout
    whole = np.full([before[axis] + count[axis] + after[axis] for axis in order], 7, dtype)
    inside = [slice(first, first + length) for first, length in zip(before, count)]
    return whole, whole.transpose(np.argsort(order))[(*inside, ...)]


def read(table, case, blocks):
    starts, counts, strides, layouts = ([block[at] for block in blocks] for at in range(4))
    asked = {"starts": starts, "counts": counts, "strides": strides, "dtype": case["dtype"]}
    if not case["into_views"]:
        return table.read_blocks(case["path"], **asked), True
    arrays = [array_for(count, layout, case["dtype"]) for count, layout in zip(counts, layouts)]
    got = [inside.copy() for inside in table.read_blocks(case["path"], **asked, out=[inside for _, inside in arrays])]
    for _, inside in arrays:
        inside[...] = 7
    return got, all((whole == np.array(7, whole.dtype)).all() for whole, _ in arrays)


contexts = [plait.Context(threads=1), plait.Context(threads=2, memory=1 << 20)]
results = []
for case in pickle.loads(Path("cases.pickle").read_bytes()):
    context = contexts[case["is_cramped"]]
    with plait.Table(case["files"], context=context) as table:
        table.stored_size(case["path"])  # reads the chunk index, which is not to be counted
        before = context.statistics()
        got, halos_are_whole = read(table, case, case["blocks"][context.rank])
        after = context.statistics()
    cost = {"read": after.bytes_read - before.bytes_read, "sent": after.bytes_sent - before.bytes_sent}
    results.append({"got": got, "halos_are_whole": halos_are_whole, **cost})
Path(f"results{context.rank}.pickle").write_bytes(pickle.dumps(results))
