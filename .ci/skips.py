#!/usr/bin/python3
"""Fails if a test ran in none of CI's builds. Usage: .ci/skips.py RESULTS..., in the root of the source.

Each RESULTS is the folder of one run of ctest. It holds declared.json, which lists all tests of that build, and JUnit
files: ctest.xml, and one for each run of pytest or of a cmocka program.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def outcomes(folder: Path) -> Iterator[tuple[str, bool]]:
    """Each test that the folder knows of, and whether it ran. A file or program of cases counts as a test too."""
    for test in json.loads((folder / "declared.json").read_text())["tests"]:
        yield f"ctest {test['name']}", False
    for case in ElementTree.parse(folder / "ctest.xml").iter("testcase"):
        yield f"ctest {case.get('name')}", case.get("status") in ("run", "fail")
    for path in folder.glob("*-*.xml"):
        for case in ElementTree.parse(path).iter("testcase"):
            ran = case.find("skipped") is None
            yield case.attrib["classname"], ran
            yield f"{case.get('classname')}::{case.get('name')}", ran


def main(folders: list[Path]) -> int:
    missing = [str(folder) for folder in folders if not (folder / "ctest.xml").exists()]
    if missing:
        print(f"No results in {', '.join(missing)}: run those steps first", file=sys.stderr)
        return 2
    found = [outcome for folder in folders for outcome in outcomes(folder)]
    # A file that no build declares, or that skips as it is imported, leaves no case behind.
    known = {name for name, _ in found} | {str(path) for path in Path("tests").rglob("test_*.py")}
    never = sorted(known - {name for name, ran in found if ran})
    for name in never:
        print(f"Ran in no build: {name}")
    print(f"{len(known) - len(never)} of {len(known)} tests and cases ran")
    return 1 if never else 0


if __name__ == "__main__":
    sys.exit(main([Path(word) for word in sys.argv[1:]]))
