"""The whole sweeps, of which test_in_place.py takes samples."""

import pytest
from in_place import COMMANDS, Change


@pytest.mark.parametrize("job", COMMANDS)
@pytest.mark.parametrize(("rank", "io"), [(0, "posix"), (2, "posix"), (1, "mpiio")])
def test_a_kill_at_every_write_and_sync_of_a_rank(tmp_path, job, rank, io):
    change = Change(tmp_path, job, events=40000)
    count = change.count_changes("--io", io, rank=rank, ranks=3)
    assert "old" in change.sweep_kills(range(1, count + 1), "--io", io, rank=rank, ranks=3)


@pytest.mark.parametrize("job", [*COMMANDS, "read"])
def test_a_failure_at_every_call(tmp_path, job):
    Change(tmp_path, job).sweep_failures(ranks=2, stride=1)


@pytest.mark.parametrize("job", ["key", "index"])
def test_failures_while_sorting_through_scratch_files(tmp_path, job):
    Change(tmp_path, job, events=14000).sweep_failures(ranks=2, stride=13, memory=1 << 20)
