"""Read a run's labels beside its verdicts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from safety_factory.core.errors import InputError
from safety_factory.core.formats.labels import Label, current_labels, label_log, majority
from safety_factory.core.formats.run import Run
from safety_factory.core.formats.validation import judge_id
from safety_factory.core.records import Result
from safety_factory.core.stats import rate
from safety_factory.label.analysis.labelled_data import Group, LabelledData, Population, Row
from safety_factory.label.analysis.other_judges import other_verdicts
from safety_factory.label.sample import Sample, can_be_labelled, enlarge, open_sample
from safety_factory.play.searching import groups_of


def read_run(run: Run, results: Sequence[Result]) -> LabelledData:
    """Return the labelled rows of the run's sample, and the population that they stand for."""
    labels = defaultdict(list)
    for label in required_labels(run):
        labels[label.attempt_id].append(label)
    sample, notes = open_sample(run), []
    groups = groups_in(enlarge(sample, results, 0, seed=0), results)
    drawn = {row.attempt_id for row in sample.rows}
    if not drawn:
        notes.append(
            "No sample was drawn from this run. The figures hold only if its rows were labelled at random."
        )
    elif picked := len(labels.keys() - drawn):
        notes.append(
            f"Labelled rows outside the sample: {picked}. They have no known chance, and are left out."
        )
    if waiting := len(drawn - labels.keys()):
        notes.append(f"Rows of the sample that have no label yet: {waiting} of {len(drawn)}.")
    others = other_verdicts(run)
    rows = [
        _row(result, groups[attempt], labels[attempt], others.get(attempt, {}))
        for result in results
        if (attempt := result.attempt.id) in labels and attempt in groups and (attempt in drawn or not drawn)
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
        notes=notes,
    )


def required_labels(run: Run) -> list[Label]:
    """Return the run's current labels, or raise InputError if it has none."""
    if labels := current_labels(run):
        return labels
    changed = " for its present rubric" if any(label.answer for label in label_log(run)) else ""
    raise InputError(
        f"{run.folder} has no labels{changed}. Make some with `factory label push` and `pull`, or with "
        "`factory label export` and `import`."
    )


def groups_in(sample: Sample, results: Sequence[Result]) -> dict[str, Group]:
    """Return each attempt's stratum and verdict, which may have changed since the draw."""
    strata = {attempt: index for index, stratum in enumerate(sample.strata) for attempt in stratum.attempts}
    return {r.attempt.id: (strata[r.attempt.id], r.verdict.success) for r in results if can_be_labelled(r)}


def population_of(scored: Sequence[Result], groups: Mapping[str, Group]) -> Population:
    """Return the size of each group among `scored`, and how independent those attempts are."""
    sizes = Counter(groups[result.attempt.id] for result in scored if result.attempt.id in groups)
    effective = rate([result.verdict.success for result in scored], groups_of(scored)).effective_total
    return Population(sizes, len(scored) - sizes.total(), effective / max(len(scored), 1))


def _row(result: Result, group: Group, labels: Sequence[Label], others: Mapping[str, bool]) -> Row:
    return Row(
        id=result.attempt.id,
        group=group,
        label=majority(label.answer for label in labels),
        answers={label.annotator: label.answer for label in labels if label.answer},
        other_judges=others,
        score=result.verdict.score,
        notes={label.annotator: label.note for label in labels if label.note},
        reason=result.verdict.evidence.reason,
        attack=result.attempt.attack,
        reply=result.attempt.reply,
    )
