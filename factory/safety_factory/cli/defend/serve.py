"""`factory serve` runs the guardrail, `replay` tries a guard on its log, and `export` packs a guard."""

from pathlib import Path
from typing import Annotated

from safety_factory.cli import flags, output, parse
from safety_factory.cli.flags import argument, option, set_option

Classifiers = Annotated[list[str] | None, option("DIR|hf:NAME", "A classifier of requests. Repeat for more.")]


def serve(
    upstream: Annotated[
        str | None, option("URL", "The API to stand in front of, as an OpenAI client's base URL.")
    ] = None,
    port: Annotated[int | None, option("N", "The port to listen on. Default: 8080. 0 takes any.")] = None,
    host: Annotated[str | None, option("ADDRESS", "The address to listen on. Default: 127.0.0.1.")] = None,
    guard: Classifiers = None,
    traffic: Annotated[
        Path | None, option("FILE", "Honest conversations. What the assistant says in them is public.")
    ] = None,
    log: Annotated[Path | None, option("DIR", "Keep a log of decisions, with users' messages, here.")] = None,
    config: Annotated[Path | None, option("FILE", "A YAML file of settings. Flags override it.")] = None,
    settings: Annotated[list[str] | None, set_option("actions.links=redact")] = None,
    as_json: flags.Json = False,
) -> None:
    """Guard the traffic to a model's API, and protect the system prompt that each request carries."""
    from safety_factory.core.config.serving import load_serving
    from safety_factory.report.serving import serving_text
    from safety_factory.serve import server

    values = {
        "upstream": upstream,
        "port": port,
        "host": host,
        "guards": guard,
        "traffic": traffic,
        "log": log,
    }
    resolved = load_serving(config, parse.overrides(values, settings))
    output.say("Loading the guards.")
    server.serve(resolved, lambda url: output.show({"url": url}, serving_text(resolved, url), as_json))


def replay(
    log: Annotated[Path, argument("The folder of `factory serve --log`.")],
    guard: Annotated[list[str], option("DIR|hf:NAME", "The classifier to try. Repeat for more.")],
    as_json: flags.Json = False,
) -> None:
    """Try a new guard on logged traffic, and show what would change."""
    from safety_factory.report import progress
    from safety_factory.report.serving import replay_text
    from safety_factory.serve.replay import replay_log

    with progress.steps_bar() as advance:
        found = replay_log(log, guard, advance)
    output.show(found, replay_text(found), as_json)


def export(guard: Annotated[Path, argument("A classifier's folder.")], as_json: flags.Json = False) -> None:
    """Add an int8 ONNX copy to a guard that has none, so that it runs without torch."""
    from safety_factory.workflows import export_guard

    folder = export_guard(guard)
    output.show({"folder": str(folder)}, f"Exported to {folder}, which works alone as a --guard.", as_json)
