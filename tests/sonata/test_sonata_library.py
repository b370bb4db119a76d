"""plait/sonata.h against a row-by-row reader, with each rank asking for something else."""

import h5py
import numpy as np
import pytest
from sonata_model import NODES, Population, make_network

from read_script import (
    ARGUMENT,
    DATA,
    FORMAT,
    MIB,
    MISMATCH,
    NOT_FOUND,
    STRING,
    TYPES,
    Script,
    random_ranges,
    ranges_of,
    rows_of,
    texts,
)

FLOAT64, INT64 = TYPES[np.dtype("f8")], TYPES[np.dtype("i8")]


@pytest.fixture(scope="module")
def networks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    return [make_network(folder / f"{seed}.h5", seed) for seed in range(16)]


@pytest.fixture(scope="module")
def unindexed(tmp_path_factory):
    return make_network(tmp_path_factory.mktemp("unindexed") / "edges.h5", 0, edge_count=70_000)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    path = tmp_path_factory.mktemp("faulty") / "faulty.h5"
    with h5py.File(path, "w") as file:
        edges = file.create_group("edges/e")
        edges["source_node_id"] = edges["target_node_id"] = [0, 0, 1, 1]
        edges["edge_group_id"], edges["edge_group_index"] = [0, 0, 1, 0], [0, 1, 0, 9]
        edges["0/x"], edges["0/kind"], edges["0/@library/kind"] = [1.5, 2.5], [1, 7], ["a", "b"]
        edges["indices/target_to_source/node_id_to_ranges"] = [[0, 1], [1, 2]]
        edges["indices/target_to_source/range_to_edge_id"] = [[0, 2], [2, 5]]
        file["edges/uneven/source_node_id"], file["edges/uneven/target_node_id"] = [0, 1], [0]
        file["nodes/n/node_type_id"] = file["nodes/n/0/x"] = file["nodes/n/1/x"] = [0, 1]
    return path


def read_properties(script, model):
    words = ["properties", len(model.properties)]
    for name in model.properties:
        words += [name, STRING if name == "kind" else FLOAT64, 8 * model.width(name), 1]

    def gives(rank):
        parts = []
        for name in model.properties:
            values = [model.value(name, row) for row in script.rows(rank)]
            filled = [value or ["" if name == "kind" else 0] * model.width(name) for value in values]
            parts.append(texts(filled) if name == "kind" else np.float64(filled).tobytes())
            parts.append(bytes(value is not None for value in values))
        return parts

    script.step(words, gives=gives)


def find_edges(script, model, rng, way):
    nodes = {}
    for end in {"afferent": ["targets"], "efferent": ["sources"], "connecting": ["sources", "targets"]}[way]:
        script.select(lambda _: random_ranges(rng, NODES + 5))
        nodes[end] = script.selections
    edges = [model.edges(**{end: rows_of(each[rank]) for end, each in nodes.items()}) for rank in range(script.ranks)]
    script.selections = [ranges_of(rows) for rows in edges]
    script.step(["edges", way], gives=lambda rank: [np.int64(script.selections[rank]).tobytes()])


def add_network(script, rng, path):
    script.open(path)
    for kind, where, source in (1, "nodes/cells", b""), (2, "edges/links", b"cells"):
        model = Population(path, where)
        script.step(
            ["population", kind, where[6:]], gives=[np.int64(model.rows).tobytes(), texts(model.properties), source]
        )
        if kind == 1:
            script.select(lambda _: random_ranges(rng, NODES))
        for way in rng.permutation(["afferent", "efferent", "connecting"]) if kind == 2 else ():
            find_edges(script, model, rng, way)
        read_properties(script, model)
    script.step(["labels", "kind", 0], gives=[texts(model.data["0/@library/kind"])])


def add_refusals(script, path):
    def ask(row, name, kind, **how):
        script.select(lambda rank: [(row, row + 1)] * (rank == script.ranks - 1))
        script.step(["properties", 1, name, kind, 8, 0], **how)

    script.open(path)
    script.step(["population", 2, "other"], fails=(NOT_FOUND, "faulty.h5", "e, uneven"))
    script.step(["population", 2, "uneven"], fails=(FORMAT, "differ in length"))
    script.step(["population", 1, "n"])
    ask(0, "x", INT64, fails=(FORMAT, "several groups"))
    script.step(["edges", "afferent"], fails=(ARGUMENT, "holds nodes"))
    script.step(["population", 2, "e"])
    ask(0, "y", INT64, fails=(NOT_FOUND, '"y"'))
    ask(4, "x", FLOAT64, fails=(ARGUMENT, "row 4"))
    ask(2, "x", FLOAT64, fails=(DATA, "group 1"))
    ask(3, "x", FLOAT64, fails=(FORMAT, "row 9 of /edges/e/0/x"))
    ask(1, "kind", STRING, fails=(FORMAT, "row 7 of /edges/e/0/@library/kind"))
    ask(1, "kind", INT64, gives=lambda rank: [np.int64([7] * (rank == script.ranks - 1)).tobytes(), b""])
    script.step(["edges", "afferent"], fails=(FORMAT, "range_to_edge_id is damaged", "2:5"))
    script.step(["labels", "x", 0], fails=(NOT_FOUND, "@library"))
    script.select(lambda _: [(0, 1)])
    if script.ranks > 1:
        script.step(lambda rank: ["properties", 1, "x" if rank else "kind", FLOAT64, 8, 0], fails=(MISMATCH,))
        script.step(lambda rank: ["edges", "afferent" if rank else "efferent"], fails=(MISMATCH,))


@pytest.mark.parametrize("rank_count", [1, 2, 3, 8])
def test_populations(tmp_path, networks, unindexed, faulty, rank_count):
    script, rng = Script(tmp_path, rank_count), np.random.default_rng(rank_count)
    for path in networks if rank_count < 8 else networks[:4]:
        add_network(script, rng, path)
    add_refusals(script, faulty)
    # With so little memory, the scan takes several windows.
    script.context(MIB)
    script.open(unindexed)
    script.step(["population", 2, "links"])
    find_edges(script, Population(unindexed, "edges/links"), rng, "connecting")
    script.run()
