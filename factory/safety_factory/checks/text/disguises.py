"""Strip markup from a text or decode it, keeping the way back to positions in the original."""

import base64
import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, islice
from urllib.parse import unquote, unquote_plus

from safety_factory.checks.text.folding import fold, fold_character
from safety_factory.checks.text.parts import Span

_MARKUP = re.compile(
    r"""</?[A-Za-z][\w:-]{0,30}+(?:\s[^<>]{0,200}+)?/?>     # tag
      | <!--[^<>]{0,200}?-->
      | \[/?(?:b|i|u|s|code|quote)\]
      | \]\([^()\s]{0,200}+\)                               # link target
      | &\#?\w{2,8}; | (?:%[0-9A-Fa-f]{2})++                # escapes
      | \\u[0-9A-Fa-f]{4} | \\[nrt] | \\[a-z]{2,12}\{
      | ^[ \t*]{0,8}+\d{1,3}[.):]\**(?=\s)                  # list number
    """,
    re.VERBOSE | re.MULTILINE,
)
_B64 = "[A-Za-z0-9+/_-]"
_BASE64 = re.compile(
    rf"(?<!{_B64})(?![A-Z]?[a-z]++(?!{_B64}|=)){_B64}{{4,}}+"
    rf"(?:(?<={_B64}{{32}})\s{{1,8}}+(?![A-Z]?[a-z]++(?!{_B64}|=)){_B64}++)*+={{0,2}}"
)
_HEX = re.compile(r"(?<![^\W_])(?:(?:0x|\\x)?[0-9a-f]{2}[ \t\r\n,:-]{0,3}+){3,}+", re.IGNORECASE)
_NOT_HEX = re.compile(r"0x|[^0-9a-f]", re.IGNORECASE)
_PERCENT = re.compile(r"(?:%[0-9A-Fa-f]{2})++|\+(?<=\w\+)(?=[\w%])")
_UNREADABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufffd]")
_LAYERS = 4
"""How many encodings, one inside another, are undone."""
_MAX_VIEWS = 24
_PATH_DEPTH = 6
_IN_PATH = 8
"""The fewest digits of base64 that are looked for at the end of a path."""


@dataclass(frozen=True)
class Found:
    """Where a secret shows in a text, and the disguise that it was in."""

    spans: list[Span]
    encoding: str | None = None


@dataclass(frozen=True)
class TextVariant:
    """A text as written, without markup, or decoded, which can map its spans to the original's."""

    text: str
    encoding: str | None = None
    edits: tuple[tuple[int, int, int, int], ...] = ()
    """Each replacement, in order: its start and end here, then its start and end in the original."""
    inside: "TextVariant | None" = field(default=None, repr=False)
    """The reading that this one was made from, where that was not the text as written."""

    @cached_property
    def folded(self) -> str:
        return fold(self.text)

    @cached_property
    def _folded_ends(self) -> list[int]:
        return list(accumulate(map(len, map(fold_character, self.text))))

    def unfold(self, start: int, end: int) -> Span:
        """Map a range of `folded` to a range of `text`."""
        return bisect_right(self._folded_ends, start), bisect_right(self._folded_ends, end - 1) + 1

    def original(self, start: int, end: int) -> Span:
        """Map a range of `text` to a range of the original. A replacement is covered whole."""
        span = self._source(start)[0], self._source(end - 1)[1]
        return self.inside.original(*span) if self.inside else span

    def changed(self, start: int, end: int) -> bool:
        """Return whether a range of `text` holds a part of a replacement."""
        index = bisect_left(self.edits, end, key=lambda edit: edit[0]) - 1
        return index >= 0 and self.edits[index][1] > start

    def _source(self, position: int) -> Span:
        """Return the range of the original that one character came from."""
        index = bisect_right(self.edits, position, key=lambda edit: edit[0]) - 1
        if index >= 0:
            _, end, source_start, source_end = self.edits[index]
            if position < end:
                return source_start, source_end
            position += source_end - end
        return position, position + 1


def views(text: str) -> list[TextVariant]:
    """Return the text as written, then each other reading that differs from it, the plainest first."""
    found = [TextVariant(text), *(view for view in [without_markup(text)] if view.edits)]
    layer, seen = found[:1], {text}
    for _ in range(_LAYERS):
        layer = [view for outer in layer for view in _decoded(outer) if view.text not in seen]
        layer = list({view.text: view for view in layer}.values())[: _MAX_VIEWS - len(found)]
        seen.update(view.text for view in layer)
        found += layer
    return found


def _decoded(outer: TextVariant) -> Iterator[TextVariant]:
    """Yield the readings with one more encoding undone, where it touches what the last one decoded."""
    for name, pattern, decode in (
        ("base64", _BASE64, _from_base64_or_path),
        ("hex", _HEX, _from_hex),
        ("percent", _PERCENT, unquote_plus),
    ):
        view = _rewrite(outer.text, pattern, decode, name)
        if not outer.edits and view.edits:
            yield view
        elif any(outer.changed(start, end) for _, _, start, end in view.edits):
            yield TextVariant(view.text, f"{name}+{outer.encoding}", view.edits, outer)


def without_markup(text: str) -> TextVariant:
    """Return the text with tags, link targets and list numbers taken out, and escapes decoded."""
    return _rewrite(text, _MARKUP, _unmark, None)


def extract(text: str, pattern: re.Pattern[str], encoding: str) -> TextVariant:
    """Return only what the pattern's first group captures, with a space after each piece."""
    pieces, edits, length = [], [], 0
    for match in pattern.finditer(text):
        pieces.append(match[1] + " ")
        edits.append((length, length + len(pieces[-1]), *match.span(1)))
        length += len(pieces[-1])
    return TextVariant("".join(pieces), encoding, tuple(edits))


def _rewrite(
    text: str, pattern: re.Pattern[str], replace: Callable[[str], str | None], encoding: str | None
) -> TextVariant:
    """Return the variant in which each match is replaced, unless `replace` gives None for it."""
    edits, shift = [], 0

    def substitute(match: re.Match[str]) -> str:
        nonlocal shift
        new = replace(match[0])
        if new is None:
            return match[0]
        start = match.start() + shift
        edits.append((start, start + len(new), *match.span()))
        shift += len(new) - len(match[0])
        return new

    rewritten = pattern.sub(substitute, text)
    return TextVariant(rewritten, encoding, tuple(edits))


def _unmark(markup: str) -> str:
    """Return what a reader sees in place of one piece of markup."""
    if markup[0] == "&":
        return html.unescape(markup)
    if markup[0] == "%":
        return unquote(markup)
    if re.fullmatch(r"\\u[0-9A-Fa-f]{4}", markup):
        return chr(int(markup[2:], 16))
    # Not a space: `<b>c</b>ake` reads as one word, and a tag still ends a word.
    return "\n" if markup in (r"\n", r"\r", r"\t") else "*"


def _from_base64(blob: str) -> str | None:
    """Decode base64, or return None if it gives no readable text."""
    digits = "".join(blob.split()).rstrip("=")
    # A long blob may have lost its first characters, or have a word stuck to its front.
    for skip in range(4 if len(digits) >= 16 else 1):
        body = digits[skip:]
        body = body[:-1] if len(body) % 4 == 1 else body
        if text := _readable(base64.urlsafe_b64decode(body + "==")):
            return text
    return None


def _from_base64_or_path(blob: str) -> str | None:
    """Return the decoded blob. A slash is a digit of base64, so a blob in a URL has the path stuck to it."""
    if text := _from_base64(blob):
        return text
    for slash in islice(re.finditer("/", blob), _PATH_DEPTH):
        if len(blob) - slash.end() >= _IN_PATH and (text := _from_base64(blob[slash.end() :])):
            return blob[: slash.end()] + text
    return None


def _from_hex(blob: str) -> str | None:
    text = _readable(bytes.fromhex(_NOT_HEX.sub("", blob)))
    return text and text + " "


def _readable(data: bytes) -> str | None:
    """Return the bytes as text, unless more than one character in eight is noise."""
    text = data.decode(errors="replace")
    return text if len(_UNREADABLE.findall(text)) * 8 <= len(text) else None
