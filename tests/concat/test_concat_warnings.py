"""Warnings of a join that is probably not the one that was meant, and silence on ordinary inputs."""

import json

import numpy as np
import pytest

from programs import messages


def warnings(job, *options, inputs=None, **how):
    done = job.plait("concat", "--dry-run", "--json", *job.arguments(options, inputs), **how)
    said = messages(done)
    assert json.loads(done.stdout)["warnings"] == len(said)
    return said


def one_warning(said, *words):
    assert len(said) == 1 and all(word in said[0] for word in words), said


def tables(job, **lengths):
    """An input for each place in the lists of lengths, with a column of the group /t for each list."""
    for row in zip(*lengths.values(), strict=True):
        job.files({f"t/{name}": np.zeros(rows) for name, rows in zip(lengths, row, strict=True)})


def test_columns_out_of_step(alone):
    usual = [3, 90000, 0, 4, 5]
    tables(alone, a=usual, b=usual, c=usual, x=[3, 89999, 0, 4, 5], y=[3, 90000, 0, 4, 0], z=[3, 90000, 0, 4, 0])
    said = warnings(alone)
    assert len(said) == 2 and warnings(alone, ranks=3) == said
    one_warning([line for line in said if "/t/x" in line], "in1.h5: /t/x: 89999 rows, but 90000 in /t/a")
    one_warning([line for line in said if "/t/y" in line], "in4.h5: /t/y, /t/z: 0 rows, but 5 in /t/a")


def test_columns_out_of_step_in_several_inputs(alone):
    tables(alone, id=[2, 3, 4, 5], y=[2, 2, 4, 6])
    one_warning(warnings(alone), "in1.h5", "/t/y", "/t/id", "2 inputs, last in in3.h5")


def test_one_pair_among_many_lengths(alone):
    lengths = {f"c{number}": [10 + number, 100 + number, 200 + number] for number in range(60)}
    tables(alone, **lengths, twin=[40, 129, 230], other=[1, 2, 3])
    one_warning(warnings(alone), "in1.h5", "/t/twin", "/t/c30")


def test_many_groups_out_of_step_are_folded(alone):
    for short in (0, 1):
        alone.files({f"g{group}/{name}": np.zeros(3 - short * (name == "y")) for group in range(9) for name in "xy"})
    said = warnings(alone)
    assert len(said) == 5 and "/g8/y in in1.h5" in said[-1]


def test_ragged_data_is_no_fault(alone):
    tables(alone, values=[3, 9, 7], lengths=[3, 4, 2], setting=[1, 1, 1], rare=[0, 0, 7])
    assert warnings(alone) == []


def test_offsets_are_no_columns(alone):
    alone.files({"ends": [1, 2], "values": [7, 7]}, {"ends": [1, 3], "values": [7, 7, 7]})
    assert warnings(alone, "--offsets", "/ends") == []


def test_input_given_twice(run):
    run.files({"x": [1]}, {"x": [2]})
    (run.folder / "hard.h5").hardlink_to(run.folder / "in0.h5")
    (run.folder / "soft.h5").symlink_to("in1.h5")
    one_warning(warnings(run, inputs=[*run.inputs, "hard.h5", "soft.h5"]), "hard.h5", "twice", "in0.h5", "soft.h5")


def named_inputs(job, names):
    for name in names.split():
        job.file({"x": [1]}, name=f"{name}.h5").close()


@pytest.mark.parametrize(
    ("names", "culprit"),
    [
        ("r_1 r_10 r_2", "r_2"),
        ("r_003 r_002", "r_002"),
        ("run10_sub0 run2_sub7", "run2_sub7"),
        ("snap_5.1 snap_5.10 snap_5.11 snap_5.2", "snap_5.2"),
    ],
)
def test_number_that_runs_backwards(alone, names, culprit):
    named_inputs(alone, names)
    one_warning(warnings(alone), f"{culprit}.h5: its number runs backwards")
    assert warnings(alone, "--sort-by", "/x") == []


def test_ordinary_lists(alone):
    named_inputs(alone, "r_9 r_10 r_011 run1_sub9 run2_sub0 31-01-2024 01-02-2024 a9 b1 t0.25 t0.5 t1.0 " + "9" * 30)
    assert warnings(alone) == []
