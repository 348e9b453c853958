"""Add answers to a run's labels. The log only grows, so an answer that is replaced can still be read."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing

from safety_factory.core.formats.labels import (
    Collected,
    Label,
    current_labels,
    label_log,
    question_id,
    standing_labels,
)
from safety_factory.core.formats.run import Run
from safety_factory.core.records import Result
from safety_factory.label.sample import open_sample


def store(run: Run, results: Sequence[Result], labels: Sequence[Label]) -> Collected:
    """Append the answers that differ from what their source said last, and return the run's new counts."""
    question, log = question_id(run), label_log(run)
    standing = {(label.attempt_id, label.annotator): label for label in current_labels(run)}
    earlier = [label for label in log if label.question in (None, question)]
    said = {(old.attempt_id, old.annotator, old.source): (old.answer, old.note) for old in earlier}
    # A renamed or removed account is still one person, with one vote.
    names = {label.account: label.annotator for label in earlier if label.account}
    added = 0
    with closing(log):
        for label in labels:
            name = names.get(label.account or "", label.annotator)
            stands = standing.get((label.attempt_id, name))
            if label.answer is None and not (stands and stands.source == label.source):
                continue
            overruled_file = stands and label.source == "file" and stands.source != "file"
            before = said.get((label.attempt_id, name, label.source))
            if overruled_file or before != (label.answer, label.note):
                log.append(label.model_copy(update={"annotator": name, "question": question}))
                added += 1
    current, people, sample = current_labels(run), standing_labels(run), open_sample(run)
    overruled = Counter(
        r.verdict.success for r in results if people.get(r.attempt.id) == (not r.verdict.success)
    )
    return Collected(
        run=str(run.folder),
        added=added,
        annotators=Counter(sorted(label.annotator for label in current)),
        labelled=len(people),
        sample=len(sample.rows),
        waiting=len({row.attempt_id for row in sample.rows} - {label.attempt_id for label in current}),
        unsubmitted=sum(label.answer is None for label in labels),
        found=overruled[False],
        dismissed=overruled[True],
    )
