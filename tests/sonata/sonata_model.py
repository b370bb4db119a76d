"""Seeded SONATA files in the variants that real ones have, and a reader that follows one row at a time."""

import h5py
import numpy as np

NODES = 40
LABELS = ["L5_TPC", "", 'a "b", c', "zwölf\nlines"]


def put_index(group, name, ids, dtype, marks_empty):
    starts = np.flatnonzero(np.diff(ids, prepend=-1))
    runs = np.stack([starts, np.append(starts[1:], len(ids))], 1)[np.argsort(ids[starts], kind="stable")]
    ends = np.cumsum(np.bincount(ids[starts]))
    nodes = np.stack([np.append(0, ends[:-1]), ends], 1)
    if marks_empty:
        nodes[nodes[:, 0] == nodes[:, 1]] = -1
    group[name], group["range_to_edge_id"] = nodes.astype(dtype), runs.astype(dtype)


def put_attributes(rng, group, number, rows):
    layout = {"chunks": True, "compression": 1} if rows and rng.integers(2) else {}
    group.create_dataset("weight", data=rng.normal(size=rows).astype(["f4", "f8"][number % 2]), **layout)
    group["count"] = rng.integers(0, 200, rows).astype(["u1", "i8", "f8"][number % 3])
    if number != 1:
        labels = rng.permutation(LABELS * int(rng.choice([1, 50]))).tolist()
        group["@library/kind"] = np.array(labels, h5py.string_dtype())
        group["kind"] = rng.integers(0, len(labels), rows).astype("u4")
        group["position"] = rng.random((rows, 3))
        group["dynamics_params/tau"] = rng.random(rows, "f4")
    else:
        group["kind"] = np.array([b"plain"] * rows, "S8")


def put_population(rng, population, kind, rows):
    groups = int(rng.choice([1, 1, 3]))
    ids = rng.integers(0, groups, rows)
    index = np.arange(rows)
    if groups > 1 or rng.integers(2):
        population[f"{kind}_group_id"] = ids.astype(rng.choice(["u2", "i8", "f8"]))
        if rng.integers(4):
            for number in range(groups):
                index[ids == number] = rng.permutation(np.sum(ids == number))
            population[f"{kind}_group_index"] = index.astype("u4")
    for number in range(groups):
        put_attributes(rng, population.create_group(str(number)), number, index[ids == number].max(initial=-1) + 1)
    if kind == "node" or rng.integers(2):
        population[f"{kind}_type_id"] = rng.integers(100, 103, rows)


def make_network(path, seed, edge_count=None):
    rng = np.random.default_rng(seed)
    rows = edge_count or int(rng.choice([0, 2, 300, 300]))
    with h5py.File(path, "w") as file:
        put_population(rng, file.create_group("nodes/cells"), "node", NODES)
        edges = file.create_group("edges/links")
        put_population(rng, edges, "edge", rows)
        sources, targets = np.repeat(rng.integers(0, NODES, (2, rows // 2)) // 3 * 3, 2, axis=1)
        ends = {"source_to_target": sources, "target_to_source": np.sort(targets) if rng.integers(2) else targets}
        spelling = rng.choice(["indices", "indicies"]), rng.choice(["node_id_to_ranges", "node_id_to_range"])
        for way, ids in ends.items():
            name = f"{way[:6]}_node_id"
            edges[name] = ids.astype("u8")
            edges[name].attrs["node_population"] = "cells" if rng.integers(2) else np.bytes_("cells")
            if rows and not edge_count and rng.integers(3):
                group = edges.create_group(f"{spelling[0]}/{way}")
                put_index(group, spelling[1], ids, rng.choice(["u8", "i8", "u4"]), rng.integers(2))
    return path


class Population:
    """All datasets of a population, by their paths in it."""

    def __init__(self, path, where):
        self.kind, self.data = where[:4], {}
        with h5py.File(path) as file:
            file[where].visititems(self.keep)
        self.rows = len(self.data["node_type_id" if self.kind == "node" else "source_node_id"])
        attributes = {name.split("/", 1)[1] for name in self.data if name[0].isdigit() and "@" not in name}
        self.properties = sorted(name for name in self.data if "/" not in name) + sorted(attributes)

    def keep(self, name, item):
        if isinstance(item, h5py.Dataset):
            self.data[name] = item.asstr()[...] if h5py.check_string_dtype(item.dtype) else item[...]

    def width(self, name):
        return next(
            int(np.prod(values.shape[1:])) for key, values in self.data.items() if name in (key, key.partition("/")[2])
        )

    def value(self, name, row):
        """A list of Python numbers or texts, or None if the row's group lacks it."""
        if name in self.data:
            return [self.data[name][row].item()]
        ids, index = (self.data.get(f"{self.kind}_group_{part}") for part in ("id", "index"))
        group = 0 if ids is None else int(ids[row])
        if f"{group}/{name}" not in self.data:
            return None
        values = np.ravel(self.data[f"{group}/{name}"][row if index is None else index[row]])
        labels = self.data.get(f"{group}/@library/{name}")
        return (values if labels is None else labels[values]).tolist()

    def edges(self, sources=None, targets=None):
        chosen = np.ones(self.rows, bool)
        for name, ids in ("source_node_id", sources), ("target_node_id", targets):
            chosen &= ids is None or np.isin(self.data[name], ids)
        return np.flatnonzero(chosen)
