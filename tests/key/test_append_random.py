"""Changes seeded random files with HDF5's rarer settings in place. Each change is right by h5py, or is one of those
known to fail and is refused with no byte changed.

PLAIT_SEEDS=100:600 runs other seeds.
"""

import os

import h5py
import numpy as np
import pytest
from file_settings import SHARED_SPACES, create_dataset, create_file, leave_free_space, pick, random_file_settings
from h5py import h5d, h5t

from joining import TEXT, Job, column, same
from keyed import contents, counts_of

SEEDS = range(*map(int, os.environ.get("PLAIT_SEEDS", "0:10").split(":")))
LOSSLESS = [
    *([], ["gzip"], ["shuffle", "gzip"], ["gzip", "fletcher32"]),
    *(["lzf"], ["shuffle", "lzf"], ["szip"], ["shuffle", "szip"], ["nbit"], ["scaleoffset"]),
]


def job_for(folder, seed):
    return Job(folder, ranks=[None, 3, None, 2, None][seed % 5])


def random_options(rng):
    return ["--threads", pick(rng, [1, 2]), "--io", pick(rng, ["posix", "mpiio"]), "--no-sync"]


class Column:
    """The settings of one dataset, and the values that it should hold."""

    def __init__(self, rng, lossy):
        self.rng, self.parts = rng, []
        self.dtype = np.dtype(pick(rng, ["i4", "i8"] if lossy else ["u2", "i4", "i8", "i8", TEXT]))
        self.tail = pick(rng, [(), (), (5,)])
        self.chunks = (
            pick(rng, [16, 64] if self.dtype == TEXT else [16, 64, 1000]),
            *(pick(rng, [2, 5]),)[: len(self.tail)],
        )
        self.settings = {
            "filters": ["three bits"]
            if lossy
            else pick(rng, [[], ["gzip"], ["lzf"]] if self.dtype == TEXT else LOSSLESS),
            "plain_edges": rng.random() < 0.3,
            "alloc": pick(rng, [None, None, h5d.ALLOC_TIME_EARLY, h5d.ALLOC_TIME_LATE]),
        }
        if self.dtype != TEXT:
            self.settings["fill_time"] = pick(rng, [None, h5d.FILL_TIME_ALLOC, h5d.FILL_TIME_NEVER])
            self.settings["fill"] = pick(rng, [None, 7])
        if self.settings["filters"] == ["nbit"]:
            self.settings["stored"] = h5t.py_create(self.dtype).copy()
            self.settings["stored"].set_precision(8 * self.dtype.itemsize - pick(rng, [0, 3]))

    def random_values(self):
        rng, height = self.rng, self.chunks[0]
        shape = (pick(rng, [0, height, 3 * height, *rng.integers(1, 4 * height, 4)]), *self.tail)
        if self.dtype == TEXT:
            return np.array(["", "a", "some words"], TEXT)[rng.integers(3, size=shape)]
        # What does not compress is stored with a filter skipped.
        narrow = {"nbit", "scaleoffset"} & set(self.settings["filters"])
        return rng.integers(0, 2000 if narrow else pick(rng, [4, np.iinfo(self.dtype).max]), shape, self.dtype)

    def write(self, file, path, settings):
        values = self.random_values()
        if "alloc" not in settings and self.dtype != TEXT and self.rng.random() < 0.4:
            values = np.ma.array(values)
            values[len(values) // 4 :] = np.ma.masked
        create_dataset(file, path, values, self.chunks, **settings)

    def write_more(self, file, path):
        plain = {name: self.settings.get(name) for name in ("fill", "stored")}
        self.write(file, path, pick(self.rng, [self.settings, plain]))


@pytest.mark.parametrize("seed", SEEDS)
def test_appends(tmp_path, seed):
    rng, job = np.random.default_rng(seed), job_for(tmp_path, seed)
    settings, lossy = random_file_settings(rng), rng.random() < 0.1
    columns = {f"g{at}/x": Column(rng, lossy and at == 5) for at in range(24)}
    reasons = ["lossy"] * lossy + ["shared header message"] * bool(settings["shared"] & SHARED_SPACES)
    with create_file(job.out, **settings) as file:
        for path, made in columns.items():
            made.write(file, path, made.settings)
        file.attrs["total"] = 1
        leave_free_space(file)
    with h5py.File(job.out) as file:
        expected = {name: file[name][()] for name in columns}

    for total in (2, 3):
        with job.file() as file:
            for path, made in columns.items():
                made.write_more(file, path)
            file.attrs["total"] = 1
        before = job.contents()
        arguments = job.arguments(["--append", "--sum-attr", "total", *random_options(rng)], job.inputs[-1:])
        done = job.plait("concat", *arguments, expect=(0, 1))
        if done.returncode:
            assert any(reason in done.stderr for reason in reasons), done.stderr
            assert "join the files anew" in done.stderr
            assert job.contents() == before
            return
        if total == 3:
            with h5py.File(job.out, "r+") as out:
                out["written/later"] = np.arange(20000)
        with h5py.File(tmp_path / job.inputs[-1]) as more, h5py.File(job.out) as out:
            for path in columns:
                expected[path] = np.concatenate([expected[path], more[path][()]])
                same(out[path], expected[path])
            same(out["after/freed"], np.ones(600))
            assert out.attrs["total"] == total


def test_free_space_on_which_hdf5_2_would_loop_for_ever(tmp_path):
    test_appends(tmp_path, 125)


def ranges_by_node(group):
    ranges = group["range_to_edge_id"][()]
    return [[edge for pair in ranges[slice(*ends)] for edge in range(*pair)] for ends in group["node_id_to_ranges"]]


@pytest.mark.parametrize("seed", SEEDS)
def test_keys_and_indices(tmp_path, seed):
    rng, job = np.random.default_rng(seed), job_for(tmp_path, seed)
    settings, events = random_file_settings(rng), pick(rng, [3, 700])
    numbers = {f"g{at}": np.sort(rng.integers(0, events, pick(rng, [0, events, 900]))) for at in range(12)}
    ends = {"source": rng.integers(0, 9, events), "target": rng.integers(0, 9, events)}
    datasets = {f"{name}/evt": column(3 * rows) for name, rows in {"spill": np.arange(events), **numbers}.items()}
    datasets.update({f"edges/e/{end}_node_id": ids for end, ids in ends.items()})
    with create_file(job.out, **settings) as file:
        for path, values in datasets.items():
            filters = pick(rng, [filters for filters in LOSSLESS if "lzf" not in filters])
            alloc = pick(rng, [None, h5d.ALLOC_TIME_EARLY])
            create_dataset(file, path, values, (64, *values.shape[1:]), filters=filters, alloc=alloc).attrs["a"] = 1
        leave_free_space(file)
    old = contents(job.out)

    for again in ([], ["--force"]):
        job.plait("key", "add", "out.h5", "--key", "/spill/evt", "--counts", *again, *random_options(rng))
        job.plait("sonata", "index", "out.h5", *again, *random_options(rng))
        assert old.items() <= contents(job.out).items()
        with h5py.File(job.out) as out:
            for name, rows in numbers.items():
                same(out[name]["evt.seq"], column(rows))
                same(out[name]["evt.seq_cnt"], counts_of(rows))
            for name, ids in zip(("source_to_target", "target_to_source"), ends.values(), strict=True):
                expected = [np.flatnonzero(ids == node).tolist() for node in range(ids.max() + 1)]
                assert ranges_by_node(out["edges/e/indices"][name]) == expected
