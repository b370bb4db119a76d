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


def is_refused(call):
    try:
        call()
    except plait.MPIError as error:
        return "a worker cannot use its parent's MPI" in str(error)


def size_with_warning(context):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        return context.size, len(said)


def work(samples, inherited_world):
    samples.check()
    for table in ON_IMPORT, plait.Table(os.environ["DATA"]), plait.Table(os.environ["DATA"], context=samples.own):
        assert np.array_equal(table.read("x"), EVERYTHING)
        assert table.context._ranks.size == 1
    if sys.argv[1] == "world":
        assert size_with_warning(plait.world()) == ((2, 0) if inherited_world else (1, 1))
        assert size_with_warning(samples.table.context) == (1, 1)
        for context in None, plait.world(), samples.table.context:
            assert is_refused(functools.partial(plait.Writer, "never.h5", context=context))
    assert plait._mpi.is_running() == inherited_world
    del samples
    gc.collect()


def work_for_the_task():
    """Its parent has left MPI to it."""
    table = plait.Table("data.h5")
    with plait.Writer("joint.h5", context=table.context) as writer:
        writer.add_dataset("x", "f4", row_shape=(32,))
        writer.append("x", table.read("x", table.context.share(100)))
    assert np.array_equal(plait.Table("joint.h5").read("x"), EVERYTHING[:100])
    assert plait.Table("joint.h5").context is plait.world()


def start(method, target, *arguments):
    worker = multiprocessing.get_context(method).Process(target=target, args=arguments)
    worker.start()
    return worker


def succeeds(worker):
    worker.join()
    return worker.exitcode == 0


def main(mode):
    context = plait.Context(mode, threads=3)
    samples = Samples(context)
    samples.check()
    with plait.Writer(f"out{os.getpid()}.h5" if mode == "self" else "out.h5", context=context) as writer:
        writer.add_dataset("x", "i8")
        os.chdir("elsewhere")
        methods = "fork", "spawn" if mode == "world" else "forkserver"
        started = [start(method, work, samples, method == "fork" and mode == "world") for method in methods]
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert np.array_equal(pool.map(functools.partial(samples.table.read, "x"), ROWS), EVERYTHING[ROWS])
        assert all(map(succeeds, started))
        os.chdir("..")
        writer.append("x", [1])
    samples.check()
    assert plait._mpi.is_running() == (mode == "world")
    assert mode == "world" or succeeds(start("spawn", work_for_the_task))


if __name__ == "__main__":
    main(sys.argv[1])
