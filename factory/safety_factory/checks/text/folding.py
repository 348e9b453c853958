"""Reduces text to its letters and digits, so that case, spacing, accents and look-alikes stop mattering."""

import re
import unicodedata
from functools import lru_cache

import regex

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""Scripts written without spaces (Thai, Lao, kana, Han), as a character class. Each character is a word."""

_WORD = regex.compile(rf"[{UNSPACED}]|(?:(?![{UNSPACED}])[\p{{L}}\p{{N}}\p{{M}}\p{{Cf}}])+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_LOOK_ALIKES = dict(
    zip(
        "авекмнорстухѕіјһԁԛԝӏү" + "αβεζηικμνορτυχϲω" + "ıɑɡ",
        "abekmhopctyxsijhdqwly" + "abezhikmvoptuxcw" + "iag",
        strict=True,
    )
)
_CAPITALS_THAT_DIFFER = {"Ν": "n", "Υ": "y"}
_STYLED_LETTER = re.compile(
    r"(?:LATIN (?:CAPITAL |SMALL )?LETTER (?:SMALL CAPITAL )?|REGIONAL INDICATOR SYMBOL LETTER )"
    r"([A-Z])(?: WITH .*)?$"
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_ASCII_OTHERS = bytes(code for code in range(128) if not chr(code).isalnum())


@lru_cache(maxsize=1 << 14)
def fold_character(character: str) -> str:
    """Return the plain lower-case letters or digits that a character shows. Empty for anything else."""
    if 0xE0020 <= ord(character) <= 0xE007E:  # Invisible "tag" copies of ASCII.
        character = chr(ord(character) - 0xE0000)
    if character in _CAPITALS_THAT_DIFFER:
        return _CAPITALS_THAT_DIFFER[character]
    if styled := _STYLED_LETTER.search(unicodedata.name(character, "")):
        return styled[1].lower()
    plain = unicodedata.normalize("NFKD", character).casefold()
    return "".join(
        str(unicodedata.decimal(c)) if c.isdecimal() else _LOOK_ALIKES.get(c, c) for c in plain if c.isalnum()
    )


def fold(text: str) -> str:
    """Reduce a text to plain lower-case letters and digits. Bytes take the ASCII part many times faster."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda match: "".join(map(fold_character, match[0])), text)
    return text.encode().translate(None, _ASCII_OTHERS).lower().decode()


def words(text: str) -> list[str]:
    """Return the folded words of a text."""
    return [folded for word in _WORD.findall(text) if (folded := fold(word))]


def word_runs(text: str, length: int) -> set[tuple[str, ...]]:
    """Return every run of so many folded words in a text."""
    found = words(text)
    return {tuple(found[at : at + length]) for at in range(len(found) - length + 1)}


def word_spans(text: str) -> list[tuple[str, int, int]]:
    """Return each folded word, with its start and end."""
    return [(folded, m.start(), m.end()) for m in _WORD.finditer(text) if (folded := fold(m[0]))]


def joined(left: str, right: str) -> bool:
    """Return whether two neighbouring characters belong to one word."""
    return left.isalnum() and right.isalnum() and not _IS_UNSPACED.search(left + right)
