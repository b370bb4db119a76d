"""When the command starts MPI, what it makes of a launcher's variables, and the hints that it passes on."""

import json
import os
import re
import subprocess

import h5py
import numpy as np
import pytest

from programs import BUILD, QUICK_START, Program, built, messages

SPY = {
    "LD_PRELOAD": BUILD / "lib" / "libplait_mpi_spy.so",
    "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
}
NO_MPI = {**SPY, "PLAIT_SPY_FORBIDS_MPI": 1}
BATCH = "SLURM_JOBID=7 SLURM_JOB_ID=7 SLURM_NODELIST=localhost SLURM_NTASKS=4 SLURM_PROCID=0"
SHELL = f"{BATCH} SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1"


def variables(text):
    return dict(word.split("=") for word in text.split())


@pytest.fixture(autouse=True)
def data(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["spill/evt"] = np.arange(5)
        file["hits/evt"] = [0, 0, 3]
        file["edges/e/source_node_id"] = file["edges/e/target_node_id"] = np.uint64([0, 1, 1])


def events(path):
    with h5py.File(path) as file:
        return file["spill/evt"][:].tolist()


@pytest.mark.parametrize(
    "launch",
    [
        "",
        BATCH,
        SHELL,
        f"{SHELL} PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0",
        f"{SHELL} PMI_RANK=0 PMI_SIZE=1",
        f"{BATCH} SLURM_STEP_ID=4294967290",
        f"{BATCH} SLURM_STEP_ID=-5",
        "OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0 PMIX_NAMESPACE=12",
    ],
)
def test_a_lone_process_does_not_start_mpi(plait, tmp_path, launch):
    env = {**NO_MPI, **variables(launch)}
    assert "Usage" in plait("--help", env=env).stdout
    plait("concat", "-o", "out.h5", "a.h5", "a.h5", env=env)
    assert events(tmp_path / "out.h5") == [*range(5)] * 2


@pytest.mark.parametrize("pmi", ["", "PMI_RANK=0 PMI_SIZE=4", "PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0"])
def test_what_is_typed_into_the_shell_of_a_step_of_several_tasks_is_alone(plait, tmp_path, pmi):
    step = f"{BATCH} SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=40000 SLURM_TASK_PID=1 {pmi}"
    env = {**NO_MPI, **variables(step)}
    keyboard, terminal = os.openpty()
    try:
        assert "Usage" in plait("--help", env=env, stdin=terminal).stdout
        plait("concat", "-o", "out.h5", "a.h5", env=env, stdin=terminal)
        assert events(tmp_path / "out.h5") == [*range(5)]
    finally:
        os.close(terminal)
        os.close(keyboard)
    # A task of an srun that was typed there.
    assert plait("--help", env=env, expect=1).stderr == "spy: MPI starts\n"


def test_nor_does_the_only_task_of_mpiexec(plait, tmp_path):
    plait("concat", "-o", "out.h5", "a.h5", env=NO_MPI, ranks=1)
    assert events(tmp_path / "out.h5") == [*range(5)]


@pytest.mark.parametrize(
    "launch",
    [
        "PMIX_RANK=0",
        "PALS_RANKID=0",
        "ALPS_APP_PE=0",
        "PMI_ID=0",
        "PMI_RANK=0",
        "PMI_RANK=0 PMI_SIZE=one",
        "SLURM_STEP_ID=0",
        f"{BATCH} SLURM_STEP_ID=1 SLURM_STEP_NUM_TASKS=4",
        f"{SHELL} OMPI_COMM_WORLD_SIZE=2",
        f"{SHELL} PMIX_RANK=0 PMIX_NAMESPACE=prterun-12",
        f"{SHELL} PALS_RANKID=0",
        "OMPI_COMM_WORLD_SIZE=1 PMI_SIZE=2",
        "PMI_SIZE=1 SLURM_STEP_ID=1 SLURM_STEP_NUM_TASKS=4",
    ],
)
def test_mpi_starts_unless_the_process_is_known_to_be_alone(plait, launch):
    assert plait("--help", env={**NO_MPI, **variables(launch)}, expect=1).stderr == "spy: MPI starts\n"


def test_no_command_calls_mpi_when_alone(tmp_path):
    """The dynamic linker lists each function when it is first called."""
    if re.search(r"BIND_NOW|Flags:.*NOW", subprocess.check_output(["readelf", "-d", built("plait")], text=True)):
        pytest.skip("this build binds all functions as it starts")
    (tmp_path / "list.txt").write_text("a.h5\n")
    for line in [
        "plait concat -o out.h5 -i list.txt --io mpiio --hint a=b --json --progress",
        "plait concat -o out.h5 --append a.h5",
        "plait verify out.h5 a.h5 a.h5",
        "plait extract -o rows.h5 --rows 2,0 a.h5",
        "plait key add a.h5 --key /spill/evt",
        "plait key check a.h5",
        "plait sonata index a.h5",
        "plait sonata edges a.h5 --afferent 1",
        "plait info a.h5",
        "plait recover a.h5",
        "plait probe . --size 1 --io mpiio",
        "ph5_concat -o other.h5",
    ]:
        name, *words = line.split()
        log = Program(name)(*words, cwd=tmp_path, env={"LD_DEBUG": "bindings"}).stderr
        called = re.findall(rf"binding file \S*/(?:{name}|libplait.so\S*) .* symbol `(\w+)'", log)
        assert {"plait_context_create_local", "sched_getaffinity"} <= set(called)
        assert [function for function in called if re.fullmatch(r"MPI_[A-Z][a-z0-9_]+", function)] == [], line


def test_a_lone_probe_says_why_it_leaves_out_mpiio(plait):
    results = json.loads(plait("probe", ".", "--size", "1", "--json").stdout)["results"]
    notes = [one["note"] for one in results if one["method"] == "mpiio" and one["unit"] == "bytes/s"]
    assert notes == ["a lone process runs without MPI"] * 6


@pytest.mark.parametrize(
    ("launch", "sign"),
    [
        ("MV2_COMM_WORLD_RANK=0 MV2_COMM_WORLD_SIZE=3", "MV2_COMM_WORLD_SIZE=3"),
        ("PALS_RANKID=2", "PALS_RANKID=2"),
        ("PALS_RANKID=0 SLURM_STEP_NUM_TASKS=4", "SLURM_STEP_NUM_TASKS=4"),
    ],
)
def test_the_launcher_of_another_mpi_is_an_error(plait, tmp_path, launch, sign):
    plait("concat", "-o", "out.h5", "a.h5")
    env = {**QUICK_START, **variables(launch)}
    plait.refuses("concat", "-o", "out.h5", "--append", "a.h5", env=env, naming=[sign, "another MPI"])
    assert events(tmp_path / "out.h5") == [*range(5)]


def test_a_launcher_that_gives_no_size_may_have_started_one_task(plait, tmp_path):
    done = plait("concat", "-o", "out.h5", "a.h5", env={**QUICK_START, **SPY, "PALS_RANKID": 0})
    assert done.stderr == "spy: MPI starts\n"
    assert events(tmp_path / "out.h5") == [*range(5)]


def test_hints_choose_mpiio_and_reach_it(plait, tmp_path):
    hints = ["--hint", "cb_nodes=1", "--hint", "striping_factor=3"]
    done = plait("concat", "-o", "out.h5", *hints, "a.h5", env=SPY, ranks=2)
    assert done.stderr.count("created with striping_factor=3\n") == 1
    assert done.stderr.count("opened with striping_factor=3\n") == 2
    assert messages(done) == []
    done = plait("concat", "-o", "out.h5", "--append", *hints, "a.h5", env=SPY, ranks=2)
    assert "opened with striping_factor=3\n" in done.stderr
    assert events(tmp_path / "out.h5") == [*range(5)] * 2


@pytest.mark.parametrize(("ranks", "io", "cause"), [(None, "mpiio", "without MPI"), (2, "posix", "POSIX")])
def test_hints_that_cannot_act_cause_one_warning(plait, tmp_path, ranks, io, cause):
    done = plait("concat", "-o", "out.h5", "--io", io, "--hint", "a=1", "--hint", "b=2", "a.h5", ranks=ranks)
    (warning,) = messages(done)
    assert "warning: the hints are ignored" in warning and cause in warning
    assert events(tmp_path / "out.h5") == [*range(5)]


@pytest.mark.parametrize(
    ("hint", "ranks"),
    [("key", None), ("=1", None), ("key=", None), ("k" * 300 + "=1", 2), ("k=" + "1" * 2000, None)],
    ids=["no-sign", "no-key", "no-value", "long-key", "long-value"],
)
def test_a_hint_that_mpi_would_abort_on_is_a_wrong_call(plait, hint, ranks):
    plait.refuses("concat", "-o", "out.h5", "--hint", hint, "a.h5", naming=["hint", hint[:40]], expect=2, ranks=ranks)


def threads_of_a_join(plait, tmp_path, **env):
    """OpenMP reports the size of a team of several threads."""
    with h5py.File(tmp_path / "chunks.h5", "w") as file:
        file["x"] = np.arange(1 << 19)
    env |= {"OMP_DISPLAY_AFFINITY": "true", "OMP_AFFINITY_FORMAT": "team of %N"}
    done = plait("concat", "-fo", "out.h5", "--compress", "gzip", "--chunk", "16KiB", "chunks.h5", env=env)
    return max(map(int, re.findall(r"team of (\d+)", done.stdout + done.stderr)), default=1)


def test_default_threads_follow_openmp_settings(plait, tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    usual = threads_of_a_join(plait, tmp_path)
    assert threads_of_a_join(plait, tmp_path, OMP_NUM_THREADS=1) == 1
    assert threads_of_a_join(plait, tmp_path, OMP_NUM_THREADS=5) == 5
    assert threads_of_a_join(plait, tmp_path, OMP_PROC_BIND="true") == usual
    assert threads_of_a_join(plait, tmp_path, OMP_PLACES="threads") == usual
