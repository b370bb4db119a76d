"""After a kill or a failure at any step of a change in place, the file is the old one or the new one."""

import fcntl

import h5py
import pytest
from in_place import COMMANDS, Change

from keyed import contents, folder_bytes


@pytest.fixture(params=COMMANDS)
def change(tmp_path, request):
    return Change(tmp_path, request.param)


def test_a_kill_at_every_write_and_sync(change):
    outcomes = change.sweep_kills(range(1, change.count_changes() + 1))
    assert set(outcomes) == {"old", "new"}


def test_a_kill_of_one_of_two_ranks_and_a_second_try(tmp_path):
    change = Change(tmp_path, "key")
    # Rank 0 is then in the middle of its commit.
    change.kill(change.count_changes(ranks=2) - 4, ranks=2)
    change.plait(*change.command)
    assert change.outcome(0) == "new"


@pytest.mark.parametrize("job", [*COMMANDS, "read"])
def test_a_failure_at_every_write_and_sync_of_every_rank(tmp_path, job):
    Change(tmp_path, job).sweep_failures(ranks=2, stride=101)


def test_a_second_writer_is_refused(change):
    change.reset()
    before = folder_bytes(change.folder)
    with change.work.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        change.plait.refuses(*change.command, naming=["work.h5", "lock"])
    with h5py.File(change.work, "r"):
        change.plait.refuses(*change.command, naming=["work.h5", "lock"])
    assert folder_bytes(change.folder) == before
    assert contents(change.work) == change.old
