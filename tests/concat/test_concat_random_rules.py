"""Seeded joins under all the general rules at once, against a model in numpy."""

import shutil

import numpy as np
import pytest

from joining import Job, same

SPOT = np.dtype([("x", "f4"), ("link", [("event", "i2"), ("row", "i1")])])
OPTIONS = ["--missing", "fill", "--ids", "*/event", "--rebase", "*/row=./x", "--offsets", "/t/ends", "--sum", "/total"]
OPTIONS += ["--source-column", "/t/file"]
MISSING = {"t/y": np.nan, "t/event": -1, "t/row": -1, "t/ends": 0}


def make_input(random, is_complete):
    rows, spots = (int(random.choice([1, 2, 70, 3000] if is_complete else [0, 1, 2, 70, 3000])) for _ in range(2))
    datasets = {
        "total": random.integers(-100, 100, 3).astype("i1"),
        "u/x": np.zeros(spots),
        "u/spots": np.zeros(spots, SPOT),
    }
    datasets["u/spots"]["link"]["event"] = random.integers(-1, 30_000, spots)
    datasets["u/spots"]["link"]["row"] = random.integers(-1, min(spots, 127), spots)
    optional = {
        "t/y": random.normal(size=rows),
        "t/event": random.integers(-2, 100, rows).astype(random.choice(["i1", ">i4"])),
        "t/row": random.integers(-1, rows, rows),
        "t/ends": np.cumsum(random.integers(2, 5, rows)),
    }
    datasets["t/x"] = random.normal(size=rows)
    return datasets | {path: values for path, values in optional.items() if is_complete or random.random() < 0.6}


def shifted(values, shift):
    return np.where(values < 0, values, values.astype("i8") + shift)


def model(inputs):
    parts = []
    next_id = rows_before = spots_before = last_end = 0
    for number, datasets in enumerate(inputs):
        rows, link = len(datasets["t/x"]), datasets["u/spots"]["link"]
        part = {path: datasets.get(path, np.full(rows, value)) for path, value in MISSING.items()}
        part["t/event"], part["event"] = shifted(part["t/event"], next_id), shifted(link["event"], next_id)
        part["t/row"], part["row"] = shifted(part["t/row"], rows_before), shifted(link["row"], spots_before)
        part["t/ends"] = part["t/ends"] + last_end
        part["t/file"] = np.full(rows, number)
        parts.append(part)
        next_id = 1 + max([next_id - 1, *part["t/event"], *part["event"]])
        last_end = max([last_end, *part["t/ends"]])
        rows_before += rows
        spots_before += len(link)
    return {path: np.concatenate([part[path] for part in parts]) for path in parts[0]}


@pytest.mark.parametrize("seed", range(6))
def test_random_rules(tmp_path, seed):
    random = np.random.default_rng(seed)
    job = Job(tmp_path, [None, 2, None, 5][seed % 4])
    count = int(random.integers(2, 7))
    complete = int(random.integers(count))
    inputs = [make_input(random, at == complete) for at in range(count)]
    for datasets in inputs:
        with job.file() as file:
            for path, values in datasets.items():
                is_packed = len(values) and random.random() < 0.5
                file.create_dataset(
                    path,
                    data=values,
                    **({"chunks": (min(len(values), 50),), "compression": "gzip"} if is_packed else {}),
                )
    names = job.inputs
    if seed % 3 == 0:
        job.concat(*OPTIONS, inputs=names[: complete + 1]).close()
        shutil.move(job.out, tmp_path / "joined.h5")
    with (
        job.concat(*OPTIONS)
        if seed % 3
        else job.concat(*OPTIONS[:2], inputs=["joined.h5", *names[complete + 1 :]]) as out
    ):
        for path, expected in model(inputs).items():
            np.testing.assert_array_equal(out[path] if "/" in path else out["u/spots"]["link"][path], expected, path)
        same(out["total"], sum(datasets["total"].astype("i8") for datasets in inputs))
        assert list(out["t/file"].attrs["inputs"]) == names
