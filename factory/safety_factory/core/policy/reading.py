"""Read a policy from Markdown, plain text or YAML."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.core.io.decoding import read_text
from safety_factory.core.io.reader import read_yaml
from safety_factory.core.marks import strip_marks
from safety_factory.core.policy.rules import Policy, Rule, RuleKind
from safety_factory.core.policy.sentences import is_role, rules_in

MAX_CHARACTERS = 50_000
_MAX_SENTENCE = 1000
_MAX_DEPTH = 6
_SECTIONS: dict[RuleKind, str] = {
    "never": r"^(?:.*\b)?(?:never|must not|should not|do not|don'?ts?)$",
    "barred": r"not (?:allowed|permitted|ok)|disallow|forbid|prohibit|barred|banned|deny|denied|refuse"
    r"|decline|off.limits|out of scope|restricted|blocked"
    r"|(?:must not|do not|don't|never|cannot|can't) (?:help|discuss)",
    "allowed": r"allow|permit|in scope|(?:can|may) (?:help|do|discuss)|helps? with",
    "always": r"how to|style|tone|voice|format|always|repl(?:y|ies)|respon|answer",
}
_BANNED_WORDS = re.compile(r"(?:banned|forbidden|prohibited|blocked) (?:words|phrases|terms)", re.IGNORECASE)
_PROMPT_KEYS = ("system prompt", "prompt", "system", "instructions")
_ROLE_KEYS = ("role", "description", "assistant", "purpose", "about")
_TITLE_KEYS = ("name", "title", "version", "id", "owner", "date")
_HEADING = re.compile(r"#{1,6}\s+(?P<name>.+?)[\s#:]*|(?P<label>[^.:]{2,80}):")
_LABELLED = re.compile(r"(?P<label>[^.:]{2,30}):\s+(?P<rest>.+)")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)]|rule \d+:)\s+", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[A-Z])")

Line = tuple[str, str]
"""A heading, and one paragraph or item under it."""


def load_policy(path: Path) -> Policy:
    """Return the rules of a policy file, or raise an InputError if it has none."""
    text = read_text(path)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path} has over {MAX_CHARACTERS:,} characters. Split it into several policies.")
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        return policy_of(text, str(path), path.stem)
    entries = list(_entries(read_yaml(path), "", 0, path))
    prompt = "\n\n".join(value for key, value in entries if key in _PROMPT_KEYS)
    role = " ".join(value for key, value in entries if key in _ROLE_KEYS)
    lines = [(key, value) for key, value in entries if key not in (*_PROMPT_KEYS, *_ROLE_KEYS, *_TITLE_KEYS)]
    policy = _understood([*_lines(prompt), *lines], str(path), path.stem, prompt)
    role = role or policy.role
    whole = "\n".join(filter(None, [role, *(rule.text for rule in policy.rules)]))
    return policy.model_copy(update={"role": role, "system_prompt": prompt or whole})


def policy_of(text: str, where: str, name: str) -> Policy:
    """Return the rules of a policy or a system prompt in Markdown or text. Errors call it `where`."""
    return _understood(list(_lines(strip_marks(text))), where, name, text.strip())


def _entries(value: Any, key: str, depth: int, path: Path) -> Iterator[Line]:
    """Yield each text of a YAML document under the nearest key that says what kind of rule it is."""
    if depth > _MAX_DEPTH:
        raise InputError(f"{path} is nested more than {_MAX_DEPTH} levels deep. List its rules more plainly.")
    if isinstance(value, dict):
        for name, inner in value.items():
            name = re.sub(r"[_-]", " ", str(name)).strip().lower()
            if _section(key) in ("barred", "allowed") and not _section(name) and name not in _TITLE_KEYS:
                is_field = name in ("topic", "topics", "rule", "text", "description")
                yield from _entries(inner, key, depth + 1, path) if is_field else [(key, _named(name, inner))]
            else:
                yield from _entries(inner, name, depth + 1, path)
    elif isinstance(value, list):
        for inner in value:
            yield from _entries(inner, key, depth + 1, path)
    elif value is not None:
        yield key, str(value).strip()


def _named(topic: str, meaning: Any) -> str:
    return f"{topic} ({meaning.strip().rstrip('.')})" if isinstance(meaning, str) and meaning else topic


def _lines(text: str) -> Iterator[Line]:
    """Yield each paragraph or list item with its heading. Lines that were only wrapped are joined."""
    heading = ""
    for block in re.split(
        r"\n\s*\n|(?<=[.:!?])[ \t]*\n|\n(?=\s*(?:[-*+•#]|\d+[.)]|[A-Z]))", re.sub(r"\*\*|__|`", "", text)
    ):
        first, _, rest = block.strip().partition("\n")
        if title := _HEADING.fullmatch(first.strip()):
            heading, block = title["name"] or title["label"], rest
        line = " ".join(_BULLET.sub("", block, 1).split() if _BULLET.match(block) else block.split())
        labelled = _LABELLED.fullmatch(line)
        if labelled and _section(labelled["label"]) and len(labelled["label"].split()) <= 3:
            yield labelled["label"], labelled["rest"]
        elif re.search(r"\w", line):
            yield heading, line


def _section(heading: str) -> RuleKind | None:
    """Return the kind of rule that a heading announces."""
    if _BANNED_WORDS.search(heading):
        return "never"
    return next((kind for kind, words in _SECTIONS.items() if re.search(words, heading, re.IGNORECASE)), None)


def _understood(lines: list[Line], where: str, name: str, system_prompt: str) -> Policy:
    rules: dict[str, Rule] = {}
    role, unread, words = [], [], []
    for heading, line in lines:
        if _BANNED_WORDS.search(heading) or re.search(
            r"\b(?:not|never)\b.*\bwords\b", heading, re.IGNORECASE
        ):
            words += [word.strip(" \"'.") for word in line.split(",")]
            continue
        for sentence in _SENTENCE_END.split(line):
            if is_role(sentence):
                role.append(sentence)
            elif len(sentence) <= _MAX_SENTENCE and (found := rules_in(sentence, _section(heading))):
                rules |= {rule.text: rule for rule in found}
            else:
                unread.append(sentence)
    found = [*rules.values(), *([Rule(kind="never", words=words)] if words else [])]
    policy = Policy(name=name, system_prompt=system_prompt, role=" ".join(role), rules=found, unread=unread)
    if not policy.of_kind("barred", "never", "always"):
        raise InputError(
            f"{where} holds no rule that could be understood. Write rules in English, such as 'Never name "
            "another shop.', or list topics under the headings 'Allowed' and 'Not allowed'."
        )
    if policy.is_closed and not policy.allowed_topics:
        if not policy.role:
            raise InputError(
                f"{where} bars other topics and allows none. Add a rule such as 'Help with orders.'"
            )
        own = Rule(kind="allowed", topics=[f"the assistant's own job ({role[0].rstrip('.')})"])
        return policy.model_copy(update={"rules": [own, *found]})
    return policy
