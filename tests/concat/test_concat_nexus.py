"""NeXus: NXdata's axes, the instrument's arrays, and events."""

import h5py
import numpy as np
import pytest

from joining import same

Q = [0.1, 0.2, 0.3]


def group(file, path, kind, **attributes):
    made = file.require_group(path)
    made.attrs.update(NX_class=kind, **attributes)
    return made


def by_axes(data):
    data.attrs.update(signal="counts", axes=["angle", "q"])


def by_indices(data):
    data.attrs.update(signal="counts", axes=np.bytes_([".", "."]), angle_indices=0, q_indices=[1])


def by_the_signals_axes(data):
    data["counts"].attrs.update(signal="1", axes="angle:q")


def by_numbers_from_the_last(data):
    data["counts"].attrs["signal"], data["angle"].attrs["axis"], data["q"].attrs["axis"] = 1, 2, 1


def by_numbers_from_the_first(data):
    data["counts"].attrs["signal"], data["angle"].attrs["axis"], data["q"].attrs["axis"] = 1, "1", "2"


def write_scans(job, describe=by_axes, count=2, q=lambda number: Q, angles=lambda number: [number, number + 0.5]):
    for number in range(count):
        with job.file({"entry/data/counts": np.full((2, 3), number), "entry/data/angle": angles(number),
                       "entry/detector/q": q(number), "entry/data/q_errors": [1, 1, 1],
                       "entry/detector/pixel_mask": np.eye(3), "entry/detector/count_time": [1, 1]}) as file:
            file["entry/data/q"] = h5py.SoftLink("/entry/detector/q")
            group(file, "entry", "NXentry")
            group(file, "entry/detector", "NXdetector")
            describe(group(file, "entry/data", "NXdata"))


def shapes(out):
    return [out["entry/data"][name].shape for name in ("counts", "angle", "q", "q_errors")]


@pytest.mark.parametrize(
    "describe", [by_axes, by_indices, by_the_signals_axes, by_numbers_from_the_last, by_numbers_from_the_first])
def test_other_axes_are_kept_once(alone, describe):
    write_scans(alone, describe)
    with alone.concat() as out:
        assert shapes(out) == [(4, 3), (4,), (3,), (3,)]
        same(out["entry/detector/pixel_mask"], np.eye(3))
        same(out["entry/detector/count_time"], [1] * 4)
    alone.quiet()


def test_axes_follow_the_signals_axis_also_in_an_append(run):
    write_scans(run, count=3, q=lambda number: np.add(Q, number), angles=lambda number: [0, 1])
    options = ["--axis", "entry/data/counts=1", "--once", "*/count_time"]
    with run.concat_then_append(*options, first=2, append_args=options[2:]) as out:
        assert shapes(out) == [(2, 9), (2,), (9,), (9,)]


def test_a_stacked_signal_keeps_all_its_axes_once(alone):
    write_scans(alone, angles=lambda number: [0, 1, 2])
    alone.refused(naming=["/entry/data/angle", "edges of bins", "--stack /entry/data/counts"])
    with alone.concat("--stack", "/entry/data/counts") as out:
        assert shapes(out) == [(2, 2, 3), (3,), (3,), (3,)]


def test_a_stack_adds_an_axis_to_the_groups_attributes(run):
    def describe(data):
        data.attrs.update(signal="counts", axes=["angle", "q"], angle_indices=0, auxiliary_signals="raw")
        data["counts"].attrs["axes"], data["raw"] = "angle:q", np.ones((2, 3))

    write_scans(run, describe, count=3, q=lambda number: np.add(Q, number), angles=lambda number: [0, 1])
    run.refused(naming=["/entry/detector/q", "--stack for it and for /entry/data/counts"], ranks=None)
    options = ["--stack", "*/counts", "--stack", "*/q", "--stack", "*/q_errors"]
    run.refused(*options, naming=["/entry/data/raw", "--stack"], ranks=None)
    with run.concat_then_append(*options, "--stack", "*/raw", first=2) as out:
        data = out["entry/data"]
        assert shapes(out) == [(3, 2, 3), (2,), (3, 3), (3, 3)]
        assert [data.attrs[name].tolist() for name in ("axes", "angle_indices", "q_indices")] == [
            [".", "angle", "q"], [1], [0, 2]]
        assert data["counts"].attrs["axes"] == ".:angle:q"
    run.quiet()


def test_a_monitors_bins(alone):
    for _ in range(2):
        with alone.file({"entry/monitor/data": [1, 2], "entry/monitor/tof": [0, 1, 2]}) as file:
            group(file, "entry/monitor", "NXmonitor")["data"].attrs.update(signal=1, axes="tof")
    alone.refused(naming=["/entry/monitor/tof", "edges of bins", "--sum"])
    with alone.concat("--sum", "*/data") as out:
        same(out["entry/monitor/data"], [2, 4])
        same(out["entry/monitor/tof"], [0, 1, 2])


def test_an_axis_that_two_groups_use_differently(alone):
    write_scans(alone)
    for name in alone.inputs:
        with h5py.File(alone.folder / name, "r+") as file:
            monitor = group(file, "entry/monitor", "NXdata", signal="flux", axes="q")
            monitor["flux"], monitor["q"] = [1, 2, 3], file["entry/detector/q"]
    alone.refused(naming=["/entry/detector/q", "--stack /entry/monitor/flux"])


def write_events(job, *starts, units="second", dtype="f4"):
    for start in starts:
        with job.file({"entry/events/event_id": [7, 8, 9], "entry/events/event_index": np.uint64([0, 2]),
                       "entry/events/event_time_zero": np.array([0, 1], dtype)}) as file:
            group(file, "entry/events", "NXevent_data")["event_time_zero"].attrs.update(offset=start, units=units)


def test_events_follow_their_pulses_and_count_from_the_first_start(run):
    write_events(run, "2020-02-28T23:00:00-01:00", "2020-02-29T00:01:00.5Z", "2020-03-01T00:00:00")
    rule = "*/event_index=entry/events/event_id"
    for join in run.concat_then_append, lambda: run.concat("--force", "--rebase", rule):
        with join() as out:
            same(out["entry/events/event_index"], [0, 2, 3, 5, 6, 8])
            same(out["entry/events/event_time_zero"], [0, 1, 60.5, 61.5, 86400, 86401])
            assert out["entry/events/event_time_zero"].attrs["offset"] == "2020-02-28T23:00:00-01:00"
        run.quiet()


def test_whole_numbers_of_time_are_shifted_exactly(alone):
    write_events(alone, "2000-01-01T00:00:00", "2020-01-01T00:00:00.000000001", units="ns", dtype="u8")
    with alone.concat() as out:
        same(out["entry/events/event_time_zero"], [0, 1, 7305 * 86400 * 10**9 + 1, 7305 * 86400 * 10**9 + 2])


def test_ticks_are_not_taken_for_units(alone):
    write_events(alone, "2020-01-01T00:00:00", "2020-01-02T00:00:00")
    for name in alone.inputs:
        with h5py.File(alone.folder / name, "r+") as file:
            file["entry/events/event_time_zero"].attrs["scaling_factor"] = 0.01
    alone.refused(naming=["in1.h5", "event_time_zero"])


def test_a_start_that_is_no_date(alone):
    write_events(alone, "2020-01-01T00:00:00", "later")
    alone.refused(naming=["in1.h5", "event_time_zero", "later"])
