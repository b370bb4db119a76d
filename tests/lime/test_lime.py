"""The `plait lime` commands on files made in Python, and the library's files as Python reads them."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from lime_model import BEGIN, END, checksum, message, parse, record

from programs import messages, run

LINKS = np.random.default_rng(1).random((5, 2, 3, 4, 72)).astype(">f4").tobytes()
SUMS = checksum(LINKS, 288)
PRINTED = "suma {:08x} sumb {:08x}".format(*SUMS)
DATA = (b"ildg-binary-data", LINKS)
FORMAT = (b"ildg-format", b"<f><precision>32</precision><lx>4</lx><ly>3</ly><lz>2</lz><lt>5</lt></f>")
CHECKSUM = (b"scidac-checksum", b"<c><suma>%x</suma><sumb>%x</sumb></c>\0" % tuple(SUMS))
WHOLE = record(b"xlf-info", b"beta = 6") + message(FORMAT, DATA, CHECKSUM)
SCIDAC_FILE = (b"scidac-private-file-xml", b"<f><dims>4 3 2 5 </dims><volfmt>0</volfmt></f>")
SCIDAC_RECORD = (
    b"scidac-private-record-xml",
    b"<precision>F</precision><typesize>72</typesize><datacount>4</datacount>",
)


def save(folder, files):
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return list(files)


def test_list_and_extract(plait, tmp_path):
    large = np.random.default_rng(2).bytes(2_500_001)
    save(tmp_path, {"a": WHOLE + message((b"x" * 128, large), (b"\x1b\xff", b""), (b"xlf-info", b"again"))})
    listed = json.loads(plait("lime", "list", "a", "--json").stdout)["records"]
    assert [one["message"] for one in listed] == [0, 1, 1, 1, 2, 2, 2]
    assert (listed[4]["type"], listed[4]["bytes"], listed[4]["offset"]) == ("x" * 128, len(large), len(WHOLE) + 144)
    assert plait("lime", "list", "a").stdout.splitlines()[6].endswith(r"0  \x1b\xff")
    assert plait("lime", "extract", "a", "ildg-binary-data", text=False).stdout == LINKS
    assert plait("lime", "extract", "a", 4, text=False, ranks=2).stdout == large
    plait.refuses("lime", "extract", "a", "xlf-info", naming=["records 0 and 6"])
    plait.refuses("lime", "extract", "a", 7, naming=["no record 7"])


def test_whole_records_of_a_cut_file_can_be_saved(plait, tmp_path):
    save(tmp_path, {"cut": WHOLE[:2000]})
    assert "ildg-format" in plait("lime", "list", "cut", expect=1).stdout
    assert plait("lime", "extract", "cut", "xlf-info").stdout == "beta = 6"
    plait.refuses("lime", "extract", "cut", "ildg-binary-data", naming=["cut off"])


def test_verify_takes_files_as_they_come(plait, tmp_path, ranks):
    loose = b'<!-- <lx>9</lx> --><i:f a="b><i:lx> 4\r\n</i:lx><ly >3</ly><lz>2</lz><lt>5</lt><precision>32</precision>'
    shouted = b"<suma>\n 0x%X </suma><sumb>0000%X</sumb>" % tuple(SUMS)
    scidac = (b"scidac-binary-data", LINKS)
    checked = {
        "plain": WHOLE,
        "unpadded": WHOLE[:-1],
        "loose": message((FORMAT[0], loose), (b"other", b"?"), DATA, (CHECKSUM[0], shouted)),
        "undescribed": message(DATA, CHECKSUM),
        "unflagged": b"".join(record(*one, 0) for one in (FORMAT, DATA, CHECKSUM)),
        "propagator": message((b"etmc-propagator-format", FORMAT[1]), scidac, CHECKSUM),
        "two": message(SCIDAC_FILE) + 2 * message(SCIDAC_RECORD, scidac, CHECKSUM),
    }
    unchecked = {"unsummed": message(FORMAT, DATA), "bare": record(*DATA), "text": record(b"note", b"no field")}
    lines = plait("lime", "verify", *save(tmp_path, checked | unchecked), ranks=ranks).stdout.splitlines()
    assert [line.split(":")[0] for line in lines] == [*checked, "two", *unchecked]
    assert all(f"{PRINTED}, equal" in line for line in lines[:-3])
    assert all("no checksum is stored" in line for line in lines[-3:])
    assert PRINTED in lines[-3]
    assert "4x3x2x5, 32-bit" in lines[0]


def test_site_size_can_be_given(plait, tmp_path):
    save(tmp_path, {"a": message((b"scidac-binary-data", LINKS), CHECKSUM)})
    plait.refuses("lime", "verify", "a", naming=["size of a site"])
    assert PRINTED in plait("lime", "verify", "a", "--site-size", 288).stdout


def test_verify_names_each_fault(plait, tmp_path, ranks):
    swapped = (DATA[0], LINKS[288:576] + LINKS[:288] + LINKS[576:])
    faults = {
        "flipped": (WHOLE[:1000] + bytes([WHOLE[1000] ^ 1]) + WHOLE[1001:], "checksum"),
        "swapped": (message(FORMAT, swapped, CHECKSUM), "checksum"),
        "in-data": (WHOLE[:5000], "cut off"),
        "in-header": (WHOLE[:200], "cut off"),
        "in-checksum": (WHOLE[:-20], "cut off"),
        "between": (WHOLE[: -len(record(*CHECKSUM))], "cut off"),
        "after-info": (record(b"xlf-info", b"beta = 6"), "cut off"),
        "after-file-xml": (message(SCIDAC_FILE, (b"scidac-file-xml", b"<f/>")), "cut off"),
        "tail": (WHOLE + bytes(200), "not a LIME record"),
        "empty": (b"", "empty"),
        "other": (b"\x89HDF\r\n" * 99, "not a LIME file"),
        "short": (message(FORMAT, (DATA[0], LINKS[:-288]), CHECKSUM), "do not fit"),
        "garbled": (message(FORMAT, DATA, (CHECKSUM[0], b"<suma>12zz</suma>")), "<suma>"),
        "lattices": (
            message((SCIDAC_FILE[0], b"<dims>5 2 3 4</dims>"), SCIDAC_RECORD, FORMAT, DATA),
            "different lattices",
        ),
    }
    names = save(tmp_path, {name: data for name, (data, _) in faults.items()})
    said = messages(plait("lime", "verify", *names, ranks=ranks, expect=1))
    assert len(said) == len(faults)
    for line, (name, (_, cause)) in zip(said, faults.items(), strict=True):
        assert line.startswith(f"plait: {name}: ")
        assert cause in line


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    path = tmp_path_factory.mktemp("lime") / "sample"
    run("lime_sample", path, ranks=3)
    return parse(path.read_bytes())


def test_the_library_writes_ildg_as_qio_lays_it_out(sample):
    assert [(kind, flags) for kind, flags, _ in sample[:8]] == [
        ("scidac-private-file-xml", BEGIN),
        ("scidac-file-xml", END),
        ("scidac-private-record-xml", BEGIN),
        ("scidac-record-xml", 0),
        ("ildg-format", 0),
        ("ildg-data-lfn", 0),
        ("ildg-binary-data", 0),
        ("scidac-checksum", END),
    ]
    links = (np.arange(5 * 2 * 3 * 4 * 72) / 3).astype(">f4").tobytes()
    assert sample[6][2] == links
    assert sample[5][2] == b"lfn://a/b\0"
    assert xml(sample[0])["dims"].split() == ["4", "3", "2", "5"]
    assert [xml(sample[4])[name] for name in ("precision", "lx", "ly", "lz", "lt")] == ["32", "4", "3", "2", "5"]
    assert [int(xml(sample[7])[name], 16) for name in ("suma", "sumb")] == checksum(links, 288)


def test_a_second_field_shares_the_file_records(sample):
    assert [kind for kind, _, _ in sample[8:]] == [
        "scidac-private-record-xml",
        "scidac-record-xml",
        "scidac-binary-data",
        "scidac-checksum",
    ]
    described = xml(sample[8])
    assert [described[name] for name in ("datatype", "precision", "typesize", "datacount")] == [
        "<a&b>",
        "D",
        "192",
        "3",
    ]
    assert sample[10][2] == (np.arange(5 * 2 * 3 * 4 * 72) / 3).astype(">f8").tobytes()


def xml(parsed):
    return {child.tag.split("}")[-1]: child.text for child in ElementTree.fromstring(parsed[2].rstrip(b"\0"))}
