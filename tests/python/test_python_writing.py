"""Runs the cases of writing blocks and of reopening on several numbers of ranks."""

import sys
from pathlib import Path

import pytest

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
