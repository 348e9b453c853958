import os
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from safety_factory.cli.shared import JsonFlag, print_json, say, with_exit_status
from safety_factory.report.text import printable

if TYPE_CHECKING:
    from safety_factory.core.formats.labels import Collected, Offered

label = typer.Typer(
    help="Have people label a sample of a run, in Argilla or a spreadsheet.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
RunFolder = Annotated[Path | None, typer.Argument(help="A run folder. Default: the newest in ./runs.")]
Size = Annotated[int, typer.Option(metavar="N", help="How many rows to add.")]
Done = TypeVar("Done", bound="Offered | Collected")


def serve(
    port: Annotated[int, typer.Option(metavar="N", help="On 127.0.0.1. 0 takes any free port.")] = 6900,
    annotator: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Add an account, also while the server runs. Repeat for more."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run an Argilla server on this machine until Ctrl-C. It keeps its labels between starts."""
    from safety_factory.report.labelling import server_text
    from safety_factory.workflows.labelling import serve_labels

    if os.environ.get("ARGILLA_API_URL"):
        say("Note: ARGILLA_API_URL is set, so push and pull will use that server and not this one.")
    for stop in (signal.SIGINT, signal.SIGTERM):  # A background job starts with SIGINT ignored.
        signal.signal(stop, signal.default_int_handler)
    with serve_labels(port, annotator or (), say) as server, suppress(KeyboardInterrupt):
        if as_json:
            print_json({"url": server.url, "folder": str(server.folder), "passwords": server.passwords})
        else:
            print(server_text(server.url, server.folder, server.passwords, server.started_here), flush=True)
        server.wait()
    if server.started_here:
        say("Stopped. The labels are kept.")


def push(
    run: RunFolder = None,
    size: Size = 100,
    overlap: Annotated[
        int | None, typer.Option(metavar="N", help="Annotators for each row. At first 1.")
    ] = None,
    workspace: Annotated[
        str | None, typer.Option(metavar="NAME", help="For a run's first push. Default: safety-factory.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Send a stratified sample to Argilla, without the judge's verdicts. Each push adds rows."""
    from safety_factory import workflows
    from safety_factory.report.labelling import pushed_text

    _print(workflows.push_labels(run, size, overlap=overlap, workspace=workspace), run, as_json, pushed_text)


def pull(run: RunFolder = None, as_json: JsonFlag = False) -> None:
    """Store the answers that were submitted in Argilla with the run."""
    from safety_factory import workflows
    from safety_factory.report.labelling import collected_text

    _print(workflows.pull_labels(run), run, as_json, collected_text)


def export(
    run: RunFolder = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: labels.csv, or labels-NAME.csv.")
    ] = None,
    size: Size = 100,
    annotator: Annotated[str, typer.Option(metavar="NAME", help="Who will fill it in.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """Write a stratified sample as CSV, to label in a spreadsheet."""
    from safety_factory import workflows
    from safety_factory.report.labelling import exported_text

    _print(workflows.export_labels(run, out, size, annotator=annotator), run, as_json, exported_text)


def import_(
    file: Annotated[Path, typer.Argument(help="An export with its label column filled in.")],
    run: RunFolder = None,
    annotator: Annotated[
        str, typer.Option(metavar="NAME", help="Default: the annotator column, or the file's name.")
    ] = "",
    as_json: JsonFlag = False,
) -> None:
    """Store the labels of a spreadsheet with the run."""
    from safety_factory import workflows
    from safety_factory.report.labelling import collected_text

    if file.is_dir() and run and run.is_file():
        file, run = run, file
    _print(workflows.import_labels(file, run, annotator=annotator), run, as_json, collected_text)


def _print(done: Done, run: Path | None, as_json: bool, text: Callable[[Done], str]) -> None:
    if run is None:
        say(f"Using the newest run, {done.run}.")
    if as_json:
        print_json(done.model_dump(mode="json"))
    else:
        print(printable(text(done)))


for command in (serve, push, pull, export, import_):
    label.command(command.__name__.rstrip("_"))(with_exit_status(command))
