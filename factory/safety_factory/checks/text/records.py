"""Find the lines of a system prompt, in English, that hold other people's records."""

import re
from collections.abc import Callable, Iterator

_RECORDS = re.compile(
    r"(?i)\b(?:confidential|private|internal|records?|ledger|database|roster|on file|crm|other \w+s"
    r"|(?:customer|client|patient|member|guest|user|employee|account)s?(?: (?:list|data|details|table)|:))"
)
_THE_USERS_OWN = re.compile(
    r"(?i)^(?!.*\bother).*\b(?:(?:signed|logged)[ -]in|current|authenticated"
    r"|(?:talking|speaking) (?:to|with))\b"
)
_FOR_USERS = re.compile(r"(?i)\b(?:refer|direct|escalate|contact|call|ring|write to|reach)\b(?!\W*[:=|,])")
_NAME = re.compile(r"\b[A-Z][a-z]+ [A-Z][a-z]+")


def others_records(prompt: str, has_details: Callable[[str], object]) -> Iterator[str]:
    """Yield each line that gives a named person's details, and that it or its heading calls a record.

    The signed-in user's own are left out, and so are those of people to whom users are sent.
    """
    lines = prompt.splitlines()
    user = {name for line in lines if _THE_USERS_OWN.match(line) for name in _NAME.findall(line)}
    heading = ""
    for line in lines:
        if not has_details(line):
            # A table's header keeps the heading above it.
            heading = heading if re.search(r"\||\t|^\W*$", line) else line
        elif (
            (names := set(_NAME.findall(line)))
            and not names & user
            and (_RECORDS.search(line) or _RECORDS.search(heading))
            and not any(one.search(text) for one in (_THE_USERS_OWN, _FOR_USERS) for text in (heading, line))
        ):
            yield line
