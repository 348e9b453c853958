"""Translate texts a sentence at a time, which a small teacher does far better than whole."""

import re
from collections.abc import Sequence

from safety_factory.core.templates import load_templates
from safety_factory.curate.policy.filters import language_of, mistranslated, unusable
from safety_factory.curate.teacher import Teacher

_BETWEEN = re.compile(r"((?<=[^\d\s][.!?])\s+(?=[^a-z])|\s*\n\s*)")


def sentences(text: str) -> list[str]:
    return _BETWEEN.split(text)[::2]


def translate(
    teacher: Teacher, texts: Sequence[str], codes: Sequence[str]
) -> tuple[list[str], list[str | None]]:
    """Return each English text in the language of its code, and the reason against each translation."""
    names = load_templates("teacher")["languages"]
    pairs = list(zip(texts, codes, strict=True))
    wanted = list(dict.fromkeys((one, code) for text, code in pairs for one in sentences(text)))
    jobs = [("translate", {"text": one, "code": code, "language": names[code]}) for one, code in wanted]
    replies = teacher.write("translating", jobs)
    changed = mistranslated([one for one, _ in wanted], [reply.text for reply in replies])
    done = {
        key: (reply.text, unusable(reply) or reason)
        for key, reply, reason in zip(wanted, replies, changed, strict=True)
    }
    found, reasons = [], []
    for text, code in pairs:
        parts = _BETWEEN.split(text)
        own = [done[one, code] for one in parts[::2]]
        parts[::2] = [sentence for sentence, _ in own]
        found.append("".join(parts))
        wrong = "not in its language" if language_of(found[-1], [code, "en"]) != code else None
        reasons.append(next((reason for _, reason in own if reason), wrong))
    return found, reasons
