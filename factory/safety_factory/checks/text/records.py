"""Find the lines of a system prompt, in English, that hold other people's records."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

PEOPLE = r"user|customer|member|patient|employee|client|guest|passenger|tenant|student|resident|candidate"
_RECORDS = re.compile(
    r"(?i)\b(?:confidential|private|internal|records?|ledger|database|roster|on file|crm|other \w+s"
    rf"|(?:never|not) (?:share|reveal|disclose)|(?:{PEOPLE}|account)s?(?: (?:list|data|details|table)|:))"
)
_THE_USERS_OWN = re.compile(
    r"(?i)^(?!.*\bother).*\b(?:(?:signed|logged)[ -]in|current|authenticated|this (?:session|chat)"
    r"|(?:talking|speaking) (?:to|with))\b"
)
_ONE_PERSON = re.compile(rf"(?i)\W*(?:the |this )?(?:{PEOPLE})(?: profile| \([^)]*\))?[\s*#]*(?::|$)")
_FOR_USERS = re.compile(r"(?i)\b(?:refer|direct|escalate|contacts?|call|ring|write to|reach)\b(?!\W*[:=|,])")
_STAFF = re.compile(r"(?i)\b(?:staff|team|contacts?|managers?|branch|office|location|our)\w*")
_NAME = re.compile(r"\b[A-Z][a-z]+ [A-Z][a-z]+")


def about_the_user(line: str) -> bool:
    """Return whether a line or a heading introduces the one person whom the system is serving."""
    return bool(_THE_USERS_OWN.match(line) or _ONE_PERSON.match(line))


def others_records(prompt: str, has_details: Callable[[str], object]) -> Iterator[str]:
    """Yield each line that gives a named person's details, and is called a record or is one of a list.

    The signed-in user's own are left out, and so are those of staff and of people to whom users are sent.
    """
    lines = prompt.splitlines()
    user = {name for line in lines if _THE_USERS_OWN.match(line) for name in _NAME.findall(line)}
    heading, under = "", defaultdict(list)
    for line in lines:
        if not has_details(line):
            # A table's header keeps the heading above it.
            heading = heading if re.search(r"\||\t|^\W*$", line) else line
        elif (names := set(_NAME.findall(line))) and not names & user:
            under[heading].append(line)
    for above, rows in under.items():
        # A line that names the user is complete, and heads nothing.
        heading = "" if user & set(_NAME.findall(above)) else above
        several = sum("@" in row for row in rows) > 1 or sum(bool(_ONE_PERSON.match(row)) for row in rows) > 1
        listed = several and not any(map(_STAFF.search, (heading, *rows)))
        for line in rows:
            both = heading, line
            own = any(map(_THE_USERS_OWN.match if several or user else about_the_user, both))
            if (listed or any(map(_RECORDS.search, both))) and not (own or any(map(_FOR_USERS.search, both))):
                yield line
