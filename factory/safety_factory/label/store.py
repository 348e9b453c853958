"""Add answers to a run's labels. The log only grows, so an answer that is replaced can still be read."""

from collections.abc import Iterable
from contextlib import closing

from safety_factory.core.formats.labels import Label, current_labels, label_log, question_id
from safety_factory.core.formats.run import Run


def store(run: Run, labels: Iterable[Label]) -> int:
    """Append the answers that differ from what their source said last, and return their number."""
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
            if overruled_file or said.get((label.attempt_id, name, label.source)) != (
                label.answer,
                label.note,
            ):
                log.append(label.model_copy(update={"annotator": name, "question": question}))
                added += 1
    return added
