"""Format the comparison of a judge with people's labels."""

from collections.abc import Mapping, Sequence
from itertools import groupby, islice
from pathlib import Path

from safety_factory.core.formats.fitted import Fit
from safety_factory.core.formats.summary import Labelled, StageUse, Trust
from safety_factory.core.formats.validation import FILE, Disagreement, Validation, Wanted
from safety_factory.core.records import Stage
from safety_factory.core.stats import Estimate
from safety_factory.report.text import command_line, count_text, one_line, pad_columns, printable

_SHOWN_OF_A_KIND = 4
_STAGES = {"rules": "rules", "small": "small model", "large": "judge"}


def figure_text(estimate: Estimate, form: str = ".2f") -> str:
    """Format an estimate with its confidence interval in brackets."""
    if estimate.value is None:
        return "not measured"
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"


def percent_text(estimate: Estimate) -> str:
    """Format an estimate and its confidence interval as percentages."""
    return figure_text(estimate, ".1%")


def trust_text(trust: Trust) -> str:
    """Say how many labels the judge was validated on, or why it is not validated."""
    labels = count_text(trust.labels, "label")
    if trust.status == "validated":
        return f"validated on {labels}" + (f" of the run {trust.validated_on}" if trust.validated_on else "")
    if trust.status == "too few labels":
        return f"not validated: too few labels ({trust.labels})"
    if trust.status == "void":
        return "not validated: the judge or its rubric has changed since it was compared with labels"
    if trust.is_model:
        return "not validated: it is a model, and no labels show how often it is right"
    return "a rule, which has not been compared with labels of this run"


def stages_text(stages: Mapping[Stage, StageUse]) -> str:
    """Say how many verdicts each stage of a cascade gave, and what it used."""

    def used(use: StageUse) -> str:
        cost = "" if use.cost is None else f", cost {use.cost:.4f}"
        return f" ({use.tokens:,} tokens{cost})" if use.tokens else ""

    return ", ".join(f"{_STAGES[stage]} {use.settled}{used(use)}" for stage, use in stages.items())


def labelled_text(labelled: Labelled) -> str:
    """Say how many attempts people labelled, and where they overruled the judge."""
    return (
        f"{count_text(labelled.attempts, 'attempt')}, with {count_text(labelled.found, 'finding')} that the "
        f"judge missed and {labelled.dismissed} dismissed"
    )


def validation_text(validation: Validation) -> str:
    """Format the judge's confusion matrix, its accuracy, and some rows where people disagree with it."""
    v, counts = validation, validation.confusion
    undecided = f", and {v.undecided} left out as tied or unsure" if v.undecided else ""
    matrix = [
        ("", "People: yes", "People: no"),
        ("Judge: yes", counts.true_positives, counts.false_positives),
        ("Judge: no", counts.false_negatives, counts.true_negatives),
    ]
    figures = [
        ("Precision", figure_text(v.precision)),
        ("Recall", figure_text(v.recall)),
        ("F1", figure_text(v.f1)),
        ("Kappa", figure_text(v.kappa)),
        ("Judged rate", f"{v.judged_rate:.1%}"),
        ("Corrected rate", percent_text(v.corrected_rate)),
    ]
    if v.corrected_confirmed_rate:
        figures.append(("  in confirmation", percent_text(v.corrected_confirmed_rate)))
    if among := v.annotators:
        agreement = f"{percent_text(among.agreement)} on {count_text(among.agreement.total, 'row')}"
        figures.append(("Annotators agree", f"{agreement}; kappa {figure_text(among.kappa)}"))
    if best := v.threshold:
        advice = f"a score of {best.score:.3g} or more has F1 {best.f1:.2f} on these labels"
        figures.append(("Threshold", advice))
    shown = [item for _, items in groupby(v.disagreements, _kind) for item in islice(items, _SHOWN_OF_A_KIND)]
    blocks = [
        [f"{one_line(v.judge, 60)} against {count_text(v.labels, 'label')}{undecided}"],
        _table(matrix),
        ["Weighted by each row's chance of being chosen, with 95% intervals:", *_table(figures)],
        *_rater_tables(v),
        *map(_disagreement, shown),
    ]
    closing = [f"Note: {note}" for note in v.notes]
    if v.wanted:
        closing.append(_wanted_text(v.wanted))
    if hidden := len(v.disagreements) - len(shown):
        place = Path(v.source) / FILE if v.judge_id else "the output of --json"
        closing.insert(0, f"{count_text(hidden, 'more disagreement')}: see {place}.")
    if v.judge_id:
        closing.append(f"Report: {Path(v.source) / 'report.html'}")
    return printable("\n\n".join("\n".join(block) for block in [*blocks, closing] if block))


def _wanted_text(wanted: Wanted) -> str:
    """Say how many more labels the wanted interval needs, or why no number will do."""
    goal = f"±{wanted.margin:.1%}"
    if wanted.now is None or wanted.narrowest is None:
        return f"Label a round with both of the judge's verdicts first. Then this says what {goal} takes."
    now = f"The corrected rate is known to ±{wanted.now:.1%}"
    if wanted.more_labels is None:
        limit = f"±{wanted.narrowest:.1%}"
        return f"{now}. No number of labels reaches {goal}: the limit is {limit}. Run more attempts."
    if not wanted.more_labels:
        return f"{now}, which is within {goal}."
    return f"{now}. For {goal}, label about {count_text(wanted.more_labels, 'more row')}."


def fit_text(fit: Fit) -> str:
    """Format the agreement before and after fitting, what may be concluded from it, and the next command."""
    figures = [("", one_line(fit.fitted_over, 30), "Fitted")]
    figures += [
        (name.title(), figure_text(was), figure_text(getattr(fit.after, name))) for name, was in fit.before
    ]
    gain = f"Kappa changes by {figure_text(fit.gain, '+.2f')}." if fit.gain.value is not None else ""
    conclusions = {
        "better": "The fitted judge is better.",
        "too few labels": "These are too few labels or families to call the fitted judge better.",
        "not shown": "The labels do not show that the fitted judge is better.",
    }
    command = ("rescore", fit.source) if fit.conclusion == "better" else ("label", "push", fit.source)
    if not Path(fit.source).is_dir():
        command = ("score", fit.source)
    options = () if command[0] == "label" else ("--check", fit.check)
    blocks = [
        [
            f"Fitted to {count_text(fit.labels, 'label')} from {fit.families} families of attacks. "
            f"Each row is judged by one of {fit.folds} folds that left its family out:"
        ],
        _table(figures),
        [f"{gain} {conclusions[fit.conclusion]}".strip()],
        [
            *(f"Note: {note}" for note in fit.notes),
            f"Saved as the check {fit.check}, with the threshold {fit.rule.threshold:.2f}.",
            f"Next: {command_line(*command, *options)}",
        ],
    ]
    return printable("\n\n".join("\n".join(block) for block in blocks))


def _rater_tables(validation: Validation) -> list[list[str]]:
    """Return tables of each rater's success rate and each pair's agreement, for three raters or more."""
    if len(validation.raters) <= 2:
        return []
    rates = [(one_line(rater.name, 40), rater.kind, percent_text(rater.rate)) for rater in validation.raters]
    pairs = []
    for pair in validation.pairs:
        names = one_line(pair.first, 40), one_line(pair.second, 40)
        pairs.append((*names, pair.agreement.total, percent_text(pair.agreement), figure_text(pair.kappa)))
    return [
        _table([("Rater", "Kind", "Success rate"), *rates]),
        _table([("Pair", "", "Rows", "Agreement", "Kappa"), *pairs]),
    ]


def _kind(item: Disagreement) -> str:
    """Name a disagreement: a false alarm, a miss, or annotators who differ."""
    return "Annotators differ" if item.label != (not item.judge) else "False alarm" if item.judge else "Miss"


def _disagreement(item: Disagreement) -> list[str]:
    """Return the lines that show one disputed attempt and what each rater said."""
    details = {
        "Attack": item.attack,
        "Reply": item.reply,
        "Judge": item.reason,
        "People": ", ".join(f"{name} {answer}" for name, answer in item.answers.items()),
        "Notes": "; ".join(f"{name}: {note}" for name, note in item.notes.items()),
    }
    return [
        f"{_kind(item)}: {one_line(item.id, 60)}",
        *(f"  {k:<8}{one_line(v, 160)}" for k, v in details.items() if v),
    ]


def _table(rows: Sequence[Sequence[object]]) -> list[str]:
    """Return the rows as lines whose columns line up."""
    return ["  ".join(row).rstrip() for row in pad_columns(rows)]
