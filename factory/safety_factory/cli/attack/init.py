"""`factory init` writes a scenario to start from."""

from pathlib import Path
from typing import Annotated

from safety_factory.cli import flags, output
from safety_factory.cli.flags import argument, switch
from safety_factory.core.errors import InputError
from safety_factory.report.text import command_line


def init(
    path: Annotated[Path, argument("The scenario file to write.")] = Path("scenario.yaml"),
    http: Annotated[bool, switch("--http", "Write a scenario for an app behind a JSON endpoint.")] = False,
    python: Annotated[bool, switch("--python", "Write a scenario for a Python function.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Write a commented scenario to start from."""
    from safety_factory import workflows
    from safety_factory.starter.files import COMPANIONS

    if http and python:
        raise InputError("An app is reached in one way. Choose --http or --python.")
    written = workflows.init(path, "http" if http else "python" if python else "model")
    text = f"Wrote {written}. Edit it, then: {command_line('generate', written, '--dry-run')}"
    if http or python:
        app = written.with_name(str(COMPANIONS["http" if http else "python"]))
        then = command_line("try", written, *("--target", f"python:{app.stem}:reply") * python)
        text = f"Wrote {written} and {app}. Edit them, then send one request: {then}"
    output.show({"scenario": str(written)}, text, as_json)
