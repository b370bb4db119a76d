"""What simulations of SONATA circuits write: spike files and reports."""

import h5py
import numpy as np
import pytest

from joining import same

SORTINGS = {"none": 0, "by_id": 1, "by_time": 2}


def add_spikes(job, sorting, ids, times, as_text=False):
    with job.file({"spikes/p/node_ids": np.uint64(ids), "spikes/p/timestamps": np.float64(times)}) as file:
        if as_text:
            file["spikes/p"].attrs["sorting"] = sorting
        elif sorting:
            file["spikes/p"].attrs.create("sorting", SORTINGS[sorting], dtype=h5py.enum_dtype(SORTINGS, "u1"))


def sorting_of(file):
    attributes = file["spikes/p"].attrs
    labels = h5py.check_enum_dtype(attributes.get_id("sorting").dtype)
    assert labels in (None, SORTINGS)
    return list(SORTINGS)[attributes["sorting"]] if labels else attributes["sorting"]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("by_time", [3, 1], [0.1, 0.5]), ("by_time", [0, 1], [0.5, 0.9]), "by_time"),
        (("by_time", [0, 1], [0.1, 0.5]), ("by_time", [2, 3], [0.4, 0.9]), "none"),
        (("by_id", [0, 1], [0.7, 0.5]), ("by_id", [1, 3], [0.6, 0.1]), "by_id"),
        (("by_id", [0, 1], [0.7, 0.5]), ("by_id", [1, 3], [0.4, 0.6]), "none"),
        (("by_id", [0, 1], [0.7, 0.5]), ("by_time", [3, 2], [0.8, 0.9]), "none"),
        (("by_id", [0, 1], [0.7, 0.5]), (None, [3, 2], [0.8, 0.9]), "none"),
        (("by_time", [0, 1], [0.1, 0.5], True), ("by_time", [2, 3], [0.4, 0.9], True), "none"),
    ],
)
def test_sorting_stays_true(alone, first, second, expected):
    add_spikes(alone, *first)
    add_spikes(alone, first[0], [], [], *first[3:])
    add_spikes(alone, *second)
    for join in (alone.concat, alone.concat_then_append):
        with join() as out:
            alone.quiet()
            assert sorting_of(out) == expected
            same(out["spikes/p/timestamps"], first[2] + second[2])
        alone.out.unlink()


@pytest.mark.parametrize(("last", "expected"), [(4.0, "by_time"), (3.5, "none")])
def test_sorting_across_ranks(run, last, expected):
    for start in (0, 1, 2, 3, last):
        add_spikes(run, "by_time", np.zeros(50), np.linspace(start, start + 1, 50))
    with run.concat() as out:
        assert sorting_of(out) == expected


@pytest.mark.parametrize(("rows", "expected"), [("0,2", "by_time"), ("2,0", "none")])
def test_extracted_spikes(alone, rows, expected):
    add_spikes(alone, "by_time", [0, 0, 0], [1, 2, 3])
    alone.plait("extract", "--rows", rows, *alone.arguments([], None))
    with h5py.File(alone.out) as out:
        assert sorting_of(out) == expected


def test_verify_finds_a_false_sorting(alone):
    for _ in range(2):
        add_spikes(alone, "by_time", [0, 1], [1, 2])
    alone.concat().close()
    with h5py.File(alone.out, "r+") as file:
        file["spikes/p"].attrs.modify("sorting", SORTINGS["by_time"])
    alone.verify_refuses(naming=["sorting"])


def add_report(job, nodes, start, frames=4, step=0.1, pointers="index_pointers", stop=None):
    """Node n has n % 3 + 1 elements. A value tells its node, its element and its time."""
    counts = np.array(nodes) % 3 + 1
    elements = np.concatenate([np.arange(count) for count in counts])
    times = start + step * np.arange(frames)
    mapping = {"node_ids": np.uint64(nodes), pointers: np.r_[0, np.cumsum(counts)], "element_ids": elements}
    mapping["time"] = [start, stop or start + step * frames, step]
    with job.file({f"report/p/mapping/{name}": values for name, values in mapping.items()}) as file:
        file["report/p/data"] = np.add.outer(times, 1000 * np.repeat(nodes, counts) + 100 * elements)
        file["report/p/mapping/node_ids"].attrs["sorted"] = np.uint8(nodes == sorted(nodes))


def check_report(file, nodes, frames, pointers="index_pointers"):
    mapping, data = file["report/p/mapping"], file["report/p/data"][()]
    times = np.arange(*(mapping["time"][()] - [0, 1e-6, 0]))
    same(mapping["node_ids"], nodes)
    assert mapping["node_ids"].attrs["sorted"] == (nodes == sorted(nodes))
    assert len(times) == frames and len(mapping[pointers]) == len(nodes) + 1
    owners = np.repeat(nodes, np.diff(mapping[pointers]))
    np.testing.assert_allclose(data, np.add.outer(times, 1000 * owners + 100 * mapping["element_ids"][()]))


def test_reports_of_the_same_nodes_are_joined_along_time(run):
    for start in (0, 0.4, 0.8):
        add_report(run, [4, 2, 9], start)
    with run.concat_then_append() as out:
        run.quiet()
        check_report(out, [4, 2, 9], 12)


@pytest.mark.parametrize(("last", "pointers"), [([7, 8], "index_pointers"), ([0, 3], "index_pointer")])
def test_reports_of_the_same_times_are_joined_along_columns(run, last, pointers):
    for nodes in ([1, 2], [5], last):
        add_report(run, nodes, 2.0, pointers=pointers)
    with (run.concat if pointers == "index_pointers" else run.concat_then_append)() as out:
        run.quiet()
        check_report(out, [1, 2, 5, *last], 4, pointers)


def test_reports_joined_along_columns_and_then_along_time(alone):
    for start in (0, 0.4):
        add_report(alone, [1, 2], start)
        add_report(alone, [3], start)
        alone.plait("concat", "-o", f"{start}.h5", *alone.inputs[-2:])
    with alone.concat(inputs=["0.h5", "0.4.h5"]) as out:
        check_report(out, [1, 2, 3], 8)


@pytest.mark.parametrize(
    ("second", "naming"),
    [
        ({"nodes": [1, 2], "start": 0.5}, ["time", "0.5", "0.4"]),
        ({"nodes": [1, 2], "start": 0.4, "step": 0.2}, ["time", "step"]),
        ({"nodes": [1, 2], "start": 0.4, "stop": 0.9}, ["data", "4 frames"]),
        ({"nodes": [4, 5], "start": 0.4}, ["node_ids", "each time first"]),
        ({"nodes": [3, 2], "start": 0}, ["node_ids", "2"]),
    ],
)
def test_reports_that_fit_neither_way_are_refused(alone, second, naming):
    add_report(alone, [1, 2], 0)
    add_report(alone, **second)
    alone.refused(naming=["in1.h5", *naming])


def add_potentials(job, ids, start):
    values = np.add.outer(start + np.arange(2.0), 100 * np.array(ids))
    job.files({"ecp/channel_id": ids, "ecp/time": [start, start + 2, 1.0], "ecp/data": values})


def add_report_of_the_root(job, ids, start):
    values = np.add.outer(start + np.arange(2.0), 100 * np.array(ids))
    mapping = {"gids": ids, "index_pointer": np.arange(len(ids) + 1), "time": [start, start + 2, 1.0]}
    job.files({"v/data": values, "cai/data": -values} | {f"mapping/{name}": mapping[name] for name in mapping})


@pytest.mark.parametrize(
    ("add", "data", "ids", "time"),
    [
        (add_potentials, "ecp/data", "ecp/channel_id", "ecp/time"),
        (add_report_of_the_root, "v/data", "mapping/gids", "mapping/time"),
    ],
)
@pytest.mark.parametrize(("second", "joined", "frames"), [(([3], 0), [1, 2, 3], 2), (([1, 2], 2), [1, 2], 4)])
def test_other_kinds_of_report(alone, add, data, ids, time, second, joined, frames):
    add(alone, [1, 2], 0)
    add(alone, *second)
    with alone.concat_then_append() as out:
        alone.quiet()
        same(out[ids], joined)
        same(out[time], [0, frames, 1])
        same(out[data], np.add.outer(np.arange(frames), 100 * np.array(joined)))


def test_a_recording_with_a_time_for_each_frame_is_no_report(alone):
    alone.files(*({"ecp/channel_id": [7], "ecp/time": [at, at + 1], "ecp/data": [[1], [2]]} for at in (0, 2)))
    with alone.concat("--once", "*/channel_id") as out:
        same(out["ecp/time"], range(4))


def test_rows_are_not_extracted_from_a_report(alone):
    add_report(alone, [1, 2], 0)
    alone.plait.refuses("extract", "--rows", "1", *alone.arguments([], None), naming=["report", "--format plain"])
