"""A training script's use of tables, for test_python_workers.py. Its argument says what the parent does about MPI."""

import functools
import gc
import multiprocessing
import os
import sys
import warnings

import numpy as np

import plait

ROWS = np.array([4000, 7, 19999, 7, 12000])
EVERYTHING = np.arange(20000 * 32, dtype="f4").reshape(-1, 32)
HAS_RANKS = sys.argv[1] != "alone"
ON_IMPORT = plait.Table(os.environ["DATA"], context=plait.Context("self") if sys.argv[1] == "self" else None)


class Samples:
    def __init__(self, context):
        self.table = plait.Table("data.h5", context=context)
        self.nodes = plait.Population(self.table, "nodes")
        self.rows = plait.Selection(ROWS)
        self.own = plait.Context("self", threads=3)

    def check(self):
        for _ in range(3):
            assert np.array_equal(self.table.read("x", ROWS), EVERYTHING[ROWS])
        assert np.array_equal(self.table.read("x"), EVERYTHING)
        assert self.nodes.read("depth", self.rows).tolist() == ROWS.tolist()


def work(samples, inherited_world):
    samples.check()
    for table in ON_IMPORT, plait.Table(os.environ["DATA"]), plait.Table(os.environ["DATA"], context=samples.own):
        assert np.array_equal(table.read("x"), EVERYTHING)
        assert table.context._ranks.size == 1
    if inherited_world:
        assert (plait.world(), plait.world().size) == (inherited_world, 2)
        try:
            plait.Plan([0], context=inherited_world)
            raise AssertionError("a worker used MPI")
        except plait.MPIError as error:
            assert "worker" in str(error)
    else:
        with warnings.catch_warnings(record=True) as said:
            assert plait.world().size == 1
        assert len(said) == HAS_RANKS
    del samples
    gc.collect()


def main(mode):
    context = plait.Context("self" if mode == "self" else "world", threads=3)
    samples = Samples(context)
    samples.check()
    with plait.Writer(f"out{os.getpid()}.h5" if mode == "self" else "out.h5", context=context) as writer:
        writer.add_dataset("x", "i8")
        os.chdir("elsewhere")
        started = []
        for method in "fork", "spawn", "forkserver":
            world = plait.world() if method == "fork" and context.size > 1 else None
            started.append(multiprocessing.get_context(method).Process(target=work, args=(samples, world)))
            started[-1].start()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert np.array_equal(pool.map(functools.partial(samples.table.read, "x"), ROWS), EVERYTHING[ROWS])
        for worker in started:
            worker.join()
            assert worker.exitcode == 0
        os.chdir("..")
        writer.append("x", [1])
    samples.check()
    assert plait._mpi.is_running() == (mode == "world")


if __name__ == "__main__":
    main(sys.argv[1])
