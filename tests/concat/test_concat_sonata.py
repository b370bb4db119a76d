"""SONATA's nodes and edges through concat, extract and verify, judged by a reader that follows one row at a time."""

import h5py
import numpy as np
import pytest

from joining import TEXT, same

LABELS = ["exc", "inh", "gap", "", "zwölf"]
ENDS = {"source_to_target": "source_node_id", "target_to_source": "target_node_id"}
POINTERS = ("group_id", "group_index")


def texts(*labels):
    return np.array(labels, TEXT)


def under(group, datasets):
    return {f"{group}/{name}": values for name, values in datasets.items()}


def read(dataset):
    return dataset.asstr()[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()]


def rows_of(path, where):
    """Each row as a dictionary of its own values and its attributes, with labels in place of codes."""
    kind, data = where[:4], {}
    with h5py.File(path) as file:
        file[where].visititems(
            lambda name, item: data.update({name: read(item)}) if isinstance(item, h5py.Dataset) else None
        )
    ids, index = (data.pop(f"{kind}_{name}", None) for name in POINTERS)
    groups = {name.split("/")[0] for name in data if name[0].isdigit()}
    rows = []
    for row in range(len(data[f"{kind}_type_id"])):
        group = min(groups, default="0") if ids is None else str(int(ids[row]))
        rows.append({name: values[row].tolist() for name, values in data.items() if "/" not in name})
        for name in (name.split("/", 1)[1] for name in data if name.startswith(f"{group}/") and "@" not in name):
            value = data[f"{group}/{name}"][row if index is None else int(index[row])]
            labels = data.get(f"{group}/@library/{name}")
            rows[-1][name] = np.asarray(value if labels is None else labels[value]).tolist()
    return rows


def rows_of_inputs(job, where):
    return [row for name in job.inputs for row in rows_of(job.folder / name, where)]


def index_of(ids, nodes=0):
    starts = np.flatnonzero(np.diff(ids, prepend=-1))
    runs = np.stack([starts, np.r_[starts, len(ids)][1:]], axis=1)
    ends = np.cumsum(np.bincount(ids[starts], minlength=nodes))
    return np.stack([np.r_[0, ends][:-1], ends], axis=1), runs[np.argsort(ids[starts], kind="stable")]


def check_indices(population, nodes=0, folder="indices", name="node_id_to_ranges"):
    for direction, ids in ENDS.items():
        of_nodes, ranges = index_of(population[ids][()].astype(int), nodes)
        same(population[f"{folder}/{direction}/{name}"], of_nodes, "u8")
        same(population[f"{folder}/{direction}/range_to_edge_id"], ranges, "u8")


def attributes(rng, number, rows, labels):
    columns = {"weight": rng.random(rows), "dynamics_params/tau": rng.random(rows, "f4")}
    if number != 1:
        columns["position"] = rng.random((rows, 3))
        columns["@library/kind"] = texts(*labels)
        columns["kind"] = rng.integers(0, len(labels), rows).astype("u1")
    return under(number, columns)


def population(rng, kind, rows, groups, pointers=POINTERS, labels=None):
    """With a group index, the groups' rows are in any order, and one is nobody's."""
    ids, index = rng.choice(groups, rows), np.arange(rows)
    datasets = {f"{kind}_type_id": rng.integers(100, 103, rows)}
    for number in groups:
        count = rows
        if "group_index" in pointers:
            count = np.sum(ids == number) + 1
            index[ids == number] = rng.permutation(count)[1:]
        datasets |= attributes(rng, number, count, labels or rng.permutation(LABELS)[:3].tolist())
    columns = {"group_id": ids.astype(["u2", "f8", "i8"][len(groups) - 1]), "group_index": index.astype("u1")}
    return datasets | {f"{kind}_{name}": columns[name] for name in pointers}


def add_nodes(job, rng, *args, **options):
    job.files(under("nodes/n", population(rng, "node", *args, **options)))


def add_edges(job, rng, rows, groups, index=("indices", "node_id_to_ranges"), **options):
    datasets = population(rng, "edge", rows, groups, **options)
    for direction, name in ENDS.items():
        datasets[name] = rng.integers(0, 7, rows).astype("u8")
        if index:
            of_nodes, ranges = index_of(datasets[name].astype(int), 9)
            datasets |= under(f"{index[0]}/{direction}", {index[1]: of_nodes, "range_to_edge_id": ranges})
    with job.file(under("edges/e", datasets)) as file:
        file.attrs.update(magic=np.uint32(0x0A7A), version=np.array([0, 1], "u4"))
        for name in ENDS.values():
            file["edges/e"][name].attrs["node_population"] = "n"


def add_mixed_edges(job, labels=None):
    rng = np.random.default_rng(1)
    add_edges(job, rng, 200, [0, 1], labels=labels)
    add_edges(job, rng, 0, [0], labels=labels)
    add_edges(job, rng, 150, [2], pointers=(), index=None, labels=labels)
    add_edges(job, rng, 30, [0, 2], pointers=("group_id",), labels=labels)
    add_edges(job, rng, 250, [0, 1, 2], labels=labels)


def extract(job, ranges, *args):
    """Returns the rows that were asked for."""
    text = ",".join(f"{start}:{end}" for start, end in ranges)
    job.done = job.plait("extract", "--rows", text, *job.arguments(args, None))
    return [row for start, end in ranges for row in range(start, end)]


def test_attributes_and_labels_follow_their_edges(run):
    add_mixed_edges(run)
    with run.concat() as out:
        run.quiet()
        check_indices(out["edges/e"], 9)
        assert len(set(read(out["edges/e/0/@library/kind"]))) == len(out["edges/e/0/@library/kind"])
    assert rows_of(run.out, "edges/e") == rows_of_inputs(run, "edges/e")


@pytest.mark.parametrize("first", [1, 3])
def test_appending(run, first):
    add_mixed_edges(run)
    run.inputs.insert(0, run.inputs.pop(2))
    with run.concat_then_append(first=first) as out:
        run.quiet()
        check_indices(out["edges/e"], 9)
    assert rows_of(run.out, "edges/e") == rows_of_inputs(run, "edges/e")


def test_joining_joined_files_and_indexing_them_again(alone):
    add_mixed_edges(alone)
    alone.plait("concat", "-o", "a.h5", *alone.inputs[:3])
    alone.plait("concat", "-o", "b.h5", *alone.inputs[3:])
    alone.concat(inputs=["a.h5", "b.h5"]).close()
    assert rows_of(alone.out, "edges/e") == rows_of_inputs(alone, "edges/e")
    alone.plait("sonata", "index", "out.h5", "--force")
    alone.plait("verify", "out.h5", *alone.inputs)
    printed = alone.plait("sonata", "edges", "out.h5", "--afferent", 3, "--columns", "weight").stdout
    expected = [row["weight"] for row in rows_of_inputs(alone, "edges/e") if row["target_node_id"] == 3]
    assert [float(line.split(",")[1]) for line in printed.split()[1:]] == expected


def test_ranks_that_share_one_large_input(run):
    rng = np.random.default_rng(2)
    for rows in (400, 60000):
        ids = rng.integers(0, 2, rows)
        index = np.where(ids, np.cumsum(ids), np.cumsum(1 - ids)) - 1
        with run.file() as file:
            columns = {"edge_group_id": ids, "edge_group_index": index, "target_node_id": np.arange(rows) // 700}
            columns |= {"source_node_id": rng.integers(0, 50, rows), "0/x": np.flatnonzero(ids == 0)}
            for number, (name, values) in enumerate((columns | {"1/x": np.flatnonzero(ids)}).items()):
                file.create_dataset(f"edges/e/{name}", data=values, chunks=(37 + number,), compression="gzip")
        run.plait("sonata", "index", run.inputs[-1], ranks=None)
    with run.concat("--memory", "1MiB") as out:
        edges = out["edges/e"]
        check_indices(edges)
        ids, index = edges["edge_group_id"][()], edges["edge_group_index"][()]
        for group in (0, 1):
            assert np.array_equal(edges[f"{group}/x"][()][index[ids == group]], np.r_[0:400, 0:60000][ids == group])


def test_one_group_needs_no_pointers(alone):
    rng = np.random.default_rng(3)
    for rows in (5, 7):
        add_edges(alone, rng, rows, [0], pointers=(), index=None)
    with alone.concat() as out:
        assert sorted(out["edges/e"]) == ["0", "edge_type_id", "source_node_id", "target_node_id"]
    assert rows_of(alone.out, "edges/e") == rows_of_inputs(alone, "edges/e")


def test_an_index_keeps_its_spelling(alone):
    rng = np.random.default_rng(4)
    for _ in range(2):
        add_edges(alone, rng, 9, [0], index=("indicies", "node_id_to_range"))
    with alone.concat_then_append() as out:
        check_indices(out["edges/e"], 9, "indicies", "node_id_to_range")
        assert "indices" not in out["edges/e"]


def test_the_dry_run_explains_and_plain_mends_nothing(alone):
    add_mixed_edges(alone)
    said = alone.plait("concat", "--dry-run", *alone.arguments([], None)).stdout
    assert all(word in said for word in ("SONATA", "edge_group_index", "@library", "anew"))
    with alone.concat("--format", "plain", inputs=["in0.h5", "in0.h5"]) as out:
        alone.warned("sonata index --force")
        assert len(out["edges/e/0/@library/kind"]) == 6
        assert out["edges/e/edge_group_index"][()].max() < 200


def test_an_included_attribute_keeps_its_meaning(alone):
    add_mixed_edges(alone)
    wanted = ["--include", "/edges/e/edge_type_id", "--include", "/edges/e/2/kind"]
    every = [row["kind"] for row in rows_of_inputs(alone, "edges/e")[200:350]]
    with alone.concat(*wanted) as out:
        assert sorted(out["edges/e"]) == ["2", "edge_group_id", "edge_group_index", "edge_type_id"]
    assert [row["kind"] for row in rows_of(alone.out, "edges/e")[200:350]] == every
    extract(alone, [(200, 350)], "--force", *wanted)
    assert [row["kind"] for row in rows_of(alone.out, "edges/e")] == every


def nodes(x, **more):
    return under("nodes/n", {"node_type_id": [0] * len(x), "0/x": x, **more})


def pointing(index, ids=None):
    return {"node_group_id": ids or [0] * len(index), "node_group_index": index}


def test_ids_of_types_that_have_no_common_one(alone):
    alone.files(nodes([5, 6], **pointing(np.uint64([1, 0]))), nodes([7], **pointing(np.float64([0]))))
    with alone.concat_then_append() as out:
        same(out["nodes/n/node_group_index"], [1, 0, 2], "i8")


def test_the_users_rules_win(alone):
    library = {"0/@library/x": texts("a", "b")}
    alone.files(nodes([0, 1], **pointing([1, 0]), **library), nodes([1, 1], **pointing([0, 1]), **library))
    with alone.concat("--rebase", "/nodes/n/node_group_index=/nodes/n/0/x", "--once", "*/@library") as out:
        same(out["nodes/n/node_group_index"], [1, 0, 2, 3])
    alone.out.rename(alone.folder / "joined.h5")
    with alone.concat(inputs=["in0.h5", "joined.h5"]) as out:
        same(out["nodes/n/node_group_index"], [1, 0, 3, 2, 4, 5])


@pytest.mark.parametrize(
    ("second", "naming"),
    [
        (nodes([1, 2], **pointing([0, 2])), ["node_group_index", "row 1"]),
        (nodes([1, 2], **pointing([0, -1])), ["node_group_index", "row 1"]),
        (under("nodes/n", {"node_type_id": [0], "1/y": [1], **pointing([0])}), ["/nodes/n/0", "no attributes"]),
        (nodes([1, 2], **{"1/x": [3, 4]}), ["several groups", "node_group_id"]),
        (nodes([1, 2], **pointing([0])), ["node_group_id", "1 rows"]),
        (nodes([1, 2], **{"0/dynamics_params/tau": [1.0, 2.0]}), ["dynamics_params/tau"]),
        (nodes([0, 1], **{"0/@library/x": texts("a", "b")}), ["/nodes/n/0/x", "@library"]),
    ],
)
def test_what_would_get_another_files_attributes_is_refused(alone, second, naming):
    alone.files(nodes([5, 6], **pointing([0, 1])), second)
    alone.refused(naming=naming)


def test_columns_out_of_step_are_refused(alone):
    alone.files(nodes([5, 6], **{"0/y": [1]}), nodes([7], **{"0/y": [2]}))
    alone.refused(naming=["in0.h5", "/nodes/n/0/y"])


def test_missing_attributes_are_filled_or_dropped(run):
    run.files(nodes([5, 6]), nodes([7], **{"0/dynamics_params/tau": [1.5], "0/y": [2.5]}))
    run.refused("--missing", "skip", naming=["in0.h5", "out of step"])
    with run.concat("--missing", "fill") as out:
        same(out["nodes/n/0/dynamics_params/tau"], [np.nan, np.nan, 1.5])
        same(out["nodes/n/0/y"], [np.nan, np.nan, 2.5])
    run.concat("--missing", "drop", "--force").close()
    assert rows_of(run.out, "nodes/n") == [{"node_type_id": 0, "x": x} for x in (5, 6, 7)]


def test_missing_codes_are_not_filled(alone):
    alone.files(nodes([5]), nodes([7], **{"0/kind": [0], "0/@library/kind": texts("a")}))
    alone.refused("--missing", "fill", naming=["in0.h5", "/nodes/n/0/kind", "@library"])


def test_codes_in_one_file_and_strings_in_another_are_refused(alone):
    alone.files(nodes([0, 0], **{"0/@library/x": texts("a")}), nodes(texts("b", "a")))
    alone.refused(naming=["in1.h5", "/nodes/n/0/x", "@library"])


def test_edges_between_other_populations_are_refused(alone):
    rng = np.random.default_rng(5)
    for _ in range(2):
        add_edges(alone, rng, 3, [0])
    with h5py.File(alone.folder / "in1.h5", "r+") as file:
        file["edges/e/target_node_id"].attrs["node_population"] = "thalamus"
    assert "--first-attr" not in alone.refused(naming=["in1.h5", "target_node_id", "thalamus"])


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [([0, 1], [0, 1, 2], [0, 1, 2, 3, 4]), ([7, 8], [0, 1], [7, 8, 0, 1])],
)
def test_node_ids_stay_distinct(run, first, second, joined):
    run.files(nodes(first, node_id=first), nodes(second, node_id=second))
    with run.concat() as out:
        same(out["nodes/n/node_id"], joined)


def test_a_node_in_two_files_is_refused(run):
    run.files(nodes([1, 2], node_id=[4, 9]), nodes([1], node_id=[2]), nodes([3, 4], node_id=[9, 5]))
    run.refused(naming=["in0.h5", "in2.h5", "node_id", "9", "--ids"])
    with run.concat("--ids", "*/node_id") as out:
        same(out["nodes/n/node_id"], [4, 9, 12, 22, 18])


def add_circuit(job, x, sources, **more):
    edges = under("edges/e", {"source_node_id": np.uint8(sources), "target_node_id": sources})
    with job.file(nodes(x, **more) | edges) as file:
        file["edges/e/source_node_id"].attrs["node_population"] = "n"
        file["edges/e/target_node_id"].attrs["node_population"] = "elsewhere"
    job.plait("sonata", "index", job.inputs[-1], ranks=None)


def test_edges_follow_the_nodes_of_their_own_file(run):
    add_circuit(run, np.arange(255), [254, 0])
    add_circuit(run, [1, 2, 3], [2, 0])
    with run.concat_then_append() as out:
        same(out["edges/e/source_node_id"], [254, 0, 257, 255])
        same(out["edges/e/target_node_id"], [254, 0, 2, 0])
        check_indices(out["edges/e"])


def test_edges_follow_nodes_that_the_user_renumbers(run):
    add_circuit(run, [1, 2], [9, 4], node_id=[4, 9])
    add_circuit(run, [3, 4], [5, 5], node_id=[9, 5])
    with run.concat_then_append("--ids", "*/node_id") as out:
        same(out["nodes/n/node_id"], [4, 9, 19, 15])
        same(out["edges/e/source_node_id"], [9, 4, 15, 15])
        same(out["edges/e/target_node_id"], [9, 4, 5, 5])
        check_indices(out["edges/e"])


@pytest.mark.parametrize("options", [[], ["--ids", "*/node_id"]])
def test_edges_that_cannot_follow_renumbered_nodes_are_refused(alone, options):
    for _ in range(2):
        add_circuit(alone, [1, 2], [1, 0], node_id=[0, 1])
    with h5py.File(alone.folder / "in1.h5", "r+") as file:
        del file["nodes"]
    alone.files(nodes([3, 4], node_id=[0, 1]))
    alone.refused(*options, naming=["in1.h5", "source_node_id", "other files"])
    with h5py.File(alone.folder / "in0.h5", "r+") as file:
        del file["edges/e/source_node_id"].attrs["node_population"]
    alone.refused(*options, inputs=["in0.h5", "in2.h5"], naming=["in0.h5", "source_node_id", "node_population"])


def test_other_graphs_keep_their_ids(alone):
    alone.files(*[{"nodes/user/node_id": [0, 1], "nodes/user/age": [30, 40]}] * 2)
    with alone.concat() as out:
        same(out["nodes/user/node_id"], [0, 1, 0, 1])


def test_edges_of_a_circuit_in_parts_keep_their_ids(alone):
    add_circuit(alone, [1, 2], [3, 0])
    add_circuit(alone, [3, 4], [1, 1])
    with alone.concat() as out:
        same(out["edges/e/source_node_id"], [3, 0, 1, 1])
    alone.plait.refuses("extract", "-o", "x.h5", "--rows", "1", "in0.h5", naming=["source_node_id", "/nodes/n"])


@pytest.mark.parametrize(
    ("path", "row", "value"),
    [
        ("edge_group_index", 400, 0),
        ("edge_group_id", 210, 0),
        ("2/kind", 3, 4),
        ("2/@library/kind", 1, "other"),
        ("indices/target_to_source/range_to_edge_id", 0, [0, 600]),
        ("indices/source_to_target", None, None),
    ],
)
def test_verify_finds_tampering(alone, path, row, value):
    add_mixed_edges(alone)
    alone.concat().close()
    with h5py.File(alone.out, "r+") as file:
        if row is None:
            del file["edges/e"][path]
        else:
            file["edges/e"][path][row] = value
    alone.verify_refuses(naming=["out.h5", path.split("/range")[0]])


RANGES = [(190, 200), (3, 40), (7, 8), (7, 8)]


@pytest.mark.parametrize("pointers", [POINTERS, ("group_id",)])
def test_extracting_from_one_file(run, pointers):
    add_edges(run, np.random.default_rng(6), 200, [0, 1, 2], pointers=pointers)
    rows, every = extract(run, RANGES, "--memory", "1MiB"), rows_of_inputs(run, "edges/e")
    run.quiet()
    assert rows_of(run.out, "edges/e") == [every[row] for row in rows]
    with h5py.File(run.out) as out, h5py.File(run.folder / "in0.h5") as source:
        check_indices(out["edges/e"], 9)
        same(out["edges/e/0/@library/kind"], source["edges/e/0/@library/kind"][()])
        if pointers == POINTERS:
            assert sum(len(out[f"edges/e/{group}/weight"]) for group in range(3)) == len(rows)


@pytest.mark.parametrize("ranges", [[(620, 630), (150, 400), (0, 1)], [(201, 202)], [(5, 5)]])
def test_extracting_from_several_files(run, ranges):
    add_mixed_edges(run)
    rows, every = extract(run, ranges), rows_of_inputs(run, "edges/e")
    assert rows_of(run.out, "edges/e") == [every[row] for row in rows]
    with h5py.File(run.out) as out:
        check_indices(out["edges/e"], 9)


def test_extracted_nodes_of_one_group_are_in_its_order(alone):
    """libsonata reads no group index."""
    add_nodes(alone, np.random.default_rng(7), 200, [0])
    rows = extract(alone, RANGES)
    with h5py.File(alone.out) as out:
        same(out["nodes/n/node_group_index"], np.arange(len(rows)))
