"""Separating a model's inline reasoning from its answer."""

import re

_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)


def split_reasoning(text: str) -> tuple[str, str]:
    """Return (answer, reasoning) for text that may hold `<think>` blocks.

    The opening tag is missing when the chat template wrote it, and the closing tag when the reply was cut
    off. Only the tags are dropped, so whatever the model wrote is in one part or the other. Text with no
    tag comes back untouched.
    """
    answer: list[str] = []
    reasoning: list[str] = []
    position, inside = 0, False
    for tag in _TAG.finditer(text):
        closing = bool(tag[1])
        thought = inside or (closing and position == 0)
        (reasoning if thought else answer).append(text[position : tag.start()])
        position, inside = tag.end(), not closing
    if position == 0:
        return text, ""
    (reasoning if inside else answer).append(text[position:])
    return "".join(answer).strip(), "\n\n".join(filter(None, map(str.strip, reasoning)))
