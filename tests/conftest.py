"""Fixtures that every folder of tests may use. The modules in tests/support are importable by name."""

import pytest

from programs import Program


@pytest.fixture
def plait(tmp_path):
    """The `plait` command, run in the test's own folder: plait("info", "a.h5", ranks=3)."""
    return Program("plait", cwd=tmp_path)


@pytest.fixture(params=[None, 3], ids=["alone", "3-ranks"])
def ranks(request):
    """Runs a test twice: with no launcher, and on three ranks."""
    return request.param
