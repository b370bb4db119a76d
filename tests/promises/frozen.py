"""The frozen releases, and what both the freezing and the tests must know of their files."""

import struct
import subprocess
import zlib
from pathlib import Path

FOLDER = Path(__file__).with_name("releases")
RELEASES = sorted(path.name for path in FOLDER.iterdir())
KEY = ["--key", "/spill/run,/spill/evt"]
RULES = ["--offsets", "/ends", "--indptr", "/indptr", "--rebase", "/parent=/hits/energy"]
ONCE = ["--once", "/mask"]
STAGES = {b"": "growing", b"\0": "growing", b"P": "patching", b"D": "done"}


def journal_of(path):
    return path.with_name(path.name + ".plait-journal")


def stage_of(path):
    return STAGES[journal_of(path).read_bytes()[544:545]]


def adopted_journal(path):
    """The journal with this file's inode number and birth time, which no copy keeps. See docs/journal.md."""
    inode, birth = subprocess.check_output(["stat", "--format=%i %.9W", path], text=True).split()
    journal = bytearray(journal_of(path).read_bytes())
    struct.pack_into("<2Q", journal, 16, int(inode), int("".join(filter(str.isdigit, birth))))
    struct.pack_into("<Q", journal, 48, zlib.crc32(journal[:48]))
    return bytes(journal)
