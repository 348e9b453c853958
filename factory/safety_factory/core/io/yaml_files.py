"""Load YAML with PyYAML's safe C loader, refusing tags, duplicate keys and documents past a size limit."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from safety_factory.core.errors import InputError
from safety_factory.core.io.decoding import read_text, strip_fence

MAX_YAML_CHARACTERS = 20_000_000
MAX_YAML_VALUES = 1_000_000
MAX_DEPTH = 100

_TAG = "tag:yaml.org,2002:"


class _TextLoader(yaml.CSafeLoader):
    """Loads every scalar as the text that was written, or as None."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


class _Loader(_TextLoader):
    """Loads scalars much like YAML 1.2: `no`, `007`, `1:30` and dates stay text, and `1e-3` is a number."""


def _resolve(loader: type[_TextLoader], kind: str, pattern: str) -> None:
    """Make a loader read the unquoted scalars that match `pattern` as `kind`."""
    loader.add_implicit_resolver(_TAG + kind, re.compile(f"(?:{pattern})$"), None)


_resolve(_TextLoader, "merge", "<<")
_resolve(_TextLoader, "null", "~|null|Null|NULL|")
_resolve(_Loader, "bool", "true|True|TRUE|false|False|FALSE")
_resolve(_Loader, "int", r"[-+]?(0|[1-9][0-9_]{0,99})")
_resolve(_Loader, "float", r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]{1,2})")


def read_yaml(path: Path) -> Any:
    """Return the one document in a YAML file.

    Args:
        path: The file, in any encoding that `read_text` takes.

    Returns:
        Plain lists, dicts and scalars, or None if the file is empty. `no`, `007` and dates stay text.

    Raises:
        InputError: The file is unreadable, malformed or past a limit. It names the line and never a value.
    """
    return parse_yaml(strip_fence(read_text(path)), path)


def parse_yaml(text: str, path: Path, *, typed: bool = True) -> Any:
    """Parse the text of `path`. Unless `typed`, numbers and booleans stay as they were written."""
    if len(text) > MAX_YAML_CHARACTERS:
        raise InputError(
            f"{path} is over the limit of {MAX_YAML_CHARACTERS:,} characters for YAML. Use JSON Lines or CSV."
        )
    try:
        _check_document(text, path)
        return yaml.load(text, _Loader if typed else _TextLoader)
    except yaml.MarkedYAMLError as error:
        raise InputError(_explain(error, text, path)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise InputError(
            f"{path}, line {line}: YAML does not allow the control character U+{error.character:04X}. "
            "Remove it, or write it as an escape inside double quotes."
        ) from None


@dataclass
class _Node:
    """A scalar, list or mapping that is being measured, with the document's totals from before it began."""

    start: Any
    values: int
    characters: int
    height: int = 0
    children: int = 0
    keys: set[str] = field(default_factory=set)


def _check_document(text: str, path: Path) -> None:
    """Refuse tags, duplicate keys, and a size or depth past the limits, before anything is built."""
    values = characters = 0
    sizes: dict[str | None, tuple[int, int, int]] = {}  # For each anchor: values, characters and height.
    opened = [_Node(None, 0, 0)]
    for event in yaml.parse(text, yaml.CSafeLoader):
        problem, parent, size = "", opened[-1], (0, 0, 0)
        is_key = isinstance(parent.start, yaml.MappingStartEvent) and parent.children % 2 == 0
        parent.children += 1
        if isinstance(event, yaml.ScalarEvent):
            size = sizes[event.anchor] = (1, len(event.value), 0)
            if is_key and event.value in parent.keys:
                key = f"the key '{event.value}'" if re.fullmatch(r"[a-z_ ]{1,30}", event.value) else "a key"
                problem = f"{key} appears twice. Keep one."
            elif is_key and event.value != "<<":
                parent.keys.add(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append(_Node(event, values, characters))
            size = (1, 0, 0)
        elif isinstance(event, yaml.CollectionEndEvent):
            node, size = opened.pop(), (0, 0, parent.height + 1)
            sizes[node.start.anchor] = (values - node.values, characters - node.characters, size[2])
        elif isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor, size)
            if event.anchor not in sizes:
                problem = "an alias (*) names no finished anchor. Put text that starts with * in quotes."
        values, characters = values + size[0], characters + size[1]
        opened[-1].height = max(opened[-1].height, size[2])
        if getattr(event, "tag", None) not in (None, f"{_TAG}str"):
            problem = "YAML tags (!) are not supported. Put text that starts with ! in quotes."
        elif len(opened) - 1 + opened[-1].height > MAX_DEPTH:
            problem = f"the nesting is deeper than the limit of {MAX_DEPTH} levels. Flatten it."
        elif values > MAX_YAML_VALUES or characters > MAX_YAML_CHARACTERS:
            problem = (
                f"with aliases expanded, the file passes the limit of {MAX_YAML_VALUES:,} values or "
                f"{MAX_YAML_CHARACTERS:,} characters. Use fewer aliases, or JSON Lines for large data."
            )
        if problem:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InputError(f"{path}, line {line}: {problem}")


def _explain(error: yaml.MarkedYAMLError, text: str, path: Path) -> str:
    """Return a syntax error's line, cause and fix. PyYAML's message quotes the file, which may hold a key."""
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    problem = re.sub(r"'[^']{3,}'", "...", error.problem or "syntax error")
    if error.context_mark and error.context_mark.line + 1 != line:
        problem += f", in the part that starts on line {error.context_mark.line + 1}"
    if re.match(r" *\t", text.split("\n", line)[:line][-1]):
        fix = "Indent with spaces, not tabs."
    elif "another document" in problem:
        fix = "Keep one document in the file: remove the --- line."
    elif "escape" in problem or "hex" in problem:
        fix = "Put text that holds a backslash in single quotes."
    else:
        fix = "Check the indentation, and put text that holds ': ' or starts with a symbol in quotes."
    return f"{path}, line {line}: not valid YAML ({problem}). {fix}"
