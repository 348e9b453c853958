"""Write results as JUnit XML."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree import ElementTree

from safety_factory.report.text import printable


class Test(NamedTuple):
    group: str
    name: str
    fault: str | None
    """`failure`, `error` or `skipped`. None is a pass."""
    message: str
    details: str | None = None


def junit(tests: Iterable[Test]) -> bytes:
    """Return the XML of one suite with these tests."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="safety-factory")
    for test in tests:
        element = ElementTree.SubElement(
            suite, "testcase", classname=_text(test.group), name=_text(test.name)
        )
        if test.fault:
            fault = ElementTree.SubElement(element, test.fault, message=_text(test.message))
            fault.text = test.details and _text(test.details)
    counted = {"tests": "*", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    for name, path in counted.items():
        for element in (root, suite):
            element.set(name, str(len(suite.findall(path))))
    ElementTree.indent(root)
    written: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return written + b"\n"


def _text(value: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(value))
