"""Runs the package in interpreters of its own: the cases on several ranks, the manual, and the ways a process ends."""

import os
import re
import signal
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from manual import blocks
from programs import BUILD, QUICK_START, ROOT, Program

HERE = Path(__file__).parent
EXAMPLES = blocks("python", "python")
SETTINGS = {"PYTHONPATH": f"{BUILD}/python:{ROOT}/tests/sonata:{ROOT}/tests/lime", "OPENBLAS_NUM_THREADS": 1}


@pytest.fixture
def python(tmp_path):
    return Program(sys.executable, cwd=tmp_path, env=SETTINGS)


def preloading(name):
    return f"{BUILD}/lib/libplait_{name}.so {os.environ.get('LD_PRELOAD', '')}"


def run_with_mpi4py(python, code, **how):
    done = python("-c", code, expect=(0, 1), **how)
    if "but mpi4py with" in done.stderr or "No module named 'mpi4py'" in done.stderr:
        pytest.skip("there is no mpi4py for this MPI")
    assert done.returncode == 0, done.stderr
    return done


def test_cases(python, ranks):
    options = ["-qx", "--color=no", "-p", "no:cacheprovider", "--noconftest", "-p", "together", "--assert=plain"]
    settings = {**SETTINGS, "PYTHONPATH": f"{SETTINGS['PYTHONPATH']}:{HERE}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    done = python("-m", "pytest", *options, *sorted(HERE.glob("cases_*.py")), ranks=ranks, env=settings, expect=None)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(" passed") == (ranks or 1)
    assert " skipped" not in done.stdout, "CI's check of skipped cases does not see these"


def test_the_manual(python, tmp_path):
    python("-c", "\n".join(["import sys; sys.modules['mpi4py'] = None", *EXAMPLES[:-1]]), ranks=2)
    with h5py.File(tmp_path / "all.h5") as file:
        assert file["hits/id"][:].tolist() == list(range(2000))
    assert np.fromfile(tmp_path / "grid.bin").tolist() == [1.0] * 24 + [2.0] * 24


def test_the_page_on_forests(python):
    python("-c", blocks("forests", "python")[0], ranks=2)


def test_the_manual_of_types(python, tmp_path):
    python("-c", *blocks("types", "python"))
    with h5py.File(tmp_path / "hits.h5") as file:
        assert file["hits"][:].tolist() == [(7, 0.5, 2, b"left")]


def test_communicators_of_mpi4py(python):
    checks = """
assert plait.Plan([0], context=context).forward([world.rank]).tolist() == [[0, 2], [1], []][world.rank]
assert (start, count) == [((0, 0), (3, 4)), ((3, 0), (3, 4)), ((6, 0), (2, 4))][world.rank]
for wrong in MPI.COMM_NULL, half.Create_intercomm(0, world, 1 - world.rank % 2), 3:
    try:
        plait.Context(wrong)
    except plait.ArgumentError:
        continue
    raise AssertionError(wrong)
MPI.Finalize()
try:
    plait.Plan([], context=context)
except plait.MPIError as error:
    print(error)
"""
    assert run_with_mpi4py(python, EXAMPLES[-1] + checks, ranks=3).stdout.count("MPI has ended") == 3


def test_mpi4py_and_h5py_may_come_later(python):
    code = """
import subprocess, sys, plait
before = subprocess.check_output("env")
with plait.Writer("a.h5") as writer:
    writer.add_dataset("x", "i4")
    writer.append("x", [4, 5])
assert subprocess.check_output("env") == before and "mpi4py" not in sys.modules
import h5py
assert h5py.File("a.h5")["x"][:].tolist() == [4, 5]
import mpi4py
mpi4py.rc.initialize = False
from mpi4py import MPI
assert plait.Table("a.h5", context=plait.Context(MPI.COMM_WORLD)).read("x").sum() == MPI.COMM_WORLD.allreduce(9)
"""
    assert run_with_mpi4py(python, code).stderr == ""


@pytest.mark.parametrize("ranks", [None, 1])
def test_the_manual_alone_never_starts_mpi(python, tmp_path, ranks):
    check = "assert not plait._mpi.is_running() and (world.rank, world.size) == (0, 1)"
    shell = {"SLURM_JOBID": 7, "SLURM_NODELIST": "localhost", "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 1}
    python("-c", "\n".join([*EXAMPLES[:-1], check]), ranks=ranks, env={**SETTINGS, **shell})
    with h5py.File(tmp_path / "all.h5") as file:
        assert file["hits/id"][:].tolist() == list(range(2000))


def test_a_lone_context_outlives_an_mpi_that_comes_later(python):
    code = """
import plait
own = plait.world()
from mpi4py import MPI
assert plait.grid_block(MPI.COMM_WORLD.Create_cart([1]), [5]) == ((0,), (5,))
MPI.Finalize()
assert plait.world() is own and plait.Plan([0]).forward([7]).tolist() == [7]
"""
    run_with_mpi4py(python, code, env={**SETTINGS, **QUICK_START})


def test_the_launcher_of_another_mpi_is_an_error(python, tmp_path):
    code = "import plait; print(plait.Context('self').size); plait.Writer('a.h5').commit()"
    done = python("-c", code, env={**SETTINGS, **QUICK_START, "MV2_COMM_WORLD_SIZE": 3}, expect=1)
    assert done.stdout == "1\n"
    assert re.search("MPIError: .*MV2_COMM_WORLD_SIZE=3.*another MPI", done.stderr)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("ranks", [None, 2])
def test_hints_of_a_context(python, ranks):
    code = """
import plait
for wrong in {"": "1"}, {"a": ""}, {"a=b": "1"}, {"a": "1" * 2000}, ["a=1"]:
    try:
        plait.Context(hints=wrong)
    except plait.ArgumentError:
        continue
    raise AssertionError(wrong)
context = plait.Context(hints={"striping_factor": 3})
plait.Writer("a.h5", context=context).commit()
plait.File("b", "create", hints={"striping_factor": "5"}, context=context).commit()
"""
    said = python("-c", code, ranks=ranks, env={**SETTINGS, "LD_PRELOAD": preloading("mpi_spy")}).stderr
    assert re.findall(r"created with striping_factor=(\d*)", said) == (["3", "5"] if ranks else [])
    assert said.count("PlaitWarning: the hints are ignored") == (0 if ranks else 1)


def test_a_rank_that_dies_ends_the_job(python):
    code = "import plait; assert plait.world().rank == 0, 'only one'; plait.Plan([])"
    done = python("-c", code, ranks=2, expect=None, timeout=60)
    assert done.returncode != 0
    assert "only one" in done.stderr


@pytest.mark.parametrize(
    ("ending", "code"),
    [("pass", 0), ("os.kill(os.getpid(), 15); time.sleep(60)", -signal.SIGTERM)],
    ids=["exit", "kill"],
)
def test_only_the_process_itself_removes_an_unfinished_file(python, tmp_path, ending, code):
    start = """
import os, sys, time, plait
file = plait.File("a", "create")
for end in sys.exit, lambda: os.kill(os.getpid(), 15):
    if os.fork() == 0:
        end()
    os.wait()
print(len(os.listdir()), flush=True)
"""
    named = {**SETTINGS, "LD_PRELOAD": preloading("no_nameless")}
    assert python("-c", start + ending, expect=code, env=named).stdout == "1\n"
    assert os.listdir(tmp_path) == []


def test_control_characters_of_names_are_spelled_out(python, tmp_path):
    name = "é\x1b[2J\n\x9b.h5"
    with h5py.File(tmp_path / name, "w") as file:
        file["x"] = [1]
    code = f"import plait; plait.concat('out.h5', [{name!a}] * 2); plait.verify('out.h5', ['no' + {name!a}])"
    said = python("-c", code, expect=1).stderr
    spelled = r"é\x1b[2J\x0a\xc2\x9b.h5"
    assert f"PlaitWarning: {spelled}: is given twice" in said
    assert f"NotFoundError: no{spelled}" in said
    assert "\x1b" not in said and "\x9b" not in said
