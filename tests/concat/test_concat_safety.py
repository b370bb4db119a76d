"""The output appears whole or not at all: on a full disk, after a signal, and beside other programs' locks."""

import resource
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from joining import same

FILE_LIMIT = 8 << 20  # above the shared-memory files of MPI


@pytest.fixture
def large(alone):
    """Values that do not compress, and take long enough at --compress gzip:9 to be interrupted."""
    alone.files({"x": np.random.default_rng(0).integers(0, 256, 2 << 20)})
    return alone


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (FILE_LIMIT, FILE_LIMIT))


@pytest.mark.parametrize("io", ["posix", "mpiio"])
def test_no_room_leaves_the_old_output(large, ranks, io):
    large.out.write_text("precious")
    large.refused("--force", "--io", io, naming=["out.h5"], ranks=ranks, preexec_fn=limit_file_size)


def bytes_written(process):
    """The new file may have no name yet, so the folder shows nothing."""
    counts = dict(line.split(": ") for line in Path(f"/proc/{process.pid}/io").read_text().splitlines())
    return int(counts["wchar"])


def interrupt(job, number):
    """Sends the signal once a slow run has begun to write. Returns its exit code."""
    slow = ["--memory", "8MiB", *job.inputs * 50]
    with job.plait.started("concat", "-o", "out.h5", "--force", "--compress", "gzip:9", *slow) as process:
        deadline = time.monotonic() + 60
        while bytes_written(process) < 1 << 20:
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.005)
        process.send_signal(number)
        return process.wait(60)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_signal_leaves_nothing(large, number):
    if signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip("the tests were started with this signal ignored")
    before = large.contents()
    assert interrupt(large, number) == -number
    assert large.contents() == before


def test_kill_leaves_the_old_output_and_no_obstacle(large):
    large.out.write_text("precious")
    assert interrupt(large, signal.SIGKILL) == -signal.SIGKILL
    assert large.out.read_text() == "precious"
    with large.concat("--force") as out:
        assert out["x"].shape == (2 << 20,)


def test_locked_input_is_reported_with_the_way_round(run):
    run.files({"x": [1]}, {"x": [2]})
    with h5py.File(run.folder / "in1.h5", "r+"):
        run.refused(naming=["in1.h5", "HDF5_USE_FILE_LOCKING"])
        with run.concat(env={"HDF5_USE_FILE_LOCKING": "FALSE"}) as out:
            same(out["x"], [1, 2])


def test_input_open_for_reading_elsewhere_is_joined(alone):
    alone.files({"x": [1]}, {"x": [2]})
    with h5py.File(alone.folder / "in1.h5"), alone.concat() as out:
        same(out["x"], [1, 2])


def test_output_that_cannot_be_made(alone):
    alone.files({"x": [1]})
    alone.plait.refuses("concat", "-o", "absent/out.h5", "in0.h5", naming=["absent/out.h5"])
    alone.out.mkdir()
    alone.refused("--force", naming=["out.h5"], expect=(1, 2))


def test_output_that_is_an_input_under_another_name(alone):
    alone.files({"x": [1]})
    alone.out.symlink_to("in0.h5")
    alone.refused("--force", naming=["out.h5"], expect=(1, 2))
