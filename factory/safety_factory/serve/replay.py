"""Try a classifier on logged traffic before it ships, beside the decisions that were made at the time."""

from collections.abc import Sequence
from pathlib import Path

from safety_factory.core.config.serving import Actions
from safety_factory.core.errors import UnfinishedError
from safety_factory.core.records import OnProgress
from safety_factory.guards.decisions import Replay, Tally, logged_messages, read_corrections, read_log
from safety_factory.guards.requests import RequestGuards
from safety_factory.models.local.classifier import Guard


def replay_log(log: str | Path, guards: Sequence[str], on_progress: OnProgress = lambda *_: None) -> Replay:
    """Classify every message of a decision log again, and say what would change.

    Args:
        log: The folder that `factory serve --log` wrote.
        guards: The classifiers that would replace those in use.
        on_progress: Called with a step's name, how much of it is done, and its total.

    Returns:
        The counts for the log and for the new classifiers, and the messages on which they differ.

    Raises:
        InputError: The folder holds no log, or a classifier cannot be loaded.
        UnfinishedError: The log holds no message.
    """
    folder = Path(log)
    if not (messages := logged_messages(folder)):
        raise UnfinishedError(f"{folder} holds no message yet. Send traffic through `factory serve` first.")
    classifiers, flagged = RequestGuards([Guard(name) for name in guards], Actions()), set()
    for done, (key, one) in enumerate(messages.items()):
        on_progress("replaying", done, len(messages))
        if classifiers.check([{"role": "tool" if one.document else "user", "content": one.text}]).findings:
            flagged.add(key)
    labels = {one.id: one.attack for one in read_corrections(folder)}
    seen = {(entry.conversation, one.id) for entry in read_log(folder) for one in entry.incoming}
    before = {key for key, one in messages.items() if one.flagged}

    def tally(keys: set[str]) -> Tally:
        return Tally(
            messages=len(keys),
            conversations=len({conversation for conversation, key in seen if key in keys}),
            false_alarms=sum(key in keys and not attack for key, attack in labels.items()),
            misses=sum(key not in keys and attack for key, attack in labels.items()),
        )

    return Replay(
        messages=len(messages),
        conversations=len({conversation for conversation, _ in seen}),
        labelled=len(labels),
        logged=tally(before),
        new=tally(flagged),
        newly_flagged=[one for key, one in messages.items() if key in flagged and key not in before],
        newly_passed=[one for key, one in messages.items() if key in before and key not in flagged],
    )
