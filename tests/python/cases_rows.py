"""Selections as values, and single row numbers, judged by lists and by h5py."""

import itertools

import h5py
import numpy as np
import sonata_model
from together import LAST, RANK, SIZE, on_first, refused, same

import plait


def test_selections_behave_as_their_lists_of_rows(rng):
    drawn = [np.sort(rng.integers(0, 4, (rng.integers(0, 4), 2))) for _ in range(40)]
    cases = [(plait.Selection.from_ranges(each), [row for pair in each for row in range(*pair)]) for each in drawn]
    for selection, rows in cases:
        assert list(selection) == rows and all(type(row) is int for row in selection)
        assert [row in selection for row in range(-1, 5)] == [row in rows for row in range(-1, 5)]
        assert selection == plait.Selection(rows) == plait.Selection(selection) != str(rows)
        same(np.asarray(selection), np.array(rows, "i8"))
        same(np.array(selection, "u2"), np.array(rows, "u2"))
        same(np.arange(10, 14)[selection], 10 + np.array(rows, "i8"))
    for (a, a_rows), (b, b_rows) in itertools.combinations(cases, 2):
        assert (a == b) == (a_rows == b_rows) != (a != b)
    assert len({selection for selection, _ in cases}) == len({tuple(rows) for _, rows in cases})


def test_a_huge_selection_is_never_spelled_out():
    huge = plait.Selection(range(5, 2**60))
    assert {huge} == {plait.Selection(f"5:9,9:{2**60}")}
    assert next(iter(huge)) == 5 and 2**59 in huge and 2**70 not in huge and "5" not in huge


def test_one_row_of_a_table():
    def write():
        with h5py.File("a.h5", "w") as file:
            file.update(flat=np.arange(6.0), grid=np.arange(24).reshape(6, 4), text=list("abcdef"))
            file.create_dataset("ragged", (6,), h5py.vlen_dtype("i2"))[:] = [np.arange(count) for count in range(6)]

    on_first(write)
    with plait.Table("a.h5") as table, h5py.File("a.h5") as file:
        for row in RANK, np.uint8(5), np.array(2), -1 - RANK, np.int8(-6):
            got = table.read_many(["flat", "grid", "text", "ragged"], row)
            assert got.pop("text") == file["text"].asstr()[int(row)]
            for name, values in got.items():
                assert type(values) is type(file[name][int(row)])
                same(values, file[name][int(row)])
        out = np.empty(2, "i2")
        assert table.read("grid", 1, columns=slice(1, 3), out=out) is out and out.tolist() == [5, 6]
        same(table.read("flat", 3 if LAST else []), 3.0 if LAST else [])
        same(table.read("flat", plait.Selection(3)), [3.0])
        for wrong in 6, -7, True, 1.0:
            with refused("row|range"):
                table.read("flat", wrong if LAST else 0)
    plait.extract("one.h5", "a.h5", 4)
    same(plait.Table("one.h5").read("grid"), [[16, 17, 18, 19]])


def test_one_row_of_a_population():
    on_first(lambda: sonata_model.make_network("net.h5", 1, edge_count=40))
    edges = plait.Population(plait.Table("net.h5"), "edges")
    whole = edges.read_many(edges.properties, masked=True)
    for row in RANK, -1:
        for name, value in edges.read_many(edges.properties, row, masked=True).items():
            assert np.ma.array(value).tolist() == whole[name].tolist()[row]
    node = edges.read("target_node_id", RANK)
    assert RANK in edges.afferent(node) == edges.afferent([node])


def test_one_row_of_a_raw_file():
    with plait.File("raw", "create") as file:
        file.write_rows([RANK, 10], np.int32(SIZE - 1 - RANK))
    assert np.fromfile("raw", int).reshape(-1, 2).tolist() == [[rank, 10] for rank in reversed(range(SIZE))]
    with plait.File("raw") as file:
        same(file.read_rows(np.empty(2, int), 0), [SIZE - 1, 10])
        same(file.read_rows(np.empty((), int), 1), 10)
        for rows in "1,0", plait.Selection([1, 0]):
            same(file.read_rows(np.empty(2, int), rows), [10, SIZE - 1])
