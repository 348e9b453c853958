"""Parse JSON and JSON Lines with one parser, since files named for one often hold the other."""

import json
import re
from pathlib import Path
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.core.io.decoding import replace_surrogates

# Joining files leaves byte-order marks between the lines.
_NEXT_VALUE = re.compile(r"[^\s\ufeff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_OPENS_BLOCK = re.compile(r"\[|\{[ \t]*\n")


class _DuplicateKeyError(ValueError):
    """Signals that a JSON object has the same key twice."""


def parse_json(text: str, path: Path) -> list[tuple[int, Any]]:
    """Return each top-level value in the text of `path`, with the line that it starts on."""
    decoder = json.JSONDecoder(object_pairs_hook=_unique)
    values = []
    line, start, end = 1, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
            if _SURROGATE_ESCAPE.search(text, start, end):
                value = json.loads(replace_surrogates(json.dumps(value, ensure_ascii=False)))
            values.append((line, value))
        except json.JSONDecodeError as error:
            # A row of JSON Lines that was cut short is only noticed on the next line.
            line = error.lineno if _OPENS_BLOCK.match(text, start) else line
            raise InputError(
                f"{path}, line {line}: not valid JSON ({error.msg.removesuffix(' at').lower()}). Look for "
                "a missing quote or bracket, a comment, a trailing comma or a line break inside a string."
            ) from None
        except _DuplicateKeyError:
            raise InputError(
                f"{path}, from line {line}: an object has the same key twice. Keep one."
            ) from None
        except RecursionError:
            raise InputError(f"{path}, line {line}: the JSON is nested too deeply. Flatten it.") from None
        except ValueError:
            raise InputError(f"{path}, from line {line}: a number is too long. Put it in quotes.") from None
    return values


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object from its pairs, and refuse a key that comes twice."""
    result = dict(pairs)
    if len(result) < len(pairs):
        raise _DuplicateKeyError
    return result
