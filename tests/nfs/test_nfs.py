"""Every writer on a real NFS client, from three hosts with a cache each. steps.sh runs them; h5py and numpy judge.

PLAIT_NFS_RELEASE names the build folder of another release to put to the same test.
"""

import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from keyed import KEY, contents, folder_bytes, random_events
from programs import BUILD, ROOT, run

HERE = Path(__file__).parent
EVENTS = 6000
BACK_ENDS = ["posix", "mpiio"]
# As in writers.c, on three ranks.
PIECES, TURNS, ROWS = 125 * 3, 20, 5003 * 3


def columns(number):
    rng = np.random.default_rng(number)
    found = random_events(number, EVENTS, {"hits": np.sort(rng.integers(0, EVENTS, 3 * EVENTS))})
    found.update({f"edges/e/{end}_node_id": rng.integers(0, 900, EVENTS) for end in ("source", "target")})
    found.update({f"noise/{at}": rng.integers(1, 1 << 62, 2 * EVENTS + at) for at in range(6)})
    return found


def write_input(path, number):
    """Chunks of odd sizes, so that ranks share pages; those without a filter are copied inside the kernel."""
    with h5py.File(path, "w") as file:
        for at, (name, values) in enumerate(columns(number).items()):
            row = values.shape[1:]
            gzip = "gzip" if at % 2 else None
            file.create_dataset(name, data=values, chunks=(3000, *row), maxshape=(None, *row), compression=gzip)


def joined(*numbers):
    parts = [columns(number) for number in numbers]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def assert_holds(path, expected):
    with h5py.File(path, "r") as file:
        for name, values in expected.items():
            assert np.array_equal(file[name], values), name


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The server's folder after all the steps."""
    folder = tmp_path_factory.mktemp("served")
    for number in range(4):
        write_input(folder / f"in{number}.h5", number)
    updated = [f"{name}/file.h5" for name in ("append", "counted", "dead", "unseen")]
    for name in ["keyed.h5", "indexed.h5", "changing.h5", "stale/rewritten.h5", *updated]:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(folder / "in0.h5", folder / name)
    release = os.environ.get("PLAIT_NFS_RELEASE", BUILD)
    subprocess.run([HERE / "boot.sh", folder, HERE / "steps.sh", BUILD, release], check=True)
    assert (folder / "steps").exists(), "the guest did not get to the end"
    return folder


def step(served, name, expect=0):
    """What the step printed. It must have ended with this exit code."""
    said = (served / "steps" / f"{name}.said").read_text()
    assert int((served / "steps" / f"{name}.code").read_text()) == expect, said
    return said


@pytest.mark.parametrize("io", BACK_ENDS)
def test_new_file(served, io):
    step(served, f"new-{io}")
    assert_holds(served / f"new-{io}.h5", joined(0, 1, 2, 3))


@pytest.mark.parametrize("name", ["append/file.h5", *(f"appended-seen-by-{host}.h5" for host in range(3))])
def test_append_to_a_file_that_every_host_has_read(served, name):
    step(served, "append")
    assert_holds(served / name, joined(0, 1, 2, 3))


def test_extract(served):
    step(served, "extract")
    rows = np.r_[9000:20000, 5:7000]
    whole = joined(0, 1, 2, 3)
    assert_holds(served / "extracted.h5", {name: whole[name][rows] for name in whole if name.startswith("spill/")})


@pytest.mark.parametrize(
    ("name", "file", "command"),
    [("key", "keyed.h5", ["key", "add", "--key", KEY, "--counts"]), ("index", "indexed.h5", ["sonata", "index"])],
)
def test_additions_equal_those_of_a_lone_run_on_a_local_disk(served, tmp_path, name, file, command):
    step(served, name)
    local = shutil.copyfile(served / "in0.h5", tmp_path / file)
    run("plait", *command, local)
    assert_holds(served / file, columns(0))
    assert contents(served / file) == contents(local) != contents(served / "in0.h5")


@pytest.mark.parametrize("io", BACK_ENDS)
def test_plain_file_created_appended_to_and_changed_in_place(served, io):
    assert f"plain-{io}" not in step(served, "library")
    assert np.array_equal(np.fromfile(served / f"plain-{io}", "i8"), np.arange(3 * TURNS * PIECES) + 1)


@pytest.mark.parametrize("io", BACK_ENDS)
def test_lime_file_created_and_appended_to(served, io, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests" / "lime")
    from lime_model import record

    assert f"lime-{io}" not in step(served, "library")
    assert (served / f"lime-{io}").read_bytes() == 2 * record(b"numbers", (np.arange(PIECES) + 1).tobytes())


@pytest.mark.parametrize("io", BACK_ENDS)
def test_table_writer(served, io):
    assert f"table-{io}" not in step(served, "library")
    assert_holds(served / f"table-{io}", {"numbers": np.arange(TURNS * ROWS) + 1})


def test_inputs_that_changed_before_the_job_are_joined(served):
    step(served, "stale")
    assert_holds(served / "stale.h5", joined(2, 3))


def test_input_that_changes_during_the_job_is_noticed(served):
    assert "changing.h5: changed while it was being read" in step(served, "library")
    assert not (served / "changed.h5").exists()


def assert_rolled_back(served, name):
    old, at_death = (served / "in0.h5").read_bytes(), folder_bytes(served / f"{name}-at-death")
    assert at_death["file.h5.plait-journal"][544:545] == b"P" and not at_death["file.h5"].startswith(old)
    assert folder_bytes(served / name) == {"file.h5": old}


@pytest.mark.parametrize(("name", "opener"), [("dead", "reader"), ("unseen", "recover")])
def test_dead_writer_is_rolled_back_from_another_host(served, name, opener):
    step(served, opener)
    assert_rolled_back(served, name)


@pytest.mark.parametrize(("name", "reader"), [("dead", "reader-without-locks"), ("unseen", "reader-of-unseen")])
def test_reader_leaves_a_journal_alone_if_either_host_has_nolock(served, name, reader):
    assert "plait recover" in step(served, reader, expect=1)
    assert folder_bytes(served / f"{name}-after-refusal") == folder_bytes(served / f"{name}-at-death")
