"""Python programs coupled with C ones, and with each other, in one launch."""

import re
import sys
from importlib.util import find_spec

import pytest

from manual import blocks
from programs import BUILD, built, run

pytestmark = pytest.mark.skipif(not find_spec("mpi4py"), reason="one launch is split by mpi4py")
SETTINGS = {"PYTHONPATH": BUILD / "python", "OPENBLAS_NUM_THREADS": 1}

# The client of the example's chemistry. Rank 1 has no cells, and one cell in five goes nowhere.
CLIENT = """
import numpy as np, plait
from mpi4py import MPI
context = plait.Context(MPI.COMM_WORLD.Split(0))
cells = np.random.default_rng(1).permutation(1024)[: 0 if context.rank else None]
with plait.Channel("flame", launch="world", server_rank=2, context=context) as channel:
    assert (channel.peer_ranks, channel.partition.kind, channel.partition.count) == (3, "bisection", 3)
    owners = channel.partition.locate_points(np.column_stack([cells % 32, cells // 32]))
    owners[::5] = -1
    layout = plait.Layout(channel, owners)
    assert layout.peers == dict(enumerate(np.bincount(owners[owners >= 0])))
    with channel.sending():
        channel.send("cell", layout, cells)
    fuel = 1 + cells % 5 / 10
    for step in range(50):
        with channel.sending():
            channel.send("temperature", layout, np.ones(2 * len(cells))[::2])
        with channel.receiving():
            released = channel.receive("released", layout, out=np.full(len(cells), -1.0))
        np.testing.assert_allclose(released, np.where(owners < 0, -1, fuel / 2))
        fuel *= 0.75
assert channel.closed and layout.closed
print("agreed")
"""

MISTAKES = """
import numpy as np, plait, pytest
from mpi4py import MPI
KINDS = "u1", "?", "f2", "c8"
serves = MPI.COMM_WORLD.rank < 2
context = plait.Context(MPI.COMM_WORLD.Split(serves))
partition = plait.Partition.blocks(10, context=context) if serves else None
how = {"launch": MPI.COMM_WORLD, "timeout": 60, "context": context}

with plait.Channel("sound", partition, **how) as channel:
    if serves:
        with channel.receiving():
            layout = channel.open_layout("z")
            z = channel.receive("z", layout, complex)
            others = {kind: channel.receive(kind, layout, kind) for kind in KINDS}
        assert layout.peers == {0: 2 - context.rank, 1: 2 - context.rank}
        assert z.tolist() == [[2j, 3j] * 2, [1j] * 2][context.rank]
        assert all((values == (z.imag - 1).astype(kind)).all() for kind, values in others.items())
    else:
        layout = plait.Layout(channel, channel.partition.locate_ids([9, 0]), [1, 2])
        with channel.sending():
            for wrong in [1.0], ["a"] * 3, [None] * 3, np.ones(3, ">f8"), np.ones(3, "f4"):
                with pytest.raises((plait.ArgumentError, plait.MismatchError)):
                    channel.send("z", layout, wrong if context.rank else np.ones(3))
            channel.send("z", layout, [1j, 2j, 3j])
            for kind in KINDS:
                channel.send(kind, layout, np.arange(3).astype(kind))

channel = plait.Channel("differing", partition, **how)
with pytest.raises(plait.MismatchError, match="'x'"):
    with channel.receiving() if serves else channel.sending():
        if serves:
            channel.receive("x", channel.open_layout("x"), "f4")
        else:
            channel.send("x", plait.Layout(channel, [0]), [1.0])
with pytest.raises(plait.MismatchError, match="'x'"):
    channel.finish()
assert channel.closed

if serves:
    with pytest.raises(plait.DeadlineError, match="did not come within 0.05 s"):
        plait.Channel("lonely", partition, launch="world", timeout=0.05)
    with pytest.raises(plait.ArgumentError, match="transport must be one of"):
        plait.Channel("a", partition, transport="tcp" if context.rank else "mpi")
print("agreed")
"""


def python(code, *others, **how):
    return run(sys.executable, "-m", "mpi4py", "-c", code, *others, env=SETTINGS, **how).stdout


def test_the_manuals_server_and_a_client_in_c(tmp_path):
    (server,) = blocks("coupling", "python")
    said = python(server, ":", "-n", 2, built("example_couple"), "heat", ranks=3, cwd=tmp_path)
    assert float(re.search(r"difference from the serial run (\S+)", said)[1]) < 1e-9


def test_a_client_and_a_server_in_c(tmp_path):
    said = python(CLIENT, ":", "-n", 3, built("example_couple"), "chemistry", ranks=2, cwd=tmp_path)
    assert said.count("agreed") == 2


def test_batches_types_and_mistakes(tmp_path):
    assert python(MISTAKES, ranks=4, cwd=tmp_path).count("agreed") == 4
