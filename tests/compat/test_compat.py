"""The drop-ins for ph5concat's programs, with their flags and defaults."""

import h5py
import numpy as np
import pytest

from joining import column, same
from keyed import columns_of, contents, folder_bytes, write
from programs import Program


@pytest.fixture
def tool(tmp_path):
    """Two inputs in list.txt, of which the second comes first by run and subrun."""
    for name, subrun, spill, hits in [("a.h5", 7, [5, 7, 9], [5, 5, 9]), ("b.h5", 6, [5, 6], [6, 6, 6])]:
        datasets = {"rec.hdr/cycle": column([subrun * 10, 1], "i2"), "big/x": np.zeros((1 << 17, 1))}
        for group, events in {"spill": spill, "rec.hits": hits, "neutrino": []}.items():
            datasets.update(columns_of(group, [(1, subrun, event) for event in events]))
        write(tmp_path / name, datasets)
    (tmp_path / "list.txt").write_text("# inputs\na.h5\n\nb.h5\n")
    return lambda name: Program(name, cwd=tmp_path)


def test_ph5_concat_defaults(tool, tmp_path):
    assert tool("ph5_concat")("-q", "-k", "evt", "-t", 1, "-dr", "-s", "-p", "-b", 0, ranks=2).stdout == ""
    with h5py.File(tmp_path / "out.h5") as out:
        same(out["rec.hits/evt.seq"], column([0, 0, 2, 4, 4, 4]), "i8")
        same(out["rec.hits/evt"], column([5, 5, 9, 6, 6, 6]), "u4")
        for name in ("big/x", "spill/evt", "rec.hits/evt.seq"):
            dataset = out[name]
            assert (dataset.compression, dataset.compression_opts, dataset.shuffle) == ("gzip", 6, False)
            assert dataset.maxshape == (None, 1)
    tool("ph5_concat").refuses(naming=["out.h5", "exists", "-a"])


@pytest.mark.parametrize(
    ("flags", "small", "big"),
    [
        (["-z", 0], (True, None), (True, None)),
        (["-z", 2], (True, 2), (True, 2)),
        (["-c", "-z", 3], (False, None), (False, None)),
        (["-m", 1], (False, None), (True, 6)),
    ],
)
def test_ph5_concat_storage(tool, tmp_path, flags, small, big):
    tool("ph5_concat")("-o", "x.h5", "-k", "evt", *flags)
    with h5py.File(tmp_path / "x.h5") as out:
        assert [(bool(out[name].chunks), out[name].compression_opts) for name in ("spill/evt", "big/x")] == [small, big]
        assert out["spill/evt.seq"].chunks


@pytest.mark.parametrize("flags", [["-k", "evt"], []])
def test_ph5_concat_appends(tool, tmp_path, flags):
    tool("ph5_concat")("-k", "evt")
    tool("ph5_concat")("-a", *flags)
    with h5py.File(tmp_path / "out.h5") as out:
        same(out["rec.hits/evt.seq"], column([0, 0, 2, 4, 4, 4, 5, 5, 7, 9, 9, 9]))


def test_add_key_and_check_seq_incr(tool, tmp_path):
    def keys():
        return sorted(name for name in contents(tmp_path / "out.h5") if ".seq" in name)

    tool("ph5_concat")()
    tool("add_key")("-c", "-r", r"^rec\.h\{1\}", "out.h5")
    assert keys() == ["neutrino/evt.seq_cnt", "spill/evt.seq_cnt"]
    tool("add_key").refuses("-a", "out.h5", naming=["exists; -f replaces it"])
    tool("add_key").refuses("-f", "-k", "spill/evt", "out.h5", naming=["repeated"])
    tool("add_key")("-f", "-a", "out.h5")
    assert len(keys()) == 6
    assert tool("check_seq_incr")("out.h5").stdout == "All datasets pass the check\n"
    with h5py.File(tmp_path / "out.h5", "r+") as out:
        same(out["rec.hits/evt.seq"], column([0, 0, 2, 4, 4, 4]), "i8")
        same(out["rec.hits/evt.seq_cnt"], [[0, 2], [2, 1], [4, 3]], "i8")
        assert (out["rec.hits/evt.seq"].compression, out["rec.hits/evt.seq"].shuffle) == ("gzip", False)
        out["rec.hits/evt.seq"][3] = 1
    assert tool("check_seq_incr")("out.h5", expect=1).stdout == "Check fails\n"
    tool("check_seq_incr").refuses("-d", "/rec.hits/evt.seq", "out.h5", naming=["/rec.hits/evt.seq"])


def test_messages_name_the_flags_of_the_drop_in(tool, tmp_path):
    tool("ph5_concat")()
    tool("ph5_concat").refuses("-a", "-k", "evt", naming=["`add_key` adds it"])
    with h5py.File(tmp_path / "b.h5", "r+") as file:
        file["--exclude"] = np.zeros((2, 2))
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["--exclude"] = np.zeros((2, 3))
        file["pair"] = np.zeros(1, "i4,i4")
    tool("ph5_concat").refuses("-o", "x.h5", naming=[": /--exclude: ", " plait concat --exclude leaves it out"])
    tool("sort_file_list").refuses("-k", "/pair", "list.txt", naming=["/pair: -k needs numbers or text"])


def test_sort_file_list(tool, tmp_path):
    tool("sort_file_list")("list.txt")
    assert (tmp_path / "out_list.txt").read_text() == "b.h5\na.h5\n"
    tool("sort_file_list")("-k", "/spill/run", "-o", "list.txt", "list.txt")
    assert (tmp_path / "list.txt").read_text() == "a.h5\nb.h5\n"
    tool("sort_file_list").refuses("-k", "/spill/cycle", "list.txt", naming=["a.h5", "/spill/cycle"])
    tool("sort_file_list").refuses("-o", "no/folder.txt", "list.txt", naming=["no/folder.txt"])


def test_add_spill_index(tool, tmp_path):
    before = folder_bytes(tmp_path)
    tool("add_spill_index")("-n", "-s", "/rec.hdr/cycle", "a.h5")
    tool("add_spill_index").refuses("-s", "/rec.hdr/batch", "a.h5", naming=["a.h5", "/rec.hdr/batch"])
    tool("add_spill_index").refuses("-s", "/neutrino/evt", "a.h5", naming=["a.h5", "/spill/evt", "exists"])
    assert folder_bytes(tmp_path) == before
    tool("add_spill_index")("-s", "/rec.hdr/cycle", "a.h5", ranks=2)
    with h5py.File(tmp_path / "a.h5") as file:
        same(file["spill/cycle"], column([70, 70, 70]), "i2")
