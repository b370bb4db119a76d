"""A list of inputs gives the same result however it was typed and saved, or a message that says what to change."""

import pytest

from joining import Job, same

LINES = ["run #1.h5", "données.h5", "c.h5"]
CLEAN = "".join(f"{line}\n" for line in LINES)
SAVED = {
    "windows": ("\ufeff" + CLEAN).replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.strip(),
    "comments and blanks": "# inputs\n\n" + CLEAN.replace("\n", " \t\n \n  # next\n\t"),
    "quoted": "".join(f'"{line}"\n' for line in LINES),
    "joined lists": "".join(f"\ufeff{line}\n" for line in LINES),
    "longer than a block": "#" * 70_000 + "\n" + CLEAN,
}


@pytest.fixture
def job(tmp_path):
    job = Job(tmp_path)
    for index, name in enumerate(LINES):
        job.file({"x": [index]}, name=name).close()
    return job


@pytest.mark.parametrize("way", SAVED)
def test_saved_any_way(job, way):
    (job.folder / "list.txt").write_bytes(SAVED[way].encode())
    with job.concat("-i", "list.txt", inputs=[], verify=False) as out:
        same(out["x"], [0, 1, 2])


def test_standard_input(job, ranks):
    with job.concat("-i", "-", inputs=[], input=CLEAN, ranks=ranks) as out:
        same(out["x"], [0, 1, 2])


def test_lists_follow_the_operands_in_order(job):
    (job.folder / "a.txt").write_text("c.h5")
    (job.folder / "b.txt").write_text(LINES[0])
    with job.concat("-i", "a.txt", "-i", "b.txt", inputs=[LINES[1]]) as out:
        same(out["x"], [1, 2, 0])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_named(job, encoding):
    (job.folder / "list.txt").write_bytes(CLEAN.encode(encoding))
    job.refused("-i", "list.txt", inputs=[], naming=["list.txt", "UTF-16", "UTF-8"])


def test_what_is_no_list(job):
    (job.folder / "empty.txt").write_text("# nothing yet\n")
    job.refused("-i", "empty.txt", inputs=[], naming=["empty.txt", "no input"])
    job.refused("-i", "c.h5", inputs=[], naming=["c.h5", "HDF5 file"])
    job.refused("-i", ".", inputs=[], naming=["directory"])
    job.refused("-i", "absent.txt", inputs=[], naming=["absent.txt"], ranks=3)
