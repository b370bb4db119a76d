"""Fixtures that every folder of tests may use. The modules in tests/support are importable by name."""

import os

import pytest

from case_results import CaseResults
from programs import Program


def pytest_configure(config):
    if folder := os.environ.get("PLAIT_TEST_RESULTS"):
        config.pluginmanager.register(CaseResults(folder))


@pytest.fixture
def plait(tmp_path):
    """The `plait` command, run in the test's own folder: plait("info", "a.h5", ranks=3)."""
    return Program("plait", cwd=tmp_path)


@pytest.fixture(params=[None, 3], ids=["alone", "3-ranks"])
def ranks(request):
    """Runs a test twice: with no launcher, and on three ranks."""
    return request.param
