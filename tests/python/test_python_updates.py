"""What is left of a change in place that a Python program does not finish."""

import errno
import signal
import sys

import pytest

from keyed import folder_bytes
from programs import BUILD, run
from updating import Update, without_locks


@pytest.mark.parametrize(
    ("number", "handler", "code"),
    [
        (signal.SIGINT, "signal.default_int_handler", -signal.SIGINT),
        (signal.SIGTERM, "signal.SIG_DFL", -signal.SIGTERM),
        (signal.SIGTERM, "lambda *_: sys.exit(7)", 7),
    ],
    ids=["interrupted", "terminated", "handled"],
)
def test_signal_undoes_an_append(tmp_path, number, handler, code):
    update = Update(tmp_path)
    update.reset()
    script = f"""
import os, signal, sys, plait
signal.signal({number}, {handler})
def progress(phase, done, total):
    if phase == "write" and done == total:
        os.kill(os.getpid(), {number})
plait.concat("work.h5", ["../more.h5"], append=True, context=plait.Context(progress=progress))
"""
    run(sys.executable, "-c", script, cwd=update.folder, env={"PYTHONPATH": BUILD / "python"}, expect=code)
    assert update.is_old()


def test_rank_that_gives_up_an_append_does_not_cut_the_file_under_the_others(plait, tmp_path):
    (tmp_path / "file").write_bytes(b"old")
    script = """
import numpy, plait
file = plait.File("file", "append")
if plait.world().rank == 0:
    file.close()
plait.Context().close()  # waits for all ranks
if plait.world().rank == 1:
    file.write_at(numpy.ones(5, "u1"), 3)
    file.close()
"""
    env = {**without_locks(errno.ENOSYS), "PYTHONPATH": BUILD / "python"}
    run(sys.executable, "-c", script, cwd=tmp_path, env=env, ranks=2)
    plait("recover", "file")
    assert folder_bytes(tmp_path) == {"file": b"old"}
