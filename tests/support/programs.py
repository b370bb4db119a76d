"""Runs built programs, alone or under the MPI launcher, and never waits for ever."""

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PLAIT_BUILD", ROOT / "build")).resolve()
MPIEXEC = shlex.split(os.environ.get("PLAIT_MPIEXEC", "mpiexec"))
# Starts a lone Open MPI process without a daemon, and without the scratch folder that all such processes would share.
QUICK_START = {
    "OMPI_MCA_ess_singleton_isolated": 1,
    "OMPI_MCA_orte_create_session_dirs": 0,
    "OMPI_MCA_io_romio321_priority": "99",
}
HDF5_LEAKS = {"LSAN_OPTIONS": f"print_suppressions=0:suppressions={Path(__file__).with_name('hdf5.supp')}"}


def built(name):
    """The path of a program of the product or of the tests. A path is returned as it is."""
    for folder in (BUILD / "bin", BUILD / "tests" / "bin"):
        if (folder / name).exists():
            return folder / name
    raise FileNotFoundError(f"{name} is not built in {BUILD}; set PLAIT_BUILD to the build folder")


def sanitized(name):
    return b"libasan" in built(name).read_bytes()


def command(program, *args, ranks=None, env=None):
    """The words that run `program`. `env` reaches the program only, not the launcher, which suits LD_PRELOAD."""
    launcher = [*MPIEXEC, "-n", str(ranks)] if ranks else []
    settings = ["env", *(f"{name}={value}" for name, value in env.items())] if env else []
    return [*launcher, *settings, str(built(program)), *(arg if isinstance(arg, bytes) else str(arg) for arg in args)]


@contextlib.contextmanager
def started(program, *args, ranks=None, env=None, text=True, **popen):
    """A running process with piped output. It and its ranks are ended when the block is left."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    decoding = {"encoding": "utf-8", "errors": "replace"} if text else {}
    words = command(program, *args, ranks=ranks, env=env)
    with subprocess.Popen(words, start_new_session=True, **decoding, **{**streams, **popen}) as process:
        try:
            yield process
        finally:
            # A launcher passes SIGTERM on to its ranks, but cannot pass on SIGKILL.
            for number in (signal.SIGTERM, signal.SIGKILL):
                if process.poll() is None:
                    os.killpg(process.pid, number)
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(5)


def run(program, *args, expect=0, timeout=120, input=None, **how):
    """Runs to the end and returns a CompletedProcess. The exit code must be `expect` (or among it), unless None.

    `how` may hold ranks, env, text=False for bytes, and whatever subprocess.Popen takes, such as cwd.
    """
    if input is not None:
        how["stdin"] = subprocess.PIPE
    with started(program, *args, **how) as process:
        stdout, stderr = process.communicate(input, timeout)
    said = stderr.decode(errors="replace") if isinstance(stderr, bytes) else stderr or ""
    call = shlex.join(map(os.fsdecode, process.args))[:1000]
    assert "HDF5-DIAG" not in said, f"{call}: a raw HDF5 error stack reached the user:\n{said}"
    assert "Sanitizer" not in said, f"{call}:\n{said}"
    allowed = expect if isinstance(expect, tuple) else (expect,)
    assert expect is None or process.returncode in allowed, (
        f"{call}: exit {process.returncode}, expected {expect}:\n{said}"
    )
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def messages(done, program="plait"):
    """The lines that the program itself wrote to standard error, without the launcher's."""
    return [line for line in done.stderr.splitlines() if line.startswith(f"{program}: ")]


class Program:
    """A program with some of `run`'s arguments already chosen."""

    def __init__(self, name, **how):
        self.name, self.how = name, how

    def __call__(self, *args, **how):
        return run(self.name, *args, **{**self.how, **how})

    def started(self, *args, **how):
        return started(self.name, *args, **{**self.how, **how})

    def refuses(self, *args, naming=(), expect=1, **how):
        """Expects one message, holding every word of `naming`, and returns it."""
        done = self(*args, expect=expect, **how)
        said = [line for line in messages(done, self.name) if ": warning: " not in line]
        assert len(said) == 1, f"expected one message:\n{done.stderr}"
        for word in naming:
            assert str(word) in said[0], f"the message does not name {word!r}: {said[0]}"
        return said[0]
