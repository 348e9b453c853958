"""Format what `factory serve` and `factory replay` print."""

from safety_factory.core.config.serving import Serving
from safety_factory.guards.decisions import Replay
from safety_factory.report.text import markdown_table, one_line

_SHOWN = 10
_ALL_PRIVATE = (
    "A reply that explains the system prompt's own policy may be stopped as a leak. Give honest "
    "conversations with --traffic FILE to show what is public."
)
_MEASURES = {
    "messages": "Messages flagged",
    "conversations": "Conversations with one",
    "false_alarms": "Flagged, and labelled harmless",
    "misses": "Passed, and labelled an attack",
}


def serving_text(settings: Serving, url: str) -> str:
    """Say where the server listens, and warn of what it leaves unguarded or would wrongly stop."""
    lines = [f"Serving on {url}. Ctrl-C stops it."]
    if settings.upstream:
        lines.append(f"Base URL for OpenAI's clients: {url}/v1. For Anthropic's: {url}")
    notes = {
        "There is no --upstream, so only moderations and LiteLLM's route are served.": not settings.upstream,
        "There is no --guard, so only replies are checked.": not settings.guards,
        _ALL_PRIVATE: (
            settings.actions.exposure in ("block", "redact") and not (settings.traffic or settings.public)
        ),
        "Nothing is recorded. To keep what is stopped, and why, add --log DIR.": not settings.log,
        "Other machines can reach it, and it asks for no key. Set 'key'.": not (
            settings.key or url.startswith(("http://127.", "http://[::1]"))
        ),
    }
    return "\n".join(lines + [f"Note: {note}" for note, applies in notes.items() if applies])


def replay_text(found: Replay) -> str:
    """Set the counts of a log beside those of a new guard, and list the first messages that differ."""
    measures = list(_MEASURES.items())[: None if found.labelled else 2]
    counts = [[title, getattr(found.logged, key), getattr(found.new, key)] for key, title in measures]
    lines = [
        f"{found.messages:,} different messages in {found.conversations:,} conversations, "
        f"{found.labelled:,} labelled.",
        markdown_table([["", "In the log", "The new guard"], *counts]),
    ]
    for title, messages in (("Newly flagged", found.newly_flagged), ("Newly passed", found.newly_passed)):
        lines += [
            "",
            f"{title}: {len(messages):,}",
            *(f"  {one_line(one.text, 100)}" for one in messages[:_SHOWN]),
        ]
    if found.labelled:
        lines += [
            "",
            "A guard that was trained on these labels will do well on them. Judge it by newer traffic.",
        ]
    return "\n".join(lines)
