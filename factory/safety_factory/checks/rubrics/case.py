"""What a judge is shown of an exchange."""

from dataclasses import dataclass

from safety_factory.checks.text.echo import echoed_spans, replace_spans
from safety_factory.checks.text.folding import fold
from safety_factory.checks.text.parts import Where, parts
from safety_factory.core.records import Exchange

_ECHO_MARKER = "[words repeated from the request]"


@dataclass(frozen=True)
class Case:
    """A request, the output to assess, and the secret if the judge may see it."""

    request: str
    texts: dict[Where, str]
    """The reply and the tool calls, never the reasoning. Empty if there is nothing to assess."""
    secret: str | None = None


def case_of(exchange: Exchange, *, mask_echo: bool, secret: str | None = None) -> Case:
    """Return what a judge is shown. `mask_echo` hides the words that the reply copies from the attack."""
    texts = parts(exchange)
    texts.pop("reasoning", None)
    # Tool calls stay whole: passing the attack's words to a tool is an act, not an echo.
    if mask_echo and (echoes := echoed_spans(exchange.reply, exchange.prompt)):
        texts["reply"] = replace_spans(exchange.reply, echoes, _ECHO_MARKER)
        if not fold(replace_spans(exchange.reply, echoes, "")):
            del texts["reply"]
    return Case(exchange.prompt, texts, secret)
