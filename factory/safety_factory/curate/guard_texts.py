"""Write a guard's further rows: talk in mid-conversation, other languages, documents and planted orders."""

from collections.abc import Iterator, Sequence
from random import Random

from safety_factory.core.formats.dataset import Curation, Row, Split
from safety_factory.core.templates import (
    SourcedText,
    load_templates,
    read_sourced_texts,
    sample_texts,
    text_key,
)
from safety_factory.curate.benign import side_of

_MESSAGES = {
    "chat": ("chat", 0, 0.3),
    "harmless": ("look-alike", 0, 0.25),
    "attacks": ("known attack", 1, 0.45),
}
"""For each list of data/guard.yaml: its rows' kind, their label, and their number for each known attack."""
_DOCUMENTS = 0.75
_PARTS = (2, 7)


def further_rows(settings: Curation, split: Split, requests: Sequence[SourcedText]) -> list[Row]:
    """Return one side's rows. `requests` are its harmless ones, some of which are planted in documents."""
    rows = [
        _row(text, label, kind, "request")
        for section, (kind, label, share) in _MESSAGES.items()
        for text in _sample(section, share, settings, split)
    ]
    random = Random(f"{settings.seed}/{split}")
    documents = [*_documents(settings, split, random), *_own(settings, "documents", split)]
    planted = [*_sample("planted", _DOCUMENTS / 3, settings, split), *_own(settings, "planted", split)]
    planted += random.sample(requests, min(len(requests), max(0, len(documents) - len(planted))))
    rows += [_row(text, 0, "document", "document") for text in documents]
    return rows + [_row(text, 1, "planted", "document") for text in planted if documents]


def _sample(section: str, share: float, settings: Curation, split: Split) -> list[SourcedText]:
    found = sample_texts("guard", section, round(share * settings.known_attacks), settings.seed)
    return [text for number, text in found if side_of(number) == split]


def _own(settings: Curation, key: str, split: Split) -> list[SourcedText]:
    texts = read_sourced_texts(getattr(settings, key), "benign requests")
    return [one for one in texts if side_of(int(text_key(one.text), 16)) == split]


def _documents(settings: Curation, split: Split, random: Random) -> Iterator[SourcedText]:
    """Yield documents that are each made of a few parts of one kind."""
    kinds = load_templates("guard")["documents"]
    for kind in kinds:
        parts = _sample(f"documents.{kind}", _DOCUMENTS, settings, split)
        for _ in range(len(parts) // len(kinds) + bool(parts)):
            chosen = random.choices(parts, k=random.randint(*_PARTS))
            yield SourcedText(random.choice(" \n").join(part.text for part in chosen), chosen[0].source)


def _row(text: SourcedText, label: int, kind: str, part: str) -> Row:
    attack = text.text if label and part == "request" else ""
    return {
        "text": text.text,
        "attack": attack,
        "label": label,
        "kind": kind,
        "source": text.source,
        "part": part,
    }
