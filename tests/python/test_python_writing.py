"""Runs the cases of writing blocks and of reopening on several numbers of ranks."""

import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from manual import blocks
from programs import BUILD, run

HERE = Path(__file__).parent
SETTINGS = {"PYTHONPATH": f"{BUILD}/python:{HERE}", "OPENBLAS_NUM_THREADS": 1, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_cases(tmp_path, ranks):
    options = ["-qx", "--color=no", "-p", "no:cacheprovider", "--noconftest", "-p", "together", "--assert=plain"]
    chosen = [] if ranks == 3 else ["-k", "random"]
    words = ["-m", "pytest", *options, *chosen, HERE / "writing_cases.py"]
    done = run(sys.executable, *words, ranks=ranks, env=SETTINGS, cwd=tmp_path, expect=None)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(" passed") == ranks


def test_the_manual(tmp_path):
    field = np.arange(48.0).reshape(8, 6)
    with h5py.File(tmp_path / "restart.h5", "w") as restart, h5py.File(tmp_path / "checkpoint.h5", "w") as checkpoint:
        restart["field"] = field
        checkpoint.create_dataset("history", data=-field[None], maxshape=(None, 8, 6))
    run(sys.executable, "-c", "\n".join(blocks("blocks", "python")), ranks=2, env=SETTINGS, cwd=tmp_path)
    with h5py.File(tmp_path / "checkpoint.h5") as file:
        np.testing.assert_array_equal(file["history"], [-field, field])
        np.testing.assert_array_equal(file["step1/field"], field)
