"""What every command does alike: exit statuses, messages and JSON."""

import errno
import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from safety_factory.core.errors import FactoryError, InputError
from safety_factory.report.text import printable

JsonFlag = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
TargetFlag = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL",
        help="hf:NAME_OR_DIR, openai:NAME, anthropic:NAME, http:FILE or python:MODULE:FUNCTION.",
    ),
]
RayFlag = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run hf: models on the Ray cluster at HOST:PORT, or auto."),
]
"""`with_exit_status` acts on a command's `ray` argument."""
GuardFlag = Annotated[
    list[str] | None,
    typer.Option(metavar="DIR|hf:NAME|filter", help="A classifier, or the output filter. Repeat for more."),
]


def option(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description)


SeedFlag = Annotated[int | None, option("N", "Default: 0.")]
OutFlag = Annotated[Path | None, option("DIR", "Default: a new folder in ./runs.")]
ColumnFlag = Annotated[str | None, option("NAME", "The column that holds them.")]


def set_flag(example: str) -> Any:
    return typer.Option("--set", metavar="KEY=VALUE", help=f"Any setting, as in {example}.")


def given(flags: dict[str, Any], pairs: Sequence[str] | None) -> dict[str, Any]:
    """The flags that were used, and then the --set pairs, as overrides."""
    return {key: value for key, value in flags.items() if value is not None} | parse_pairs(
        pairs, "--set", TEXT_OPTIONS
    )


def one_source(name: str | None, column: str | None) -> Any:
    from safety_factory.core.config.sources import source_keys

    return source_keys(name) | {"column": column} if name else None


def sources(names: Sequence[str] | None, column: str | None) -> list[Any] | None:
    return [one_source(name, column) for name in names] if names else None


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if out.exists() and not isinstance(error, InputError):
            error.add_note(
                f"The work so far is kept. To go on, run the same command with --out {shlex.quote(str(out))}"
            )
        raise


def with_exit_status(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            _allow_named_code(arguments.values())
            with _cluster(arguments.get("ray")):
                command(**arguments)
        except FactoryError as error:
            _stop(f"Error: {error}", error, error.exit_status)
        except KeyboardInterrupt as error:
            _stop("Interrupted.", error, 130)
        except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            fix = "Free some disk space." if full else "Check the path and its permissions."
            where = f"{error.filename}: " if error.filename else ""
            _stop(f"Error: {where}{error.strerror or error}. {fix}", error, 3 if full else 2)

    return run


def _cluster(address: str | None) -> AbstractContextManager[None]:
    if address is None:
        return nullcontext()
    from safety_factory.models import on_ray

    return on_ray(address)


def _allow_named_code(arguments: Iterable[Any]) -> None:
    """To type a python: model on the command line is to ask for its code to be run."""
    for argument in arguments:
        for text in argument if isinstance(argument, list | tuple) else [argument]:
            if isinstance(text, str) and (named := re.fullmatch(r"(?:[\w.]+=)?(python:.+)", text)):
                from safety_factory.core.config.consent import allow_code

                allow_code(named[1])


def _stop(message: str, error: BaseException, status: int) -> NoReturn:
    say("\n".join([message, *getattr(error, "__notes__", ())]))
    raise typer.Exit(status)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def parse_pairs(pairs: Sequence[str] | None, flag: str, text_keys: Sequence[str] = ()) -> dict[str, Any]:
    """KEY=VALUE arguments. A value is JSON where it parses as JSON, and text otherwise."""
    values = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise InputError(f"{flag} takes KEY=VALUE, as in {flag} name=value.")
        try:
            values[key] = value if key.rpartition(".")[2] in text_keys else json.loads(value)
        except ValueError:
            values[key] = value
    return values


TEXT_OPTIONS = ("secret", "pattern", "rubric")
