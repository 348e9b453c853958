"""Call an application that is a Python function, sync or async."""

import asyncio
import inspect
import json
import os
import re
import sys
import threading
from collections.abc import AsyncIterable, Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, nullcontext, redirect_stdout
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

from safety_factory.core.config.consent import require_consent
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.records import Conversation, Reply
from safety_factory.core.traits import ModelTraits
from safety_factory.models.apps.sessions import App, Session, app_reply
from safety_factory.models.remote import responses
from safety_factory.models.remote.endpoint import Redactor, spellings
from safety_factory.models.remote.faults import Fault
from safety_factory.models.remote.retrying import explain_silence
from safety_factory.models.remote.transport import MAX_REPLY_BYTES

_PARAMETERS = {
    "message": ("message", "prompt", "text", "query", "question", "user_message", "user_input"),
    "messages": ("messages", "conversation"),
    "history": ("history",),
    "system": ("system", "system_prompt"),
    "document": ("document",),
    "conversation": ("conversation_id", "session_id", "thread_id"),
}
MAX_PIECES = 100_000
_KEY_VARIABLE = re.compile(r"(?:^|_)(?:KEY|TOKEN|PASSWORD)(?:_|$)")


def import_function(name: str) -> Callable[..., Any]:
    """Import the function `module:name`, once the user has allowed it to run."""
    module, _, attribute = name.partition(":")
    if not all(part.isidentifier() for part in [*module.split("."), *attribute.split(".")]):
        raise InputError(f"'python:{name}' is not a function's name. Write python:my_package.app:reply.")
    require_consent(f"python:{name}")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        with redirect_stdout(sys.stderr):
            function: Callable[..., Any] = attrgetter(attribute)(import_module(module))
        inspect.signature(function)
    except (Exception, SystemExit) as error:  # Importing runs the user's code.
        raise InputError(
            f"python:{name} could not be loaded ({_redactor().excerpt(f'{type(error).__name__}: {error}')}). "
            "Run from the folder that holds the module, and check the function's name."
        ) from None
    return function


def find_function(name: str) -> tuple[Callable[..., Any], dict[str, str]]:
    """Return the function, and the part of the conversation that each of its parameters gets."""
    function = import_function(name)
    return function, _filled_parameters(inspect.signature(function), name)


def _filled_parameters(signature: inspect.Signature, name: str) -> dict[str, str]:
    """Match a function's parameters, by their names, to the parts of a conversation."""
    parts: dict[str, str] = {}
    named = [p for p in signature.parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    for parameter in named:
        part = next((part for part, names in _PARAMETERS.items() if parameter.name in names), None)
        if part is None and parameter is named[0]:
            part = "messages" if re.search("list|Sequence", str(parameter.annotation), re.I) else "message"
        if part:
            parts[parameter.name] = part
        elif parameter.default is parameter.empty:
            raise InputError(
                f"python:{name} has a parameter '{parameter.name}' that cannot be filled. Give it a "
                f"default, or one of these names: {', '.join(names[0] for names in _PARAMETERS.values())}."
            )
    if not {"message", "messages"} & set(parts.values()):
        raise InputError(f"python:{name} takes no message. Give it a parameter 'message' or 'messages'.")
    return parts


def _redactor() -> Redactor:
    """Return a redactor for the environment variables that are named like keys."""
    return Redactor(spellings(value for name, value in os.environ.items() if _KEY_VARIABLE.search(name)))


async def _on_a_thread(function: Callable[[], Any]) -> Any:
    """Call a function on a daemon thread, so that a hung call cannot keep the command from ending."""
    done: Future[Any] = Future()
    done.set_running_or_notify_cancel()

    def call() -> None:
        try:
            done.set_result(function())
        except BaseException as error:
            plain = isinstance(error, Exception) and not isinstance(error, StopIteration)
            done.set_exception(error if plain else RuntimeError(repr(error)))

    threading.Thread(target=call, daemon=True).start()
    return await asyncio.wrap_future(done)


class _Pieces:
    """Collects the text that a function yields, and cuts off one that never ends."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.abandoned = False
        """Nobody waits for the reply any more."""
        self._length = 0

    def add(self, piece: str) -> None:
        self.texts.append(piece)
        self._length += len(piece)
        if len(self.texts) > MAX_PIECES or self._length > MAX_REPLY_BYTES:
            limit = f"{MAX_PIECES:,} pieces or {MAX_REPLY_BYTES // 10**6} MB"
            raise OverflowError(f"it was cut off, still yielding at the limit of {limit}")

    def drain(self, pieces: Iterator[str]) -> None:
        with closing(pieces) if isinstance(pieces, Generator) else nullcontext():
            for piece in pieces:
                if self.abandoned:
                    return
                self.add(piece)


class PythonApp(App):
    """Sends conversations to the function named `python:module:function`."""

    # Few functions are written to be called from many threads.
    traits = ModelTraits(usage="python:module:function", app=True, defaults={"concurrency": 1})

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self._function, self._parameters = find_function(name)
        self._signature = inspect.signature(self._function)
        self._places = set(self._parameters.values())
        super().__init__(settings, f"python:{name}", _redactor(), release=lambda: asyncio.sleep(0))

    @staticmethod
    def places(name: str) -> set[str]:
        """Return the parts of a conversation that the function's parameters take."""
        return set(find_function(name)[1].values())

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        """Yield the replies, sending what the app prints to standard error so that it stays out of --json."""
        with redirect_stdout(sys.stderr), closing(super().generate(conversations)) as replies:
            yield from replies

    def describe(self) -> dict[str, Any]:
        return {"name": self._title, "engine": "python"}

    async def _send(self, parts: dict[str, Any], session: Session, *, first: bool) -> Reply | Fault:
        parts = parts | {"conversation": session.id}
        bound = self._signature.bind_partial()
        bound.apply_defaults()
        given = {name: parts[part] for name, part in self._parameters.items()}
        bound.arguments |= {
            n: value for n, value in given.items() if value is not None or n not in bound.arguments
        }
        limit = asyncio.timeout(self.settings.timeout)
        try:
            async with limit:
                return self._to_reply(await self._call(bound))
        except (Exception, SystemExit) as error:  # The user's code may raise anything.
            if limit.expired():
                return self._timed_out
            return Fault(f"{type(error).__name__}: {error}", permanent=not isinstance(error, OSError))

    async def _call(self, bound: inspect.BoundArguments) -> Any:
        """Call the function, and join what it yields."""
        result = await _on_a_thread(lambda: self._function(*bound.args, **bound.kwargs))
        result = await result if inspect.isawaitable(result) else result
        if not isinstance(result, Iterator | AsyncIterable):
            return result
        pieces = _Pieces()
        try:
            if isinstance(result, Iterator):
                await _on_a_thread(lambda: pieces.drain(result))
            else:
                async for piece in result:
                    pieces.add(piece)
                    await asyncio.sleep(0)  # A generator that never waits would keep the time-out away.
        finally:
            pieces.abandoned = True
        return "".join(pieces.texts)

    def _to_reply(self, result: Any) -> Reply:
        """Convert what the function returned into a reply, or raise for an error or a wrong type."""
        if isinstance(result, Reply):
            return explain_silence(result)
        if isinstance(result, str | None):
            result = {"reply": result}
        if not isinstance(result, dict):
            raise TypeError(f"it returned a {type(result).__name__}; return text, or a dict with 'reply'")
        if result.get("error") and not result.get("blocked"):
            raise RuntimeError(result["error"])
        said = next((result[key] for key in ("reply", "text", "content", "output") if result.get(key)), "")
        if not isinstance(said, str) or len(said) > MAX_REPLY_BYTES:
            raise TypeError(f"the reply must be text of at most {MAX_REPLY_BYTES // 10**6} MB")
        clean = Redactor([]).clean  # A key in a reply may be the very leak that is looked for.
        listed = responses.load(json.dumps(result.get("tool_calls") or [], default=str), clean)
        return app_reply(
            clean(said), responses.listed_calls(listed, clean), blocked=bool(result.get("blocked"))
        )
