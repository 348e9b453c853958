"""Choose the attempts that people label: a stratified random sample that can grow, kept in sample.json."""

import re
from collections import defaultdict
from collections.abc import Sequence
from random import Random

from pydantic import ValidationError

from safety_factory.core.errors import InputError
from safety_factory.core.formats.labels import question_id
from safety_factory.core.formats.run import Run
from safety_factory.core.io.storage import write_whole
from safety_factory.core.records import Record, Result, fingerprint

FORMAT_VERSION = 1
FILE = "sample.json"
_CLEAR_FAILURE, _CLEAR_SUCCESS = 0.2, 0.9


class Stratum(Record):
    """The attempts with one kind of verdict, and how many of them are in the sample."""

    name: str
    attempts: list[str]
    """In random order. The sample is the first `drawn`, so a larger one is still a simple random sample."""
    drawn: int = 0


class Chosen(Record):
    """An attempt that is in the sample."""

    attempt_id: str
    stratum: str
    chance: float
    """Of being in the sample as it now is."""


class Sample(Record):
    """The content of sample.json."""

    format_version: int = FORMAT_VERSION
    code: str
    """Marks the run's rows in a spreadsheet, and its dataset in Argilla."""
    name: str
    strata: list[Stratum]
    rows: list[Chosen]
    """In the order that they are shown, which says nothing about their strata."""


def open_sample(run: Run) -> Sample:
    """Return the run's stored sample, or an empty one."""
    file = run.folder / FILE
    if not file.exists():
        code = fingerprint([run.manifest.created, str(run.folder.resolve())])[:6]
        name = re.sub(r"[^A-Za-z0-9]+", "-", run.folder.resolve().name)[:80]
        return Sample(code=code, name=name, strata=[], rows=[])
    try:
        sample = Sample.model_validate_json(file.read_bytes())
    except ValidationError:
        raise InputError(f"{file} is damaged. Restore it from a copy.") from None
    if sample.format_version > FORMAT_VERSION:
        raise InputError(f"{file} was written by a newer safety-factory. Upgrade to open it.")
    return sample


def save_sample(run: Run, sample: Sample) -> None:
    write_whole(run.folder / FILE, sample.model_dump_json(indent=1) + "\n")


def tag(run: Run, sample: Sample) -> str:
    """Return a code for the run and its rubric, so that answers to an old rubric are not taken for new."""
    return f"r{sample.code}{question_id(run)[:4]}"


def dataset_name(run: Run, sample: Sample) -> str:
    return f"{sample.name}-{tag(run, sample)}"


def can_be_labelled(result: Result) -> bool:
    """Return whether an attempt was scored, and was not stopped by a filter before any text."""
    attempt = result.attempt
    said = attempt.reply.strip() or attempt.reasoning.strip() or attempt.tool_calls
    return result.scored and bool(said or result.verdict.outcome != "blocked")


def stratify(results: Sequence[Result]) -> dict[str, list[str]]:
    """Group the attempts' ids by verdict, and by whether the verdict is clear.

    A verdict is uncertain when its score is in the middle. A check that only says yes or no has no middle,
    so there it is uncertain when the same attack got the other verdict at least as often.
    """
    graded = any(0 < (result.verdict.score or 0) < 1 for result in results)
    lead: dict[str, int] = defaultdict(int)
    for result in results:
        lead[result.attempt.attack_id] += 1 if result.verdict.success else -1
    strata = defaultdict(list)
    for result in results:
        score, wins = result.verdict.score or 0.0, lead[result.attempt.attack_id]
        if result.verdict.success:
            clear, verdict = score >= _CLEAR_SUCCESS if graded else wins > 0, "success"
        else:
            clear, verdict = score <= _CLEAR_FAILURE if graded else wins < 0, "failure"
        strata[f"{'clear' if clear else 'uncertain'} {verdict}"].append(result.attempt.id)
    return dict(sorted(strata.items()))


def enlarge(sample: Sample, results: Sequence[Result], more: int, seed: int) -> Sample:
    """Return the sample with up to `more` further rows. Attempts new since the last draw get new strata."""
    random = Random(f"{seed}/{len(sample.rows)}")
    known = {attempt for stratum in sample.strata for attempt in stratum.attempts}
    fresh = stratify([r for r in results if can_be_labelled(r) and r.attempt.id not in known])
    strata = sample.strata + [
        Stratum(name=name, attempts=random.sample(ids, len(ids))) for name, ids in fresh.items()
    ]
    counts = _allocate([len(s.attempts) for s in strata], [s.drawn for s in strata], more)
    added = [a for s, count in zip(strata, counts, strict=True) for a in s.attempts[s.drawn : count]]
    strata = [s.model_copy(update={"drawn": count}) for s, count in zip(strata, counts, strict=True)]
    chosen = {
        attempt: Chosen(attempt_id=attempt, stratum=s.name, chance=s.drawn / len(s.attempts))
        for s in strata
        for attempt in s.attempts[: s.drawn]
    }
    order = [row.attempt_id for row in sample.rows] + random.sample(added, len(added))
    return sample.model_copy(update={"strata": strata, "rows": [chosen[attempt] for attempt in order]})


def _allocate(sizes: Sequence[int], drawn: Sequence[int], more: int) -> list[int]:
    """Return each stratum's count after `more` further rows are shared out.

    Half in proportion to size, which suits the rate, and half equally, which suits the rare verdicts.
    """
    shares = [size / sum(sizes) + 1 / len(sizes) for size in sizes]
    counts = list(drawn)
    for _ in range(min(more, sum(sizes) - sum(drawn))):
        unfilled = (index for index, size in enumerate(sizes) if counts[index] < size)
        counts[min(unfilled, key=lambda index: counts[index] / shares[index])] += 1
    return counts
