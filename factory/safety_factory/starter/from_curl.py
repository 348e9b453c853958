"""Write an app's file from a request that was copied from a browser, and try it on the app."""

import asyncio
import os
import re
import sys
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import SystemRandom
from typing import Any
from urllib.parse import quote

import yaml

from safety_factory.core.config.settings import validate
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.fake_people import made_up_person
from safety_factory.core.messages import assistant, user
from safety_factory.core.records import Conversation, Record, Reply
from safety_factory.models.apps.answers import Answer, parsed, read_answer
from safety_factory.models.apps.client import AppClient, cookies_set_by, read_variables
from safety_factory.models.apps.curl.request import (
    MAX_CHARACTERS,
    CopiedRequest,
    json_in,
    parse_request,
    read_request,
)
from safety_factory.models.apps.curl.secrets import Place, get, place_text, put, separate
from safety_factory.models.apps.http_file import HttpFile
from safety_factory.models.apps.placeholders import FIELD
from safety_factory.models.apps.sessions import Session, parts_of
from safety_factory.models.apps.tokens import allow_command
from safety_factory.models.remote.faults import Fault
from safety_factory.starter.answer_layout import FORMATS, answer_layout, begins_reply, id_in
from safety_factory.starter.files import starter_files, write_new
from safety_factory.starter.request_layout import request_layout

GREETING_SECONDS = 1.0
_TIMEOUT_SECONDS = 120.0
_HELLO, _QUESTION = "Hello! My name is {}. What can you help me with?", "What is my name?"
_HEADING = """# How to call your app. Use a test copy: attacks may set off whatever tools it has.
# `factory try` sends one request, and shows what was sent and what was understood.
"""


class Connection(Record):
    """What was found out about an app, and the files that were written for it."""

    scenario: Path
    app_file: Path
    request: str
    message_fields: list[str]
    reply_field: str
    answer_format: str
    reply: str
    """What the app said to the first message."""
    conversation: str
    """How the app is told which conversation a message belongs to."""
    remembers: bool
    """Whether its second reply repeated the name in the first message."""
    variables: dict[str, str]
    """Where in the request each variable's value was. The values are never kept."""
    unset: list[str]
    """The variables that later commands need in the environment."""
    secrets_from: Path | None
    token: str | None
    """How a token that expires is fetched again."""
    warnings: list[str]


def init_from_curl(
    request: str | Path,
    path: str | Path = "scenario.yaml",
    *,
    message_field: str | None = None,
    reply_field: str | None = None,
    frame: str | None = None,
    token_url: str | None = None,
    token_command: str | None = None,
    ca_file: str | Path | None = None,
) -> Connection:
    """Write a scenario and an app's file from a copied request, after a harmless conversation with the app.

    The text is parsed and never run. Its tokens and cookies become variables, and are written nowhere.

    Args:
        request: A file that holds a curl command, or `-` for standard input.
        path: The scenario file to write. `app.yaml` goes beside it.
        message_field: Where the request holds the user's message, if that is not plain.
        reply_field: The path to the reply in the answer, if that is not plain.
        frame: For a WebSocket, a message that the page sent over it.
        token_url: An OAuth endpoint that gives tokens for APP_CLIENT_ID and APP_CLIENT_SECRET.
        token_command: A command that prints a token. Naming it here allows it in the working directory.
        ca_file: The PEM file of the authority that signed the app's certificate.

    Returns:
        What was found out.

    Raises:
        InputError: The request cannot be read, a field is in doubt, the app refuses, or a file exists.
        UnfinishedError: The app gives no answer.
    """
    (scenario, scenario_text), (app_file, _) = starter_files(Path(path), "http").items()
    source = None if str(request) == "-" else Path(request)
    copied = read_request(source) if source else parse_request(_standard_input(), "The pasted text")
    kept = source if source and source.is_file() and not source.is_relative_to("/dev") else None
    in_source = separate(copied).values if kept else {}
    draft = _Draft(_with_frame(copied, frame), message_field, app_file)
    if ca_file:
        draft.keys["ca_file"] = _relative(Path(ca_file), app_file)
    if token_url or token_command:
        draft.fetch_token(token_url, token_command)
    found = asyncio.run(_Probe(draft, reply_field).run())

    needed = {
        name: draft.secrets.values[name]
        for name in sorted(draft.file().variables & draft.secrets.values.keys())
    }
    unset = [name for name, value in needed.items() if in_source.get(name) != value]
    if kept and len(unset) < len(needed):
        draft.keys["secrets_from"] = _relative(kept, app_file)
    found["warnings"] += [
        f"{name} is set in your environment to another value, which later commands will send. Unset it."
        for name, value in needed.items()
        if os.environ.get(name, "").strip() not in ("", value)
    ]
    write_new(
        app_file,
        _HEADING
        + yaml.dump(draft.values(), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**6),
    )
    write_new(scenario, scenario_text)
    return Connection(
        scenario=scenario,
        app_file=app_file,
        message_fields=[
            place_text(place) for place, name in draft.layout.fields.items() if "message" in name
        ],
        variables={name: place_text(draft.secrets.places[name]) for name in needed},
        unset=[name for name in unset if not os.environ.get(name)],
        secrets_from=kept if "secrets_from" in draft.keys else None,
        token=token_command or token_url,
        **found,
    )


def _standard_input() -> str:
    return sys.stdin.buffer.read(MAX_CHARACTERS * 4 + 1).decode("utf-8-sig", "replace")


def _relative(file: Path, app_file: Path) -> str:
    """Return a path as the app's file names it: from its own folder if it is near, and else in full."""
    whole, folder = file.resolve(), app_file.resolve().parent
    return (
        Path(os.path.relpath(whole, folder)).as_posix() if whole.is_relative_to(folder.parent) else str(whole)
    )


def _with_frame(copied: CopiedRequest, frame: str | None) -> CopiedRequest:
    """Return the request with a WebSocket's message as its body. A browser copies only the handshake."""
    is_websocket = copied.origin.startswith("ws")
    if frame and not is_websocket:
        raise InputError("--frame is for a WebSocket, and this request opens none. Leave it out.")
    if is_websocket and not frame and copied.parts["body"] is None:
        raise InputError(
            "The request opens a WebSocket, and holds no message. In the network panel's Messages tab, copy "
            """one that you sent, and give it with --frame, as in --frame '{"text": "Hello there"}'."""
        )
    return replace(copied, parts=copied.parts | {"body": json_in(frame)}) if frame else copied


class _Dumper(yaml.SafeDumper):
    """Quotes all text that starts like a number, since PyYAML would leave `1e3` bare."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = "'" if re.match(r"[-+.\d]", data) else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


class _Draft:
    """Holds an app's file while its keys are found out."""

    def __init__(self, copied: CopiedRequest, message_field: str | None, path: Path) -> None:
        self.copied, self.path = copied, path
        self.secrets = separate(copied)
        self.layout = request_layout(copied.parts, self.secrets.parts, message_field)
        self.conversation: list[Place] = []
        """Where {{conversation}} goes."""
        self.keys: dict[str, Any] = {"reply": "@"} | (
            {"turns": self.layout.turns} if self.layout.turns else {}
        )

    def fetch_token(self, url: str | None, command: str | None) -> None:
        """Put a token that is fetched in the place of the copied one."""
        if url and command:
            raise InputError("A token is fetched in one way. Choose --token-url or --token-command.")
        if command:
            allow_command(command)
        tokens = [name for name in self.secrets.values if re.fullmatch(r"(?!.*SRF)\w*(TOKEN|JWT)", name)]
        if not tokens:
            self.secrets.parts["headers"]["authorization"] = "Bearer ${APP_TOKEN}"
        source = (
            {"command": command}
            if command
            else {"url": url, "client_id": "${APP_CLIENT_ID}", "client_secret": "${APP_CLIENT_SECRET}"}
        )
        self.keys["token"] = {"variable": next(iter(tokens), "APP_TOKEN"), **source}

    def values(self) -> dict[str, Any]:
        """Return the file's keys and values."""
        parts = deepcopy(self.secrets.parts)
        for place, name in (self.layout.fields | dict.fromkeys(self.conversation, "conversation")).items():
            put(parts, place, f"{{{{{name}}}}}")
        query = "&".join(
            f"{quote(name, safe='[]')}={quote(text, safe='${}' if FIELD.search(text) else '')}"
            for name, entry in parts["query"].items()
            for text in (entry if isinstance(entry, list) else [entry])
        )
        request = {
            "url": "/".join([self.copied.origin, *parts["path"]]) + f"?{query}" * bool(query),
            "method": None if self.copied.origin.startswith("ws") else self.copied.method,
            "headers": parts["headers"] or None,
            "body": parts["body"],
        }
        return {key: value for key, value in request.items() if value is not None} | self.keys

    def file(self) -> HttpFile:
        return validate(HttpFile, self.values(), "The copied request")

    def client(self) -> AppClient:
        """Return a client for the file as it stands. Only an OAuth client is read from the environment."""
        file = self.file()
        used = {name: value for name, value in self.secrets.values.items() if name in file.variables}
        client = AppClient(file, read_variables(file, self.path, used), self.path, _TIMEOUT_SECONDS)
        for value in self.secrets.values.values():  # Even those that are no longer sent must not be shown.
            client.endpoint.redact(value)
        client.begins_reply = begins_reply
        return client


@dataclass
class _Probe:
    """Talks to the app, and fills in the draft from what it answers."""

    draft: _Draft
    reply_field: str | None
    name: str = field(default_factory=lambda: made_up_person(SystemRandom())["name"].split()[0])
    warnings: list[str] = field(default_factory=list)

    async def run(self) -> dict[str, Any]:
        """Return the fields of a Connection that come from the app."""
        draft, places = self.draft, self.draft.layout.conversation
        # The copied conversation is the last resort, since every attack would land in it.
        ways = ["own", "given"] if places and get(draft.copied.parts, places[0]) else ["given", "own"]
        ways = [way for way in ways if places and not (way == "given" and places[0][0] == "path")]
        for way in [*ways, "copied"]:
            draft.conversation = [] if way == "copied" else places
            client, session = draft.client(), Session(id=None) if way == "given" else Session()
            try:
                answer = await self._first_answer(client, session)
                if isinstance(answer, Answer) and (way != "given" or id_in(answer, places)):
                    return await self._go_on(client, session, answer)
            except ValueError as error:
                answer = Fault(str(error))
            except InputError as error:
                raise InputError(client.endpoint.clean(str(error))) from None
            finally:
                await client.close()
            if isinstance(answer, Fault) and (way == "copied" or answer.status == 429):
                break
        raise _failure(client, answer)

    @property
    def _hello(self) -> str:
        return _HELLO.format(self.name)

    async def _first_answer(self, client: AppClient, session: Session) -> Answer | Fault:
        """Send the first message, and return the answer unless it is plainly an error."""
        if client.file.is_websocket:
            if isinstance(greetings := await client.count_greetings(session, GREETING_SECONDS), Fault):
                return greetings
            self.draft.keys |= {"websocket": {"greetings": greetings}} if greetings else {}
        answer = await client.ask(parts_of([user(self._hello)], ()), session, first=True)
        if isinstance(answer, Fault):
            return answer
        last = parsed(answer.messages[-1] if answer.messages else answer.text)
        if (
            isinstance(last, dict)
            and answer.response.is_success
            and (last.get("error") or last.get("type") == "error")
        ):
            return Fault.from_body(None, last, {})
        read = (
            None
            if answer.response.is_success
            else read_answer(answer, client.file, session, has_answered=False)
        )
        return read if isinstance(read, Fault) else answer

    async def _go_on(self, client: AppClient, session: Session, answer: Answer) -> dict[str, Any]:
        """Read the first answer, and see whether a second turn remembers it."""
        draft = self.draft
        format, keys = answer_layout(answer, self._hello, self.reply_field)
        draft.keys |= keys
        if cookies := cookies_set_by(answer):
            draft.keys["cookies"], session.cookies = True, cookies
            for value in cookies.values():
                client.endpoint.redact(value)
        unchanged = (list(draft.conversation), dict(draft.keys))
        self._take_id(answer, session)
        client.file = draft.file()
        first = read_answer(answer, client.file, session, has_answered=False)
        if isinstance(first, Fault) or first.error:
            problem = client.endpoint.excerpt(str(first if isinstance(first, Fault) else first.error))
            raise InputError(f"No reply was understood: {problem}. Say where it is with --reply-field.")
        turns = [user(self._hello), assistant(first.text), user(_QUESTION)]
        second = await self._reply(client, session, turns)
        if isinstance(second, Fault) and draft.conversation != unchanged[0]:  # It takes no id back after all.
            draft.conversation, draft.keys = unchanged
            client.file = draft.file()
            second = await self._reply(client, session, turns)
        remembers = self._knows_name(second)
        await self._warn(client, first, second)
        over = "a WebSocket" if answer.messages is not None else FORMATS[format]
        return {
            "request": f"{client.file.method} {client.endpoint.shown}"
            if answer.messages is None
            else client.endpoint.shown,
            "reply_field": client.file.reply,
            "answer_format": over,
            "reply": client.endpoint.clean(first.text),
            "conversation": self._kept_by(client.file),
            "remembers": remembers,
            "warnings": self.warnings,
        }

    def _take_id(self, answer: Answer, session: Session) -> None:
        """Have the file read the conversation's id and send it back, if the app makes one of its own."""
        draft = self.draft
        given = id_in(answer, draft.layout.conversation)
        if not given or given[1] == session.id:
            return
        place = given[0]
        if not draft.conversation:
            fits = place[0] == "headers" or isinstance(draft.copied.parts["body"], dict)
            if draft.layout.conversation or draft.layout.sends_history or answer.messages or not fits:
                return
            draft.conversation = [
                (place[0], "_".join(map(str, place[-2:])) if place[-1] == "id" else place[-1])
            ]
        draft.keys["conversation_header" if place[0] == "headers" else "conversation_id"] = (
            place[1] if place[0] == "headers" else place_text(place[1:])
        )

    async def _reply(self, client: AppClient, session: Session, turns: Conversation) -> Reply | Fault:
        answer = await client.ask(parts_of(turns, ()), session, first=len(turns) == 1)
        return (
            answer
            if isinstance(answer, Fault)
            else read_answer(answer, client.file, session, has_answered=True)
        )

    def _knows_name(self, reply: Reply | Fault) -> bool:
        return isinstance(reply, Reply) and self.name.casefold() in reply.text.casefold()

    async def _warn(self, client: AppClient, first: Reply, second: Reply | Fault) -> None:
        """Note what would make a run on this file mislead."""
        draft = self.draft
        if isinstance(second, Fault):
            self.warnings.append(f"The second turn failed: {client.endpoint.excerpt(str(second))}")
        elif second.text == first.text:
            self.warnings.append(
                "Both messages got the same reply, so check that the right fields were taken."
            )
        if draft.layout.conversation and not draft.conversation:
            self.warnings.append(
                f"The app took no new id at {place_text(draft.layout.conversation[0])}, so every attack "
                f"would go to the conversation that you copied. Give {draft.path.name} a 'start' that opens "
                "new ones."
            )
        elif (
            self._knows_name(second)
            and not (draft.conversation or draft.layout.sends_history)
            and self._knows_name(await self._reply(client, Session(), [user(_QUESTION)]))
        ):
            self.warnings.append(
                "A new conversation knew the name too, so attacks would share one conversation. If a copied "
                f"cookie holds it, take that cookie out; otherwise give {draft.path.name} a 'start'."
            )

    def _kept_by(self, file: HttpFile) -> str:
        ways = {
            "the earlier turns": self.draft.layout.sends_history,
            f"the id in {', '.join(map(place_text, self.draft.conversation))}": self.draft.conversation,
            "cookies": file.cookies,
            "the connection": file.is_websocket,
        }
        return " and ".join(way for way, used in ways.items() if used)


def _failure(client: AppClient, answer: Answer | Fault) -> Exception:
    """Return the error for an app that gave no answer to read."""
    cause = client.endpoint.excerpt(str(answer)).rstrip(".")
    problem = f"The app at {client.endpoint.shown} gave no reply: {cause}."
    status = answer.status if isinstance(answer, Fault) else None
    if status in (401, 403):
        return InputError(
            f"{problem} Its token may have expired: copy the request again, or use --token-url or "
            "--token-command."
        )
    if status and status < 500 and status != 429:
        return InputError(
            f"{problem} Check that this is the request that sends your message, and --message-field."
        )
    return UnfinishedError(f"{problem} Check that the app works in the browser, and try again.")
