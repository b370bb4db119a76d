"""Plain files and LIME files, judged by numpy and a model of the format."""

import os
from pathlib import Path

import lime_model
import numpy as np
import pytest
from together import LAST, RANK, SIZE, barrier, cuts, mine, on_first, refused, same

import plait


def in_memory(rng, block, axes, steps):
    """The block as a view with halos and shuffled axes, and the array that it lies in."""
    order, halo = [*rng.permutation(axes), *range(axes, block.ndim)], rng.integers(0, 3, (axes, 2))
    steps = rng.choice(steps, axes)
    shape = [*(halo.sum(1) + block.shape[:axes] * abs(steps)), *block.shape[axes:]]
    whole = np.full([shape[axis] for axis in order], -1, block.dtype).transpose(np.argsort(order))
    view = whole[tuple(slice(before, length - after) for (before, after), length in zip(halo, shape))]
    view = view[tuple(slice(None, None, step) for step in steps)]
    view[...] = block
    return view, whole


@pytest.mark.parametrize("io", ["posix", "mpiio"])
def test_bytes_and_rows(rng, io):
    values, order = rng.random((60, 2)), rng.permutation(60)
    context = plait.Context(io=io)
    with plait.File("a", "create", hints={"cb_nodes": "1"}, context=context) as file:
        if LAST:
            file.write_at(b"head", 0, wait=False)
            file.end()
        assert file.write_ordered(mine(np.asfortranarray(values)), 4) == 964
        file.write_rows(mine(values[order]), mine(order), 964, wait=False)
        file.end()
        file.sync()
        assert (file.size(), os.path.exists("a")) == (1924, False)
    assert Path("a").read_bytes() == b"head" + values.tobytes() * 2
    with plait.File("a", context=context) as file:
        same(file.read_at(np.empty(2), 4 + 16 * RANK), values[RANK])
        same(file.read_rows(np.empty_like(mine(values)), mine(order), 964), mine(values[order]))
        out = np.empty_like(mine(values))
        assert file.read_ordered(out, 4, wait=False) == 964
        file.end()
        same(out, mine(values))
        with refused("contiguous"):
            file.read_ordered(np.empty(4)[:: 1 + LAST])
        with refused("2 rows"):
            file.read_rows(np.empty(2 - LAST), [0, 1])
        with refused("integer"):
            file.read_ordered(out, 4.0 if LAST else 4)
    barrier()
    with plait.File("a", "in_place", context=context) as file:
        file.resize(2)
    assert (Path("a").read_bytes(), plait.recover("a")) == (b"he", False)
    plait.delete("a")
    assert os.listdir() == []
    with refused("hint"):
        plait.File("a", "create", hints={"" if LAST else "a": "1"})


def test_blocks_in_any_layout(rng):
    with plait.File("a", "create", no_sync=True) as file:
        expected = b""
        for _ in range(40):
            axes = rng.integers(1, 4)
            array = rng.integers(0, 999, rng.integers(1, 6, axes + rng.integers(2)), "i2")
            where = array.shape[:axes], [cuts(len(array))[RANK]] + [0] * (axes - 1), len(expected)
            file.write_block(in_memory(rng, mine(array), axes, [1, 1, 2, -1])[0], *where)
            file.flush()
            view, whole = in_memory(rng, np.zeros_like(mine(array)), axes, [1])
            same(file.read_block(view, *where), mine(array))
            assert np.sum(whole == -1) == whole.size - view.size
            expected += array.tobytes()
        sparse = np.frombuffer(expected, "u1", 12).reshape(3, 4)[RANK % 2 :: 2, ::3]
        same(file.read_block(np.zeros_like(sparse), (3, 4), (RANK % 2, 0), stride=(2, 3)), sparse)
        with refused("`stride` has 2"):
            file.read_block(np.empty(4, "i2"), [4], [0], stride=[1] * (1 + LAST))
        with refused("without steps"):
            file.read_block(np.empty(4, "i2")[:: 1 + LAST], [4], [0])
        with refused("axes"):
            file.read_block(np.empty(4, "i2"), [4], [0] * (1 + LAST))
        if SIZE > 1:
            with refused("dtype", plait.MismatchError):
                file.write_block(np.zeros(1, "i4" if LAST else "f4"), [SIZE], [RANK])
    assert Path("a").read_bytes() == expected


def test_lime(rng):
    shape, start = (6, 2, 2, 3), (cuts(6)[RANK], 0, 0, 0)
    links = (rng.random((*shape, 4, 3, 3)) + 1j * rng.random((*shape, 4, 3, 3))).astype("c8").astype("c16")
    flags = rng.integers(0, 99, shape, "u1")
    with plait.Lime("a", "create") as lime:
        lime.write_field(in_memory(rng, mine(links), 4, [1])[0], shape, start, stored_dtype="f4", lfn="lfn://a")
        lime.write(lime.add_record("note", 5), "hello")
        lime.write_lattice(lime.add_record("flags", flags.size), mine(flags), shape, start, wait=False)
        with refused("a field holds"):
            lime.write_field(mine(links).astype("G" if LAST else "D"), shape, start)
    records = {kind: payload for kind, _, payload in lime_model.parse(Path("a").read_bytes())}
    stored = links.astype(">c8").tobytes()
    assert (records["ildg-binary-data"], records["note"], records["flags"]) == (stored, b"hello", flags.tobytes())
    with plait.Lime("a") as lime:
        field, sums = lime.field(), tuple(lime_model.checksum(stored, 288))
        assert (field.format, field.dtype, field.shape, field.checksum) == ("ildg", "f4", shape, sums)
        assert (lime.verify_field(), lime.field_count, lime.record_count) == (sums, 1, len(records))
        assert (lime.read(lime.find("note"), 1), lime.find("absent"), lime.damage) == (b"ello", None, None)
        assert lime.record(field.record).size == len(stored)
        out = in_memory(rng, np.zeros_like(mine(links)), 4, [1])[0]
        same(lime.read_field(0, out, shape, start), mine(links))
        same(lime.read_lattice(lime.find("flags"), np.empty_like(mine(flags)), shape, start), mine(flags))
        sparse = {"shape": shape, "start": (0, 0, 0, 0), "stride": (4, 1, 1, 2)}
        same(lime.read_field(0, np.empty_like(links[::4, :, :, ::2]), **sparse), links[::4, :, :, ::2])
        same(lime.read_lattice(lime.find("flags"), np.empty((2, 2, 2, 2), "u1"), **sparse), flags[::4, :, :, ::2])
        with refused("byte order"):
            lime.read_field(0, out.astype(">c16" if LAST else "c16"), shape, start)
        with refused("site", plait.DataError):
            lime.read_field(0, out.real.copy(), shape, start)
    on_first(lambda: os.truncate("a", os.path.getsize("a") - 20))
    with refused("a", plait.FormatError):
        plait.Lime("a")
    with plait.Lime("a", "salvage") as lime:
        assert lime.damage
        assert lime.record_count == len(records) - 1
