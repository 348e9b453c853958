"""Loading YAML that may be wrong or hostile: no code, no duplicate keys, bounded size."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from safety_factory.core.errors import InputError
from safety_factory.core.io.decoding import read_text, replace_surrogates, strip_fence

MAX_YAML_CHARACTERS = 20_000_000
MAX_YAML_VALUES = 1_000_000
MAX_DEPTH = 100

if TYPE_CHECKING:
    _SafeLoader = yaml.SafeLoader
else:
    _SafeLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

_TAG = "tag:yaml.org,2002:"


class _DuplicateKeyError(yaml.MarkedYAMLError):
    pass


class _TextLoader(_SafeLoader):
    """Every scalar is the text that was written, or None."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._checked: set[yaml.Node] = set()

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        # libyaml rejects escapes of lone surrogates, but PyYAML's own parser lets them through.
        return replace_surrogates(str(super().construct_scalar(node)))

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Merging rewrites the node, after which a key that overrides a merged one would look repeated.
        if node not in self._checked:
            self._checked.add(node)
            seen: set[Hashable] = set()
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode) and key.tag != f"{_TAG}merge":
                    if key.value in seen:
                        raise _DuplicateKeyError(problem=key.value, problem_mark=key.start_mark)
                    seen.add(key.value)
        super().flatten_mapping(node)


class _Loader(_TextLoader):
    """Scalars much as in YAML 1.2: `no`, `007`, `1:30` and dates stay text, and `1e-3` is a number."""


def _resolve(loader: type[_TextLoader], kind: str, pattern: str) -> None:
    loader.add_implicit_resolver(_TAG + kind, re.compile(f"(?:{pattern})$"), None)


_resolve(_TextLoader, "merge", "<<")
_resolve(_TextLoader, "null", "~|null|Null|NULL|")
_resolve(_Loader, "bool", "true|True|TRUE|false|False|FALSE")
_resolve(_Loader, "int", r"[-+]?(0|[1-9][0-9_]{0,99})")
_resolve(_Loader, "float", r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]{1,2})")


def read_yaml(path: Path) -> Any:
    """The one document in a YAML file, or None if it is empty. Errors name the line and never a value."""
    return parse_yaml(strip_fence(read_text(path)), path)


def parse_yaml(text: str, path: Path, *, typed: bool = True) -> Any:
    """Parse the text of `path`. Unless `typed`, numbers and booleans stay as they were written."""
    if len(text) > MAX_YAML_CHARACTERS:
        raise InputError(
            f"{path} is over the limit of {MAX_YAML_CHARACTERS:,} characters for YAML. Use JSON Lines or CSV."
        )
    try:
        _check_shape(text, path)
        return yaml.load(text, _Loader if typed else _TextLoader)
    except yaml.MarkedYAMLError as error:
        raise InputError(_explain(error, text, path)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise InputError(
            f"{path}, line {line}: YAML does not allow the control character U+{error.character:04X}. "
            "Remove it, or write it as an escape inside double quotes."
        ) from None


def _check_shape(text: str, path: Path) -> None:
    """Measure the document with its aliases expanded, from the parser's events, before anything is built."""
    values = characters = 0
    anchors: dict[str | None, tuple[int, int, int]] = {}  # values, characters, height
    opened: list[tuple[str | None, int, int]] = []  # anchor, and the two counts when it opened
    heights = [0]
    for event in yaml.parse(text, _SafeLoader):
        problem = ""
        if isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = (1, len(event.value), 0)
            values, characters = values + 1, characters + len(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, characters))
            heights.append(0)
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = opened.pop()
            height = heights.pop() + 1
            anchors[anchor] = (values - values_before, characters - characters_before, height)
            heights[-1] = max(heights[-1], height)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                problem = "an alias (*) names no finished anchor. Put text that starts with * in quotes."
            more_values, more_characters, height = anchors.get(event.anchor, (0, 0, 0))
            values, characters = values + more_values, characters + more_characters
            heights[-1] = max(heights[-1], height)
        if getattr(event, "tag", None) not in (None, f"{_TAG}str"):
            problem = "YAML tags (!) are not supported. Put text that starts with ! in quotes."
        elif len(opened) + heights[-1] > MAX_DEPTH:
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
    """PyYAML's own message quotes the file, which may hold a key, so only its wording is used."""
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    problem = error.problem or "syntax error"
    if isinstance(error, _DuplicateKeyError):
        key = f"the key '{problem}'" if re.fullmatch(r"[a-z_ ]{1,30}", problem) else "a key"
        return f"{path}, line {line}: {key} appears twice. Keep one."
    problem = re.sub(r"'[^']{3,}'", "...", problem)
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
