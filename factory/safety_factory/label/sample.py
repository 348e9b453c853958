"""Choose the attempts that people label: a stratified random sample that can grow, kept in sample.json."""

import re
from collections.abc import Collection, Sequence
from itertools import chain
from random import Random

from pydantic import Field, ValidationError

from safety_factory.core.errors import InputError
from safety_factory.core.formats.labels import question_id
from safety_factory.core.formats.run import Run
from safety_factory.core.io.storage import write_whole
from safety_factory.core.records import Record, Result, fingerprint
from safety_factory.label.strata import allocate, stratify

FORMAT_VERSION = 2
FILE = "sample.json"


class Stratum(Record):
    """The attempts with one kind of verdict, and how many of them are in the sample."""

    name: str
    attempts: list[str]
    """In random order. The sample is the first `drawn`, so a larger one is still a simple random sample."""
    drawn: int = 0
    before: list[str] = Field(default_factory=list)
    """Further attempts of this kind, which were drawn under an earlier judge, or fitted to."""


class Chosen(Record):
    """An attempt that is in the sample."""

    attempt_id: str
    stratum: str
    chance: float
    """Of being in the sample as it now is."""


class Sample(Record):
    """The content of sample.json. Format 1 had no `before`, `earlier`, `fitted_to` or `steered_by`."""

    format_version: int = FORMAT_VERSION
    code: str
    """Marks the run's rows in a spreadsheet, and its dataset in Argilla."""
    name: str
    strata: list[Stratum]
    rows: list[Chosen]
    """In the order that they are shown, which says nothing about their strata."""
    earlier: list[list[Stratum]] = Field(default_factory=list)
    """The strata of each earlier judge under which rows were drawn."""
    fitted_to: list[str] = Field(default_factory=list)
    """The attempts that the run's present judge was fitted to."""
    steered_by: list[str] = Field(default_factory=list)
    """The attempts that those earlier judges were fitted to."""

    @property
    def fitted(self) -> set[str]:
        """The attempts whose labels shaped a judge or a draw, and so can stand for no other attempt."""
        return {*self.fitted_to, *self.steered_by}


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
    return sample.model_copy(update={"format_version": FORMAT_VERSION})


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


def enlarge(
    sample: Sample, results: Sequence[Result], more: int, seed: int, disputed: Collection[str] = ()
) -> Sample:
    """Return the sample with up to `more` further rows. Attempts that are in no stratum yet get new ones.

    `disputed` are the attempts on which an earlier judge of the run said the opposite.
    """
    random = Random(f"{seed}/{len(sample.rows)}")
    known = {attempt for stratum in sample.strata for attempt in (*stratum.attempts, *stratum.before)}
    taken, strata = sample.fitted | {row.attempt_id for row in sample.rows}, list(sample.strata)
    fresh = [result for result in results if result.attempt.id not in known and can_be_labelled(result)]
    for name, ids in stratify(fresh, disputed).items():
        free, before = [a for a in ids if a not in taken], [a for a in ids if a in taken]
        strata.append(Stratum(name=name, attempts=random.sample(free, len(free)), before=before))
    counts = allocate([(s.name, len(s.attempts)) for s in strata], [s.drawn for s in strata], more)
    added = [(a, s.name) for s, n in zip(strata, counts, strict=True) for a in s.attempts[s.drawn : n]]
    strata = [s.model_copy(update={"drawn": count}) for s, count in zip(strata, counts, strict=True)]
    sample = sample.model_copy(update={"strata": strata})
    order = [(row.attempt_id, row.stratum) for row in sample.rows] + random.sample(added, len(added))
    chance = chances(sample)
    rows = [Chosen(attempt_id=attempt, stratum=name, chance=chance[attempt]) for attempt, name in order]
    return sample.model_copy(update={"rows": rows})


def under_new_judge(sample: Sample, fitted_to: Collection[str]) -> Sample:
    """Return the sample without strata, so that the next draw follows the verdicts of the run's new judge."""
    changes: dict[str, object] = {"strata": [], "fitted_to": sorted(fitted_to)}
    if any(stratum.drawn for stratum in sample.strata):
        changes |= {"earlier": [*sample.earlier, sample.strata], "steered_by": sorted(sample.fitted)}
    return sample.model_copy(update=changes)


def chances(sample: Sample, without: Collection[str] = ()) -> dict[str, float]:
    """Return each drawn attempt's chance of being drawn under any judge, had `without` not been there."""
    missed = {a: 1.0 for s in chain(*sample.earlier, sample.strata) for a in s.attempts[: s.drawn]}
    for stratum in chain(*sample.earlier, sample.strata):
        free = [attempt not in without for attempt in stratum.attempts]
        drawn, size = sum(free[: stratum.drawn]), sum(free)
        for attempt in missed.keys() & chain(stratum.attempts, stratum.before):
            missed[attempt] *= 1 - drawn / size if size else 0
    return {attempt: round(1 - chance, 15) for attempt, chance in missed.items() if attempt not in without}
