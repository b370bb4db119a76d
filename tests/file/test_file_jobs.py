"""Whole jobs on files: killed on the way, recovered from the command line, and run on a full disk."""

import os
import random
import shutil
import struct
import subprocess
import zlib

import pytest

from faulty import count_calls, fault
from programs import MPIEXEC, QUICK_START, command, run

OLD, NEW = random.Random(1).randbytes(30000), random.Random(2).randbytes(40000)
EVERY_STEP = "PLAIT_TEST_EVERY_STEP" in os.environ


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "source").write_bytes(NEW)
    return tmp_path / "work"


def kills(folder, io, job, ranks, rank):
    """Yields after killing the job at each of one rank's writes and syncs."""
    call = ("file_victim", io, job, folder / "file", folder.parent / "source")
    (folder / "file").write_bytes(OLD)
    steps = count_calls(folder.parent / "count", "change", *call, ranks=ranks, rank=rank, env=QUICK_START)
    assert (folder / "file").read_bytes() == NEW
    assert steps >= 2
    for step in range(1, steps + 1):
        (folder / "file").write_bytes(OLD)
        done = run(*call, ranks=ranks, env={**QUICK_START, **fault("change", step, "tear", rank)}, expect=None)
        assert done.returncode != 0
        yield


@pytest.mark.parametrize(
    ("io", "ranks", "rank"),
    [(io, 3, rank) for io in ("posix", "mpiio") for rank in range(3)] if EVERY_STEP else [("posix", 2, 1)],
)
def test_killed_update_is_recovered(plait, folder, io, ranks, rank):
    undone = 0
    for _ in kills(folder, io, "update", ranks, rank):
        said = plait("recover", folder / "file").stdout
        assert (folder / "file").read_bytes() in ([OLD] if "rolled back" in said else [OLD, NEW])
        assert os.listdir(folder) == ["file"]
        undone += "rolled back" in said
    assert undone >= 4


def test_killed_replacement_leaves_a_whole_file(folder):
    found = {(folder / "file").read_bytes() for _ in kills(folder, "posix", "replace", None, 0)}
    assert found == {OLD, NEW}
    run("file_victim", "posix", "replace", folder / "file", folder.parent / "source", env=QUICK_START)
    assert os.listdir(folder) == ["file"]


def words(*values, then=b""):
    packed = struct.pack(f"<{len(values)}q", *values)
    return packed + struct.pack("<q", zlib.crc32(packed + then)) + then


def test_journal_written_from_the_manual(plait, tmp_path):
    """Its inode is another file's, as after a copy of both: the mixture of old and new bytes proves that it belongs."""
    samples = [OLD[at : at + 4096] for at in (0, 4096, 8192, 16384, len(OLD) - 4096)]
    header = b"PLAITJNL" + struct.pack("<5q", 1, 1, 0, len(OLD), zlib.crc32(b"".join(samples)))
    record = words(100, 50, then=OLD[100:150] + NEW[100:150])
    seal = words(len(record), 0).ljust(32, b"\0") + b"P"
    journal = words(*struct.unpack("<6q", header)).ljust(512, b"\0") + seal.ljust(512, b"\0")
    (tmp_path / "file.plait-journal").write_bytes(journal + record)
    (tmp_path / "file").write_bytes(OLD[:100] + NEW[100:120] + OLD[120:] + b"added")
    (tmp_path / "link").symlink_to("file")
    said = plait("recover", "link", "file").stdout
    assert said == "link: rolled back an unfinished update\nfile: nothing to recover\n"
    assert (tmp_path / "file").read_bytes() == OLD
    plait.refuses("recover", "missing", naming=["missing", "No such file"])


@pytest.mark.parametrize("layer", ["default", "romio"])
def test_really_full_disk(tmp_path, layer):
    mount = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=2m none "$0" && "$@"',
        tmp_path,
    ]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], capture_output=True, check=False).returncode:
        pytest.skip("mounting is not allowed here")
    if layer == "romio" and "Open" not in subprocess.check_output([*MPIEXEC, "--version"], text=True):
        pytest.skip("ROMIO is this MPI's default")
    settings = {"TMPDIR": tmp_path, **({"OMPI_MCA_io": "^ompio"} if layer == "romio" else {})}
    subprocess.run([*mount, *command("test_file_full", ranks=3, env=settings)], check=True, timeout=120)
