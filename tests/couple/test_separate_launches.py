"""Programs in launches of their own, on the transport named by PLAIT_TRANSPORT. Run it through isolated.sh."""

import os
import shutil
import socket
import stat
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

import programs

TRANSPORT = os.environ.get("PLAIT_TRANSPORT", "mpi")
ISOLATED = [name for _, name in socket.if_nameindex()] == ["lo"] and os.environ.get("ADIOS2_IP") == "127.0.0.1"
IO_ERROR, MPI_ERROR, TIMEOUT = 4, 12, 13

pytestmark = pytest.mark.skipif(not ISOLATED, reason="opens sockets: run it through tests/couple/isolated.sh")


def wait_for(path):
    deadline = time.monotonic() + 60
    while not (path.exists() and path.stat().st_size):
        assert time.monotonic() < deadline, f"{path} never appeared"
        time.sleep(0.01)


@pytest.fixture(scope="module", autouse=True)
def launches_can_connect(tmp_path_factory):
    """What each MPI needs for connect and accept."""
    version = subprocess.run([*programs.MPIEXEC, "--version"], capture_output=True, text=True, check=False).stdout
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setenv("LSAN_OPTIONS", "detect_leaks=0")  # MPI's own connect and accept leak.
        if TRANSPORT == "mpi":
            patch.setenv("MPIR_CVAR_CH4_NETMOD", "ofi")
        if TRANSPORT == "mpi" and "OpenRTE" in version:
            if not shutil.which("ompi-server"):
                pytest.skip("Open MPI 4 connects launches through ompi-server, which is not installed")
            patch.setenv("OMPI_MCA_btl", "self,vader,tcp")
            patch.setenv("OMPI_MCA_btl_tcp_if_include", "lo")
            address = tmp_path_factory.mktemp("ompi") / "address"
            server = stack.enter_context(subprocess.Popen(["ompi-server", "--no-daemonize", "-r", address]))
            stack.callback(server.terminate)
            wait_for(address)
            patch.setattr(programs, "MPIEXEC", [*programs.MPIEXEC, "--ompi-server", f"file:{address}"])
        yield


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "meet").mkdir()
    return tmp_path / "meet"


@pytest.fixture
def launch(folder):
    def start(role, ranks, channels="a", timeout=60, mode="", program=("couple_peer",)):
        # Open MPI's launchers race to create a shared temporary folder.
        own = folder.parent / f"{len(list(folder.parent.iterdir()))}"
        own.mkdir()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("OMPI_MCA_orte_tmpdir_base", str(own))
            return stack.enter_context(
                programs.started(*program, role, TRANSPORT, folder, channels, timeout, mode, ranks=ranks)
            )

    with ExitStack() as stack:
        yield start


def succeed(*processes):
    for process in processes:
        output = process.communicate(timeout=120)
        assert process.returncode == 0, output


def failures(process):
    output, errors = process.communicate(timeout=120)
    assert process.returncode != 0
    return [line for line in output.splitlines() if line.startswith("failed ")] or [errors]


def test_two_clients_and_a_private_contact_file(launch, folder):
    server = launch("server", 2, "ab")
    wait_for(folder / "a.contact")
    assert stat.S_IMODE((folder / "a.contact").stat().st_mode) == 0o600
    clients = [launch("client", 3, "a"), launch("client", 1, "b")]
    succeed(server, *clients)
    assert list(folder.iterdir()) == []


def test_lone_python_programs_need_no_mpi4py(launch, monkeypatch):
    if "--ompi-server" not in programs.MPIEXEC or programs.sanitized("couple_peer"):
        pytest.skip("for the system's Python and MPI")
    code = """
import sys, plait
serves = sys.argv[1] == "server"
with plait.Channel("a", plait.Partition.blocks(1) if serves else None, folder=sys.argv[3], timeout=60) as channel:
    with channel.receiving() if serves else channel.sending():
        if serves:
            got = channel.receive("x", channel.open_layout("x"))
        else:
            channel.send("x", plait.Layout(channel, [0], [2]), [1.5, 2.5])
assert "mpi4py" not in sys.modules and (not serves or got.tolist() == [1.5, 2.5])
"""
    monkeypatch.setenv("PYTHONPATH", str(programs.BUILD / "python"))
    succeed(*(launch(role, 1, program=(sys.executable, "-c", code)) for role in ("server", "client")))


def test_contact_file_of_a_dead_server(launch, folder):
    dead = launch("server", 1)
    wait_for(folder / "a.contact")
    dead.terminate()
    dead.wait(60)
    said = failures(launch("client", 2, timeout=0.2))
    assert len(said) == 2
    assert all(line.startswith(f"failed {TIMEOUT}: ") and "left from an earlier run" in line for line in said)
    client = launch("client", 2)
    succeed(launch("server", 3), client)


def test_peer_dies_and_its_files_are_not_read_again(launch):
    client = launch("client", 1, mode="die")
    said = failures(launch("server", 2, timeout=3))
    assert client.wait(60) != 0
    # MPI may end the surviving launch itself.
    if TRANSPORT != "mpi" or said[0].startswith("failed "):
        assert said == [said[0]] * 2
        assert "lost the client" in said[0] or "the client did not send a phase within 3 s" in said[0]
    succeed(launch("client", 1), launch("server", 1))


def test_launches_that_cannot_connect(launch, monkeypatch):
    if "--ompi-server" not in programs.MPIEXEC:
        pytest.skip("about Open MPI 4 without ompi-server")
    monkeypatch.setattr(programs, "MPIEXEC", programs.MPIEXEC[:-2])
    for process in [launch("server", 2), launch("client", 2)]:
        said = failures(process)
        assert len(said) == 2
        assert all(line.startswith(f"failed {MPI_ERROR}: ") and "ompi-server" in line for line in said)


@pytest.mark.skipif(TRANSPORT != "sst", reason="about SST's own contact file")
def test_waiting_for_redev_on_sst(launch, folder):
    server = launch("server", 2, timeout=1, mode="redev")
    wait_for(folder / "a_s2c.sst")
    assert stat.S_IMODE((folder / "a_s2c.sst").stat().st_mode) == 0o600
    stale = (folder / "a_s2c.sst").read_bytes()
    assert failures(server) == [f"failed {TIMEOUT}: channel 'a': the client did not come within 1 s"] * 2
    assert list(folder.iterdir()) == []
    (folder / "a_s2c.sst").write_bytes(stale)
    (said,) = failures(launch("client", 1, mode="redev"))
    assert said.startswith(f"failed {IO_ERROR}: ")
    assert "remove it if an earlier run left it" in said
