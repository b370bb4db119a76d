"""Small reads that are repeated: the chunks that they keep, and tables that are pickled."""

import copy
import os
import pickle

import h5py
import numpy as np
from together import RANK, SIZE, on_first, refused, same

import plait

VALUES = np.arange(3000 * 6 * 4, dtype="i4").reshape(3000, 6, 4)
STORAGE = {
    "bands": {"chunks": (50, 6, 4), "compression": "gzip"},
    "tiles": {"chunks": (70, 4, 3), "compression": "gzip", "shuffle": True},
    "plain": {"chunks": (33, 6, 4)},
    "flat": {},
}


def write(path, values):
    with h5py.File(path, "w") as file:
        for name, storage in STORAGE.items():
            file.create_dataset(name, data=values, **storage)
        holes = file.create_dataset("holes", values.shape, "i4", fillvalue=-1, **STORAGE["tiles"])
        holes[:500] = values[:500]
        file.create_dataset("text", data=values[:, 0, 0].astype(str).astype(object), chunks=(40,), compression="gzip")


def bytes_read(table, *arguments):
    before = table.context.statistics().bytes_read
    table.read(*arguments)
    return table.context.statistics().bytes_read - before


def test_batches_equal_numpy(rng):
    on_first(lambda: [write("a.h5", VALUES[:1111]), write("b.h5", VALUES[1111:].astype(">i4"))])
    holes = VALUES.copy()
    holes[500:1111] = holes[1611:] = -1
    for memory in 1 << 20, 0:
        table = plait.Table(["a.h5", "b.h5"], context=plait.Context(memory=memory, threads=2))
        for _ in range(12 if SIZE == 1 else 2):
            starts = rng.integers(2900, size=(SIZE, 4))[RANK]
            runs = np.concatenate([np.arange(start, start + 1 + start % 60) for start in starts])
            for rows in runs[: 0 if RANK == 1 else None], starts.astype("u2"), [1110, 1111, 1110], int(starts[0]), -1:
                for name in STORAGE:
                    same(table.read(name, rows), VALUES[rows])
                same(table.read("tiles", rows=rows, dtype="f8"), VALUES[rows].astype("f8"))
                same(table.read("tiles", rows, columns=slice(3, 5)), VALUES[rows][..., 3:5, :])
                many = table.read_many({"holes": None, "bands": np.int64}, rows)
                same(many["holes"], holes[rows])
                same(many["bands"], VALUES[rows].astype("i8"))
            assert table.read("text", starts).tolist() == [str(24 * start) for start in starts]
        for _ in range(3):
            same(table.read("bands", [1], dtype="i1"), VALUES[[1]].astype("i1"))
            with refused("row 20 holds 480", plait.DataError):
                table.read("bands", [1, 20], dtype="i1")
            with refused("asks for row 3000"):
                table.read("bands", [1, 3000])
            with refused("integers"):
                table.read("bands", [True])


def test_batches_of_more_than_is_kept(rng):
    """Chunks are then decoded only in part, but never before their checksum has been seen."""
    values = rng.integers(1 << 16, size=(8000, 100)).astype("u2") >> (np.arange(8000, dtype="u2") // 500)[:, None]
    with h5py.File(f"{RANK}.h5", "w") as file:
        dataset = file.create_dataset("x", data=values, chunks=(110, 60), compression="gzip")
        stored = dataset.id.read_direct_chunk((0, 0))[1]
        dataset.id.write_direct_chunk((0, 0), stored[:-1] + bytes([stored[-1] ^ 1]))
    context = plait.Context("self", memory=1 << 20, threads=2)
    table, damaged = (plait.Table(f"{RANK}.h5", context=context) for _ in range(2))
    for _ in range(20):
        rows = rng.integers(110, 8000, 40)
        same(table.read("x", rows), values[rows])
        with refused("row 0 is damaged", plait.FormatError):
            damaged.read("x", [0])


def test_batches_keep_their_chunks_and_large_reads_do_not():
    on_first(lambda: write("a.h5", VALUES))
    table = plait.Table("a.h5", context=plait.Context())
    bytes_read(table, "bands")
    first = bytes_read(table, "bands")
    assert bytes_read(table, "bands") == first and (first or SIZE > 1)
    assert bytes_read(table, "bands", range(7, 3000, 50)) == first
    assert bytes_read(table, "bands", range(9, 3000, 50)) == 0
    assert bytes_read(table, "bands") == 0


def test_a_first_batch_keeps_its_chunks_only_if_they_are_few():
    with h5py.File(f"{RANK}.h5", "w") as file:
        dataset = file.create_dataset("x", (20, 1 << 18), "f4", chunks=(2, 1 << 18), compression=1)
        dataset[:] = 1
    rows, context = range(0, 20, 2), plait.Context("self")
    for read in lambda: table.read("x", rows), lambda: table.read_block("x", count=(10, 1), stride=(2, 1)):
        with plait.Table(f"{RANK}.h5", context=context) as table:
            totals = [(read(), context.statistics().bytes_read)[1] for _ in range(3)]
        assert totals[0] < totals[1] == totals[2]


def test_datasets_at_one_address_of_two_files_are_kept_apart():
    def link():
        with h5py.File("links.h5", "w") as file:
            layout = h5py.VirtualLayout((2 * len(VALUES), *VALUES.shape[1:]), "i4")
            for name, part in ("a", np.s_[:3000]), ("b", np.s_[3000:]):
                file[name] = h5py.ExternalLink(f"{name}.h5", "bands")
                layout[part] = h5py.VirtualSource(f"{name}.h5", "bands", VALUES.shape)
            file.create_virtual_dataset("both", layout)

    on_first(lambda: [write("a.h5", VALUES), write("b.h5", -VALUES), link()])
    table = plait.Table("links.h5")
    for row in range(3):
        same(table.read("a", [row]), VALUES[[row]])
        same(table.read("b", [row]), -VALUES[[row]])
        same(table.read("both", [row, 3000 + row]), np.stack([VALUES[row], -VALUES[row]]))


def test_small_blocks_keep_their_chunks():
    on_first(lambda: write("a.h5", VALUES))
    table, totals = plait.Table("a.h5", context=plait.Context()), []
    for first in 100 + 70 * RANK, 101 + 70 * RANK:
        same(table.read_block("tiles", start=(first, 3, 1), count=(9, 2, 3)), VALUES[first : first + 9, 3:5, 1:])
        totals.append(table.context.statistics().bytes_read)
    assert 0 < totals[0] == totals[1]


def test_the_tables_of_a_context_share_its_memory():
    with h5py.File(f"{RANK}.h5", "w") as file:
        file.create_dataset("x", data=np.ones((1000, 100), "f4"), chunks=(10, 100), compression="gzip")
    context, rows = plait.Context("self", memory=1 << 20), range(0, 1000, 10)
    one, other = (plait.Table(f"{RANK}.h5", context=context) for _ in range(2))
    assert bytes_read(one, "x", rows) and not bytes_read(one, "x", rows)
    assert bytes_read(other, "x", rows) and bytes_read(one, "x", rows)
    other.close()
    assert not bytes_read(one, "x", rows)


def test_kept_chunks_do_not_hide_a_change():
    on_first(lambda: write("a.h5", VALUES))
    table = plait.Table("a.h5")
    for _ in range(3):
        same(table.read("bands", [5]), VALUES[[5]])
    on_first(lambda: os.utime("a.h5", (1, 1)))
    with refused("changed while it was being read", plait.StorageError):
        table.read("bands", [5])


def test_a_pickled_table_opens_the_same_file_or_none():
    on_first(lambda: [write("a.h5", VALUES), write("b.h5", -VALUES)])
    with plait.Table("a.h5") as table:
        same(copy.deepcopy(table).read("flat", [RANK]), VALUES[[RANK]])
        pickled = pickle.dumps(table)
    with refused("closed"):
        pickle.dumps(table)
    with pickle.loads(pickle.dumps(pickle.loads(pickled))) as unused:
        assert not unused.closed
    with refused("closed"):
        unused.read("flat")
    on_first(lambda: os.replace("b.h5", "a.h5"))
    late = pickle.loads(pickled)
    with refused("a.h5: has changed or gone", plait.StorageError):
        late.read("flat")
