"""Concat and the table reader on many more ranks than cores, and on two hosts."""

import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from joining import column, same
from programs import MPIEXEC, built, run

ROWS = [40_000, 0, 7, *[3000] * 20]
TOTAL = sum(ROWS)


@pytest.fixture
def inputs(tmp_path):
    names = [f"in{number}.h5" for number in range(len(ROWS))]
    for name, rows, end in zip(names, ROWS, np.cumsum(ROWS)):
        with h5py.File(tmp_path / name, "w") as file:
            x = np.arange(end - rows, end)
            file.create_dataset("x", data=x, chunks=(500,), maxshape=(None,), compression=1)
            file.update(
                {"plain": x / 2, "spill/evt": column(range(rows)), "hits/evt": column(np.arange(2 * rows) // 2)}
            )
    return names


def judge(path):
    with h5py.File(path) as out:
        same(out["x"], np.arange(TOTAL))
        same(out["plain"], np.arange(TOTAL) / 2)
        same(out["hits/evt.seq"], column(np.arange(2 * TOTAL) // 2))


def test_64_ranks(tmp_path, inputs):
    run("join_and_read", 1, *inputs, ranks=64, cwd=tmp_path, timeout=600)
    judge(tmp_path / "out.h5")


def test_two_hosts_write_through_mpiio(tmp_path, inputs):
    if "OpenRTE" not in subprocess.run([*MPIEXEC, "--version"], capture_output=True, text=True, check=False).stdout:
        pytest.skip("the test hosts are made for Open MPI 4's launcher")
    ip = shutil.which("ip", path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    if not (ip and shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("needs ip, unshare and nsenter")
    apart = [shutil.which("unshare"), "--net", "--uts", *["--map-root-user"] * (os.geteuid() != 0)]
    trial = subprocess.run([*apart, ip, "link", "add", "type", "veth"], capture_output=True, text=True, check=False)
    if trial.returncode:
        pytest.skip(f"cannot make and join network namespaces here: {trial.stderr}")
    script = Path(__file__).with_name("two_hosts.sh")
    run(*apart, script, tmp_path, *MPIEXEC, built("join_and_read"), 2, *inputs, cwd=tmp_path)
    judge(tmp_path / "out.h5")
