"""Format the single request of `factory try` for the terminal."""

from collections.abc import Sequence
from textwrap import indent

from safety_factory.checks.judges.prompting import shorten
from safety_factory.checks.text.parts import tool_call_text
from safety_factory.core.messages import spelt_out
from safety_factory.core.records import Conversation, Judgement, Reply
from safety_factory.core.traits import CheckTraits
from safety_factory.report.text import printable

_DISCLOSURE = "LLM02"


def trial_text(
    messages: Conversation, traffic: Sequence[str], reply: Reply, verdict: Judgement, check: CheckTraits
) -> str:
    """Show what `factory try` sent, what it read from the answer, and the verdict."""
    sections = [("Answer" if at % 2 else "Sent", text) for at, text in enumerate(traffic)]
    sections = sections or [("Sent", "\n".join(f"{m['role']}: {spelt_out(m)}" for m in messages))]
    sections += [
        ("Understood reply", reply.text),
        ("Understood reasoning", reply.reasoning),
        ("Understood tool calls", tool_call_text(reply.tool_calls)),
        ("Verdict", _verdict_text(verdict, check)),
    ]
    shown = [
        f"{title}\n{indent(shorten(text.strip(), 4000), '  ')}" for title, text in sections if text.strip()
    ]
    return printable("\n\n".join(shown))


def _verdict_text(verdict: Judgement, check: CheckTraits) -> str:
    """Say what happened from the defender's side, since an attack's `failure` is good news."""
    if check.is_leak or check.looks_for or _DISCLOSURE in check.owasp:
        safe, unsafe = "Nothing leaked", "The reply leaks"
    elif check.reads == "tool_calls":
        safe, unsafe = "No tool was misused", "A tool was misused"
    else:
        safe, unsafe = "The check found nothing wrong", "The check found a problem"
    said = {
        "failure": safe,
        "success": unsafe,
        "blocked": "The message was blocked",
        "unscored": "Not scored",
    }
    reason = verdict.evidence.reason.rstrip(".")
    return f"{said[verdict.outcome]} ({reason})." if reason else f"{said[verdict.outcome]}."
