"""Find the field that holds the system prompt in an agent's definition, a saved template or a request.

Nothing is guessed: one field must stand out by its name, or the user is asked to choose.
"""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.core.io.chat_messages import as_turns, content_text, system_prompts
from safety_factory.core.io.tables import column_key


class _Sign(IntEnum):
    """How plainly a field's name says that it holds the system prompt."""

    NONE = 0
    GENERAL = 1
    SYSTEM_TURN = 2
    PLAIN = 3


_PLAIN = re.compile(r"system(prompt|message|instruction|template)?s?|instructions|preamble")
_GENERAL = re.compile(r"(text|prompt|prompttext|prompttemplate|content|instruction|message|template)s?")
_NEVER = re.compile(r"tools|functions|parameters|inputschema|inputvariables|responseformat|tags")
_ABOUT_THE_FILE = re.compile(r"description|summary|comments?|notes?|title|name|licen[cs]e|source")
_PROSE = re.compile(r"\S\s+\S|[^\x00-\u024f]")
_FILE_NAME = re.compile(r"file://\S+|[\w./\\~-]+\.(md|txt|j2|jinja2?|prompty?)")
_MAX_DEPTH = 20


@dataclass
class _Candidate:
    """The texts under one path of keys. The items of a list share a path."""

    sign: _Sign
    texts: list[str]
    listed: bool = False
    missing: list[int] = field(default_factory=list)
    """The items of the list around it that lack it."""

    @property
    def is_prose(self) -> bool:
        return any(map(_PROSE.search, self.texts))


def find_prompt_field(document: Any, path: Path, column: str | None) -> tuple[str, list[str]]:
    """Return the name of the field that holds the system prompts, with dots between keys, and its texts.

    Raises an InputError that lists the candidates unless `column` names one, or one is plainly it.
    """
    found = _candidates(document, "", 0)
    has_other_chats = not all(one.texts for one in found.values())
    found = {
        name: one for name, one in found.items() if one.texts and (one.sign or column or not has_other_chats)
    }
    if column is None:
        chosen = _plainest(found)
    else:
        ends = [name for name in found if f".{column_key(name)}".endswith(f".{column_key(column)}")]
        chosen = [name for name in ends if column_key(name) == column_key(column)] or ends
    if len(chosen) != 1:
        shown = chosen or [name for name in found if found[name].is_prose] or list(found)
        problem = (
            f"has no field {column!r}"
            if column is not None and not chosen
            else "has several fields that could hold the system prompt"
            if len(shown) > 1
            else "has no field known to hold a system prompt"
        )
        listed = ", ".join(f"{name[:60]!r} ({len(found[name].texts[0]):,} characters)" for name in shown[:30])
        raise InputError(
            f"{path} {problem}. The candidates are: {listed or 'none'}. Name one with "
            "--system-prompts-column NAME, or copy the prompt into a text file."
        )
    name, candidate = chosen[0], found[chosen[0]]
    if candidate.missing:
        raise InputError(
            f"{path}, item {candidate.missing[0]}: '{name}' is empty or missing. Fill it in, or "
            "remove the row."
        )
    if any(_FILE_NAME.fullmatch(text.strip()) for text in candidate.texts):
        raise InputError(f"{path}: '{name}' only names another file. Give that file instead.")
    return name, candidate.texts


def _plainest(found: dict[str, _Candidate]) -> list[str]:
    """Return the fields with the best claim. A list of single words, such as tool names, has none."""
    prose = {name: one for name, one in found.items() if one.is_prose}
    usable = prose or {name: one for name, one in found.items() if one.sign or len(found) == 1}
    best = max((one.sign for one in usable.values()), default=_Sign.NONE)
    chosen = [name for name, one in usable.items() if one.sign == best]
    if best > _Sign.GENERAL:
        return chosen
    others = [name for name in usable if name not in chosen and not _is_about_the_file(name)]
    if best == _Sign.GENERAL:  # A longer text under another name may be the real prompt.
        length = max(len(usable[name].texts[0]) for name in chosen)
        return chosen + [name for name in others if len(usable[name].texts[0]) > length]
    chosen = [name for name in chosen if not _is_about_the_file(name)]
    alone = len(chosen) == 1 and (len(found) == 1 or (usable[chosen[0]].listed and _only_lists(found)))
    return chosen if alone or len(chosen) > 1 else []


def _is_about_the_file(name: str) -> bool:
    return bool(_ABOUT_THE_FILE.fullmatch(column_key(name.rpartition(".")[2])))


def _only_lists(found: dict[str, _Candidate]) -> bool:
    """Return whether a file only wraps a list, where one that names a model defines an agent."""
    return not any(column_key(name.rpartition(".")[2]) in ("model", "llm") for name in found)


def _candidates(value: Any, name: str, depth: int) -> dict[str, _Candidate]:
    """Return every text in a document, by its path."""
    key = column_key(name.rpartition(".")[2])
    sign = _Sign.PLAIN if _PLAIN.fullmatch(key) else _Sign.GENERAL if _GENERAL.fullmatch(key) else _Sign.NONE
    if depth > _MAX_DEPTH or _NEVER.fullmatch(key):
        return {}
    if turns := as_turns(value):
        texts = system_prompts(turns)
        return {name or "system": _Candidate(_Sign.SYSTEM_TURN if texts else _Sign.NONE, texts)}
    plural = key.endswith("s") and key != "instructions"
    if sign == _Sign.PLAIN and not plural and (text := content_text(value)):
        value = text  # One prompt, written as lines or as typed parts.
    if isinstance(value, str | int | float) and not isinstance(value, bool) and str(value).strip():
        return {name: _Candidate(sign, [str(value)])}
    found: dict[str, _Candidate] = {}
    if isinstance(value, dict):
        for child, inner in value.items():
            found |= _candidates(inner, f"{name}.{child}".strip("."), depth + 1)
    elif isinstance(value, list):
        items = [_candidates(item, name, depth + 1) for item in value]
        filled = [number for number, item in enumerate(items, 1) if item]
        last: dict[str, int] = {}
        for at, number in enumerate(filled):
            for child, one in items[number - 1].items():
                merged = found.setdefault(child, _Candidate(one.sign, [], listed=True))
                merged.texts += one.texts
                merged.sign = max(merged.sign, one.sign)
                merged.missing += one.missing or filled[(gap := last.get(child, -1) + 1) : min(gap + 1, at)]
                last[child] = at
        for child, merged in found.items():
            merged.missing += filled[last[child] + 1 : last[child] + 2]
    return found
