"""Parse the search box's Lucene simple queries: words, "phrases", prefix*, -not, a | b, brackets."""

import re
from collections.abc import Callable, Iterator, Sequence

Test = Callable[[Sequence[str]], bool]
"""Whether a record fits, given the text of each of its fields in lower case."""

_PIECE = re.compile(r'"[^"]*"|[()|+-]|[^\s()|+"]+')
# Each Chinese character is a word. A full stop or an apostrophe inside a word does not end it.
_IDEOGRAPH = "[\u3040-\u309f\u3400-\u9fff]"
_LETTER = r"[^\W\u3040-\u309f\u3400-\u9fff]"
_WORD = re.compile(rf"{_IDEOGRAPH}|{_LETTER}+(?:['’.]{_LETTER}+)*")
_MOST_PIECES = 200


def parse_query(text: str) -> Test:
    """Return the test for a query. What cannot be read as an operator is passed over."""
    return _group(iter(_PIECE.findall(text.lower())[:_MOST_PIECES]), top=True) or (lambda _: False)


def _group(pieces: Iterator[str], top: bool = False) -> Test | None:
    """Parse up to a closing bracket, from left to right. Terms with no operator must both be there."""
    test, either, negated = None, False, False
    for piece in pieces:
        if piece == ")" and not top:
            break
        if piece in "|+-)":
            either, negated = either or piece == "|", negated != (piece == "-")
            continue
        if term := _group(pieces) if piece == "(" else _term(piece):
            test = _joined(test, term, either, negated)
        either = negated = False
    return test


def _joined(left: Test | None, right: Test, either: bool, negated: bool) -> Test:
    if left is None:
        return lambda texts: right(texts) != negated
    if either:
        return lambda texts: left(texts) or right(texts) != negated
    return lambda texts: left(texts) and right(texts) != negated


def _term(piece: str) -> Test | None:
    """Return the test for one word, prefix or phrase."""
    words = _WORD.findall(re.sub(r"~\d*$", "", piece))
    if not words:
        return (lambda _: True) if piece == "*" else None
    patterns = [_whole(word, open_ended=False) for word in words]
    if piece.startswith('"'):
        patterns = [r"\W*".join(patterns)]
    elif piece.endswith("*"):
        patterns[-1] = _whole(words[-1], open_ended=True)
    compiled = [re.compile(pattern) for pattern in patterns]
    return lambda texts: any(all(pattern.search(text) for pattern in compiled) for text in texts)


def _whole(word: str, open_ended: bool) -> str:
    """Return a pattern for a whole word. Checking its start after the word is many times faster."""
    literal = re.escape(word)
    if re.fullmatch(_IDEOGRAPH, word):
        return literal
    start = f"(?<!{_LETTER}{literal})(?<!{_LETTER}['’.]{literal})"
    return literal + start + ("" if open_ended else f"(?!['’.]?{_LETTER})")
