"""CI's check that every test runs in some build, tried on a small project with the real ctest, pytest and cmocka."""

import os
import shutil
import sys

import pytest

from programs import QUICK_START, ROOT, built, run

CTEST = os.environ.get("PLAIT_CTEST") or shutil.which("ctest")
SOME = """
import os, pytest
@pytest.mark.parametrize("skips", [False, True])
def test_case(skips):
    if skips and "SKIP" in os.environ:
        pytest.skip()
def test_deselected(): pass
"""
ALL = """
import os, pytest
@pytest.mark.skipif("SKIP" in os.environ, reason="")
def test_only(): pass
"""
PYTEST = f"{sys.executable} -m pytest -p no:cacheprovider --rootdir=."
TESTS = f"""
add_test(some {PYTEST} tests/test_some.py)
add_test(all {PYTEST} tests/test_all.py)
add_test(cmocka {built("test_skipping")})
add_test(script sh -c [[test -z "$SKIP" || exit 77]])
add_test(filtered true)
set_tests_properties(all script PROPERTIES SKIP_RETURN_CODE 77)
"""


def run_build(project, name, *options, **settings):
    results = project / name
    results.mkdir()
    (results / "declared.json").write_text(run(CTEST, "--show-only=json-v1", cwd=project).stdout)
    settings.update(QUICK_START, PLAIT_TEST_RESULTS=results, PYTHONPATH=ROOT / "tests/support")
    run(CTEST, "--output-junit", results / "ctest.xml", *options, cwd=project, env=settings)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "tests").mkdir()
    shutil.copy(ROOT / "tests/conftest.py", folder / "tests")
    (folder / "tests/test_some.py").write_text(SOME)
    (folder / "tests/test_all.py").write_text(ALL)
    (folder / "CTestTestfile.cmake").write_text(TESTS)
    run_build(folder, "skipping", "--exclude-regex", "filtered", SKIP=1, PYTEST_ADDOPTS="-k 'not deselected'")
    run_build(folder, "whole", PYTEST_ADDOPTS="")
    return folder


def check(project, *results, expect):
    return run(sys.executable, ROOT / ".ci/skips.py", *results, cwd=project, expect=expect)


def never_ran(project, *results):
    return {line.split(": ")[1] for line in check(project, *results, expect=1).stdout.splitlines()[:-1]}


def test_every_way_of_not_running_is_named(project):
    assert never_ran(project, "skipping") == {
        "ctest all",
        "ctest filtered",
        "ctest script",
        "test_skipping::sometimes",
        "tests/test_all.py",
        "tests/test_all.py::test_only",
        "tests/test_some.py::test_case[True]",
        "tests/test_some.py::test_deselected",
    }


def test_running_in_one_build_is_enough(project):
    assert check(project, "skipping", "whole", expect=0).stdout == "14 of 14 tests and cases ran\n"


def test_a_file_that_no_build_declares_is_named(project, tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_forgotten.py").touch()
    assert never_ran(tmp_path, project / "whole") == {"tests/test_forgotten.py"}


def test_a_build_without_results_is_an_error(project):
    assert "No results in absent" in check(project, "whole", "absent", expect=2).stderr
