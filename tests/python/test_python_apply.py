"""The example that applies a function to the rows of a matrix."""

import os
import sys

import h5py
import numpy as np
import pytest

from programs import BUILD, ROOT, Program

MATRIX = np.random.default_rng(3).random((101, 50))
ARGUMENTS = "a.h5", "matrix", "out.h5"
# Rounds of 11 rows a rank, of which the last leaves one of three ranks empty.
SMALL_BATCHES = "import apply, sys; apply.BATCH_BYTES = 11 * 400"


@pytest.fixture
def python(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("matrix", data=MATRIX, chunks=(8, 20), compression="gzip")
    settings = {"PYTHONPATH": f"{BUILD}/python:{ROOT}/examples/apply", "OPENBLAS_NUM_THREADS": 1}
    return Program(sys.executable, cwd=tmp_path, env=settings)


@pytest.mark.parametrize("ranks", [None, 3])
def test_results_are_in_the_order_of_the_rows(python, tmp_path, ranks):
    program = ["-c", f"{SMALL_BATCHES}; apply.main(*sys.argv[1:])"] if ranks else [ROOT / "examples/apply/apply.py"]
    python(*program, *ARGUMENTS, ranks=ranks)
    with h5py.File(tmp_path / "out.h5") as file:
        np.testing.assert_allclose(file["results"], np.column_stack([MATRIX.mean(1), MATRIX.std(1)]))


def test_one_failing_row_leaves_no_file(python, tmp_path):
    failing = f"apply.summarise = lambda row: 1 / float(row[0] - {float(MATRIX[80, 0])})"
    done = python("-c", f"{SMALL_BATCHES}; {failing}; apply.main(*sys.argv[1:])", *ARGUMENTS, ranks=2, expect=1)
    assert "ZeroDivisionError" in done.stderr
    assert os.listdir(tmp_path) == ["a.h5"]
