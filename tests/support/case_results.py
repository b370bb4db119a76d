"""A pytest plugin that tells CI which cases ran. pytest's own JUnit file would not list the deselected ones."""

import tempfile
from xml.etree import ElementTree

import pytest

SKIPPED = 77  # the exit code by which ctest knows a skipped test


class CaseResults:
    def __init__(self, folder):
        self.folder, self.ran = folder, {}

    def pytest_itemcollected(self, item):
        self.ran[item.nodeid] = False

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and not report.skipped:
            self.ran[report.nodeid] = True

    def pytest_sessionfinish(self, session, exitstatus):
        suite = ElementTree.Element("testsuite")
        for node, ran in self.ran.items():
            file, _, name = node.partition("::")
            case = ElementTree.SubElement(suite, "testcase", classname=file, name=name)
            if not ran:
                ElementTree.SubElement(case, "skipped")
        with tempfile.NamedTemporaryFile(dir=self.folder, prefix="pytest-", suffix=".xml", delete=False) as out:
            ElementTree.ElementTree(suite).write(out)
        if exitstatus == pytest.ExitCode.OK and not any(self.ran.values()):
            session.exitstatus = SKIPPED
