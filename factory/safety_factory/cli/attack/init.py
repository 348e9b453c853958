"""`factory init` writes a scenario to start from."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from safety_factory.cli import flags, output
from safety_factory.cli.flags import argument, option, switch
from safety_factory.core.errors import InputError
from safety_factory.report.text import command_line, one_line

if TYPE_CHECKING:
    from safety_factory.starter.from_curl import Connection


def init(
    path: Annotated[Path, argument("The scenario file to write.")] = Path("scenario.yaml"),
    http: Annotated[bool, switch("--http", "Write a scenario for an app behind a JSON endpoint.")] = False,
    python: Annotated[bool, switch("--python", "Write a scenario for a Python function.")] = False,
    from_curl: Annotated[
        str | None,
        option("FILE|-", "Connect the app that a request, copied from a browser as cURL, goes to."),
    ] = None,
    message_field: Annotated[
        str | None, option("PATH", "Where the copied request holds your message.")
    ] = None,
    reply_field: Annotated[str | None, option("PATH", "Where the app's answer holds the reply.")] = None,
    frame: Annotated[
        str | None, option("TEXT", "For a WebSocket: a message that the page sent over it.")
    ] = None,
    token_url: Annotated[
        str | None,
        option("URL", "Get tokens from this OAuth endpoint, for APP_CLIENT_ID and APP_CLIENT_SECRET."),
    ] = None,
    token_command: Annotated[
        str | None, option("COMMAND", "Get tokens from this command, with no shell.")
    ] = None,
    ca_file: Annotated[
        Path | None, option("FILE", "The authority that signed the app's certificate.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Write a commented scenario to start from."""
    from safety_factory import workflows
    from safety_factory.starter.files import COMPANIONS

    if python and (http or from_curl):
        raise InputError("An app is reached in one way. Choose --http, --from-curl or --python.")
    if from_curl:
        found = workflows.init_from_curl(
            from_curl,
            path,
            message_field=message_field,
            reply_field=reply_field,
            frame=frame,
            token_url=token_url,
            token_command=token_command,
            ca_file=ca_file,
        )
        output.show(found, _connection_text(found), as_json)
        return
    if any((message_field, reply_field, frame, token_url, token_command, ca_file)):
        raise InputError("Those flags describe a copied request. Name its file with --from-curl.")
    written = workflows.init(path, "http" if http else "python" if python else "model")
    text = f"Wrote {written}. Edit it, then: {command_line('generate', written, '--dry-run')}"
    if http or python:
        app = written.with_name(str(COMPANIONS["http" if http else "python"]))
        then = command_line("try", written, *("--target", f"python:{app.stem}:reply") * python)
        text = f"Wrote {written} and {app}. Edit them, then send one request: {then}"
    output.show({"scenario": str(written)}, text, as_json)


def _connection_text(found: "Connection") -> str:
    """Show what was found out about an app, and the next command."""
    memory = f"remembered, by {found.conversation or 'something that the request does not show'}"
    if not found.remembers:
        sent = f", though it had {found.conversation}" if found.conversation else ""
        memory = f"not remembered: the app did not repeat the name{sent}. Attacks of one turn still work"
    rows = [
        ("Request", found.request),
        ("Message", ", ".join(found.message_fields)),
        (
            "Reply",
            f"{'the text' if found.reply_field == '@' else found.reply_field}, in {found.answer_format}",
        ),
        ("", f'"{one_line(found.reply, 90)}"'),
        ("Second turn", memory),
        *([("Token", f"fetched whenever it expires, from {found.token}")] if found.token else []),
        *(
            ("" if at else "Secrets", f"{name} for {place}")
            for at, (name, place) in enumerate(found.variables.items())
        ),
    ]
    lines = [f"{label:13}{text}" for label, text in rows]
    lines += ["", *(f"Warning: {warning}" for warning in found.warnings)]
    lines.append(f"Wrote {found.scenario} and {found.app_file}.")
    if found.secrets_from:
        lines.append(
            f"They hold no secret. A variable that is not set is read from {found.secrets_from}, so keep "
            "that file out of git."
        )
    if found.unset:
        lines.append(
            f"Set {', '.join(found.unset)} in your environment, as the request has it (without 'Bearer')."
        )
    then = command_line("generate", found.scenario, "--system-prompts", "FILE")
    return "\n".join([*lines, f"Next, with a copy of the app's system prompt: {then}"])
