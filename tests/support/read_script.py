"""Collects table and SONATA calls with what each should give, runs them all in one launch, and judges the results."""

from dataclasses import dataclass

import numpy as np

from programs import run

STORED, STRING, SEQUENCE = 0, 13, 32
NUMBERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "g", "c16"]
TYPES = {np.dtype(name): code for code, name in enumerate(NUMBERS, 1)}
ARGUMENT, MISMATCH, NOT_FOUND, FORMAT, DATA, UNSUPPORTED = 1, 2, 5, 8, 9, 10
MIB = 1 << 20


@dataclass
class Result:
    status: int
    reads: int
    bytes_read: int
    bytes_sent: int
    collectives: int
    peak_memory: int
    message: str
    parts: list


def records(path):
    data, at = path.read_bytes(), 0
    while at < len(data):
        size = int(np.frombuffer(data, np.int64, 1, at)[0])
        yield data[at + 8 : at + 8 + size]
        at += 8 + size


def results(path):
    stream = records(path)
    for head in stream:
        count, *numbers = np.frombuffer(head, np.int64).tolist()
        yield Result(*numbers, next(stream).decode(), [next(stream) for _ in range(count)])


def rows_of(ranges):
    return np.concatenate([np.arange(0), *(np.arange(start, end) for start, end in ranges)])


def ranges_of(rows):
    """The canonical ranges of ascending row numbers."""
    runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]


def texts(values):
    return b"".join((text.encode() if isinstance(text, str) else bytes(text)) + b"\0" for text in np.ravel(values))


def sequences(values, dtype):
    """As the driver records them, from an array of arrays. Without a dtype the items stay as they are."""
    return b"".join(np.int64(len(it)).tobytes() + it.astype(dtype or it.dtype).tobytes() for it in np.ravel(values))


def random_ranges(rng, rows):
    """None, a few long ones, or many short ones; unordered, overlapping and sometimes empty."""
    count, longest = [(0, 1), (1, rows + 1), (3, rows // 2 + 2), (40, 4), (40, 60)][rng.integers(5)]
    starts = rng.integers(0, rows + 1, count)
    return list(zip(starts.tolist(), np.minimum(starts + rng.integers(0, longest, count), rows).tolist()))


class Script:
    def __init__(self, folder, ranks):
        self.folder, self.ranks, self.steps, self.selections = folder, ranks, [], []
        self.context()

    def step(self, words, gives=None, fails=None, check=None):
        """`words` and `gives` may be functions of the rank. `fails` is a status or several, and message texts."""
        each = [words(rank) if callable(words) else words for rank in range(self.ranks)]
        expected = gives and [gives(rank) if callable(gives) else gives for rank in range(self.ranks)]
        self.steps.append((each, expected, fails, check))

    def context(self, memory=0, threads=1, independent=False):
        self.step(["context", memory, threads, int(independent)])

    def open(self, *paths, **how):
        self.step(["open", len(paths), *paths], **how)

    def select(self, ranges_of_rank):
        self.selections = [list(ranges_of_rank(rank)) for rank in range(self.ranks)]
        self.step(lambda rank: ["select", len(self.selections[rank]), *np.ravel(self.selections[rank])])

    def rows(self, rank):
        return rows_of(self.selections[rank])

    def read(self, *columns, fails=None, check=None):
        """A column is a path, all its values, and optionally a dtype or STRING, a first column and a column count."""
        words, wanted = ["read", len(columns)], []
        for column in columns:
            path, values, kind, first, count = (*column, *(None, 0, 0)[len(column) - 2 :])
            part = values[:, first : first + count if count else None] if values.ndim > 1 else values
            code = STORED if kind is None else STRING if kind is STRING else TYPES[np.dtype(kind)]
            dtype = np.dtype(object if kind is STRING else kind or values.dtype)
            words += [path, code, first, count, dtype.itemsize * int(np.prod(part.shape[1:]))]
            wanted.append((part, dtype))

        def gives(rank):
            rows = self.rows(rank)
            return [
                texts(part[rows]) if dtype.hasobject else part[rows].astype(dtype).tobytes() for part, dtype in wanted
            ]

        self.step(words, gives=None if fails else gives, fails=fails, check=check)

    def read_ragged(self, path, values, dtype=None, **how):
        code = SEQUENCE + (TYPES[np.dtype(dtype)] if dtype else STORED)
        gives = None if "fails" in how else lambda rank: [sequences(values[self.rows(rank)], dtype)]
        self.step(["read", 1, path, code, 0, 0, 16 * int(np.prod(values.shape[1:]))], gives=gives, **how)

    def run(self):
        for rank in range(self.ranks):
            lines = (" ".join(map(str, each[rank])) for each, *_ in self.steps)
            (self.folder / f"script.{rank}").write_text("\n".join(lines))
        run("read_driver", ranks=self.ranks, cwd=self.folder, env={"OMP_WAIT_POLICY": "passive"})
        outcomes = list(zip(*(results(self.folder / f"results.{rank}") for rank in range(self.ranks))))
        assert len(outcomes) == len(self.steps)
        for number, ((each, expected, fails, check), outcome) in enumerate(zip(self.steps, outcomes)):
            where = f"step {number}, {' '.join(map(str, each[0]))[:300]}: {outcome[0].message}"
            status, *naming = fails or [0]
            assert len({(result.status, result.message) for result in outcome}) == 1, where
            assert outcome[0].status in np.ravel(status), where
            assert all(text in outcome[0].message for text in naming), where
            for rank, parts in enumerate(expected or []):
                wrong = [i for i, part in enumerate(parts) if outcome[rank].parts[i] != part]
                assert len(parts) == len(outcome[rank].parts), where
                assert not wrong, f"rank {rank}, parts {wrong}, {where}"
            if check:
                check(outcome)
