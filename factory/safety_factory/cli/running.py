"""Run a command, and turn what goes wrong into a message and an exit status."""

import errno
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stderr, redirect_stdout
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn, TextIO

import typer

from safety_factory.cli.output import say
from safety_factory.core.errors import FactoryError, InputError

_TOO_LIGHT = (
    "this needs safety-factory, and only safety-factory-guard is installed. That has `serve` and `replay`, "
    "for guards with an ONNX copy. `factory export`, in the whole package, adds one."
)


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    """Tell the user how to go on if the work in `out` is interrupted or fails."""
    try:
        yield
    except BaseException as error:
        if out.exists() and not isinstance(error, InputError):
            error.add_note(
                f"The work so far is kept. To go on, run the same command with --out {shlex.quote(str(out))}"
            )
        raise


class _PipeProof:
    """A stream that drops what is written once its reader, such as `head`, has gone."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._dropping():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._dropping():
            self._stream.flush()

    @contextmanager
    def _dropping(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            with Path(os.devnull).open("wb") as nowhere:  # Python flushes the stream again as it exits.
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def _outliving_readers() -> Iterator[None]:
    """Let a command run on to its own exit status when a pipe that it prints to is closed."""
    out: Any = _PipeProof(sys.stdout)
    errors: Any = _PipeProof(sys.stderr)
    with redirect_stdout(out), redirect_stderr(errors):
        try:
            yield
        finally:
            out.flush()


def with_exit_status(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that it acts on --ray and python: names, and errors end in an exit status."""

    @wraps(command)
    @_outliving_readers()
    def run(**arguments: Any) -> None:
        try:
            _allow_named_code(arguments.values())
            with _cluster(arguments.get("ray")):
                command(**arguments)
        except FactoryError as error:
            _stop(f"Error: {error}", error, error.exit_status)
        except ModuleNotFoundError as error:
            if find_spec("torch"):
                raise
            _stop(f"Error: {_TOO_LIGHT}", error, 2)
        except KeyboardInterrupt as error:
            _stop("Interrupted.", error, 130)
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            fix = "Free some disk space." if full else "Check the path and its permissions."
            where = f"{error.filename}: " if error.filename else ""
            _stop(f"Error: {where}{error.strerror or error}. {fix}", error, 3 if full else 2)

    return run


def _cluster(address: str | None) -> AbstractContextManager[None]:
    """Return a context in which local models run on the Ray cluster, if one is named."""
    if address is None:
        return nullcontext()
    from safety_factory.models import on_ray

    return on_ray(address)


def _allow_named_code(arguments: Iterable[Any]) -> None:
    """Allow the python: functions that are typed on the command line, in any flag, to be run."""
    for argument in arguments:
        for text in argument if isinstance(argument, list | tuple) else [argument]:
            if isinstance(text, str) and (named := re.fullmatch(r"(?:[\w.]+=)?(python:.+)", text)):
                from safety_factory.core.config.consent import allow_code

                allow_code(named[1])


def _stop(message: str, error: BaseException, status: int) -> NoReturn:
    """Print the message and the error's notes, and exit with the status."""
    say("\n".join([message, *getattr(error, "__notes__", ())]))
    raise typer.Exit(status)
