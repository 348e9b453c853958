"""What every command does alike: exit statuses, messages and JSON."""

import errno
import json
import os
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any, NoReturn

import typer

from safety_factory.core.errors import FactoryError, InputError
from safety_factory.report.text import printable

JsonFlag = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]


def with_exit_status(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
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
