from pathlib import Path
from typing import Annotated

import typer

from safety_factory.cli.shared import JsonFlag, print_json
from safety_factory.core.errors import InputError
from safety_factory.report.text import command_line, printable


def init(
    path: Annotated[Path, typer.Argument(help="The file to write.")] = Path("scenario.yaml"),
    http: Annotated[bool, typer.Option("--http", help="For an app behind a JSON endpoint.")] = False,
    python: Annotated[bool, typer.Option("--python", help="For an app that is a Python function.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a commented scenario to start from."""
    from safety_factory import workflows
    from safety_factory.starter.files import COMPANIONS

    if http and python:
        raise InputError("An app is reached in one way. Choose --http or --python.")
    written = workflows.init(path, "http" if http else "python" if python else "model")
    if as_json:
        print_json({"scenario": str(written)})
    elif http or python:
        app = written.with_name(str(COMPANIONS["http" if http else "python"]))
        then = command_line("try", written, *("--target", f"python:{app.stem}:reply") * python)
        print(printable(f"Wrote {written} and {app}. Edit them, then send one request: {then}"))
    else:
        print(printable(f"Wrote {written}. Edit it, then: {command_line('generate', written, '--dry-run')}"))
