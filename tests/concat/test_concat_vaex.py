"""vaex's tables, written and read as its HDF5 layout has them."""

import numpy as np

PARTS = [["a", None, "bcd"], ["", ""], ["ef"] * 9 + [None, "g"]]


def write_tables(job):
    for words in PARTS:
        present = [word is not None for word in words]
        with job.file() as file:
            columns = file.create_group("table/columns")
            file["table"].attrs["description"] = f"file exported by vaex, on date {len(job.inputs)}"
            columns.attrs["column_order"] = "word,x,code"
            columns["word/data"] = np.array(list("".join(filter(None, words))), "S1")
            columns["word/data"].attrs["dtype"] = "str"
            columns["word/indices"] = np.cumsum([0] + [len(word or "") for word in words], dtype="i4")
            columns["x/data"] = np.arange(len(words))
            columns["code/indices/data"] = np.zeros(len(words), "i1")
            columns["code/dictionary/data"] = [5, 6]
            columns["code"].attrs["type"] = "dictionary_encoded"
            if not all(present):
                columns["word/null_bitmap"] = np.packbits(present, bitorder="little")
                columns["x/mask"] = np.logical_not(present)


def assert_holds_all_parts(out):
    columns, expected = out["table/columns"], [word for words in PARTS for word in words]
    text, starts = columns["word/data"][()].tobytes().decode(), columns["word/indices"][()]
    present = np.unpackbits(columns["word/null_bitmap"][()], bitorder="little")
    assert [text[start:end] if bit else None for start, end, bit in zip(starts, starts[1:], present)] == expected
    assert columns["x/mask"][()].tolist() == [word is None for word in expected]
    assert columns["code/dictionary/data"][()].tolist() == [5, 6]
    for name in "word/data", "word/indices", "word/null_bitmap", "x/data", "x/mask":
        assert columns[name].id.get_offset() is not None, f"vaex cannot map {name}"


def test_strings_and_missing_values(run):
    write_tables(run)
    assert_holds_all_parts(run.concat())
    run.quiet()


def test_appended(run):
    write_tables(run)
    assert_holds_all_parts(run.concat_then_append())


def test_starts_that_an_option_shifts_are_shifted_once(alone):
    write_tables(alone)
    assert_holds_all_parts(alone.concat("--indptr", "*/word/indices"))


def test_times_in_other_units(alone):
    for unit in "s", "ns":
        with alone.file({"table/columns/t/data": [1]}) as file:
            file["table"].attrs["type"] = "table"
            file["table/columns/t/data"].attrs["dtype"] = f"datetime64[{unit}]"
    alone.refused(naming=["in1.h5", "dtype", "datetime64[ns]"])


def test_strings_are_not_extracted(alone):
    write_tables(alone)
    alone.plait.refuses("extract", "-o", "out.h5", "--rows", "1:2", "in0.h5", naming=["/table/columns/word", "vaex"])
