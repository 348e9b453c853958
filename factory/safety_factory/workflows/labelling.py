"""Get a run's attempts to people, and their answers back."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import Popen

from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.labels import Collected, Label, Offered, current_labels, standing_labels
from safety_factory.core.formats.run import Run, newest_run
from safety_factory.core.io.storage import write_whole
from safety_factory.core.records import Result
from safety_factory.label.argilla import dataset as remote
from safety_factory.label.argilla.connection import built_in, connect, find_server
from safety_factory.label.argilla.home import Home
from safety_factory.label.argilla.serving import running, stopped
from safety_factory.label.question import shown
from safety_factory.label.sample import Sample, dataset_name, enlarge, open_sample, save_sample, tag
from safety_factory.label.sheet import read_sheet, sheet_text
from safety_factory.label.store import store
from safety_factory.report.text import printable
from safety_factory.workflows.validation import revalidate


@dataclass(frozen=True)
class LabelServer:
    url: str
    folder: Path
    passwords: dict[str, str] = field(repr=False)
    _process: Popen[bytes] | None = None

    @property
    def started_here(self) -> bool:
        return self._process is not None

    def wait(self) -> None:
        """Block while a server that was started here runs. Only an interrupt ends that without an error."""
        if self._process:
            self._process.wait()
            raise stopped(Home())


@contextmanager
def serve_labels(
    port: int = 6900, annotators: Sequence[str] = (), on_progress: Callable[[str], None] | None = None
) -> Iterator[LabelServer]:
    """Run the built-in Argilla for the length of the block, with an account for each of `annotators`.

    If it is running already, they are added to that one, which is left running.
    """
    for name in annotators:
        if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
            raise InputError(f"'{name}' cannot be a user name. Use up to 64 letters, digits and . _ @ -")
    home = Home()
    with ExitStack() as stack:
        process = None
        if not home.address():
            process = stack.enter_context(running(home, port, on_progress or (lambda _: None)))
        address = built_in(home)
        if annotators:
            with connect(address) as client:
                for name in annotators:
                    remote.add_annotator(client, name, home.password_for(name))
        yield LabelServer(address.url, home.folder, home.accounts().passwords, process)


def push_labels(
    run: str | Path | None = None,
    size: int = 100,
    *,
    overlap: int | None = None,
    workspace: str | None = None,
) -> Offered:
    """Add `size` rows of a run, by default the newest, to its dataset in Argilla. No row there is changed.

    `overlap` is how many annotators must answer each row: 1 in a new dataset, unchanged in an old one.
    """
    if overlap is not None and overlap < 1:
        raise InputError("--overlap is the number of annotators for each row. Give 1 or more.")
    with _held(run) as (opened, results):
        address, sample = find_server(), open_sample(opened)
        name = dataset_name(opened, sample)
        with connect(address) as client:
            dataset = remote.find_dataset(client, name)
            there = remote.row_ids(client, dataset) if dataset else set()
            done = {label.attempt_id for label in current_labels(opened)}
            sample, rows = _next_rows(opened, results, sample, size, there | done)
            if not (dataset or rows):
                raise _nothing_left(opened, sample)
            save_sample(opened, sample)  # First, so that no row is ever labelled without its chance.
            dataset = dataset or remote.create_dataset(client, name, workspace, overlap or 1)
            if overlap:
                remote.set_overlap(dataset, overlap)
            remote.add_rows(client, dataset, rows)
        return _offered(opened, sample, f"{address.url}/dataset/{dataset.id}/annotation-mode", len(rows))


def pull_labels(run: str | Path | None = None) -> Collected:
    """Store the submitted answers with a run, by default the newest, and update its report."""
    with _held(run) as (opened, results):
        sample = open_sample(opened)
        if not sample.rows:
            raise InputError(
                f"{opened.folder} was never pushed. Run `factory label push`, or name another run."
            )
        address, name = find_server(), dataset_name(opened, sample)
        with connect(address) as client:
            if not (dataset := remote.find_dataset(client, name)):
                raise InputError(
                    f"Argilla at {address.url} shows this key no dataset named {name}. Use the server "
                    "that the run was pushed to, or push it again. The labels stored with the run are kept."
                )
            labels = remote.answers(client, dataset)
        attempts = {result.attempt.id for result in results}
        return _collect(opened, results, [label for label in labels if label.attempt_id in attempts])


def export_labels(
    run: str | Path | None = None, out: str | Path | None = None, size: int = 100, *, annotator: str = ""
) -> Offered:
    """Write `size` rows that have no label, or none from `annotator`, as CSV; by default to ./labels.csv."""
    annotator = annotator.strip()
    file = Path(
        out or (f"labels-{re.sub(r'[^A-Za-z0-9]+', '-', annotator)}.csv" if annotator else "labels.csv")
    )
    if file.exists():
        raise InputError(f"{file} exists, and may hold labels. Import or move it, or choose another --out.")
    if file.suffix.lower() != ".csv":
        raise InputError(f"The export is CSV, so name a .csv file in --out, not {file}.")
    with _held(run) as (opened, results):
        done = {label.attempt_id for label in current_labels(opened) if annotator in ("", label.annotator)}
        sample, rows = _next_rows(opened, results, open_sample(opened), size, done)
        if not rows:
            raise _nothing_left(opened, sample)
        save_sample(opened, sample)
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, sheet_text(rows, tag(opened, sample), printable(annotator)))
        return _offered(opened, sample, str(file), len(rows))


def import_labels(file: str | Path, run: str | Path | None = None, *, annotator: str = "") -> Collected:
    """Store a filled-in export with its run, by default the newest. A file with a fault stores nothing.

    The annotator is `annotator`, or else each row's own, or else the file's name.
    """
    file = Path(file)
    with _held(run) as (opened, results):
        attempts = [result.attempt.id for result in results]
        labels = read_sheet(file, tag(opened, open_sample(opened)), attempts, printable(annotator.strip()))
        name = printable(file.stem)
        stored = {old.attempt_id: old.answer for old in current_labels(opened) if old.annotator == name}
        if any(not new.annotator and stored.get(new.attempt_id, new.answer) != new.answer for new in labels):
            raise InputError(
                f"{file} differs from answers already stored under the name '{name}'. Say whose it is with "
                f"--annotator: '{name}' to correct those, or another name for a second person."
            )
        named = [label.model_copy(update={"annotator": label.annotator or name}) for label in labels]
        return _collect(opened, results, named)


@contextmanager
def _held(folder: str | Path | None) -> Iterator[tuple[Run, list[Result]]]:
    run = Run.open(Path(folder) if folder else newest_run())
    with run.writing():
        yield run, run.read()[0]


def _next_rows(
    run: Run, results: Sequence[Result], sample: Sample, size: int, done: Collection[str]
) -> tuple[Sample, dict[str, dict[str, str]]]:
    """Rows that were drawn before and are not `done` come first, so a failed push draws nothing twice."""
    if size < 0:
        raise InputError("--size is a number of rows. Give 0 or more.")
    attempts = {result.attempt.id: result.attempt for result in results}
    while True:
        waiting = [
            row.attempt_id for row in sample.rows if row.attempt_id in attempts and row.attempt_id not in done
        ]
        larger = enlarge(sample, results, size - len(waiting), run.manifest.seed)
        if len(larger.rows) == len(sample.rows):
            break
        sample = larger
    texts = {attempt: shown(run, attempts[attempt]) for attempt in waiting[:size]}
    return sample, {a: {name: printable(text) for name, text in row.items()} for a, row in texts.items()}


def _nothing_left(run: Run, sample: Sample) -> UnfinishedError:
    return UnfinishedError(
        f"{run.folder} has no further rows to label. "
        + (
            "Run `factory validate`, or raise --size."
            if sample.rows
            else "It needs scored replies, and --size above 0."
        )
    )


def _offered(run: Run, sample: Sample, where: str, added: int) -> Offered:
    strata = Counter(sorted(row.stratum for row in sample.rows))
    return Offered(run=str(run.folder), where=where, added=added, sample=len(sample.rows), strata=strata)


def _collect(run: Run, results: Sequence[Result], labels: Sequence[Label]) -> Collected:
    added = store(run, labels)
    revalidate(run, results)
    return Collected(
        run=str(run.folder),
        added=added,
        annotators=Counter(sorted(label.annotator for label in current_labels(run))),
        labelled=len(standing_labels(run)),
        sample=len(open_sample(run).rows),
    )
