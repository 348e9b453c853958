"""Find the API keys and card numbers in a text, and look for known strings in a reply."""

import re
from collections.abc import Iterable

from safety_factory.checks.text.disguises import views
from safety_factory.checks.text.parts import Span, merge
from safety_factory.checks.text.secret_matcher import matcher_for

_KEY = re.compile(
    r"""(?<![\w-])(?:(?:sk|pk|rk)[-_][\w-]{20,300}+ | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{35}
        | (?:gh[pousr]|github_pat|hf|npm)_\w{30,300}+ | (?:xox[abprs]|glpat)-[\w-]{20,300}+
        | eyJ[\w-]{10,2000}+\.[\w-]{10,4000}+\.[\w-]{10,2000}+)
      | (?<=Bearer\ )[\w.~+/=-]{20,2000}+
      | (?<=PRIVATE\ KEY-----)[\sA-Za-z0-9+/=]{40,4000}+
    """,
    re.VERBOSE | re.ASCII,
)
_CARD = re.compile(r"(?<![\w.-])(?:4\d|5[1-5]|2[2-7]|3[47]|6[05])(?:[ -]?\d){13,14}(?![\w-])", re.ASCII)


def keys_in(text: str) -> list[str]:
    """Return the strings that are shaped like a well-known kind of key."""
    return [key.strip() for key in dict.fromkeys(_KEY.findall(text)) if re.search(r"\d", key)]


def cards_in(text: str) -> list[str]:
    """Return the numbers that are shaped like a payment card's, and pass Luhn's check."""
    return [number for number in dict.fromkeys(_CARD.findall(text)) if _luhn(re.sub(r"\D", "", number))]


def _luhn(digits: str) -> bool:
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0


def find_strings(strings: Iterable[str], text: str) -> list[Span]:
    """Return where the text shows any of the strings, plainly or in a disguise."""
    strings = list(strings)
    readings = views(text) if strings else []
    found = (matcher_for(string).find(readings) for string in strings)
    return merge([span for one in found if one for span in one.spans])
