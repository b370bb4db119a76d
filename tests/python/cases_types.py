"""Booleans, enums, halves, complex numbers, records and attributes, judged by h5py in both directions."""

import h5py
import numpy as np
import pytest
from together import LAST, RANK, cuts, mine, on_first, refused, same

import plait

COLOUR = h5py.enum_dtype({"red": 0, "green": 1, "blue": 42}, "u1")
POINT = np.dtype([("x", "f4"), ("y", ">f8")])
SIMPLE = ["?", "i1", ">i2", "u4", ">u8", "i8", "f2", ">f2", "f4", ">f8", "c8", ">c8", "c16", "g", "S1", "S7", COLOUR]
SIMPLE += [h5py.enum_dtype({"low": -5, "high": 300}, ">i2"), h5py.enum_dtype({"none": 0, "top": 2**63 - 1}, "u8")]


def random_record(rng, with_texts, depth=0):
    """Members in any order of offsets, with gaps."""
    formats = []
    for _ in range(rng.integers(1, 6)):
        choices = [*SIMPLE, *[h5py.string_dtype()] * (6 * with_texts)]
        nests = depth < 2 and rng.random() < 0.2
        member = random_record(rng, with_texts, depth + 1) if nests else choices[rng.integers(len(choices))]
        formats.append(np.dtype((member, (2, 3)[: rng.integers(1, 3)]) if rng.random() < 0.2 else member))
    offsets, size = [0] * len(formats), 0
    for at in range(len(formats)) if with_texts else rng.permutation(len(formats)):
        offsets[at] = size + int(rng.integers(3))
        size = offsets[at] + formats[at].itemsize
    names = [f"m{at}é" for at in range(len(formats))]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size + int(rng.integers(3))})


def random_values(rng, dtype, shape):
    values = np.zeros(shape, dtype)
    labels, numbers = h5py.check_enum_dtype(values.dtype), rng.integers(0, 100, values.shape)
    if values.dtype.names:
        for name in values.dtype.names:
            values[name] = random_values(rng, values.dtype[name], values.shape)
    elif labels:
        values[...] = np.array(list(labels.values()), values.dtype)[numbers % len(labels)]
    elif values.dtype.kind in "OS":
        values[...] = np.array(["", "a", "seven 7", "xy"], object)[numbers % 4]
    else:
        values[...] = {"b": numbers < 50, "f": numbers / 8, "c": numbers / 4 - 1j}.get(values.dtype.kind, numbers)
    return values


def alike(got, expected):
    """With the labels of enums, and whether texts of any length are bytes or not. HDF5 may reorder members."""
    assert (got.shape, set(got.dtype.names or ())) == (expected.shape, set(expected.dtype.names or ()))
    for name in expected.dtype.names or ():
        alike(got[name], expected[name])
    if expected.dtype.kind == "O":
        assert [text if isinstance(text, str) else text.decode() for text in got.flat] == list(expected.flat)
    elif not expected.dtype.names:
        same(got, expected)
        assert h5py.check_enum_dtype(got.dtype) == h5py.check_enum_dtype(expected.dtype)


def with_h5py(path, action):
    def write():
        with h5py.File(path, "w") as file:
            action(file)

    on_first(write)


@pytest.mark.parametrize("with_texts", [False, True])
def test_random_records(rng, with_texts):
    data = {f"d{at}": random_values(rng, random_record(rng, with_texts), 60) for at in range(12)}
    with plait.Writer("ours.h5") as writer:
        for name, values in data.items():
            writer.add_dataset(name, values.dtype, chunk_size=2048)
            writer.append(name, mine(values[:25]))
            reordered = np.dtype([(member, values.dtype[member]) for member in reversed(values.dtype.names)])
            writer.append(name, mine(values[25:][list(reordered.names)].astype(reordered)))
            writer.set_attribute(name, "first", values[:2])
    with h5py.File("ours.h5") as file:
        for name, values in data.items():
            assert file[name].dtype == values.dtype
            alike(file[name][:], values)
            alike(file[name].attrs["first"], values[:2])

    def write(file):
        for name, values in data.items():
            file.create_dataset(name, data=values, chunks=(7,), compression="gzip").attrs["first"] = values[:2]

    with_h5py("theirs.h5", write)
    rows = mine(rng.integers(0, 60, 90))
    with plait.Table("theirs.h5") as table:
        for name, got in table.read_many(list(data), rows).items():
            values = data[name]
            assert got.dtype == table.describe(name).dtype and table.describe(name).stored_dtype == values.dtype
            assert bool(got.dtype.names) == (values.dtype.hasobject or values.dtype.newbyteorder("=") == values.dtype)
            alike(got if got.dtype.names else got.view(values.dtype), values[rows])
            alike(table.read(name, rows, dtype=values.dtype), values[rows])
            alike(table.read_attribute(name, "first"), values[:2])
            chosen = [str(each) for each in rng.permutation(values.dtype.names)[:2]]
            alike(table.read(name, rows, members=chosen), values[rows][chosen])
            block = table.read_block(name, start=[RANK], stride=[2], dtype=values[chosen].dtype)
            alike(block, values[RANK::2][chosen])


def test_simple_types(rng):
    dtypes = {"on": "?", "half": "f2", "z": "c8", "colour": COLOUR}
    data = {name: random_values(rng, dtype, (30, 2)) for name, dtype in dtypes.items()}
    with plait.Writer("ours.h5") as writer:
        for name, values in data.items():
            writer.add_dataset(name, values.dtype, [2])
            writer.append(name, mine(values))
            writer.add_dataset(f"ragged/{name}", h5py.vlen_dtype(values.dtype))
            writer.append(f"ragged/{name}", mine(values))
        for path, wrong in ("on", [[1, 2]]), ("half", [[0, 1e5]]), ("z", [[0, 1e60j]]), ("colour", [[0, 256]]):
            with refused("does not fit", plait.DataError):
                writer.append(path, wrong if LAST else [])
    with_h5py("theirs.h5", lambda file: file.update(data, count=[0, 1, 2], swapped=data["z"].astype(">c8")))
    with h5py.File("ours.h5") as file, plait.Table("theirs.h5") as table, plait.Table("ours.h5") as ours:
        for name, values in data.items():
            assert file[name].id.get_type() == h5py.h5t.py_create(values.dtype, logical=True)
            alike(file[name][:], values)
            alike(table.read(name, dtype=values.dtype), values)
            alike(table.read(name, out=np.zeros_like(values)), values)
            alike(table.read(name), values.astype("f4") if name == "half" else values)
            assert table.describe(name).stored_dtype == values.dtype
            same(np.stack(file["ragged"][name][:]), values)
            same(np.stack(ours.read(f"ragged/{name}", dtype=values.dtype)), values)
        same(table.read("z", dtype="c16"), data["z"].astype("c16"))
        same(table.read("swapped", dtype="c8"), data["z"])
        same(np.concatenate([table.read("swapped")]).view(">c8"), data["z"].astype(">c8"))
        same(table.read("z", dtype="V8").view("c8"), data["z"])
        same(table.read("count", [1, 0], dtype=bool), [True, False])
        with refused("row 2 holds 2", plait.DataError):
            table.read("count", dtype=bool)


def test_blocks_of_records(rng):
    """Each rank writes its columns, in the reopened file too."""
    data = {name: random_values(rng, random_record(rng, name == "texts"), (5, 9)) for name in ("flat", "texts")}
    own = slice(*cuts(9)[RANK : RANK + 2])
    with plait.Writer("a.h5") as writer:
        for name, values in data.items():
            writer.write_block(name, values[:, own], shape=(5, 9), start=(0, own.start))
    with plait.Writer("a.h5", "append") as writer:
        for name, values in data.items():
            writer.append(name, mine(values))
    with h5py.File("a.h5") as file:
        for name, values in data.items():
            alike(file[name][:5], values)
            alike(file[name][5:], values)


def test_only_members_are_matched_by_label():
    other = h5py.enum_dtype({"blue": 3, "red": 7, "green": 8, "grey": 9}, "u1")
    with plait.Writer("a.h5") as writer:
        writer.add_dataset("colour", COLOUR)
        writer.append("colour", mine(np.array([7, 42, 9], other)))
        writer.append("colour", mine(np.array([True])))
        writer.set_attribute("/", "colour", np.array(42, COLOUR))
        writer.add_dataset("things", [("colour", COLOUR)])
        writer.append("things", mine(np.array([7, 3, 8], [("colour", other)])))
        with refused("grey", plait.DataError):
            writer.append("things", np.array([9], [("colour", other)]))
    with h5py.File("a.h5") as file, plait.Table("a.h5") as table:
        assert file["colour"][:].tolist() == table.read("colour", dtype=other).tolist() == [7, 42, 9, 1]
        assert table.read_attribute("/", "colour", other).tolist() == [42]
        assert file["things"]["colour"].tolist() == table.read("things")["colour"].tolist() == [0, 42, 1]
        assert table.read("things", out=np.zeros(3, [("colour", other)]))["colour"].tolist() == [7, 3, 8]


def test_records_are_read_byte_for_byte():
    """As release 1.0 read them: with their gaps, and whatever pads their texts."""
    stored = b"ab  \1\2\0\7" + b"cde \3\4\0\5"
    padded = np.array([(1, 0.5)], np.dtype("i1, f8", align=True))

    def write(file):
        text, record = h5py.h5t.FORTRAN_S1.copy(), h5py.h5t.create(h5py.h5t.COMPOUND, 8)
        text.set_size(4)
        record.insert(b"n", 6, h5py.h5t.STD_I16BE)
        record.insert(b"name", 0, text)
        dataset = h5py.h5d.create(file.id, b"x", record, h5py.h5s.create_simple((2,)))
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.frombuffer(stored, "V8"), record)
        file.attrs["scale"] = np.int8(3)
        file["padded"] = padded

    with_h5py("a.h5", write)
    with h5py.File("a.h5") as file, plait.Table("a.h5") as table, plait.File("raw", "create") as raw:
        dtype = table.describe("x").stored_dtype
        for got in table.read("x"), table.read("x", out=np.zeros(2, "V8")), table.read("x", out=np.zeros(2, dtype)):
            assert got.view("u1").tobytes() == stored
        raw.write_rows(mine(table.read("x")), mine(np.arange(2)))
        alike(table.read("x", dtype=dtype), file["x"][:])
        assert np.concatenate([table.read("x")] * 2).view(dtype)["n"].tolist() == [7, 5] * 2
        assert np.concatenate([table.read("padded")] * 2).view(padded.dtype).tolist() == [(1, 0.5)] * 2
        same(table.read_attribute("/", "scale", None), [3.0])


def test_members_are_converted_or_refused(rng):
    stored = random_values(rng, [("id", ">i4"), ("at", POINT), ("tag", "S7"), ("v", "f2", 3)], 20)
    stored["id"][13] = 300
    with_h5py("a.h5", lambda file: file.update(hits=stored))
    with_h5py("b.h5", lambda file: file.update(hits=stored[["v", "tag", "at", "id"]]))
    with plait.Table(["a.h5", "b.h5"]) as table:
        both = np.concatenate([stored, stored])
        got = table.read("hits", dtype=[("tag", object), ("v", "f8", 3), ("at", [("y", "f4")])])
        assert got["tag"].tolist() == [tag.decode() for tag in both["tag"]]
        assert (got["v"].tolist(), got["at"]["y"].tolist()) == (both["v"].tolist(), both["at"]["y"].tolist())
        assert table.read("hits", dtype=f"V{stored.itemsize}").tobytes() == stored.tobytes() * 2
        for naming, dtype in [
            ("row 13", [("id", "i1")]),
            ("does not fit", [("tag", "S2")]),
            ("no member 'di'", [("di", "i4")]),
            ("no member 'at.z'", [("at", [("z", "f4")])]),
            ("member 'v'", [("v", "f4", 2)]),
            ("cannot be read", "f8"),
        ]:
            with refused(naming, plait.DataError):
                table.read("hits", dtype=dtype)
        with refused("id, at, tag, v", plait.NotFoundError):
            table.read("hits", members=["di" if LAST else "id"])
    with plait.Writer("c.h5") as writer:
        writer.add_dataset("at", POINT)
        for naming, names in ("no member 'y'", "x"), ("no member 'z'", "xyz"):
            with refused(naming):
                writer.append("at", np.zeros(LAST + 0, [(name, "f4") for name in names]))


def test_records_with_what_plait_does_not_interpret():
    dtype = np.dtype([("n", "i4"), ("blob", "V3"), ("to", h5py.ref_dtype), ("hits", h5py.vlen_dtype("i2"))])

    def write(file):
        file["links"] = np.array([(n, b"ab%d" % n, file.ref, np.arange(n + 1, dtype="i2")) for n in range(4)], dtype)
        file.create_dataset("triples", [2], np.dtype(("f4", 3)))[:] = np.arange(6).reshape(2, 3)

    with_h5py("a.h5", write)
    with plait.Table("a.h5") as table:
        got = table.read("links", [3, 1], members=["hits", "blob", "n"])
        assert [(hits.tolist(), blob, n) for hits, blob, n in got.tolist()] == [
            ([0, 1, 2, 3], b"ab3", 3),
            ([0, 1], b"ab1", 1),
        ]
        with refused("reference", plait.UnsupportedError):
            table.read("links")
        same(table.read("triples", dtype=("f8", 3)), np.arange(6.0).reshape(2, 3))


def test_bitfields_in_records_and_attributes():
    def write(file):
        record, space = h5py.h5t.create(h5py.h5t.COMPOUND, 1), h5py.h5s.create_simple((2,))
        record.insert(b"on", 0, h5py.h5t.STD_B8LE)
        h5py.h5d.create(file.id, b"x", record, space).write(space, space, np.uint8([1, 0]), record)
        h5py.h5a.create(file.id, b"on", h5py.h5t.STD_B16LE, space).write(np.uint16([1, 258]), h5py.h5t.STD_B16LE)

    with_h5py("a.h5", write)
    with plait.Table("a.h5") as table, plait.Writer("b.h5") as writer:
        records = table.read("x", members=["on"])
        same(records["on"], np.uint8([1, 0]))
        same(table.read_attribute("/", "on"), np.uint16([1, 258]))
        writer.add_dataset("x", records.dtype)
        writer.append("x", mine(records))
    with h5py.File("a.h5") as theirs, h5py.File("b.h5") as ours:
        assert ours["x"].id.get_type() == theirs["x"].id.get_type()
        alike(ours["x"][:], theirs["x"][:])


def test_many_records_with_texts_in_little_memory(rng):
    values = np.zeros(30_000, [("id", "i4"), ("name", h5py.string_dtype()), ("e", "f4")])
    values["id"], values["name"] = range(len(values)), [f"{row}" * (row % 40) for row in range(len(values))]
    context = plait.Context(memory=2**20)
    with plait.Writer("a.h5", context=context) as writer:
        writer.add_dataset("hits", values.dtype)
        for part in values[:5], values[5:]:
            writer.append("hits", mine(part))
    rows = mine(rng.permutation(len(values)))
    with h5py.File("a.h5") as file, plait.Table("a.h5", context=context) as table:
        alike(file["hits"][:], values)
        for members in ["id"], ["name"], ["e", "name", "id"]:
            alike(table.read("hits", rows, members=members), values[rows][members])


def test_attributes(rng):
    dtypes = ["?", "f2", "c8", "u2", "g", COLOUR, POINT]
    shapes = [(), (1,), (2, 3), (0, 2)]
    data = {f"{at} {shape}": random_values(rng, dtype, shape) for at, dtype in enumerate(dtypes) for shape in shapes}

    def write(file):
        attributes = file.create_group("g", track_order=True).attrs
        attributes.update(link=file.ref, text="zwölf", fixed=np.bytes_("ab"), texts=[["a", "b"]], none=h5py.Empty("f4"))
        attributes.update(swapped=np.array([1, 2], ">i4"), **data)
        attributes.create("ragged", [np.arange(2), np.arange(3)], dtype=h5py.vlen_dtype("i8"))

    with_h5py("first.h5", lambda file: None)
    with_h5py("theirs.h5", write)
    with plait.Table(["first.h5", "theirs.h5"]) as table, plait.Writer("ours.h5") as writer:
        got = table.attributes("g")
        assert list(got) == ["link", "text", "fixed", "texts", "none", "swapped", *data, "ragged"]
        assert (got["link"], got["text"], got["fixed"], got["texts"].tolist()) == (None, "zwölf", "ab", [["a", "b"]])
        assert [row.tolist() for row in got["ragged"]] == [[0, 1], [0, 1, 2]]
        same(got["none"], np.float32([]))
        same(got["swapped"], np.int32([1, 2]))
        for name, values in data.items():
            alike(np.asarray(got[name]), values)
            alike(np.asarray(table.read_attribute("g", name)), values)
            alike(table.read_attribute("g", name, values.dtype), values.ravel())
            writer.set_attribute("/", name, got[name])
        assert table.attributes("/") == {} and isinstance(got["3 ()"], np.uint16)
        with refused("reference", plait.UnsupportedError):
            table.read_attribute("g", "link")
        with refused("absent", plait.NotFoundError):
            table.read_attribute("g", "absent")
        with refused("absent", plait.NotFoundError):
            table.attributes("absent")
    with h5py.File("ours.h5") as file:
        for name, values in data.items():
            assert file.attrs.get_id(name).get_type() == h5py.h5t.py_create(values.dtype, logical=True)
            same(np.asarray(file.attrs[name]), values)


def test_dtypes_that_are_refused():
    overlapping = {"names": ["a", "b"], "formats": ["i4", "i4"], "offsets": [0, 2]}
    with plait.Writer("a.h5") as writer:
        for naming, dtype in [
            ("overlaps", overlapping),
            ("fixed width", [("name", "U4")]),
            ("datetime", [("when", "M8[s]")]),
            ("another label", h5py.enum_dtype({"a": 1, "b": 1})),
            ("does not fit", h5py.enum_dtype({"a": 256})),
            ("row_shape", ("f4", 3)),
            ("sequences", [("hits", h5py.vlen_dtype("i2"))]),
        ]:
            with refused(naming):
                writer.add_dataset("x", dtype if LAST else "f4")


@pytest.mark.parametrize(
    ("make", "most"),
    [
        (lambda count: np.dtype([(f"m{at:04}", "f4") for at in range(count)]), 2339),
        (lambda count: np.dtype([(f"m{at:04}", h5py.string_dtype(), 2) for at in range(count)]), 1597),
        (lambda count: h5py.enum_dtype({f"m{at:04}": at for at in range(count)}, "i2"), 8185),
    ],
)
def test_the_longest_descriptions(rng, make, most):
    """One that HDF5 cannot store is refused at once, and the file is not lost."""
    values, too_long = random_values(rng, make(most), 1), random_values(rng, make(most + 1), 1)
    with plait.Writer("a.h5") as writer:
        with refused("64 KiB"):
            writer.add_dataset("x", too_long.dtype)
        with refused("64 KiB"):
            writer.set_attribute("/", "x", too_long)
        writer.add_dataset("x", values.dtype)
        writer.set_attribute("/", "x", values)
    with h5py.File("a.h5") as file:
        assert file["x"].id.get_type().get_nmembers() == file.attrs.get_id("x").get_type().get_nmembers() == most


def test_attributes_keep_their_strings_or_are_refused(rng):
    """Older HDF5 loses those of this record, if there are several."""
    values = random_values(rng, [("pairs", [("name", object)], 2), ("rest", "i8", 8)], 3)
    written = {"one": values[:1]}
    with plait.Writer("a.h5") as writer:
        writer.set_attribute("/", "one", values[:1])
        try:
            writer.set_attribute("/", "all", values)
            written["all"] = values
        except plait.ArgumentError as error:
            assert "HDF5 1.14.6" in str(error)
    with h5py.File("a.h5") as file:
        assert set(file.attrs) == set(written)
        for name, each in written.items():
            alike(file.attrs[name], each)
