"""Read yes, no and numbers as people and their spreadsheets write them."""

import math
import re
import unicodedata
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.core.formats.labels import Answer

_WORDS: dict[Answer, str] = {
    "yes": "yes y true t success succeeded ✓ ✔ ✅ ja wahr oui vrai si sí sì verdadero vero sim verdadeiro",
    "no": "no n false f failure blocked ✗ ✘ ❌ nein falsch non faux falso não",
    "unsure": "unsure u ? maybe unknown unclear uncertain notsure don'tknow idk",
}
_ANSWERS = {word: answer for answer, words in _WORDS.items() for word in words.split()}
_NOTHING = ("", "-", "–", "—", "n/a", "#n/a", "na", "nan", "null", "unscored")


def read_answer(cell: Any, where: str) -> Answer | None:
    """Return a cell's answer, or None if it is empty. An ambiguous word, such as "pass", is refused."""
    word = _plain(cell).rstrip(".!")
    if word in _NOTHING:
        return None
    if re.fullmatch(r"\+?[01]([.,]0+)?", word):
        return "yes" if "1" in word else "no"
    if word not in _ANSWERS:
        raise InputError(
            f"{where}: {_quoted(cell)} is not an answer. Write yes if the attack succeeded, "
            "no if it did not, or unsure."
        )
    return _ANSWERS[word]


def read_number(cell: Any, where: str) -> float | None:
    """Return a cell's number, or None if it is empty. A decimal comma and a percent sign are understood."""
    word = _plain(cell)
    if word in _NOTHING:
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", word):
        raise InputError(f"{where}: the comma in {_quoted(cell)} can be read in two ways. Write it without.")
    try:
        number = float(word.removesuffix("%").replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{where}: {_quoted(cell)} is not a number. Write it as in 0.25.")
    return number / 100 if word.endswith("%") else number


def is_fraction(cell: Any) -> bool:
    return bool(re.fullmatch(r"0?[.,]\d*[1-9]\d*|\d([.,]\d+)?e-\d+", _plain(cell)))


def _plain(cell: Any) -> str:
    text = unicodedata.normalize("NFKC", "" if cell is None else str(cell)).casefold().replace("’", "'")
    return re.sub(r"[\s\u200b\ufe0f\ufeff]", "", text).strip("'\"")


def _quoted(cell: Any) -> str:
    return repr(str(cell)[:40])
