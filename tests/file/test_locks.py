"""File systems whose locks cannot show that a writer lives, and files on which a server holds a lease."""

import errno
import fcntl
import os
import signal

import pytest

from faulty import fault
from keyed import contents, folder_bytes
from updating import Update, signal_at, without_locks

OPENERS = [
    ["info", "work.h5"],
    ["concat", "-o", "../copy.h5", "work.h5"],
    ["concat", "--append", "-o", "work.h5", "../more.h5"],
    ["concat", "--force", "-o", "work.h5", "../more.h5"],
]
MARKING = 2  # the write and the sync by which a writer marks its journal


def about_to_be_done(update):
    """The number of the call that writes the last stage; a sync and the journal's removal follow."""
    return update.changes - 2


def assert_all_refuse(update, env):
    before = folder_bytes(update.folder)
    assert before["work.h5.plait-journal"][544:545] == b"P"
    for words in OPENERS:
        update.plait.refuses(*words, naming=["work.h5", "no locks", "plait recover"], env=env)
        assert folder_bytes(update.folder) == before


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 0])
def test_living_writer_is_left_alone(tmp_path, code):
    update = Update(tmp_path)
    update.reset()
    pause = signal_at(about_to_be_done(update) + MARKING, signal.SIGSTOP)
    with update.program.started(*update.words, env=without_locks(code, pause)) as writer:
        assert os.WIFSTOPPED(os.waitpid(writer.pid, os.WUNTRACED)[1])
        assert_all_refuse(update, without_locks(code))
        assert_all_refuse(update, None)  # from a host whose own locks work
        writer.send_signal(signal.SIGCONT)
        assert writer.wait(60) == 0
    assert update.is_new()


@pytest.mark.parametrize("writer_has_locks", [False, True])
def test_only_recover_undoes_a_dead_writer(tmp_path, writer_has_locks):
    update = Update(tmp_path)
    kill = fault("change", about_to_be_done(update) + (0 if writer_has_locks else MARKING), "kill")
    update.run(env=kill if writer_has_locks else without_locks(errno.ENOSYS, kill), expect=-signal.SIGKILL)
    assert_all_refuse(update, without_locks(errno.ENOSYS))
    assert "rolled back" in update.plait("recover", "work.h5", env=without_locks(errno.ENOSYS)).stdout
    assert update.is_old()


def test_journal_of_a_removed_file_stops_nobody(tmp_path):
    update = Update(tmp_path)
    update.run(env=fault("change", about_to_be_done(update), "kill"), expect=-signal.SIGKILL)
    update.work.unlink()
    update.plait("concat", "-o", "work.h5", "../old.h5", env=without_locks(errno.ENOSYS))
    assert list(update.folder.iterdir()) == [update.work]


def test_update_succeeds_or_undoes_itself_without_locks(tmp_path, ranks):
    update = Update(tmp_path, ranks=ranks)
    update.run(env=without_locks(errno.ENOSYS))
    assert update.is_new()
    for at in (MARKING + 5, about_to_be_done(update) + MARKING):
        update.run(env=without_locks(errno.ENOSYS, fault("change", at)), expect=1)
        assert update.is_old()


@pytest.mark.parametrize(
    ("leased", "words"),
    [("../more.h5", OPENERS[3]), ("work.h5", OPENERS[3]), ("work.h5", OPENERS[2])],
    ids=["input", "replaced", "appended to"],
)
def test_leased_file_is_waited_for(tmp_path, leased, words):
    update = Update(tmp_path)
    update.reset()
    asked = []

    def give_back(*_):
        asked.append(fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK))

    previous = signal.signal(signal.SIGIO, give_back)
    with open(update.folder / leased, "r+b") as file:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        update.plait(*words)
    signal.signal(signal.SIGIO, previous)
    assert asked
    assert contents(update.work) == (update.new if "--append" in words else contents(tmp_path / "more.h5"))


@pytest.mark.parametrize("pipe", ["../more.h5", "work.h5", "work.h5.plait-journal"])
def test_pipe_is_refused_without_waiting(tmp_path, pipe):
    update = Update(tmp_path)
    (update.folder / pipe).unlink(missing_ok=True)
    os.mkfifo(update.folder / pipe)
    update.plait.refuses(*update.words, naming=[pipe, "is a pipe"], timeout=20)
