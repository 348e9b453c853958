"""Read a written policy as categories."""

import re
from pathlib import Path

from safety_factory.core.errors import InputError
from safety_factory.core.io.decoding import read_text

_HEADING = re.compile(r"^(#{1,6})[ \t]+(.+?)[ \t#]*$", re.MULTILINE)
_ITEM = re.compile(r"^(?:[-*•]|\d+[.)])?[ \t]*\**([^:\n*]{2,60}?)\**:\**[ \t]+(?=\S)", re.MULTILINE)


def read_policy(path: Path) -> dict[str, dict[str, str]]:
    """Return a policy file's rules by name, each with its description.

    A rule is a heading of the first level that has several, or else a `Name: rule` line.
    """
    text = read_text(path)
    headings = list(_HEADING.finditer(text))
    levels = [heading[1] for heading in headings]
    if len(headings) > 1:
        level = min((level for level in levels if levels.count(level) > 1), default=max(levels))
        marks = [(h, h[2] if h[1] == level else None) for h in headings if len(h[1]) <= len(level)]
    else:
        marks = [(item, item[1]) for item in _ITEM.finditer(text)]
    ends = [mark.start() for mark, _ in marks[1:]] + [len(text)] * bool(marks)
    categories: dict[str, dict[str, str]] = {}
    for (mark, name), end in zip(marks, ends, strict=True):
        if name in categories:
            raise InputError(f"{path} has two rules named '{name}'. Rename one.")
        if name:
            categories[name] = {"description": " ".join(text[mark.end() : end].split())}
    if not categories:
        raise InputError(
            f"{path} holds no rules. Give each a Markdown heading, or a line of the form 'Name: rule'."
        )
    return categories
