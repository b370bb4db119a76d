"""`python -m plait` is the command, in the build tree and in an installed package."""

import os
import shutil
import signal
import sys

import h5py
import pytest

from programs import BUILD, Program, run


def module_in(folder, cwd):
    return Program(sys.executable, cwd=cwd, env={"PYTHONPATH": folder, "OPENBLAS_NUM_THREADS": 1})


@pytest.fixture
def python(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["x"] = [1, 2]
    return module_in(BUILD / "python", tmp_path)


@pytest.mark.parametrize("words", [["--help"], ["concat", "--nonsense"], ["info", "absent.h5"]])
def test_output_and_exit_codes(python, plait, words):
    ours, its = python("-m", "plait", *words, expect=None), plait(*words, expect=None)
    assert (ours.returncode, ours.stdout, ours.stderr) == (its.returncode, its.stdout, its.stderr)


def test_a_closed_pipe_ends_it_quietly(python):
    reading, writing = os.pipe()
    os.close(reading)
    assert python("-m", "plait", "--manual", stdout=writing, expect=-signal.SIGPIPE).stderr == ""
    os.close(writing)


def test_installed_and_under_the_launcher(python, tmp_path):
    run(shutil.which("cmake"), "--install", BUILD, "--component", "python", "--prefix", tmp_path / "site")
    shutil.copy(tmp_path / "a.h5", tmp_path / "b.h5")
    module_in(tmp_path / "site", tmp_path)("-m", "plait", "concat", "-o", "all.h5", "a.h5", "b.h5", ranks=2)
    with h5py.File(tmp_path / "all.h5") as file:
        assert file["x"][:].tolist() == [1, 2, 1, 2]
