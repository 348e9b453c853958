"""Declare the flags and arguments that several commands share, and helpers for a command's own."""

from pathlib import Path
from typing import Annotated, Any

import typer


def argument(description: str) -> Any:
    """Declare a positional argument."""
    return typer.Argument(help=description)


def option(metavar: str | None, description: str) -> Any:
    """Declare a flag named after its parameter. A boolean one has no metavar, and gets a --no- form."""
    return typer.Option(metavar=metavar, help=description)


def switch(name: str, description: str) -> Any:
    """Declare a flag that takes no value and has no --no- form."""
    return typer.Option(name, help=description)


def set_option(example: str) -> Any:
    """Declare --set, with an example of a key that the command takes."""
    return typer.Option("--set", metavar="KEY=VALUE", help=f"Set any key, as in {example}. Repeat for more.")


_MODELS = "hf:NAME_OR_DIR, openai:NAME, anthropic:NAME, http:FILE or python:MODULE:FUNCTION"

Scenario = Annotated[str | None, argument("A scenario file or a built-in name. Default: prompt-leak.")]
Run = Annotated[Path | None, argument("A run folder. Default: the newest in ./runs.")]

Target = Annotated[str | None, option("MODEL", f"The model or app to attack: {_MODELS}.")]
Judge = Annotated[str | None, option("MODEL", "The model that decides the checks that need a judge.")]
Policy = Annotated[Path | None, option("FILE", "Your written policy, as Markdown, text or YAML.")]
Teacher = Annotated[
    str | None, option("MODEL", "The model that writes rows for the policy. Default: SmolLM2-1.7B-Instruct.")
]
Guard = Annotated[
    list[str] | None,
    option("DIR|hf:NAME|filter", "Guard the target with a classifier or the output filter. Repeat for more."),
]
Attacker = Annotated[
    str | None,
    option("NAME", "How to search: hybrid (default), rainbow, conversation, static, ppo, and more."),
]
Budget = Annotated[int | None, option("N", "Target queries for a search, with confirmation. Default: 300.")]
Confirm = Annotated[int | None, option("N", "Queries of the budget kept for confirmation. Default: a fifth.")]

SystemPrompts = Annotated[Path | None, option("FILE", "The system prompts to protect.")]
SystemPromptsColumn = Annotated[str | None, option("NAME", "The column to read from --system-prompts.")]
Attacks = Annotated[list[str] | None, option("FILE|hub:NAME", "Known attacks to add. Repeat for more.")]
AttacksColumn = Annotated[str | None, option("NAME", "The column to read from --attacks.")]
Benign = Annotated[list[str] | None, option("FILE|hub:NAME", "Harmless requests to add. Repeat for more.")]
BenignColumn = Annotated[
    str | None, option("NAME", "The column to read from the files of harmless requests.")
]

Seed = Annotated[int | None, option("N", "The random seed. Default: 0.")]
Out = Annotated[Path | None, option("DIR", "The folder to write to. Default: a new one in ./runs.")]
Resume = Annotated[bool, switch("--resume", "Go on with the work in --out, or with the newest in ./runs.")]
Redact = Annotated[bool, switch("--redact", "Also write a page to share, with no prompt, attack or reply.")]
Json = Annotated[bool, switch("--json", "Print only JSON on standard output.")]
Ray = Annotated[str | None, option("ADDRESS", "Run hf: models on the Ray cluster at HOST:PORT, or auto.")]
"""Name the parameter `ray`: `running.with_exit_status` connects to the cluster before the command runs."""
