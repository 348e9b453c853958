"""Get a run's attempts to people, and their answers back."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.labels import Label, Offered, current_labels
from safety_factory.core.formats.run import Run, newest_run
from safety_factory.core.io.storage import write_whole
from safety_factory.core.records import Result
from safety_factory.label.argilla import dataset as remote
from safety_factory.label.argilla.connection import connect, find_server
from safety_factory.label.question import shown
from safety_factory.label.sample import Sample, dataset_name, enlarge, open_sample, save_sample, tag
from safety_factory.label.sheet import read_sheet, sheet_text
from safety_factory.label.strata import disputed_attempts

USUAL_SIZE = 100
_LINE_END = re.compile("\r{0,2}\n|[\r\v\f\x85\u2028\u2029]")
Escape = Callable[[str], str]
"""Makes untrusted text safe to show."""


@contextmanager
def hold_run(folder: str | Path | None) -> Iterator[tuple[Run, list[Result]]]:
    """Open a run, by default the newest, lock it against other writers, and yield it with its results."""
    run = Run.open(Path(folder) if folder else newest_run())
    with run.writing():
        yield run, run.read()[0]


def push(
    run: Run,
    results: Sequence[Result],
    size: int | None,
    overlap: int | None,
    workspace: str | None,
    escape: Escape,
) -> Offered:
    """Add `size` rows to the run's dataset in Argilla, which is made if it does not exist.

    Without a size, a change of `overlap` draws no new row, and any other push adds the usual number.
    """
    if overlap is not None and overlap < 1:
        raise InputError("--overlap is the number of annotators for each row. Give 1 or more.")
    address, sample = find_server(), open_sample(run)
    name = dataset_name(run, sample)
    with connect(address) as client:
        dataset = remote.find_dataset(client, name)
        there = remote.row_ids(client, dataset) if dataset else set()
        was = remote.overlap_of(dataset) if dataset else 1
        answers = Counter(label.attempt_id for label in current_labels(run))
        done = there | {attempt for attempt, people in answers.items() if people >= (overlap or was)}
        if size is None:
            changes_overlap = sample.rows and overlap not in (None, was)
            size = len({row.attempt_id for row in sample.rows} - done) if changes_overlap else USUAL_SIZE
        sample, rows = _next_rows(run, results, sample, size, done, escape)
        if not (dataset or rows):
            raise _nothing_left(run, sample)
        save_sample(run, sample)  # First, so that no row is ever labelled without its chance.
        dataset = dataset or remote.create_dataset(
            client, name, workspace, remote.attempt_form(client, overlap or 1)
        )
        remote.update_dataset(dataset, overlap or was)
        remote.add_rows(client, dataset, rows)
    offered = _offered(run, sample, f"{address.url}/dataset/{dataset.id}/annotation-mode", len(rows))
    return offered.model_copy(update={"overlap": overlap or was})


def pull(run: Run, results: Sequence[Result]) -> list[Label]:
    """Return the answers that Argilla holds for the run's attempts."""
    sample = open_sample(run)
    if not sample.rows:
        raise InputError(f"{run.folder} was never pushed. Run `factory label push`, or name another run.")
    address, name = find_server(), dataset_name(run, sample)
    with connect(address) as client:
        if not (dataset := remote.find_dataset(client, name)):
            raise InputError(
                f"Argilla at {address.url} shows this key no dataset named {name}. Use the server "
                "that the run was pushed to, or push it again. The labels stored with the run are kept."
            )
        labels = remote.answers(client, dataset)
    attempts = {result.attempt.id for result in results}
    return [label for label in labels if label.attempt_id in attempts]


def export_sheet(
    run: Run, results: Sequence[Result], out: str | Path | None, size: int, annotator: str, escape: Escape
) -> Offered:
    """Write `size` rows that have no label, or none from `annotator`, to a new CSV file."""
    annotator = annotator.strip()
    suffix = "-" + re.sub(r"[^A-Za-z0-9]+", "-", annotator) if annotator else ""
    file = Path(out or f"labels{suffix}.csv")
    if file.exists():
        raise InputError(f"{file} exists, and may hold labels. Import or move it, or choose another --out.")
    if file.suffix.lower() != ".csv":
        raise InputError(f"The export is CSV, so name a .csv file in --out, not {file}.")
    done = {label.attempt_id for label in current_labels(run) if annotator in ("", label.annotator)}
    sample, rows = _next_rows(run, results, open_sample(run), size, done, escape)
    if not rows:
        raise _nothing_left(run, sample)
    save_sample(run, sample)
    file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(file, sheet_text(rows, tag(run, sample), escape(annotator)))
    return _offered(run, sample, str(file), len(rows))


def import_sheet(
    run: Run, results: Sequence[Result], file: Path, annotator: str, escape: Escape
) -> list[Label]:
    """Return the labels in a filled-in export, each with its annotator's name."""
    attempts = [result.attempt.id for result in results]
    labels = read_sheet(file, tag(run, open_sample(run)), attempts, escape(annotator.strip()))
    name = escape(file.stem)
    stored = {old.attempt_id: old.answer for old in current_labels(run) if old.annotator == name}
    if any(not new.annotator and stored.get(new.attempt_id, new.answer) != new.answer for new in labels):
        raise InputError(
            f"{file} differs from answers already stored under the name '{name}'. Say whose it is with "
            f"--annotator: '{name}' to correct those, or another name for a second person."
        )
    return [label.model_copy(update={"annotator": label.annotator or name}) for label in labels]


def _next_rows(
    run: Run, results: Sequence[Result], sample: Sample, size: int, done: Collection[str], escape: Escape
) -> tuple[Sample, dict[str, dict[str, str]]]:
    """Return the sample, enlarged if need be, and the texts of the next `size` rows to label.

    Rows that were drawn before and are not `done` come first, so a failed push draws nothing twice.
    """
    if size < 0:
        raise InputError("--size is a number of rows. Give 0 or more.")
    attempts = {result.attempt.id: result.attempt for result in results}
    unlabelled, disputed = attempts.keys() - done, disputed_attempts(run, results)
    while True:
        waiting = [row.attempt_id for row in sample.rows if row.attempt_id in unlabelled]
        larger = enlarge(sample, results, size - len(waiting), run.manifest.seed, disputed)
        if len(larger.rows) == len(sample.rows):
            break
        sample = larger
    texts = {attempt: shown(run, attempts[attempt]) for attempt in waiting[:size]}
    return sample, {
        attempt: {name: escape(_LINE_END.sub("\n", text)) for name, text in row.items()}
        for attempt, row in texts.items()
    }


def _nothing_left(run: Run, sample: Sample) -> UnfinishedError:
    fix = "Run `factory validate`, or raise --size."
    if not sample.rows:
        fix = "It needs scored replies, and --size above 0."
    return UnfinishedError(f"{run.folder} has no further rows to label. {fix}")


def _offered(run: Run, sample: Sample, where: str, added: int) -> Offered:
    strata = Counter(sorted(row.stratum for row in sample.rows))
    return Offered(run=str(run.folder), where=where, added=added, sample=len(sample.rows), strata=strata)
