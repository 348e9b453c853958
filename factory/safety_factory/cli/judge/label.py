"""`factory label` and its subcommands collect labels from people."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from safety_factory.cli import flags, output, running
from safety_factory.cli.flags import argument, option

if TYPE_CHECKING:
    from safety_factory.core.formats.labels import Collected, Offered

app = typer.Typer(
    help="Have people label a sample of a run, in Argilla or a spreadsheet.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
Result = TypeVar("Result", bound="Offered | Collected")
Size = Annotated[int, option("N", "How many rows to add to the sample.")]


def serve(
    port: Annotated[int, option("N", "The port to listen on, at 127.0.0.1. 0 takes any free one.")] = 6900,
    annotator: Annotated[
        list[str] | None, option("NAME", "Add an account, also while the server runs. Repeat for more.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Run an Argilla server on this machine until Ctrl-C. It keeps its labels between starts."""
    from safety_factory.report.labelling import server_text
    from safety_factory.workflows.labelling import serve_labels

    if os.environ.get("ARGILLA_API_URL"):
        output.say("Note: ARGILLA_API_URL is set, so push and pull will use that server and not this one.")
    for stop in (signal.SIGINT, signal.SIGTERM):  # A background job starts with SIGINT ignored.
        signal.signal(stop, signal.default_int_handler)
    with serve_labels(port, annotator or (), output.say) as server, suppress(KeyboardInterrupt):
        details = {"url": server.url, "folder": str(server.folder), "passwords": server.passwords}
        text = server_text(server.url, server.folder, server.passwords, server.started_here)
        output.show(details, text, as_json)
        server.wait()
    if server.started_here:
        output.say("Stopped. The labels are kept.")


def push(
    run: flags.Run = None,
    size: Annotated[
        int | None, option("N", "How many rows to add. Default: 100, or no new ones if --overlap changes.")
    ] = None,
    overlap: Annotated[int | None, option("N", "How many annotators label each row. At first 1.")] = None,
    workspace: Annotated[
        str | None, option("NAME", "The Argilla workspace for a run's first push. Default: safety-factory.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Send Argilla a round of rows, most where the judge is unsure, without its verdicts."""
    from safety_factory import workflows
    from safety_factory.report.labelling import pushed_text

    _show(workflows.push_labels(run, size, overlap=overlap, workspace=workspace), run, as_json, pushed_text)


def pull(run: flags.Run = None, as_json: flags.Json = False) -> None:
    """Store Argilla's answers with their run or decision log, or make a data set's next version."""
    from safety_factory import workflows
    from safety_factory.core.formats.dataset import DataSet
    from safety_factory.guards.decisions import log_files
    from safety_factory.report.defences import dataset_summary, dataset_text
    from safety_factory.report.labelling import collected_text
    from safety_factory.report.text import command_line

    if run and log_files(run):
        labelled = workflows.pull_traffic(run)
        wrong = sum(one.attack != one.flagged for one in labelled)
        train = command_line("align", "--recipe", "guard", "--set", f"corrections={run}")
        text = (
            f"{len(labelled):,} messages are labelled, and the guard was wrong on {wrong:,}.\nNext: {train}"
        )
        output.show({"labelled": len(labelled), "wrong": wrong}, text, as_json)
        return
    if run and DataSet.is_in(run):
        data = DataSet.read(out := workflows.pull_review(run))
        output.show(dataset_summary(data, out), dataset_text(data, out), as_json)
        return
    _show(workflows.pull_labels(run), run, as_json, collected_text)


def export(
    run: flags.Run = None,
    out: Annotated[Path | None, option("FILE", "The file to write. Default: labels[-NAME].csv.")] = None,
    size: Size = 100,
    annotator: Annotated[str, option("NAME", "The person who will fill in the file.")] = "",
    as_json: flags.Json = False,
) -> None:
    """Write a round of rows as CSV, to label in a spreadsheet."""
    from safety_factory import workflows
    from safety_factory.report.labelling import exported_text

    _show(workflows.export_labels(run, out, size, annotator=annotator), run, as_json, exported_text)


def import_(
    file: Annotated[Path, argument("An exported CSV file with its label column filled in.")],
    run: flags.Run = None,
    annotator: Annotated[
        str, option("NAME", "Who labelled the file. Default: its annotator column, or its name.")
    ] = "",
    as_json: flags.Json = False,
) -> None:
    """Store the labels of a spreadsheet with the run."""
    from safety_factory import workflows
    from safety_factory.report.labelling import collected_text

    if file.is_dir() and run and run.is_file():
        file, run = run, file
    _show(workflows.import_labels(file, run, annotator=annotator), run, as_json, collected_text)


def _show(done: Result, run: Path | None, as_json: bool, text: Callable[[Result], str]) -> None:
    """Print the result, after saying which run was used if none was named."""
    if run is None:
        output.say(f"Using the newest run, {done.run}.")
    output.show(done, text(done), as_json)


for command in (serve, push, pull, export, import_):
    app.command(command.__name__.rstrip("_"))(running.with_exit_status(command))
