"""`plait sonata index`, judged by a serial model of libsonata's indices."""

import h5py
import numpy as np
import pytest

from joining import same
from keyed import contents, folder_bytes, write

DIRECTIONS = {"source_to_target": "source_node_id", "target_to_source": "target_node_id"}


def edges(name, sources, targets):
    return {f"edges/{name}/source_node_id": sources, f"edges/{name}/target_node_id": targets}


def check_index(population, nodes=(None, None)):
    for (direction, name), count in zip(DIRECTIONS.items(), nodes):
        ids = population[name][()].astype(int)
        starts = np.flatnonzero(np.diff(ids, prepend=-1))
        runs = np.stack([starts, np.r_[starts, len(ids)][1:]], axis=1)
        ends = np.cumsum(np.bincount(ids[starts], minlength=count or 0))
        index = population["indices"][direction]
        same(index["range_to_edge_id"], runs[np.argsort(ids[starts], kind="stable")], "u8")
        same(index["node_id_to_ranges"], np.stack([np.r_[0, ends][:-1], ends], axis=1), "u8")


@pytest.mark.parametrize(("ranks", "memory"), [(None, "1MiB"), (3, "1MiB"), (None, "256MiB")])
def test_every_population_is_indexed(plait, tmp_path, ranks, memory):
    rng = np.random.default_rng(5)
    # With 1 MiB, one rank's runs take two levels of merging, and the hub's arrive in slices.
    sources = np.where(np.arange(320000) % 2, 3, rng.integers(0, 5000, 320000))
    datasets = {
        **edges("large", sources.astype("u4"), np.sort(rng.integers(0, 40, 320000) * 3)),
        **edges("small", [4.0, 4.0], np.array([0, 1], ">i2")),
        **edges("none", np.zeros(0, "u8"), np.zeros(0, "u8")),
        "edges/alias": h5py.SoftLink("/edges/small"),
    }
    write(tmp_path / "e.h5", datasets)
    assert "3 populations" in plait("sonata", "index", "e.h5", "--memory", memory, ranks=ranks).stdout
    with h5py.File(tmp_path / "e.h5") as file:
        for population in file["edges"].values():
            check_index(population)


def test_one_population_is_replaced_only_by_force(plait, tmp_path):
    old = {"edges/a/indices/source_to_target/node_id_to_range": [[9, 9]], "edges/a/indices/notes": [1]}
    write(tmp_path / "e.h5", {**edges("a", [1, 0, 1], [2, 2, 2]), **edges("b", [0], [0]), **old})
    before = folder_bytes(tmp_path)
    plait.refuses("sonata", "index", "e.h5", naming=["e.h5", "/edges/a/indices/source_to_target", "--force"])
    plait.refuses("sonata", "index", "e.h5", "--population", "c", naming=["e.h5", "named c"])
    assert folder_bytes(tmp_path) == before
    plait("sonata", "index", "e.h5", "--population", "a", "--force", "--source-nodes", 7)
    with h5py.File(tmp_path / "e.h5") as file:
        check_index(file["edges/a"], (7, None))
        index = file["edges/a/indices/source_to_target"]
        same(index["node_id_to_range"], index["node_id_to_ranges"][()])
        assert "notes" in file["edges/a/indices"]
        assert "indices" not in file["edges/b"]
    printed = plait("sonata", "edges", "e.h5", "--population", "a", "--efferent", 1).stdout
    assert [line.split(",")[0] for line in printed.splitlines()[1:]] == ["0", "2"]


@pytest.mark.parametrize(
    ("datasets", "args", "naming"),
    [
        (edges("z", [0, -1], [0, 0]), [], ["source_node_id", "row 1", "negative"]),
        (edges("z", [0, 0], [0, 2**32 - 1]), [], ["target_node_id", "4294967295", "node count"]),
        (edges("z", [0, 5], [0, 0]), ["--source-nodes", 5], ["source_node_id", "id 5"]),
        (edges("z", [0, 0.5], [0, 0]), [], ["source_node_id"]),
        (edges("z", [0], [0, 0]), [], ["1 sources but 2 targets"]),
        ({"edges/z/source_node_id": [0]}, [], ["target_node_id"]),
    ],
)
def test_one_unfit_population_leaves_all_unindexed(plait, tmp_path, datasets, args, naming):
    before = contents(write(tmp_path / "e.h5", {**edges("a", [0], [0]), **datasets}))
    plait.refuses("sonata", "index", "e.h5", *args, naming=["e.h5", *naming])
    assert contents(tmp_path / "e.h5") == before
