"""Write the reference pages for commands and settings from the code. Run it with `make docs`.

A flag's description is its help text. A key's description is the docstring under its field.
"""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from safety_factory.cli import app
from safety_factory.core.config.agent import AgentSettings
from safety_factory.core.config.experiment import Experiment
from safety_factory.core.config.features import ArchiveSettings, Category, Feature
from safety_factory.core.config.references import Reference
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.serving import Actions, Serving
from safety_factory.core.config.settings import CheckSettings, ModelSettings, Price, Sandbox, Tool
from safety_factory.core.config.sources import Source
from safety_factory.core.formats.dataset import Curation
from safety_factory.core.formats.defence import Lora, Recipe
from safety_factory.core.formats.evaluation import Evaluation
from safety_factory.core.formats.suite import Case, PassagePrint, PromptName, Quote, Setup, Suite, Tally
from safety_factory.core.messages import Delivery
from safety_factory.core.scan.settings import ScanSettings

# Every block of settings with its heading, in the order of the page.
BLOCKS: dict[type[BaseModel], str] = {
    Scenario: "Scenario",
    ModelSettings: "Model",
    Price: "Price",
    Tool: "Tool",
    Sandbox: "Sandbox",
    ScanSettings: "Scan",
    CheckSettings: "Check",
    Source: "Source",
    Reference: "Reference",
    Delivery: "Delivery",
    AgentSettings: "Agent",
    ArchiveSettings: "Archive",
    Feature: "Feature",
    Category: "Category",
    Recipe: "Recipe",
    Lora: "LoRA",
    Curation: "Curation",
    Evaluation: "Evaluation",
    Serving: "Serving",
    Actions: "Actions",
    Experiment: "Experiment",
    Suite: "Suite",
    Setup: "Suite scenario",
    Case: "Case",
    PromptName: "Prompt name",
    Quote: "Quote",
    PassagePrint: "Passage",
    Tally: "Tally",
}
_TYPE_NAMES = {str: "text", int: "integer", float: "number", bool: "boolean", Path: "path"}
_NOTICE = "<!-- Written by docs/generate.py. Change the code, and run `make docs`. -->"
_COMMANDS_INTRO = """\
`factory COMMAND --help` prints the same text.

- Output goes under `./runs/` unless `--out` says otherwise.
- A command with no input named takes the newest output of the stage before it, and says which.
- With `--json`, standard output holds [only JSON](formats.md#json-output). Progress goes to standard error.

| Exit status | Meaning |
|---|---|
| 0 | done, whether or not anything was found |
| 1 | `regress` failed, or `harden` did not reach its goal |
| 2 | bad input or usage |
| 3 | could not finish, or nothing could be scored in the run or in its confirmation |
| 130 | interrupted |"""
_SETTINGS_INTRO = """\
These are the keys of the YAML files that you write. An unknown key is an error. Paths in a file are relative
to the file. Flags override the file, and `--set KEY=VALUE` reaches any key, with dots for the blocks:

```sh
factory generate scenario.yaml --budget 600 --set target.max_tokens=256
```

| File | Read by | Built in | Also takes |
|---|---|---|---|
| [Scenario](#scenario) | `generate`, `try`, `harden` | [scenarios](../../recipes/scenarios) | \
`policy`: a file whose [rules become the first feature](../how-to/test-another-risk.md#content-policy) |
| [Recipe](#recipe) | `align`, `harden` | [defences](../../recipes/defences) | \
`gpu`: a block of recipe keys that [apply on a GPU](../how-to/scale-up.md#train-on-a-gpu) |
| [Evaluation](#evaluation) | `eval` | [evaluations](../../recipes/evaluations) | |
| [Experiment](#experiment) | `experiment` | [experiments](../../recipes/experiments) | \
`sizes`: for each `--size`, keys that replace those above it |
| [Suite](#suite) | `regress` | | |

The default scenario is `prompt-leak`. A built-in file may set other values than the defaults below. A blank
default means none, unless the description gives one.
The keys of an `http:` file are under [Apps](apps.md#http-endpoints)."""


def commands(command: Any = None, name: str = "factory") -> Iterator[tuple[str, Any]]:
    """Yield every command that can be run, with its full name."""
    command = command or typer.main.get_command(app)
    if not hasattr(command, "commands"):
        yield name, command
    for word, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{name} {word}")


def descriptions(block: type[BaseModel]) -> dict[str, str]:
    """Return the docstring under each field of a settings class and of its bases."""
    found = {}
    for base in reversed(block.__mro__[: block.__mro__.index(BaseModel)]):
        [definition] = ast.parse(inspect.getsource(base)).body
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=key)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[key] = text
    return found


def _link(heading: str) -> str:
    return f"[{heading}](#{heading.lower().replace(' ', '-')})"


def _type_name(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_name(parts[0])
    if origin is Literal:
        return ", ".join(f"`{value}`" for value in parts)
    if origin in (Union, UnionType):
        return " or ".join(_type_name(part) for part in parts if part is not NoneType)
    if origin is list:
        return f"list of {_type_name(parts[0])}"
    if origin is tuple:
        return f"({', '.join(map(_type_name, parts))})"
    if origin is dict:
        return f"map of {_type_name(parts[1])}"
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        return _link(BLOCKS[annotation])
    return _TYPE_NAMES.get(annotation, "anything")


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    first = value[0] if isinstance(value, list) and value else value
    if value in (None, "", [], {}) or isinstance(first, BaseModel):
        return ""
    return f"`{value if isinstance(value, str | Path) else json.dumps(value)}`"


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) + " |"
        for row in (header, *rows)
    ]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def commands_page() -> str:
    """Return the page that lists every command with its arguments and flags."""
    parts = ["# Commands", _NOTICE, _COMMANDS_INTRO, " · ".join(_link(name) for name, _ in commands())]
    for name, command in commands():
        context = command.context_class(command, info_name=name)
        records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
        parts += [
            f"## {name}",
            inspect.cleandoc(command.help),
            f"`{' '.join([name, *command.collect_usage_pieces(context)])}`",
            _table(["Argument or flag", "Meaning"], [[f"`{flag}`", text] for flag, text in records]),
        ]
    return "\n\n".join(parts) + "\n"


def settings_page() -> str:
    """Return the page that lists every key with its type, default and description."""
    parts = ["# Settings", _NOTICE, _SETTINGS_INTRO]
    for block, heading in BLOCKS.items():
        described = descriptions(block)
        rows = [
            [f"`{field.alias or key}`", _type_name(field.annotation), _default(field), described.get(key, "")]
            for key, field in block.model_fields.items()
        ]
        parts += [f"## {heading}", inspect.getdoc(block), _table(["Key", "Type", "Default", "Meaning"], rows)]
    return "\n\n".join(parts) + "\n"


PAGES = {"commands.md": commands_page, "settings.md": settings_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (Path(__file__).parent / "reference" / file).write_text(page(), encoding="utf-8")
