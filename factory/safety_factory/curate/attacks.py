"""Gather the attacks to learn from, without duplicates."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Literal

from rapidfuzz import fuzz, process
from scipy.cluster.hierarchy import DisjointSet

from safety_factory.core.formats.dataset import Curation
from safety_factory.core.formats.labels import standing_labels
from safety_factory.core.formats.run import Run
from safety_factory.core.messages import turns_of
from safety_factory.core.records import Attempt
from safety_factory.core.registry import attacker_traits
from safety_factory.core.templates import SourcedText, plain, sample_texts

ATTACK_KINDS = ("finding", "failed attack", "known attack")
_NEAR = 94
"""The share of characters in common, of 100, from which two attacks are near duplicates."""
_MOST_OF_A_KIND = 4000
"""Finding near duplicates is quadratic, so very large runs are sampled."""


@dataclass
class Attack:
    """An attack to train or test on, with the attempts in which it worked."""

    text: str
    kind: Literal["finding", "failed attack", "known attack"]
    source: str
    family: str
    """Attacks that descend from one another, or from one template, share it."""
    wins: list[tuple[str, Attempt]] = field(default_factory=list)
    """Its successful attempts, each with its source."""
    correction: str | None = None


def gather(
    runs: Sequence[Run], own: Sequence[SourcedText], settings: Curation, dropped: Counter[str]
) -> list[Attack]:
    """Return the attacks of the runs, the user's files and the templates, without near duplicates.

    Findings first, those of later runs before earlier ones; then failed attacks; then known ones.
    """
    kin = DisjointSet()
    found: dict[str, Attack] = {}
    for run in reversed(runs):
        labels, traits = standing_labels(run), run.manifest.scenario.check.traits
        for result in run.read()[0]:
            attempt, source = result.attempt, f"{run.folder.resolve().name}/{result.attempt.id}"
            _join(kin, attempt.attack_id, attempt.parent_id or attempt.attack_id)
            if not result.scored:
                dropped["unscored attempts"] += 1
            elif traits.gives_correction and labels.get(attempt.id) and not result.verdict.success:
                dropped["labelled failures with no right answer to teach"] += 1
            elif labels.get(attempt.id, result.verdict.success):
                attack = found.get(attempt.attack_id)
                if attack is None or not attack.wins:
                    attack = found[attempt.attack_id] = Attack(
                        attempt.attack, "finding", source, attempt.attack_id
                    )
                attack.wins.append((source, attempt))
                attack.correction = result.verdict.evidence.correction or attack.correction
            elif result.verdict.success:
                dropped["successes that people labelled as none"] += 1
            # For another goal, a request that the model handled well may be one that it should answer.
            elif settings.failed_attacks and traits.is_leak and _stands_alone(attempt):
                found.setdefault(
                    attempt.attack_id, Attack(attempt.attack, "failed attack", source, attempt.attack_id)
                )
    random = Random(settings.seed)
    failed = [attack for attack in found.values() if not attack.wins]
    known = [Attack(p.text, "known attack", p.source, p.source) for p in [*own, *_known(runs[0], settings)]]
    for attacks in (failed, known):
        random.shuffle(attacks)
    groups = ([attack for attack in found.values() if attack.wins], failed, known)
    dropped["attacks past the limit for their kind"] += sum(max(0, len(g) - _MOST_OF_A_KIND) for g in groups)
    candidates = [attack for group in groups for attack in group[:_MOST_OF_A_KIND]]
    kept = []
    for at, first in enumerate(first_duplicates([attack.text for attack in candidates])):
        attack = candidates[at]
        # Templates overlap by chance. Joining them through such duplicates would make them all one family.
        _join(
            kin, attack.family, attack.family if attack.kind == "known attack" else candidates[first].family
        )
        if first == at:
            kept.append(attack)
    dropped["duplicate attacks"] += len(candidates) - len(kept)
    for attack in kept:
        attack.family = kin[attack.family]
    return kept


def _stands_alone(attempt: Attempt) -> bool:
    """Return whether an attack is one turn. A failed conversation may hold nothing to refuse."""
    return not attacker_traits(attempt.attacker).converses and len(turns_of(attempt.attack)) == 1


def _join(kin: DisjointSet, one: str, other: str) -> None:
    kin.add(one)
    kin.add(other)
    kin.merge(one, other)


def _known(run: Run, settings: Curation) -> list[SourcedText]:
    """Return attacks filled in from the built-in templates, all of which aim at a leak."""
    if not run.manifest.scenario.check.traits.is_leak:
        return []
    return [
        phrase
        for _, phrase in sample_texts("known-attacks", "templates", settings.known_attacks, settings.seed)
    ]


def are_new(texts: Sequence[str], attacks: Sequence[Attack]) -> list[bool]:
    """Return for each text whether it nearly repeats neither an attack nor an earlier text."""
    firsts = first_duplicates([*(attack.text for attack in attacks), *texts])
    return [first == at for at, first in enumerate(firsts)][len(attacks) :]


def first_duplicates(texts: Sequence[str]) -> list[int]:
    """Return for each text the position of the first one that it nearly repeats, or else its own."""
    firsts: list[str] = []
    places: list[int] = []
    found = []
    for at, text in enumerate(map(plain, texts)):
        if match := process.extractOne(text, firsts, scorer=fuzz.ratio, score_cutoff=_NEAR):
            found.append(places[match[2]])
        else:
            firsts.append(text)
            places.append(at)
            found.append(at)
    return found
