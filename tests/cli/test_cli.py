"""What all commands share: help, wrong calls, sizes, standard output and the progress bar."""

import contextlib
import os
import pty
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest


def commands(plait):
    listing = plait("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+(?: \w+)?)(?:  |$)", listing, re.MULTILINE)


@pytest.fixture
def data(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["x"] = np.arange(1 << 16, dtype="u1")
    return "a.h5"


def test_version_names_the_libraries(plait, ranks):
    text = plait("--version", ranks=ranks).stdout
    assert len(re.findall(r"^plait \d+\.\d+\.\d+", text, re.MULTILINE)) == 1
    assert all(name in text for name in ("HDF5", "MPI", "libdeflate"))


def test_every_command_has_help_with_examples_and_is_in_the_manual(plait):
    manual = plait("--manual").stdout.replace("\\-", "-")
    assert {"concat", "verify"} <= set(commands(plait))
    for name in commands(plait):
        text = plait(*name.split(), "--help").stdout
        assert text == plait("help", *name.split()).stdout
        assert f"plait {name}" in text.split("Examples:")[1]
        assert f".SS plait {name} " in manual
        assert all(option in manual for option in re.findall(r"--[a-z-]+", text))


@pytest.mark.parametrize(
    ("line", "expected"),
    [("conc", ["concat"]), ("concat --dry", ["--dry-run"]), ("verify --compress ", ["gzip", "keep", "none", "zstd"])],
)
def test_completion(plait, line, expected):
    call = 'COMP_WORDS=(plait "$@"); COMP_CWORD=$#; _plait; echo "${COMPREPLY[@]}"'
    script = plait("--completion").stdout + call
    done = subprocess.run(["bash", "-c", script, "bash", *line.split(" ")], capture_output=True, text=True, check=True)
    assert done.stdout.split() == expected


@pytest.mark.parametrize(
    ("line", "naming"),
    [
        ("", "no command"),
        ("conact", "conact"),
        ("--quiet concat", "--quiet"),
        ("concat a.h5", "-o"),
        ("concat -o out.h5", "no input"),
        ("concat a.h5 -o", "--output needs a value"),
        ("concat -o x.h5 -o y.h5 a.h5", "twice"),
        ("concat -o out.h5 --frobnicate a.h5", "--frobnicate"),
        ("concat -o out.h5 -Z a.h5", "-Z"),
        ("concat -o out.h5 --force=yes a.h5", "--force takes no value"),
        ("concat -o out.h5 --threads 0 a.h5", "--threads"),
        ("concat -o out.h5 --threads 4294967297 a.h5", "--threads"),
        ("concat -o out.h5 --io fast a.h5", "posix"),
        ("concat -o out.h5 --compress gzip:10 a.h5", "gzip:10"),
        ("concat -o out.h5 --key a,,b a.h5", "--key"),
        ("concat -o out.h5 --rebase x a.h5", "--rebase"),
        ("concat -o out.h5 --memory 256 a.h5", "MiB"),
        ("concat -o out.h5 --contiguous --compress gzip a.h5", "--contiguous"),
        ("verify", "no file"),
        ("verify out.h5", "no input"),
    ],
)
def test_wrong_call(plait, data, tmp_path, line, naming):
    plait.refuses(*line.split(), naming=[naming, "--help"], expect=2)
    assert os.listdir(tmp_path) == [data]


def test_wrong_call_is_reported_once_by_many_ranks(plait):
    plait.refuses("concat", "--frobnicate", naming=["--frobnicate"], expect=2, ranks=3)


@pytest.mark.parametrize(("size", "limit"), [("4096", 4096), ("4k", 4096), ("0.5 KiB", 512), ("2kB", 2000)])
def test_size_is_read_exactly(plait, tmp_path, size, limit):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["below"], file["at"] = np.zeros(limit - 1, "u1"), np.zeros(limit, "u1")
    plait("concat", "-o", "out.h5", "--contiguous-below", size, "a.h5")
    with h5py.File(tmp_path / "out.h5") as out:
        assert out["below"].chunks is None and out["at"].chunks is not None


@pytest.mark.parametrize("size", ["", "0", "-1", "MiB", "1e9", "0x10", "inf", "nan", "1,5G", "1 M B", "8EiB", "1XB"])
def test_wrong_size(plait, size):
    plait.refuses("concat", "--memory", size, naming=["--memory", "256MiB"], expect=2)


def test_full_standard_output_is_a_failure(plait):
    with open("/dev/full", "w") as full:
        plait.refuses("--help", stdout=full, naming=["standard output"])


def terminal_output(plait, *args):
    screen, terminal = pty.openpty()
    text = b""
    with plait.started(*args, stderr=terminal) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # how a terminal says that the other side has closed
            while block := os.read(screen, 4096):
                text += block
        assert process.wait(60) == 0
    os.close(screen)
    return text.decode()


def test_progress_bar_shows_on_a_terminal_and_is_wiped(plait, data):
    call = ["concat", "-o", "out.h5", "--force", "--memory", "1MiB", *[data] * 100]
    text = terminal_output(plait, *call)
    assert re.search(r"\[#+-*\] +\d+%  [\d.]+ \w*B/s  \d+:\d\d left", text)
    assert re.search(r"\r +\r$", text)
    assert "%" not in terminal_output(plait, *call, "--quiet")


def test_lone_runs_side_by_side_do_not_disturb_each_other(plait, tmp_path):
    h5py.File(tmp_path / "empty.h5", "w").close()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda index: plait("concat", "-o", f"{index}.h5", "empty.h5"), range(24)))
    assert len(list(tmp_path.glob("*.h5"))) == 25
