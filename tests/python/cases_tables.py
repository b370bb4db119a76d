"""Selections, the table reader and writer, and SONATA, judged by h5py."""

import os
import pickle

import h5py
import numpy as np
import pytest
import sonata_model
from together import LAST, RANK, cuts, mine, on_first, refused, same

import plait


def save(path, **datasets):
    def write():
        with h5py.File(path, "w") as file:
            file.update(datasets)
            file.attrs.update(title="zwölf", sizes=[1, 2])

    on_first(write)


def test_selections():
    a, b = plait.Selection("5:9,0:3,7"), plait.Selection(range(8, 1, -2))
    assert (len(a), a.rows.tolist(), repr(a)) == (8, [5, 6, 7, 8, 0, 1, 2, 7], "Selection('5:9,0:3,7:8')")
    first, second = set(a.rows), set(b.rows)
    for got, expected in (a | b, first | second), (a & b, first & second), (a - b, first - second):
        assert got.rows.tolist() == sorted(expected)
    assert pickle.loads(pickle.dumps(a.canonical())).ranges.tolist() == [[0, 3], [5, 9]]
    assert plait.Selection([]).rows.size == len(plait.Selection.from_ranges([])) == 0
    for wrong in [1.5], [True], [[1, 2]], [-1], np.array([2**63], "u8"), "1:x", 3.0, True, -1:
        with pytest.raises(plait.ArgumentError):
            plait.Selection(wrong)


def test_reading_ragged_rows(rng):
    def ragged(dtype, shape, least=0):
        arrays = np.empty(shape, h5py.vlen_dtype(np.dtype(dtype)))
        for place in np.ndindex(shape):
            arrays[place] = rng.integers(0, 300, rng.integers(least, 4)).astype(dtype)
        return arrays

    def same_arrays(got, expected, dtype):
        assert (got.shape, h5py.check_vlen_dtype(got.dtype)) == (expected.shape, np.dtype(dtype))
        for array, original in zip(got.flat, expected.flat):
            same(array, original.astype(dtype))

    def add_attribute():
        with h5py.File("a.h5", "r+") as file:
            file.attrs["hits"] = data["hits"]

    data = {"hits": ragged("i2", (40,)), "grid": ragged("f8", (40, 3)), "on": ragged("?", (40,))}
    save("a.h5", pair=ragged("i2,f8", (40,), 1), plain=np.arange(40), **data)
    on_first(add_attribute)
    rows = mine(rng.integers(0, 40, 70))
    with plait.Table("a.h5") as table, h5py.File("a.h5") as file:
        same_arrays(table.read_attribute("/", "hits", h5py.vlen_dtype("f8")), data["hits"], "f8")
        for name, got in table.read_many(list(data), rows).items():
            same_arrays(got, data[name][rows], data[name].flat[0].dtype)
        same_arrays(table.read("hits", dtype="f4"), data["hits"], "f4")
        same_arrays(table.read("hits", [], dtype=h5py.vlen_dtype("u8")), data["hits"][:0], "u8")
        same_arrays(table.read("grid", rows, columns=slice(1, 2)), data["grid"][rows, 1:2], "f8")
        assert [pairs.tobytes() for pairs in table.read("pair")] == [pairs.tobytes() for pairs in file["pair"]]
        for path, dtype in ("hits", "i1"), ("hits", str), ("plain", h5py.vlen_dtype("i8")):
            with pytest.raises(plait.DataError, match=path):
                table.read(path, dtype=dtype)
        with pytest.raises(plait.ArgumentError, match="ragged"):
            table.read("hits", out=np.zeros(40))


def test_reading(rng):
    data = {
        "x": rng.normal(size=(50, 4, 2)).astype(">f4"),
        "id": np.arange(50) * 10,
        "on": rng.random(50) < 0.5,
        "z": rng.random(50) * 1j,
        "pair": np.array([(i, i / 2) for i in range(50)], "i2,f8"),
        "name": np.array([f"ü{i}" for i in range(50)], h5py.string_dtype()),
    }
    save("a.h5", scalar=2.5, **{name: values[:20] for name, values in data.items()})
    save("b.h5", **{name: values[20:] for name, values in data.items()})
    rows = mine(rng.integers(0, 50, 90))
    with plait.Table(["a.h5", "b.h5"]) as table:
        assert [entry.path[1:] for entry in table.entries()] == sorted([*data, "scalar"])
        assert (table.describe("x").shape, table.stored_size("id")) == ((50, 4, 2), 400)
        got = table.read_many(list(data), rows)
        got["pair"] = got["pair"].view(data["pair"].dtype)
        for name, values in data.items():
            same(got[name], values[rows].astype("f4") if name == "x" else values[rows])
        same(table.read("x", slice(-5, None, 2), columns=slice(1, 3), dtype="f8"), data["x"][-5::2, 1:3].astype("f8"))
        same(table.read("scalar"), 2.5)
        out = np.zeros(50, "u2")
        assert table.read("id", out=out) is out
        same(out, data["id"].astype("u2"))
        assert table.read_attribute("/", "title", str).tolist() == ["zwölf"]
        same(table.read_attribute("/", "sizes", "f4"), np.float32([1, 2]))
        with refused("id", plait.DataError):
            table.read("id", dtype="i1")
        with refused("absent", LookupError):
            table.read("absent")
        with refused("one known number"):
            table.read_many(["id", "scalar"])


def test_a_wrong_read_on_one_rank_fails_on_all():
    save("a.h5", x=np.arange(12).reshape(6, 2))
    frozen = np.zeros((6, 2))
    frozen.flags.writeable = False
    mistakes = {
        "shape": {"out": np.zeros((2, 6))},
        "contiguous": {"out": np.zeros((6, 2), order="F")},
        "read-only": {"out": frozen},
        "byte order": {"out": np.zeros((6, 2), ">i8")},
        "must have the dtype": {"out": np.zeros((6, 2)), "dtype": "i8"},
        "numpy array": {"out": []},
        "integers": {"rows": [0.5]},
        "adjoining": {"columns": slice(1, 1)},
        "keyword": {"row": [1]},
        "not understood": {"dtype": "nonsense"},
        "6": {"rows": [6]},
    }
    with plait.Table("a.h5") as table:
        for naming, keywords in mistakes.items():
            with refused(naming):
                table.read("x", **keywords if LAST else {})
        with refused("NUL"):
            table.read("x\0y" if LAST else "x")
        same(table.read("x", [RANK]), [[2 * RANK, 2 * RANK + 1]])


def test_writing(rng):
    x, names = rng.normal(size=(3, 500)).T, np.array([f"é{i}" for i in range(500)])
    with plait.Writer("a.h5") as writer:
        writer.add_dataset("g/x", "f8", [3], chunk_size=1024)
        writer.add_dataset("name", str, compression="none")
        writer.add_dataset("code", "S3")
        writer.add_dataset("n", "u1")
        writer.add_group("empty")
        writer.append_many({"/g/x": mine(x), "name": mine(names), "code": [b"ab"] if LAST else []})
        writer.append("g/x", mine(x.astype(">f8")))
        writer.append("n", mine(np.array([True, False, True])))
        writer.set_attribute("g", "unit", "m" if RANK == 0 else None)
        writer.set_attribute("/", "grid", x[:2])
        for naming, path, wrong in [
            ("rows of the shape", "g/x", x.T),
            ("rows of the shape", "n", 5),
            ("NUL", "name", ["a\0"]),
            ("not text", "name", ["a", 1]),
            ("masked", "n", np.ma.masked_equal([1, 2], 1)),
            ("dtype", "n", np.zeros(2, "M8[s]")),
        ]:
            with refused(naming):
                writer.append(path, wrong if LAST else [])
        with refused("256", plait.DataError):
            writer.append("n", [256])
        with refused("out of range"):
            writer.add_dataset("y", "f4", level=2**32 + 1 if LAST else 1)
    with h5py.File("a.h5") as file:
        same(file["g/x"][:], np.concatenate([x, x]))
        same(file["code"][:], np.array([b"ab"], "S3"))
        same(file["n"][:], np.uint8([1, 0, 1]))
        same(file.attrs["grid"], x[:2])
        assert file["name"].asstr()[:].tolist() == names.tolist()
        assert (file["g"].attrs["unit"], list(file["empty"])) == ("m", [])
    with refused("a.h5", FileExistsError):
        plait.Writer("a.h5")


def test_writing_strings_and_ragged_rows(rng):
    """Appends that wait as loose values, between some that go into the heap at once."""
    counts = [3, 0, 9000, 40, 30_000, 7]
    pulses = [[rng.integers(0, 99, length) for length in rng.integers(0, 9, count)] for count in counts]
    names = [[f"é{row}" * (row % 4) for row in range(count)] for count in counts]
    pulses[3][-1] = np.arange(300_000) % 99
    with plait.Writer("a.h5") as writer:
        writer.add_dataset("pulse", h5py.vlen_dtype("i2"))
        writer.add_dataset("name", str, chunk_size=4096)
        writer.add_dataset("pairs", h5py.vlen_dtype("f8"), [2], compression="none")
        for some_pulses, some_names in zip(pulses, names):
            own = slice(*cuts(len(some_names))[RANK : RANK + 2])
            writer.append_many({"pulse": some_pulses[own], "name": some_names[own]})
        writer.append("pairs", [[[1.5], []], [[], [2, 3]]] if LAST else [])
        with refused("40000, in row 1", plait.DataError):
            writer.append("pulse", [[1], [2, 40_000]] if LAST else [])
        for path, wrong in ("pulse", [1, 2]), ("pulse", ["ab"]), ("pairs", [[[1]], [[1], [2]]]):
            with refused("ragged rows"):
                writer.append(path, wrong if LAST else [])
    with h5py.File("a.h5") as file:
        assert h5py.check_vlen_dtype(file["pulse"].dtype) == "i2"
        assert [row.tolist() for row in file["pulse"][:]] == [row.tolist() for some in pulses for row in some]
        assert file["name"].asstr()[:].tolist() == [name for some in names for name in some]
        assert [[part.tolist() for part in row] for row in file["pairs"][:]] == [[[1.5], []], [[], [2, 3]]]


def test_rows_that_numpy_would_join_wrongly():
    large = [[2**63 + 1], np.array([1]), np.array([2**60 + 1], "u8"), [2.0]]
    with plait.Writer("a.h5") as writer:
        writer.add_dataset("ragged", h5py.vlen_dtype("u8"))
        writer.add_dataset("plain", "u8")
        writer.add_dataset("complex", h5py.vlen_dtype("c16"))
        writer.append_many({"ragged": large if LAST else [], "plain": [2**63 + 1, 1] if LAST else []})
        writer.append("complex", [[], []] if LAST else [])
        with refused("masked"):
            writer.append("ragged", [np.ma.array([1, 2], mask=[0, 1])] if LAST else [])
    with h5py.File("a.h5") as file:
        assert [row.tolist() for row in file["ragged"]] == [[2**63 + 1], [1], [2**60 + 1], [2]]
        assert file["plain"][:].tolist() == [2**63 + 1, 1] and len(file["complex"]) == 2


def test_an_exception_discards_the_file():
    with pytest.raises(ZeroDivisionError), plait.Writer("a.h5") as writer:
        writer.add_dataset("x", "f4", [1 // 0])
    on_first(lambda: None)
    assert os.listdir() == []


@pytest.mark.parametrize("seed", range(4))
def test_sonata(seed, rng):
    on_first(lambda: sonata_model.make_network("net.h5", seed))
    model = sonata_model.Population("net.h5", "edges/links")
    edges = plait.Population(plait.Table("net.h5"), "edges")
    assert (edges.name, edges.source, len(edges), edges.properties) == ("links", "cells", model.rows, model.properties)
    sources, targets = mine(rng.integers(0, 40, 30)), mine(rng.integers(0, 40, 30))
    assert edges.efferent(sources).rows.tolist() == model.edges(sources=sources).tolist()
    assert edges.connecting(sources, targets).rows.tolist() == model.edges(sources, targets).tolist()
    found = edges.afferent(targets)
    assert found.rows.tolist() == model.edges(targets=targets).tolist()
    for name, values in edges.read_many(edges.properties, found, masked=True).items():
        expected = [model.value(name, row) or [None] * model.width(name) for row in found.rows]
        assert values.reshape(len(found), model.width(name)).tolist() == expected
    assert edges.labels("kind") == model.data["0/@library/kind"].tolist()
    same(edges.read("source_node_id", dtype="i2"), model.data["source_node_id"].astype("i2"))
    assert plait.populations(plait.Table("net.h5"), "nodes") == ["cells"]
    with refused("absent", plait.NotFoundError):
        edges.read("absent" if LAST else "weight")


def test_indexing_edges():
    on_first(lambda: sonata_model.make_network("net.h5", 1, edge_count=200))
    assert plait.index_edges("net.h5", target_nodes=50) == 200
    with h5py.File("net.h5") as file:
        index, targets = file["edges/links/indices/target_to_source"], file["edges/links/target_node_id"][:]
        assert len(index["node_id_to_ranges"]) == 50
        for node, (first, end) in enumerate(index["node_id_to_ranges"][:]):
            edges = [edge for pair in index["range_to_edge_id"][first:end] for edge in range(*pair)]
            assert edges == np.flatnonzero(targets == node).tolist()


def test_keys(rng):
    events, hits = np.arange(20) * 3, np.sort(rng.integers(0, 20, 100))
    save("a.h5", **{"spill/evt": events, "hits/evt": events[hits], "other/evt": events, "header/run": [9]})
    plait.add_key_column("a.h5", "header/run", "spill/evt")
    assert plait.add_key("a.h5", "/spill/evt", datasets="both", skip="/other").events == 20
    with h5py.File("a.h5") as file:
        assert file["hits/evt.seq"][:].ravel().tolist() == hits.tolist()
        assert (file["spill/run"][:].tolist(), list(file["other"])) == ([9] * 20, ["evt"])
    with plait.Table("a.h5") as table, plait.Split(table) as split:
        assert plait.check_key(table).events == split.event_count == 20
        assert (split.master, split.events, "/hits" in split.groups) == ("/spill", plait.world().share(20), True)
        assert split.select("hits").rows.tolist() == np.flatnonzero(np.isin(hits, split.events)).tolist()
