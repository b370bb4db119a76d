"""Applies a Python function to the rows of a matrix of any size, on all ranks, and writes the results to one file.

    mpiexec -n 4 python apply.py FILE DATASET OUT

In each round the ranks share the next rows, so a rank holds one batch at a time, and appending in rank order keeps the
rows' order. OUT appears, whole and on storage, only if every row succeeds.
"""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

import plait

BATCH_BYTES = 8 << 20


def summarise(row: NDArray[Any]) -> tuple[float, float]:
    """Your function goes here. Give the shape of its result below."""
    return row.mean(), row.std()


RESULT_SHAPE = (2,)


def main(source: str, dataset: str, output: str) -> None:
    context = plait.Context(memory=64 << 20)
    with plait.Table(source, context=context) as table, plait.Writer(output, context=context) as writer:
        matrix = table.describe(dataset)
        row_bytes = matrix.dtype.itemsize * math.prod(matrix.shape[1:])
        rows_per_round = context.size * max(1, BATCH_BYTES // max(1, row_bytes))
        writer.add_dataset("results", "f8", RESULT_SHAPE)
        for first in range(0, matrix.rows, rows_per_round):
            mine = context.share(min(rows_per_round, matrix.rows - first))
            batch = table.read(dataset, range(first + mine.start, first + mine.stop))
            results = np.empty((len(batch), *RESULT_SHAPE))
            for index, row in enumerate(batch):
                results[index] = summarise(row)
            writer.append("results", results)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit("usage: apply.py FILE DATASET OUT")
    main(*sys.argv[1:])
