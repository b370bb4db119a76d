"""Tables in forked and spawned workers, and what a worker must leave alone."""

import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from programs import BUILD, Program

SCRIPT = Path(__file__).with_name("with_workers.py")


@pytest.fixture
def python(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for path, sign in (tmp_path / "data.h5", 1), (tmp_path / "elsewhere/data.h5", -1):
        with h5py.File(path, "w") as file:
            values = sign * np.arange(20000 * 32, dtype="f4").reshape(-1, 32)
            file.create_dataset("x", data=values, chunks=(500, 32), compression="gzip", compression_opts=1)
            file["nodes/cells/node_type_id"] = np.zeros(20000, int)
            file["nodes/cells/0/depth"] = sign * np.arange(20000)
    settings = {"PYTHONPATH": f"{BUILD}/python", "OPENBLAS_NUM_THREADS": 1, "DATA": tmp_path / "data.h5"}
    return Program(sys.executable, cwd=tmp_path, env=settings, timeout=90)


@pytest.mark.parametrize("mode", ["self", "world"])
def test_workers_read_alone(python, tmp_path, mode):
    python(SCRIPT, mode, ranks=2)
    written = []
    for path in tmp_path.glob("out*.h5"):
        with h5py.File(path) as file:
            written += file["x"][:].tolist()
    assert written == [1, 1]


def test_a_worker_may_be_the_first_to_import_plait(python):
    """The first worker starts MPI itself, and the second inherits it."""
    code = """
import multiprocessing

def start_mpi():
    from mpi4py import MPI
    return MPI

def in_worker(work):
    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    worker.join()
    assert worker.exitcode == 0

def read_alone():
    import plait
    assert plait.Table("data.h5").read("x", [1])[0, 0] == 32
    try:
        plait.Context(start_mpi().COMM_WORLD)
    except plait.MPIError as error:
        print(error, flush=True)

def work_for_the_task():
    mpi = start_mpi()
    in_worker(read_alone)
    import plait
    with plait.Table("data.h5") as table:
        assert table.context.size == 2
    mpi.Finalize()

in_worker(work_for_the_task)
"""
    done = python("-c", code, ranks=2, expect=(0, 1))
    if "but mpi4py with" in done.stderr or "No module named 'mpi4py'" in done.stderr:
        pytest.skip("there is no mpi4py for this MPI")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("cannot use its parent's MPI") == 2


def test_a_worker_neither_drops_nor_keeps_the_locks_of_an_update(python, tmp_path):
    code = """
import fcntl, os, sys, plait

def is_locked():
    with open("log") as file:
        try:
            return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True

for commits in False, True:
    file = plait.File("log", "append")
    file.write_at(b" and new", 3)
    if os.fork() == 0:
        file.close()
        sys.exit()
    os.wait()
    assert is_locked() and any("journal" in name for name in os.listdir())
    waiting, going = os.pipe()
    if os.fork() == 0:
        os.close(going)
        os._exit(len(os.read(waiting, 1)))
    file.commit() if commits else file.close()
    assert not is_locked() and not any("journal" in name for name in os.listdir())
    print(open("log").read(), flush=True)
    os.close(going)
    os.wait()
"""
    (tmp_path / "log").write_text("old")
    assert python("-c", code).stdout == "old\nold and new\n"


def test_forks_beside_a_thread_that_reads(python):
    code = """
import os, threading, plait
table, pids = plait.Table("data.h5", context=plait.Context(threads=3)), []

def read():
    while len(pids) < 10:
        table.read("x")

threading.Thread(target=read).start()
while len(pids) < 10:
    table.read("x")
    pids.append(os.fork() or os._exit(int(table.read("x")[-1, -1] != 20000 * 32 - 1)))
assert not any(os.waitpid(pid, 0)[1] for pid in pids)
"""
    python("-c", code)
