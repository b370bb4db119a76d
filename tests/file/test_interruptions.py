"""A signal undoes a change or comes too late for it. Either way no journal is left, and the exit code tells which."""

import os
import signal
import time

import h5py
import numpy as np
import pytest

from keyed import folder_bytes
from updating import COMMANDS, Update, signal_at


@pytest.fixture(autouse=True)
def interruptible():
    """A shell's background jobs inherit an ignored SIGINT, which a program leaves as it is."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("name", COMMANDS)
def test_signal_at_every_step(tmp_path, name):
    update = Update(tmp_path, name)
    undone = []
    for at in range(1, update.changes + 1):
        number = (signal.SIGINT, signal.SIGTERM)[at % 2]
        done = update.run(env=signal_at(at, number), expect=(0, -number))
        assert update.is_old() if done.returncode else update.is_new(), at
        undone.append(done.returncode != 0)
    # Only the last few steps, by which the change stands, are too late.
    assert all(undone[: -6 if name == "replace" else -3]) and not undone[-1]


@pytest.mark.parametrize("rank", [0, 2])
def test_signal_to_one_rank(tmp_path, rank):
    update = Update(tmp_path, ranks=3, rank=rank)
    for at in (1, update.changes):
        done = update.run(env=signal_at(at, signal.SIGTERM, rank), expect=None)
        assert update.is_old() if done.returncode else update.is_new(), at
        assert done.returncode or at > 1


def test_commit_waits_for_the_signal_that_follows_sigcont(tmp_path):
    """So Open MPI's launcher ends a job, and it then fails even if the ranks finish between the two."""
    update = Update(tmp_path)
    update.reset()
    with update.program.started(*update.words, env=signal_at(1, signal.SIGSTOP)) as process:
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        process.send_signal(signal.SIGCONT)
        time.sleep(0.5)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    assert update.is_old()


def test_signal_to_the_launcher_in_a_long_round(plait, tmp_path, monkeypatch):
    monkeypatch.delenv("OMPI_MCA_odls_base_sigkill_timeout", raising=False)  # else SIGKILL follows at once
    values = np.random.default_rng(0).integers(0, 256, 1 << 20)
    for name, gzip in [("more.h5", {}), ("work.h5", {"compression": "gzip", "compression_opts": 9})]:
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("x", data=values[: 10 if gzip else None], maxshape=(None,), chunks=(8000,), **gzip)
    before = folder_bytes(tmp_path)
    with plait.started("concat", "--append", "-o", "work.h5", *["more.h5"] * 500, ranks=2) as process:
        deadline = time.monotonic() + 60
        while not (tmp_path / "work.h5.plait-journal").exists():
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.005)
        process.terminate()
        process.wait(60)
    assert folder_bytes(tmp_path) == before
