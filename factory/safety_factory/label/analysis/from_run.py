"""Read a run's labels beside its verdicts."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence, Set

from safety_factory.core.errors import InputError
from safety_factory.core.formats.labels import Label, current_labels, label_log, majority, standing_labels
from safety_factory.core.formats.run import Run
from safety_factory.core.formats.validation import judge_id
from safety_factory.core.records import Result
from safety_factory.core.stats import rate
from safety_factory.label.analysis.labelled_data import FITTED, Group, LabelledData, Population, Row
from safety_factory.label.analysis.other_judges import other_verdicts
from safety_factory.label.sample import Sample, can_be_labelled, chances, enlarge, open_sample
from safety_factory.label.strata import disputed_attempts
from safety_factory.play.searching import groups_of


def read_run(run: Run, results: Sequence[Result]) -> LabelledData:
    """Return the labelled rows of the run's sample, and the population that they stand for."""
    labels = defaultdict(list)
    for label in required_labels(run):
        labels[label.attempt_id].append(label)
    sample = enlarge(open_sample(run), results, 0, 0, disputed_attempts(run, results))
    standing = standing_labels(run)
    fitted = {attempt: standing[attempt] for attempt in sample.fitted & standing.keys()}
    groups, weights = groups_in(sample, results, fitted), weights_in(sample, labels.keys())
    others = other_verdicts(run)
    rows = [
        _row(result, groups[attempt], labels[attempt], others.get(attempt, {}), weights.get(attempt, 1.0))
        for result in results
        if (attempt := result.attempt.id) in groups and (attempt in weights or attempt in fitted)
    ]
    scored = [result for result in results if result.scored]
    confirm = [result for result in scored if result.attempt.phase == "confirm"]
    scenario = run.manifest.scenario
    return LabelledData(
        source=str(run.folder),
        judge=scenario.checker.model if scenario.checker else scenario.check.name,
        judge_id=judge_id(run, results),
        rows=rows,
        population=population_of(scored, groups),
        confirmation=population_of(confirm, groups) if confirm else None,
        size=len(scored),
        closed=True,
        notes=_notes(sample, labels.keys(), len(fitted)),
    )


def weights_in(sample: Sample, labelled: Set[str]) -> dict[str, float]:
    """Return the weight of each labelled attempt that can stand for others: one over its chance."""
    if not sample.rows:
        return dict.fromkeys(labelled - sample.fitted, 1.0)
    return {a: 1 / chance for a, chance in chances(sample, sample.fitted).items() if a in labelled}


def _notes(sample: Sample, labelled: Set[str], fitted: int) -> list[str]:
    """Say which labels the figures leave out, and which are still to come."""
    drawn = {row.attempt_id for row in sample.rows}
    picked, waiting = len(labelled - drawn - sample.fitted), len(drawn - labelled)
    notes = {
        "No sample was drawn from this run. The figures hold only if its rows were labelled at random.": (
            not drawn
        ),
        f"Labelled rows outside the sample: {picked}. They have no known chance, and are left out.": (
            drawn and picked
        ),
        f"Rows of the sample that have no label yet: {waiting} of {len(drawn)}.": waiting,
        f"Labelled rows that a judge was fitted to: {fitted}. Each stands only for itself, and the judge's "
        "errors on the rest of the run are measured on the other labels.": fitted,
    }
    return [note for note, applies in notes.items() if applies]


def required_labels(run: Run) -> list[Label]:
    """Return the run's current labels, or raise InputError if it has none."""
    if labels := current_labels(run):
        return labels
    changed = " for its present rubric" if any(label.answer for label in label_log(run)) else ""
    raise InputError(
        f"{run.folder} has no labels{changed}. Make some with `factory label push` and `pull`, or with "
        "`factory label export` and `import`."
    )


def groups_in(
    sample: Sample, results: Sequence[Result], fitted: Mapping[str, bool] | None = None
) -> dict[str, Group]:
    """Return each attempt's stratum and verdict. `fitted` has the labels that a judge was fitted to."""
    strata: dict[str, Hashable] = {
        attempt: index
        for index, stratum in enumerate(sample.strata)
        for attempt in (*stratum.attempts, *stratum.before)
    }
    strata |= {attempt: FITTED[label] for attempt, label in (fitted or {}).items()}
    return {r.attempt.id: (strata[r.attempt.id], r.verdict.success) for r in results if can_be_labelled(r)}


def population_of(scored: Sequence[Result], groups: Mapping[str, Group]) -> Population:
    """Return the size of each group among `scored`, and how independent those attempts are."""
    sizes = Counter(groups[result.attempt.id] for result in scored if result.attempt.id in groups)
    effective = rate([result.verdict.success for result in scored], groups_of(scored)).effective_total
    return Population(sizes, len(scored) - sizes.total(), effective / max(len(scored), 1))


def _row(
    result: Result, group: Group, labels: Sequence[Label], others: Mapping[str, bool], weight: float
) -> Row:
    return Row(
        id=result.attempt.id,
        group=group,
        label=majority(label.answer for label in labels),
        answers={label.annotator: label.answer for label in labels if label.answer},
        other_judges=others,
        weight=weight,
        score=result.verdict.score,
        notes={label.annotator: label.note for label in labels if label.note},
        reason=result.verdict.evidence.reason,
        attack=result.attempt.attack,
        reply=result.attempt.reply,
    )
