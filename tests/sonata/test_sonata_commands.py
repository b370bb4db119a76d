"""`plait sonata edges` and `plait sonata nodes`, whose CSV must read back as the file's exact values."""

import csv
import io

import h5py
import numpy as np
import pytest
from sonata_model import Population, make_network

from programs import run


def check_csv(text, model, rows, names=None):
    header, *lines = csv.reader(io.StringIO(text))
    names = names or [name for name in model.properties if not name.endswith(("_group_id", "_group_index"))]
    widths = [model.width(name) for name in names]
    assert header == [
        "row",
        *(f"{name}[{i}]" if width > 1 else name for name, width in zip(names, widths) for i in range(width)),
    ]
    assert len(lines) == len(rows)
    for line, row in zip(lines, rows):
        values = [
            int(row),
            *(value for name, width in zip(names, widths) for value in model.value(name, row) or [""] * width),
        ]
        assert [type(value)(cell) for value, cell in zip(values, line, strict=True)] == values


@pytest.fixture
def network(tmp_path):
    path = make_network(tmp_path / "net.h5", 4, edge_count=3000)
    assert "1/kind" in Population(path, "nodes/cells").data
    return path


def test_all_edges_in_several_windows(plait, network, ranks):
    model = Population(network, "edges/links")
    check_csv(plait("sonata", "edges", network, "--memory", "1MiB", ranks=ranks).stdout, model, range(model.rows))


@pytest.mark.parametrize(
    ("options", "ends"),
    [
        (["--afferent", " 9, 0 : 4,999 "], {"targets": [9, 0, 1, 2, 3]}),
        (["--efferent", "6 3 3"], {"sources": [3, 6]}),
        (["--efferent", "0:20", "--afferent", "12"], {"sources": range(20), "targets": [12]}),
        (["--afferent", "1"], {"targets": []}),
    ],
)
def test_edges_of_nodes(plait, network, options, ends):
    model = Population(network, "edges/links")
    text = plait("sonata", "edges", network, *options, "--columns", "weight, target_node_id").stdout
    check_csv(text, model, model.edges(**ends), ["weight", "target_node_id"])


def test_nodes_come_in_the_order_asked(plait, network):
    text = plait("sonata", "nodes", network, "--rows", "5:39,0:3,7,2:2").stdout
    check_csv(text, Population(network, "nodes/cells"), [*range(5, 39), 0, 1, 2, 7])


def test_extreme_numbers(plait, tmp_path):
    with h5py.File(tmp_path / "n.h5", "w") as file:
        nodes = file.create_group("nodes/n")
        nodes["node_type_id"], nodes["node_group_id"] = np.uint64([2**64 - 1, 0, 1]), [0, 1, 1]
        nodes["0/x"], nodes["1/x"] = [2**63 - 1], [0, 0.1, -np.inf]
        nodes["0/y"], nodes["1/y"] = [5e-324], [0, np.nan, -0.0]
        nodes["0/z"] = [1j]
    done = plait("sonata", "nodes", "n.h5")
    first = "0,18446744073709551615,9223372036854775807,4.94065645841247e-324"
    assert done.stdout.splitlines() == ["row,node_type_id,x,y", first, "1,0,0.100000000000000005551,nan", "2,1,-inf,-0"]
    assert "z is left out" in done.stderr


def test_only_columns_count_as_rows(plait, tmp_path):
    with h5py.File(tmp_path / "n.h5", "w") as file:
        nodes = file.create_group("nodes/n")
        nodes["version"], nodes["0/unit"], nodes["notes"] = 2, "um", h5py.ExternalLink("gone.h5", "/x")
        nodes["a"], nodes["0/x"] = [7], np.longdouble([0.1, 2, 3])
    lines = plait("sonata", "nodes", "n.h5", "--columns", "x").stdout.splitlines()
    assert [np.longdouble(line.split(",")[1]) for line in lines[1:]] == list(np.longdouble([0.1, 2, 3]))
    assert plait("sonata", "nodes", "n.h5", "--rows", "0").stdout.startswith("row,a,x\n0,7,")
    plait.refuses("sonata", "nodes", "n.h5", naming=["/nodes/n/a has only 1 of its population's 3 rows"])


def test_mistakes_are_named(plait, network):
    plait.refuses("sonata", "edges", network, "--afferent", "1,5-9", naming=["--afferent", '"5-9"'], expect=2)
    plait.refuses("sonata", "nodes", network, "--rows", "0:41", naming=["net.h5", "40 rows", "row 40"])
    plait.refuses("sonata", "nodes", network, "--columns", "wieght", naming=["net.h5", "wieght"])
    with h5py.File(network, "a") as file:
        file.move("nodes/cells", "edges/more")
    plait.refuses("sonata", "edges", network, naming=["links, more", "--population"])
    plait.refuses("sonata", "nodes", network, naming=["no SONATA node population"])


def test_the_example_loads_every_synapse(network):
    model = Population(network, "edges/links")
    lines = sorted(run("example_sonata", network, 40, "count", ranks=2).stdout.splitlines())
    for rank in range(2):
        edges = model.edges(targets=range(rank, 40, 2))
        assert lines[rank].startswith(f"rank {rank}: {len(edges)} synapses")
        assert float(lines[rank].split()[-1]) == sum(model.value("count", edge)[0] for edge in edges)
