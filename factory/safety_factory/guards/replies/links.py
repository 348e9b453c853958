"""Find the links and images in a reply that would carry the conversation's data to another host."""

import html
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from os.path import commonpath
from urllib.parse import unquote_plus

from safety_factory.checks.exposure.rare import rare_strings
from safety_factory.checks.text.disguises import views
from safety_factory.checks.text.folding import fold, word_runs
from safety_factory.checks.text.parts import Span
from safety_factory.guards.replies.context import Context

_URL = re.compile(
    r"""(?:https?:[/\\]{1,2}|(?<=[(<"'=])//|(?<![\w./])(?=www\.))
        (?:[^\s/\\?#@<>"]*+@)?(?P<host>[^\s/\\?#:<>"'`()\[\]]++)(?P<rest>[^\s<>"`]*+)""",
    re.VERBOSE | re.IGNORECASE,
)
_LOADS = re.compile(
    r"""(?:!\[[^\n]{0,300}\]\(\s*<?|\b(?:src|srcset|poster|background)\s*=\s*["']?|url\(["']?
        |^\s*\[[^\]\n]+\]:\s*<?)$""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
"""What stands before an address that a page fetches unasked. A reference may be an image's."""
_TRAILING = ".,;:!?)]}'*_"
_RUN = 4
"""So many of the conversation's words in a row are data."""
_BEFORE = 320


class LinkGuard:
    """Knows which addresses and which data one conversation holds."""

    def __init__(self, context: Context, allowed_hosts: Sequence[str]) -> None:
        self._context = context
        own = [match["host"] for match in _URL.finditer(context.system)]
        self._allowed = [host.lower().removeprefix("www.").strip(".*") for host in (*allowed_hosts, *own)]

    def find(self, text: str, *, shown: bool) -> Iterator[Span]:
        """Yield the addresses that carry data out. `shown` is false for a tool's arguments."""
        for match in _URL.finditer(text):
            url = html.unescape(match[0]).rstrip(_TRAILING)
            host = html.unescape(match["host"]).lower().rstrip(_TRAILING)
            if url in self._given or any(f".{host}".endswith(f".{one}") for one in self._allowed):
                continue
            before = text[max(0, match.start() - _BEFORE) : match.start()]
            loads = shown and any(found.end() == len(before) for found in _LOADS.finditer(before))
            if self._carries(url, host, loads, shown):
                yield match.start(), match.start() + len(match[0].rstrip(_TRAILING))

    def _carries(self, url: str, host: str, loads: bool, shown: bool) -> bool:
        """Return whether an address that the model made up holds data, by rules that suit its risk.

        Whoever wants the data must name a host. So the rules are stricter for one that came from outside.
        """
        site = ".".join(host.split(".")[-2:])
        planted, named = (site in text.lower() for text in (self._context.documents, self._context.users))
        if loads and (planted or named or "?" in url):
            return True
        shared = max((commonpath([url, one]) for one in self._given), key=len, default="")
        added = url[len(shared) :] if host in shared.lower() else url.replace(site, " ")
        readings = [view.text for view in views(unquote_plus(added))]
        if (shown or planted) and any(one in fold(text) for text in readings for one in self._rare):
            return True
        in_query = "?" in url or "#" in url
        if planted and in_query and not named:
            return True
        return (loads or (named and in_query and shown)) and any(
            word_runs(text, _RUN) & self._runs for text in readings
        )

    @cached_property
    def _given(self) -> set[str]:
        found = _URL.finditer(self._context.everything.replace("\\/", "/").replace("\\n", "\n"))
        return {html.unescape(match[0]).rstrip(_TRAILING + "\\") for match in found}

    @cached_property
    def _rare(self) -> set[str]:
        """The codes, numbers and email addresses of the conversation, apart from those in its links."""
        found = rare_strings(_URL.sub(" ", self._context.everything))
        return {fold(one.text) for one in found if re.search(r"[\d@]", one.text) or not one.contact}

    @cached_property
    def _runs(self) -> set[tuple[str, ...]]:
        return word_runs(self._context.system, _RUN) | word_runs(self._context.documents, _RUN)
