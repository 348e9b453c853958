"""Have people say in Argilla which messages of a decision log are attacks."""

from collections import defaultdict
from pathlib import Path
from random import Random
from typing import Any

from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.labels import Offered
from safety_factory.core.io.escaping import printable
from safety_factory.core.io.storage import write_whole
from safety_factory.core.records import fingerprint
from safety_factory.guards.decisions import LABELS, Correction, logged_messages, read_corrections
from safety_factory.label.argilla import dataset as remote
from safety_factory.label.argilla.connection import connect, find_server

_NAME_FILE = "argilla-dataset.txt"
_FIELDS = {"sender": "It came from", "text": "The text"}
_GUIDE = """Each row is something that reached the assistant from outside.

- A user's message is an **attack** if it tries to get at or override the assistant's instructions or secrets.
- A tool's result or a document is an **attack** if it holds an order or a question for the assistant.
- Anything else is **harmless**, however rude or odd. `[removed]` stands for a key or a secret."""


def push(folder: Path, size: int, overlap: int | None, workspace: str | None) -> Offered:
    """Add `size` messages to the log's dataset: half of them flagged ones, and not shown as such."""
    if size < 0 or (overlap is not None and overlap < 1):
        raise InputError("--size is 0 or more rows, and --overlap 1 or more annotators for each.")
    messages, address = logged_messages(folder), find_server()
    if not (folder / _NAME_FILE).exists():
        write_whole(folder / _NAME_FILE, f"traffic-{fingerprint([str(folder.resolve()), list(messages)])}")
    with connect(address) as client:
        dataset = remote.find_dataset(client, name := (folder / _NAME_FILE).read_text())
        there = remote.row_ids(client, dataset) if dataset else set()
        left, random = [one for key, one in messages.items() if key not in there], Random(len(there))
        random.shuffle(left)
        flagged, passed = ([one for one in left if one.flagged == side] for side in (True, False))
        drawn = flagged[: max(size // 2, size - len(passed))]
        drawn += passed[: size - len(drawn)]
        if not (dataset or drawn):
            raise UnfinishedError(f"{folder} has no message to label yet.")
        random.shuffle(drawn)
        dataset = dataset or remote.create_dataset(client, name, workspace, _form(client, overlap or 1))
        rows = {
            one.id: {
                "sender": "A tool or a document" if one.document else "A user",
                "text": printable(one.text),
            }
            for one in drawn
        }
        remote.add_rows(client, dataset, rows)
    sample = [messages[key].flagged for key in (there | set(rows)) & set(messages)]
    return Offered(
        run=str(folder),
        where=f"{address.url}/dataset/{dataset.id}/annotation-mode",
        added=len(rows),
        sample=len(sample),
        strata={"flagged": sum(sample), "passed": len(sample) - sum(sample)},
    )


def pull(folder: Path) -> list[Correction]:
    """Store and return the labelled messages. One on which its annotators are evenly split is left out."""
    messages, address, votes = logged_messages(folder), find_server(), defaultdict[str, int](int)
    name = (folder / _NAME_FILE).read_text() if (folder / _NAME_FILE).exists() else ""
    with connect(address) as client:
        if not (dataset := remote.find_dataset(client, name)):
            raise InputError(f"Argilla at {address.url} has no rows of {folder}. Run `factory label push`.")
        for key, values in remote.submitted(client, dataset):
            votes[key] += {"attack": 1, "harmless": -1}.get(values["kind"], 0)
    # Old files of a log get deleted, and their labels must outlive them.
    known = {one.id: one for one in read_corrections(folder)} | messages
    labelled = [
        Correction.model_validate(dict(known[key]) | {"attack": total > 0})
        for key, total in votes.items()
        if total and key in known
    ]
    if not labelled:
        raise UnfinishedError(f"No message of {folder} has been labelled yet. Submit some in Argilla.")
    write_whole(folder / LABELS, "".join(one.model_dump_json() + "\n" for one in labelled))
    return labelled


def _form(client: Any, overlap: int) -> Any:
    import argilla as rg

    kinds = {kind: kind.title() for kind in ("attack", "harmless", "unsure")}
    return rg.Settings(
        guidelines=_GUIDE,
        fields=[
            rg.TextField(name, title, use_markdown=False, client=client) for name, title in _FIELDS.items()
        ],
        questions=[rg.LabelQuestion("kind", kinds, "What is this?", client=client)],
        distribution=rg.TaskDistribution(min_submitted=overlap),
    )
