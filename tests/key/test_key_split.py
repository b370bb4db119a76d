"""Sharing events among ranks, and the example that reads them."""

import numpy as np

from joining import column
from keyed import counts_of, write
from programs import run

EVENTS = 5003


def split(path, ranks, *balances):
    """For each balance, each rank's line."""
    run("split_driver", path, *balances, ranks=ranks)
    lines = [path.with_name(f"{path.name}.{rank}").read_text().splitlines() for rank in range(ranks or 1)]
    return dict(zip(balances, zip(*lines)))


def parse(line):
    head, *groups = (part.split() for part in line.split("|"))
    ranges = {name: np.array(ends, int).reshape(-1, 2) for name, *ends in groups}
    rows = {name: [row for start, end in pairs for row in range(start, end)] for name, pairs in ranges.items()}
    return head[0], range(int(head[1]), int(head[2])), rows


def test_each_rank_gets_the_rows_of_its_events(tmp_path, ranks):
    rng = np.random.default_rng(4)
    skewed = np.sort((rng.random(30000) ** 3 * EVENTS).astype(int))
    groups = {"/trigger": np.arange(EVENTS), "/skewed": skewed, "/shuffled": rng.integers(0, EVENTS, 9000)}
    groups.update({"/two": np.array([7, 7]), "/empty": np.array([], int)})
    datasets = {f"{name}/id.seq": column(numbers, "i8") for name, numbers in groups.items()}
    others = {"/counted/id.seq_cnt": counts_of(skewed), "/gene.seq": np.array([b"ACGT"])}
    path = write(tmp_path / "a.h5", {**datasets, **others})
    groups["/counted"] = skewed
    count = ranks or 1
    for balance, lines in split(path, ranks, "-", "skewed", "/counted", "shuffled", "two", "empty").items():
        masters, events, rows = zip(*map(parse, lines))
        assert set(masters) == {"/trigger"}
        assert [event for share in events for event in share] == list(range(EVENTS))
        for share, got in zip(events, rows):
            mine = {name: (of >= share.start) & (of < share.stop) for name, of in groups.items()}
            assert got == {name: np.flatnonzero(mask).tolist() for name, mask in mine.items()}
        if balance in ("-", "empty"):
            assert [len(share) for share in events] == [len(part) for part in np.array_split(range(EVENTS), count)]
        if balance in ("skewed", "/counted"):
            assert all(abs(len(got["/skewed"]) - len(skewed) / count) <= 40 for got in rows)


def test_faults_reach_every_rank(tmp_path):
    datasets = {"spill/evt.seq": [0, 1], "beyond/evt.seq": [0, 2], "short/evt.seq": [0], "short/evt": [4, 4]}
    found = split(write(tmp_path / "a.h5", datasets), 3, "-", "nowhere")
    assert all("row 1 names event 2" in line and "accounts for 1 rows" in line for line in found["-"])
    assert all("/nowhere: there is no such group" in line for line in found["nowhere"])


def test_several_keys_need_a_name(tmp_path):
    found = split(write(tmp_path / "a.h5", {"a/x.seq": [0], "b/y.seq": [0]}), None, "-")
    assert "several keys" in found["-"][0]


def test_example_reads_every_row_once(tmp_path):
    datasets = {
        "spill/evt.seq": [0, 1, 2],
        "hits/evt.seq": [0, 0, 0, 2],
        "hits/e": np.ones((4, 3), "f4"),
        "hits/t": [1],
    }
    done = run("example_pandana", write(tmp_path / "a.h5", datasets), "hits", ranks=2)
    assert sorted(done.stdout.splitlines()) == [
        "rank 0: events 0:1, 4 rows, 68 bytes",
        "rank 1: events 1:3, 3 rows, 36 bytes",
    ]
