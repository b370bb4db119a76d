"""Concat and its kin, with what a long call needs: warnings, progress and interrupts."""

import os
import signal
import warnings

import h5py
import numpy as np
import pytest
from together import LAST, RANK, barrier, on_first, refused, same

import plait

INPUTS = ["0.h5", "1.h5", "2.h5"]


@pytest.fixture(autouse=True)
def inputs(shared_folder):
    def write():
        for number, path in enumerate(INPUTS):
            with h5py.File(path, "w") as file:
                file.update(x=np.arange(5) + 5 * number, time=[-number], edges=[1.0, 2.0])

    on_first(write)


def test_concat_verify_and_extract():
    items = []
    summary = plait.concat("all.h5", INPUTS, once="edges", exclude=["time"], compression="gzip", describe=items.append)
    assert plait.concat("proven.h5", INPUTS, once="edges", verify=True, through_hdf5=True).verify_seconds > 0
    assert (summary.inputs, summary.datasets, summary.output_bytes) == (3, 2, os.path.getsize("all.h5"))
    described = {item.path: (item.action, item.shape) for item in items}
    assert described == ({"/edges": ("once", (2,)), "/x": ("join", (15,))} if RANK == 0 else {})
    plait.verify("all.h5", INPUTS, once="edges", exclude="time")
    with refused("/x", plait.DataError):
        plait.verify("all.h5", INPUTS[::-1], once="edges", exclude="time")
    plait.extract("some.h5", INPUTS, [12, 3], include="x")
    with h5py.File("all.h5") as whole, h5py.File("some.h5") as some:
        same(whole["x"][:], np.arange(15))
        same(some["x"][:], [12, 3])
        assert whole["x"].compression == "gzip"
    assert plait.concat_order(INPUTS, "time") == [2, 1, 0]


def add_blocks(**attributes):
    """Gives each input its two columns of a grid, which is returned. The attributes are functions of the column."""
    grid = np.arange(24).reshape(4, 6)

    def write():
        for number, path in enumerate(INPUTS):
            with h5py.File(path, "r+") as file:
                file["grid"] = grid[:, 2 * number : 2 * number + 2]
                file["grid"].attrs.update({name: value(2 * number) for name, value in attributes.items()})

    on_first(write)
    return grid


@pytest.mark.parametrize("axis", [1, np.int8(-1), "1", {"gr*": 1}, ["grid=-1"], (1, "x=0")], ids=repr)
def test_each_way_to_give_an_axis(axis):
    grid, items = add_blocks(), []
    plait.concat("all.h5", INPUTS, axis=axis, once="edges", describe=items.append)
    described = {item.path: item.axis for item in items}
    assert described == ({"/edges": None, "/grid": 1, "/time": 0, "/x": 0} if RANK == 0 else {})
    plait.verify("all.h5", INPUTS, axis=axis, once="edges")
    with refused("/grid", plait.DataError):
        plait.verify("all.h5", INPUTS, axis=0, once="edges")
    with h5py.File("all.h5") as out:
        same(out["grid"][:], grid)


def test_wrong_axes():
    for axis in 1.0, True, {"x": "1"}, [None]:
        with refused("integer"):
            plait.concat("all.h5", INPUTS, axis=axis if LAST else 0)
    with refused("`axis=`"):
        plait.concat("all.h5", INPUTS, axis=[0, 1])
    assert sorted(os.listdir()) == INPUTS


def test_a_new_dimension():
    plait.concat("all.h5", INPUTS, new_dimension="member", include="x")
    plait.verify("all.h5", INPUTS, new_dimension="member", include="x")
    with h5py.File("all.h5") as out:
        same(out["x"][:], np.arange(15).reshape(3, 5))


def test_tiles_by_an_offset():
    grid, items = add_blocks(corner=lambda column: [0, column]), []
    plait.concat("all.h5", INPUTS[::-1], tile_offset="corner", include="grid", describe=items.append)
    assert [(item.action, item.shape, item.axis) for item in items] == ([("tile", (4, 6), None)] if RANK == 0 else [])
    plait.verify("all.h5", INPUTS, tile_offset="corner", include="grid")
    with h5py.File("all.h5") as out:
        same(out["grid"][:], grid)


def test_tiles_by_their_coordinates():
    def write():
        for path in INPUTS:
            with h5py.File(path, "r+") as file:
                file["x"].make_scale("x")
                file["square"] = file["x"][:] ** 2
                file["square"].dims[0].attach_scale(file["x"])

    on_first(write)
    plait.concat("all.h5", ["1.h5", "2.h5", "0.h5"], tiles=True, exclude="time")
    plait.verify("all.h5", INPUTS, tiles=True, exclude="time")
    with h5py.File("all.h5") as out:
        same(out["square"][:], np.arange(15) ** 2)


def test_messages_name_keywords():
    def said(kind, *arguments, **options):
        with pytest.raises(kind) as caught:
            plait.concat(*arguments, **options)
        return str(caught.value)

    items = []
    plait.concat("--force.h5", INPUTS, once="edges", describe=items.append)
    assert [item.reason for item in items if item.path == "/edges"] == (["`once=`"] if RANK == 0 else [])
    assert said(plait.ExistsError, "--force.h5", INPUTS) == "--force.h5: already exists; `replace=True` replaces it"
    assert said(plait.ArgumentError, "out.h5", INPUTS, key_counts=True) == "`key_counts=True` needs `key=`"
    assert said(plait.DataError, "out.h5", INPUTS, once="x").endswith("; `stack=` keeps each input's")
    with refused("`plait.add_key` adds a key", plait.NotFoundError):
        plait.check_key(plait.Table(INPUTS[0]))


def test_cautions_name_keywords():
    def write():
        for path in INPUTS:
            with h5py.File(path, "r+") as file:
                file["--rebase/event_index"] = [0]

    on_first(write)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        plait.concat("out.h5", INPUTS, include="--rebase")
    endings = [str(warning.message).split("unless given ")[-1] for warning in caught]
    assert endings == (["`rebase=`: /--rebase/event_index"] if RANK == 0 else [])


def test_mistakes():
    with refused("absent.h5", FileNotFoundError):
        plait.concat("all.h5", "absent.h5")
    for naming, keywords in ("no option", {"size": 1}), ("one of", {"compression": "zip"}), ("integer", {"level": 1.5}):
        with refused(naming):
            plait.concat("all.h5", INPUTS, **keywords if LAST else {})
    with refused("no order"):
        plait.concat("all.h5", set(INPUTS))
    assert sorted(os.listdir()) == INPUTS


def test_warnings():
    def differ():
        for path in INPUTS:
            with h5py.File(path, "a") as file:
                file.attrs["origin"] = path

    on_first(differ)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        plait.concat("all.h5", INPUTS)
    said = [(it.category, it.filename, "origin" in str(it.message)) for it in caught]
    assert said == ([(plait.PlaitWarning, __file__, True)] if RANK == 0 else [])
    with warnings.catch_warnings(), refused("origin", plait.PlaitWarning if RANK == 0 else plait.CancelledError):
        warnings.simplefilter("error")
        plait.concat("again.h5", INPUTS)


@pytest.mark.parametrize(
    ("action", "raised"),
    [
        (lambda context: True, plait.CancelledError),
        (lambda context: int("x"), ValueError),
        (lambda context: os.kill(os.getpid(), signal.SIGINT), KeyboardInterrupt),
        (lambda context: context.close(), plait.ArgumentError),
    ],
    ids=["asked", "raised", "interrupted", "reentered"],
)
def test_one_rank_cancels(action, raised):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with plait.Context(progress=lambda phase, done, total: LAST and action(context)) as context:
        with pytest.raises(raised if LAST else plait.CancelledError):
            plait.concat("all.h5", INPUTS, context=context)
        assert plait.Plan([RANK], context=context).forward([7]).tolist() == [7]
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler
    barrier()
    assert sorted(os.listdir()) == INPUTS


def test_the_general_rules():
    def write():
        with h5py.File(INPUTS[1], "r+") as file:
            file["y"] = np.ones(5, "i1")
            file.attrs.update(pair=[0, 0], label="old")

    on_first(write)
    notes, attributes = [], {"pair": np.array([3, 4]), "label": b"a, b", "x/gain": np.float32(0.5)}
    options = {"missing": "fill", "ids": "x", "sum": ["edges"], "source_column": "file", "exclude": "time"}
    summary = plait.concat("all.h5", INPUTS, set_attributes=attributes, note=notes.append, **options)
    assert summary.format == ""
    assert ["-128 in /y" in note for note in notes] == ([True] if RANK == 0 else [])
    plait.verify("all.h5", INPUTS, set_attributes=["pair=3,4", "label=a, b", "x/gain=0.5"], **options)
    with h5py.File("all.h5") as out:
        same(out["x"][::5], [0, 10, 25])
        same(out["y"][::5], np.int8([-128, 1, -128]))
        same(out["file"][::5], np.int32([0, 1, 2]))
        same(out["edges"][:], [3.0, 6.0])
        assert (list(out.attrs["pair"]), out.attrs["label"], out["x"].attrs["gain"]) == ([3, 4], "a, b", 0.5)
    with refused("one of"):
        plait.concat("other.h5", INPUTS, missing="pad")


def test_carrying_whole():
    def write():
        for path in INPUTS:
            with h5py.File(path, "r+") as file:
                file.move("x", "x_1")

    on_first(write)
    plait.concat("nested.h5", INPUTS, nest=True)
    plait.concat("numbered.h5", INPUTS, renumber="x_*")
    with h5py.File("nested.h5") as nested, h5py.File("numbered.h5") as numbered:
        assert nested["2/x_1"][0] == numbered["x_3"][0] == 10


def test_formats_and_a_dry_run_without_an_output():
    def write():
        for number, path in enumerate(INPUTS):
            with h5py.File(path, "w") as file:
                time = file.create_dataset("time", data=[2.0 * number + step for step in range(3)])
                time.make_scale("time")
                time.attrs.update(units="days since 2000-01-01", _Netcdf4Dimid=np.int32(0))

    on_first(write)
    notes = []
    assert "netCDF" in plait.concat(None, INPUTS, dry_run=True, overlap="last", note=notes.append).format
    assert any("/time" in note for note in notes) == (RANK == 0)
    with refused("unlimited", plait.DataError):
        plait.concat(None, INPUTS, dry_run=True, format="plain")
    with refused("output"):
        plait.concat(None, INPUTS)
    assert sorted(os.listdir()) == INPUTS
    barrier()
    plait.concat("all.h5", INPUTS, overlap="last")
    with h5py.File("all.h5") as out:
        same(out["time"][:], np.arange(7.0))


def test_extract_under_the_general_rules():
    def write():
        with h5py.File("short.h5", "w") as file:
            file.update(x=[7, 8], count=2)
        with h5py.File("full.h5", "w") as file:
            file.update(x=[9], y=[0.5], count=3)

    on_first(write)
    inputs = ["short.h5", "full.h5"]
    plait.extract("some.h5", inputs, [2, 0], missing="fill", sum="count", set_attributes="parts=2")
    plait.extract("one.h5", inputs[:1], [1], source_column="file")
    with h5py.File("some.h5") as some, h5py.File("one.h5") as one:
        np.testing.assert_array_equal(some["y"], [0.5, np.nan])
        assert (some["count"][()], some.attrs["parts"], list(one["file"])) == (5, 2, [0])
    with refused("/y", plait.DataError):
        plait.extract("other.h5", inputs, [0], sum="count", missing="skip")
    with refused("/x", plait.DataError):
        plait.extract("other.h5", inputs, [0], sum="count", missing="drop", ids="x")
    with refused("/file", plait.DataError):
        plait.extract("other.h5", inputs, [0], sum="count", missing="drop", source_column="file")
