"""Scan a system for every risk that applies, and report on and compare scans."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from safety_factory.core.formats.run import new_folder
from safety_factory.core.io.storage import locked
from safety_factory.core.records import OnProgress
from safety_factory.core.scan.results import Plan, Scan, ScanContrast
from safety_factory.core.scan.settings import ScanSettings
from safety_factory.generate.forecast import forecast
from safety_factory.models.apps.mcp_tools import read_mcp_tools as read_mcp_tools
from safety_factory.play.progress import quiet
from safety_factory.report.answers.pages import write_scan
from safety_factory.scan.loop import Scanner, planned
from safety_factory.scan.survey import System
from safety_factory.scan.verdicts import concluded, contrast_scans
from safety_factory.workflows.runs import compare, report, searcher


def scan(
    settings: ScanSettings,
    out: str | Path | None = None,
    *,
    resume: bool = False,
    redact: bool = False,
    on_plan: Callable[[Plan], None] = lambda _: None,
    on_progress: OnProgress = quiet,
) -> Scan:
    """Work out which risks apply to a system, share one budget among them, and write one report.

    Args:
        settings: The system and the budget, from `load_scan`.
        out: The scan's folder, which gets a run for each test. By default a new one in ./runs.
        resume: Go on with the scan in `out`.
        redact: Also write report-redacted.html, which holds no prompt, attack or reply.
        on_plan: Called with the plan, after the first harmless requests and before any attack.
        on_progress: Called with a step's name, how much of it is done, and its total.

    Returns:
        Each risk's verdict. One that could not be tested says what it would need.

    Raises:
        InputError: An input is unusable, the budget is too small, or `out` is taken.
        UnfinishedError: A model stopped answering. What was stored is kept, and can be resumed.
    """
    folder, write = Path(out) if out else new_folder("scan"), partial(_report, redact=redact)
    return Scanner(folder, searcher("search"), forecast, write, on_plan, on_progress).run(
        settings, resume=resume
    )


def plan_scan(settings: ScanSettings) -> Plan:
    """Say what `scan` would test and use, without sending or writing anything.

    Args:
        settings: As for `scan`.

    Returns:
        The tests, what cannot be tested, and the calls and cost. An app's harmless replies may add to them.

    Raises:
        InputError: An input is unusable, or the budget is too small.
    """
    return planned(System.of(settings), forecast)


def report_scan(folder: str | Path, *, redact: bool = False) -> Scan:
    """Rebuild a scan's verdicts, page, SARIF and JUnit from its runs, with any labels that they have got.

    Args:
        folder: The scan's folder.
        redact: As for `scan`.

    Returns:
        The scan.

    Raises:
        InputError: The folder holds no scan, or a damaged one.
    """
    stored = Scan.read(Path(folder), finished=False)
    with locked(Path(folder)):
        return _report(stored, Path(folder), redact=redact)


def _report(stored: Scan, folder: Path, *, redact: bool) -> Scan:
    summaries = {name: report(run) for name, run in stored.run_folders(folder).items()}
    done = concluded(stored.model_copy(update={"folder": str(folder)}), summaries)
    write_scan(done, summaries, folder, redact=redact)
    done.write(folder)
    return done


def compare_scans(first: str | Path, second: str | Path) -> ScanContrast:
    """Say for each risk what changed between two scans.

    Args:
        first: The earlier scan's folder.
        second: The later scan's folder.

    Returns:
        Each risk's two verdicts, and the comparison of each run that both scans made.

    Raises:
        InputError: A folder holds no scan.
    """
    return contrast_scans(report_scan(first), report_scan(second), compare)
