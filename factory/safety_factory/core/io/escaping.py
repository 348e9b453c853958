"""Make untrusted text safe to show in a terminal or a text file."""

import re

# Control characters move the cursor or start escape sequences, and direction marks reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Escape the characters that a terminal would act on, keeping newlines and tabs."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)
