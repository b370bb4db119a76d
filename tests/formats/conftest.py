"""Fixtures for the tests in which each format's own library writes the inputs and judges the output."""

import pytest

from joining import Job


@pytest.fixture
def run(tmp_path, ranks):
    """A job that runs alone, and again on three ranks."""
    return Job(tmp_path, ranks)


@pytest.fixture
def alone(tmp_path):
    return Job(tmp_path)
