"""A signal leaves no temporary file even where that file has a name: on NFS, or when several hosts write it."""

import signal
import time

import numpy as np
import pytest

from joining import Job
from programs import BUILD

NAMED = {"LD_PRELOAD": BUILD / "lib" / "libplait_no_nameless.so"}


def interrupt(job, number):
    """Signals the program, or its launcher, once the temporary file has appeared."""
    before = set(job.folder.iterdir())
    slow = ["--force", "--compress", "gzip:9", "--memory", "8MiB", *job.inputs * 50]
    with job.plait.started("concat", "-o", "out.h5", *slow, env=NAMED) as process:
        deadline = time.monotonic() + 60
        while set(job.folder.iterdir()) == before:
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.005)
        process.send_signal(number)
        assert process.wait(60) != 0


def make_job(folder, ranks=None):
    job = Job(folder, ranks)
    job.files({"x": np.random.default_rng(0).integers(0, 256, 1 << 20)})
    job.out.write_text("precious")
    return job


@pytest.mark.parametrize("ranks, number", [(None, signal.SIGTERM), (None, signal.SIGALRM), (2, signal.SIGTERM)])
def test_signal_leaves_nothing(tmp_path, monkeypatch, ranks, number):
    monkeypatch.delenv("OMPI_MCA_odls_base_sigkill_timeout", raising=False)  # else SIGKILL follows at once
    job = make_job(tmp_path, ranks)
    before = job.contents()
    interrupt(job, number)
    assert job.contents() == before


def test_the_next_run_removes_what_a_kill_left(tmp_path):
    job = make_job(tmp_path)
    interrupt(job, signal.SIGKILL)
    assert job.out.read_text() == "precious" and len(job.contents()) == 3
    job.concat("--force", "--no-sync", verify=False, env=NAMED).close()
    assert sorted(path.name for path in job.contents()) == ["in0.h5", "out.h5"]
