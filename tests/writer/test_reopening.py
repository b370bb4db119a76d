"""A reopened file after a kill, and one that an earlier release wrote."""

import shutil

import h5py
import numpy as np
import pytest

from faulty import count_calls, fault
from keyed import contents, folder_bytes
from programs import ROOT, Program


@pytest.mark.parametrize(("ranks", "stride"), [(None, 1), (2, 4)])
def test_a_kill_leaves_the_old_file_or_the_new(tmp_path, ranks, stride):
    folder = tmp_path / "work"
    folder.mkdir()
    work, victim, settings = folder / "work.h5", (ranks or 1) - 1, {"STEP_WITH_MPI": 1} if ranks else {}
    launcher = {"ranks": ranks, "env": settings, "cwd": folder}
    stepper, plait = Program("writer_stepper", **launcher), Program("plait", cwd=folder)
    stepper("work.h5", 0)
    old = folder_bytes(folder)
    changes = count_calls(tmp_path / "count", "change", "writer_stepper", "work.h5", 1, rank=victim, **launcher)
    new, outcomes = contents(work), set()
    assert new["times"][0][2] == [0, 1] and new["/"][1] == {"last": 1}
    assert np.unique(new["labels"][0][2]).tolist() == [b"new", b"old"]
    for at in range(changes, 0, -stride):
        work.write_bytes(old["work.h5"])
        killed = stepper("work.h5", 1, env={**settings, **fault("change", at, "tear", victim)}, expect=None)
        assert killed.returncode != 0
        plait("recover", "work.h5")
        outcomes.add(is_old := folder_bytes(folder) == old)
        assert is_old or (list(folder.iterdir()) == [work] and contents(work) == new)
    assert outcomes == ({True} if ranks else {True, False})


def test_a_file_of_the_first_release_gains_steps(tmp_path):
    work = shutil.copy(ROOT / "tests/promises/releases/1.0.0/files/joined.h5", tmp_path)
    old = contents(work)
    for step in 1, 2:
        Program("writer_stepper")(work, step)
    new = contents(work)
    assert all(new[name] == value for name, value in old.items() if name != "/")
    with h5py.File(work) as file:
        assert file["steps"][:, 2, 1].tolist() == [1201, 2201] and file["step2/field"][1, 0] == 2100
