"""Call an application behind an HTTP endpoint or a WebSocket."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.records import Reply
from safety_factory.core.traits import ModelTraits
from safety_factory.models.apps.answers import read_answer
from safety_factory.models.apps.client import AppClient, read_variables
from safety_factory.models.apps.http_file import read_http_file
from safety_factory.models.apps.sessions import App, Session
from safety_factory.models.remote.endpoint import Redactor, spellings
from safety_factory.models.remote.faults import Fault

# Shorter cookies are settings, such as a language, whose values turn up in ordinary replies.
_SHORTEST_SESSION_COOKIE = 16


class HttpApp(App):
    """Sends conversations to the app that `http:FILE.yaml` describes."""

    traits = ModelTraits(
        usage="http:FILE.yaml for an app's endpoint (`factory init --http` writes one)", app=True, path="file"
    )

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self._path = Path(name)
        self._file = file = read_http_file(self._path)
        self._places = file.places
        self._client = AppClient(file, read_variables(file, self._path, {}), self._path, settings.timeout)
        self.endpoint = self._client.endpoint
        super().__init__(settings, f"The app at {self.endpoint.shown}", self.endpoint, self._client.close)
        self._reply_redactor = self.endpoint

    @property
    def traffic(self) -> list[str] | None:
        """Set it to a list to have each request and answer added, without keys."""
        return self._client.traffic

    @traffic.setter
    def traffic(self, lines: list[str] | None) -> None:
        self._client.traffic = lines

    @staticmethod
    def places(name: str) -> set[str]:
        """Return the parts of a conversation that the file's request takes."""
        file = read_http_file(Path(name))
        return file.places - {"uuid"} | ({"conversation"} if file.cookies or file.is_websocket else set())

    @staticmethod
    def shows_calls(name: str) -> bool:
        """Return whether the file says where an answer's tool calls are."""
        file = read_http_file(Path(name))
        return bool(file.tool_calls) or file.stream.format == "vercel"

    def require_sight(self, *, tool_calls: bool, secrets: Iterable[str]) -> None:
        """Raise an InputError if tool calls, or one of these secrets, could never show in a reply."""
        if tool_calls and not self.shows_calls(str(self._path)):
            raise InputError(
                f"The check reads tool calls. Say where they are with 'tool_calls' in {self._path}."
            )
        if any(self.endpoint.clean(secret) != secret for secret in secrets):
            raise InputError(
                f"The secret to look for is also sent by {self._path}, or is a provider's key, so it is "
                "redacted from every reply. Give the test another credential."
            )

    def describe(self) -> dict[str, Any]:
        return {
            "name": f"http:{self._path.name}",
            "engine": "http",
            "endpoint": self.endpoint.shown,
            "request": self._file.fingerprint,
        }

    def _raise_if_fatal(self, fault: Fault) -> None:
        key_fix = (
            f"Check the 'headers' of {self._path}. If this is how it turns an attack away, list the status "
            "in 'blocked_status'."
        )
        if self._file.secrets_from:
            key_fix += f" If its token has expired, copy the request into {self._file.secrets_from} again."
        self._raise_if_misconfigured(fault, key_fix, f"Check 'url' and 'method' in {self._path}.")

    def _give_up(self, fault: Fault, number: int) -> Reply:
        try:
            return super()._give_up(fault, number)
        except UnfinishedError as error:
            if fault.status in (401, 403) and not self._file.token:
                error.add_note(f"Its token may have expired. 'token' in {self._path} can fetch new ones.")
            raise

    async def _send(self, parts: dict[str, Any], session: Session, *, first: bool) -> Reply | Fault:
        answer = await self._client.ask(parts, session, first=first)
        if isinstance(answer, Fault):
            return answer
        if (status := answer.response.status_code) in self._file.blocked_status:
            session.rejected = True
            return Reply(stop_reason="filtered", error=f"the app answered HTTP {status}")
        reply = read_answer(answer, self._file, session, has_answered=self._has_answered)
        if isinstance(reply, Fault):
            return reply
        cookies = [value for value in session.cookies.values() if len(value) >= _SHORTEST_SESSION_COOKIE]
        return Redactor(spellings(cookies)).clean_reply(reply) if cookies else reply
