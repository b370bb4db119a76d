"""Partition keys, input order and appending."""

from joining import column, same


def events(spill, hits, dtype="u4"):
    return {
        "spill/evt": column(spill, dtype),
        "hits/evt": column(hits, dtype),
        "absent/evt": column([], dtype),
        "unkeyed/x": column([1]),
    }


def test_key_is_the_row_in_the_master_group(run):
    run.files(events([5, 7, 9], [5, 5, 9], ">i8"), events([5, 6], [6, 6, 6], ">i8"))
    with run.concat("--key", "/spill/evt") as out:
        same(out["spill/evt.seq"], column(range(5)), "i8")
        same(out["hits/evt.seq"], column([0, 0, 2, 4, 4, 4]), "i8")
        same(out["hits/evt"], column([5, 5, 9, 6, 6, 6]), "i8")
        same(out["absent/evt.seq"], column([]), "i8")
        assert "evt.seq" not in out["unkeyed"]


def test_key_absent_from_the_master_is_refused(run):
    run.files(events([5, 7], [5]), events([5, 6], [4242]))
    run.refused("--key", "/spill/evt", naming=["in1.h5", "hits", "4242"])


def test_tuple_keys_and_counts(run):
    run.files(
        {"event_table/event_id": [[1, 1, 5], [1, 2, 5]], "hit/event_id": [[1, 1, 5], [1, 2, 5], [1, 2, 5]]},
        {"event_table/event_id": [[2, 1, 5], [2, 1, 6]], "hit/event_id": [[2, 1, 6]]},
    )
    with run.concat("--key", "/event_table/event_id", "--key-counts") as out:
        same(out["hit/event_id.seq"], column([0, 1, 1, 3]), "i8")
        same(out["hit/event_id.seq_cnt"], [[0, 1], [1, 2], [3, 1]], "i8")


def test_keyed_inputs_are_renumbered(run):
    keys = {"spill/evt.seq": column([0, 1], "i8"), "hits/evt.seq": column([1, 1], "i8"), "hits/evt.seq_cnt": [[1, 2]]}
    run.files(*[{"spill/evt": column([5, 7]), "hits/evt": column([7, 7]), **keys}] * 2)
    with run.concat("--key", "/spill/evt") as out:
        same(out["hits/evt.seq"], column([1, 1, 3, 3]))
        same(out["hits/evt.seq_cnt"], [[1, 2], [3, 2]])


def test_inputs_sorted_by_their_contents(run):
    run.files(*({"spill/run": column([r]), "spill/subrun": column([s])} for r, s in [(10, 2), (9, 30), (10, 1)]))
    with run.concat("--sort-by", "/spill/run,/spill/subrun") as out:
        same(out["spill/subrun"], column([30, 1, 2]))


def test_append_continues_rows_and_keys(run):
    run.files(events([5, 7, 9], [5, 5, 9]), {**events([5, 6], [6]), "absent/evt": column([5])})
    run.concat("--key", "/spill/evt", inputs=["in0.h5"]).close()
    with run.concat("--append", inputs=["in1.h5"]) as out:
        same(out["hits/evt"], column([5, 5, 9, 6]))
        same(out["hits/evt.seq"], column([0, 0, 2, 4]))
        same(out["absent/evt.seq"], column([3]))


def test_refused_append_changes_nothing(run):
    run.files({"a": [1], "zeta": [[1, 2]]}, {"a": [2], "zeta": [[1, 2, 3]]})
    run.concat(inputs=["in0.h5"]).close()
    run.refused("--append", inputs=["in1.h5"], naming=["in1.h5", "zeta"])


def test_every_dataset_of_a_key_is_renumbered(run):
    datasets = {"spill/evt": [5, 7], "spill/evt.seq": [0, 1], "hits/evt.seq": [1, 1], "net/packet.seq": [3]}
    run.files(datasets, datasets)
    with run.concat() as out:
        same(out["hits/evt.seq"], [1, 1, 3, 3])
        same(out["net/packet.seq"], [3, 3])


def test_counts_of_rows_out_of_order_get_a_warning(run):
    run.files(events([5, 7], [5, 7]), events([5, 7], [7, 5, 7]))
    with run.concat("--key", "/spill/evt", "--key-counts") as out:
        same(out["hits/evt.seq_cnt"], [[0, 1], [1, 1], [2, 1], [3, 2]])
    run.warned("/hits is not in the order of its events")
