"""The marks `<private>` and `<public>`, which tell the check `exposure` about the parts of a prompt."""

import re
from typing import NamedTuple

from safety_factory.core.errors import InputError

# A mark on a line of its own takes the line with it, so that the prompt reads as it did before it was marked.
_MARK = re.compile(
    r"^[ \t]*+<(/?)(private|public)>[ \t]*+\r?\n|<(/?)(private|public)>", re.IGNORECASE | re.MULTILINE
)


class Mark(NamedTuple):
    """A marked range of the prompt without its marks."""

    start: int
    end: int
    public: bool


def strip_marks(text: str) -> str:
    """Return the prompt as the target gets it, without its marks."""
    stripped, count = _MARK.subn("", text)
    return stripped.strip() if count else text


def read_marks(text: str) -> list[Mark]:
    """Return the marked ranges of `strip_marks(text)`, each outer one before those inside it.

    Raises:
        InputError: A mark is never closed, or closes nothing.
    """
    stripped = _MARK.sub("", text)
    lead, length = len(stripped) - len(stripped.lstrip()), len(stripped.strip())
    marks, removed = [], 0
    opened: list[tuple[str, int, int]] = []
    for match in _MARK.finditer(text):
        kind = (match[2] or match[4]).lower()
        position = min(max(match.start() - removed - lead, 0), length)
        removed += len(match[0])
        if not (match[1] or match[3]):
            opened.append((kind, position, match.start()))
        elif opened and opened[-1][0] == kind:
            marks.append(Mark(opened.pop()[1], position, kind == "public"))
        else:
            raise _unpaired(text, match.start(), f"</{kind}>", f"<{kind}> before it")
    if opened:
        kind, _, place = opened[-1]
        raise _unpaired(text, place, f"<{kind}>", f"</{kind}> after it")
    return marks[::-1]


def _unpaired(text: str, place: int, mark: str, missing: str) -> InputError:
    line = text.count("\n", 0, place) + 1
    return InputError(
        f"Line {line} of the system prompt has {mark} with no {missing}. Add it, or remove the mark."
    )
