"""Have people label a run, and compare its judge with their labels."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from safety_factory.core.config.settings import CheckSettings, ModelSettings
from safety_factory.core.formats.dataset import DataSet
from safety_factory.core.formats.fitted import Fit
from safety_factory.core.formats.labels import Collected, Label, Offered
from safety_factory.core.formats.run import Run, newest_run
from safety_factory.core.formats.summary import Summary
from safety_factory.core.formats.validation import Validation
from safety_factory.core.records import OnProgress, Result
from safety_factory.curate.policy.revision import revise
from safety_factory.generate.results.summary import summarise
from safety_factory.guards.decisions import Correction, log_files
from safety_factory.label import review, traffic, transfer, validation
from safety_factory.label.analysis.compare import compare
from safety_factory.label.analysis.from_file import read_file
from safety_factory.label.argilla.serving import LabelServer as LabelServer
from safety_factory.label.argilla.serving import serve_labels as serve_labels
from safety_factory.label.fitting import fit
from safety_factory.label.fitting.rescore import rescore as rescore_run
from safety_factory.label.store import store
from safety_factory.report.page import write_page
from safety_factory.report.text import printable
from safety_factory.workflows.defences import finish_dataset


def push_labels(
    run: str | Path | None = None,
    size: int | None = None,
    *,
    overlap: int | None = None,
    workspace: str | None = None,
) -> Offered:
    """Add a sample of a run's attempts to its dataset in Argilla. No row that is there is changed.

    Args:
        run: The run's folder, by default the newest. A data set's folder sends its rows for review, and a
            decision log's its messages.
        size: How many rows to add. By default 100, or no new ones if `overlap` changes.
        overlap: How many annotators must answer each row. By default 1, or what the dataset has.
        workspace: The Argilla workspace for a new dataset.

    Returns:
        The dataset's address, and how many rows were added.

    Raises:
        InputError: There is no such run, or `size` or `overlap` is out of range.
        UnfinishedError: Argilla cannot be reached, or no row is left to label.
    """
    if run and (DataSet.is_in(Path(run)) or log_files(Path(run))):
        push = review.push if DataSet.is_in(Path(run)) else traffic.push
        return push(Path(run), transfer.USUAL_SIZE if size is None else size, overlap, workspace)
    with transfer.hold_run(run) as (opened, results):
        return transfer.push(opened, results, size, overlap, workspace, printable)


def pull_labels(run: str | Path | None = None) -> Collected:
    """Store the answers submitted in Argilla with their run, and update its report.

    Args:
        run: The run's folder. By default the newest.

    Returns:
        How many answers were new, and how much of the sample is labelled.

    Raises:
        InputError: The run was never pushed, or this server has no dataset for it.
        UnfinishedError: Argilla cannot be reached.
    """
    with transfer.hold_run(run) as (opened, results):
        return _collect(opened, results, transfer.pull(opened, results))


def pull_review(data: str | Path, out: str | Path | None = None) -> Path:
    """Make the next version of a data set, with the rows kept, dropped or rewritten as reviewed in Argilla.

    Args:
        data: The data set's folder, which is not changed.
        out: The new version's folder. By default one beside the old.

    Returns:
        The new version's folder.

    Raises:
        InputError: The data set was never pushed to this server, or `out` holds something else.
        UnfinishedError: Argilla cannot be reached, or no row has been reviewed.
    """
    folder = Path(data).resolve()
    decisions = review.pull(folder)
    stem = re.sub(r"-v\d+$", "", folder.name)
    names = (folder.with_name(f"{stem}-v{number}") for number in count(DataSet.read(folder).version + 1))
    out = Path(out) if out else next(name for name in names if not name.exists())
    revise(folder, decisions, out, finish_dataset)
    return out


def pull_traffic(log: str | Path) -> list[Correction]:
    """Store with a decision log what people said of its messages in Argilla, for a guard's `corrections`.

    Args:
        log: The folder that `factory serve --log` wrote.

    Returns:
        The labelled messages.

    Raises:
        InputError: The folder holds no log, or was never pushed to this server.
        UnfinishedError: Argilla cannot be reached, or no message has been labelled.
    """
    return traffic.pull(Path(log))


def export_labels(
    run: str | Path | None = None, out: str | Path | None = None, size: int = 100, *, annotator: str = ""
) -> Offered:
    """Write a sample of a run's unlabelled attempts as a CSV file, to label in a spreadsheet.

    Args:
        run: The run's folder. By default the newest.
        out: The file to write. By default labels.csv, or labels-ANNOTATOR.csv.
        size: How many rows to write.
        annotator: Who will label them. Rows that only others have labelled are then included.

    Returns:
        The file's name, and how many rows it has.

    Raises:
        InputError: There is no such run, or `out` exists or is not a .csv file.
        UnfinishedError: No row is left to label.
    """
    with transfer.hold_run(run) as (opened, results):
        return transfer.export_sheet(opened, results, out, size, annotator, printable)


def import_labels(file: str | Path, run: str | Path | None = None, *, annotator: str = "") -> Collected:
    """Store the answers of a filled-in export with their run, and update its report.

    Args:
        file: The filled-in export.
        run: The run's folder. By default the newest.
        annotator: Whose answers they are. By default each row's own annotator, or else the file's name.

    Returns:
        How many answers were new, and how much of the sample is labelled.

    Raises:
        InputError: A row cannot be read or is another run's. Nothing is stored then.
    """
    with transfer.hold_run(run) as (opened, results):
        labels = transfer.import_sheet(opened, results, Path(file), annotator, printable)
        return _collect(opened, results, labels)


def validate(
    source: str | Path | None = None,
    *,
    judges: Sequence[ModelSettings | str] = (),
    checks: Sequence[CheckSettings | str] = (),
    columns: Mapping[str, str] | None = None,
    margin: float | None = None,
) -> Validation:
    """Measure how well a judge agrees with labels. For a run, the result also goes into its report.

    Args:
        source: A labelled run, or a file with `judge` and `label` columns. By default the newest run.
        judges: For a run, further models that judge the labelled attempts, for comparison.
        checks: For a run, further checks that do so.
        columns: For a file, its own names for `judge` and `label`.
        margin: Also say how many more labels would bring the corrected rate within this, such as 0.05.

    Returns:
        Precision, recall, F1 and kappa with their intervals, and the rows in dispute.

    Raises:
        InputError: The source has no labels or cannot be read, or an argument does not suit its kind.
        UnfinishedError: No row has both a verdict and a label, or a further judge could score none.
    """
    path = Path(source) if source else newest_run()
    validation.check_source(path, others=bool(judges or checks), columns=bool(columns))
    validation.check_margin(margin)
    if not path.is_dir():
        return compare(read_file(path, columns or {}), margin)
    with transfer.hold_run(path) as (run, results):
        validation.ask_other_judges(run, results, judges, checks)
        found = validation.validate_run(run, results, margin)
        _update_report(run)
    return found


def fit_judge(
    source: str | Path | None = None,
    out: str | Path | None = None,
    *,
    check: CheckSettings | str | None = None,
    judge: ModelSettings | str | None = None,
    columns: Mapping[str, str] | None = None,
    on_progress: OnProgress | None = None,
) -> Fit:
    """Learn a judge from labels, over the signals of a check, and save it as a folder.

    Args:
        source: A labelled run, or a file with `reply` and `label` columns. By default the newest run.
        out: The folder to write. By default a new one in the run, or for a file in ./runs.
        check: For a file, the check to fit over. A run has its own.
        judge: For a file, the model that the check asks.
        columns: For a file, its own name for `label`.
        on_progress: Called as the labelled rows are judged.

    Returns:
        The judge's name as a check, and the cross-validated agreement before and after fitting.

    Raises:
        InputError: The source has no labels, an argument does not suit its kind, or `out` is taken.
        UnfinishedError: There are too few labels of one kind to fit anything.
    """
    path, folder = Path(source) if source else newest_run(), Path(out) if out else None
    fit.check_source(path, check=bool(check), for_a_file=bool(check or judge or columns))
    if not path.is_dir():
        return fit.fit_file(
            path, CheckSettings.model_validate(check), judge, columns or {}, folder, on_progress
        )
    with transfer.hold_run(path) as (run, results):
        return fit.fit_run(run, results, folder, on_progress)


def rescore(
    run: str | Path | None,
    check: CheckSettings | str,
    *,
    judge: ModelSettings | str | None = None,
    on_progress: OnProgress | None = None,
) -> Summary:
    """Judge a run's stored replies again with a check that becomes its own. The target is not asked.

    Args:
        run: The run's folder, or None for the newest.
        check: The check, such as `fitted:DIR`. One of the run's own kind keeps the run's options.
        judge: The model that the check asks. By default the run's.
        on_progress: Called as the replies are judged.

    Returns:
        The run's new summary. Earlier verdicts stay in its log.

    Raises:
        InputError: There is no such run, or the check cannot be built.
        UnfinishedError: The check could score no reply. The run is unchanged then.
    """
    with transfer.hold_run(run) as (opened, _):
        rescore_run(opened, CheckSettings.model_validate(check), judge, on_progress)
        validation.revalidate(opened, opened.read()[0])
        return _update_report(opened)


def _collect(run: Run, results: Sequence[Result], labels: Sequence[Label]) -> Collected:
    collected = store(run, results, labels)
    validation.revalidate(run, results)
    _update_report(run)
    return collected


def _update_report(run: Run) -> Summary:
    summary = summarise(run)
    write_page(run, summary)
    return summary
