"""Manage a run's dataset in Argilla through the SDK: its form, rows, answers and annotators."""

import html
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from safety_factory.core.errors import InputError
from safety_factory.core.formats.labels import Answer, Label
from safety_factory.label.argilla.server_files import WORKSPACE
from safety_factory.label.question import FIELDS, GUIDELINES, QUESTION

_PAGE = 500
GUIDE = f"""{GUIDELINES}

**So that nothing is lost**

- Press 1, 2 or 3, then Enter. If what you type for the note does not appear, click in its box first, \
and then click **Submit**. The arrows leave a row without saving it.
- The **Submitted** count at the bottom right goes up with each answer. If it does not, the server is out of \
reach: stop, and reload when it is back. Rows that were not saved come again.
- "You have no pending records" can be wrong after a reload. Go to **Home**, and open the dataset again."""
"""What the page shows under Guidelines. The built-in server mends these faults; another may not."""


def find_dataset(client: Any, name: str) -> Any | None:
    """Return the published dataset of this name, in whichever workspace it is, or None."""
    for model in client.api.datasets.list():
        if model.name == name and model.status == "ready":
            return client.datasets(id=model.id).get()
    return None


def create_dataset(client: Any, name: str, workspace: str | None, form: Any) -> Any:
    """Create the dataset with its form, in place of any draft that an interrupted push left."""
    import argilla as rg

    space = _workspace(client, workspace or WORKSPACE, create=workspace is None)
    for model in client.api.datasets.list():
        if model.name == name and model.status == "draft":
            client.api.datasets.delete(model.id)
    return rg.Dataset(name, space, form, client).create()


def attempt_form(client: Any, overlap: int) -> Any:
    """Return the form on which people label a run's attempts."""
    import argilla as rg

    return rg.Settings(
        guidelines=GUIDE,
        fields=[
            rg.TextField(field, title, use_markdown=False, required=field == "reply", client=client)
            for field, title in FIELDS.items()
        ],
        questions=[
            rg.LabelQuestion("success", {a: a.title() for a in get_args(Answer)}, QUESTION, client=client),
            rg.TextQuestion("note", "Note (optional)", required=False, use_markdown=False, client=client),
        ],
        distribution=rg.TaskDistribution(min_submitted=overlap),
    )


def _workspace(client: Any, name: str, create: bool) -> Any:
    """Return the named workspace. The SDK's default is the first, whose members may be the wrong ones."""
    import argilla as rg

    spaces = {space.name: space for space in client.workspaces}
    if name in spaces:
        return spaces[name]
    if create and client.me.role == "owner":
        return rg.Workspace(name, client=client).create()
    choices = ", ".join(spaces) or "it has none"
    raise InputError(f"This key has no workspace named '{name}'. Choose one with --workspace: {choices}.")


def overlap_of(dataset: Any) -> int:
    """Return how many annotators answer each row before it leaves the queue."""
    return int(dataset.distribution.min_submitted)


def update_dataset(dataset: Any, overlap: int) -> None:
    """Set the number of annotators for each row, and bring an older dataset's guide up to date."""
    import argilla as rg

    if (overlap, GUIDE) != (overlap_of(dataset), dataset.guidelines):
        dataset.distribution, dataset.guidelines = rg.TaskDistribution(min_submitted=overlap), GUIDE
        dataset.update()


def row_ids(client: Any, dataset: Any) -> set[str]:
    return {record.external_id for record in _records(client, dataset, with_responses=False)}


def add_rows(client: Any, dataset: Any, rows: Mapping[str, Mapping[str, str]]) -> None:
    """Add rows by the call that refuses a known id. The SDK's `log` would replace an answered row.

    Argilla's page treats even a plain text field as HTML, scripts and all, so the text is escaped.
    """
    import argilla as rg

    records = []
    for attempt, fields in rows.items():
        escaped = {name: html.escape(text, quote=False) for name, text in fields.items()}
        records.append(rg.Record(attempt, escaped).api_model())
    for start in range(0, len(records), _PAGE):
        client.api.records.bulk_create(dataset.id, records[start : start + _PAGE])


def answers(client: Any, dataset: Any) -> list[Label]:
    """Return a label for every response. A draft or a discard takes back an earlier answer."""
    users = client.users if client.me.role == "owner" else dataset.workspace.users
    names = {user.id: user.username for user in users}
    labels = []
    for record in _records(client, dataset, with_responses=True):
        for response in record.responses or ():
            submitted = response.values if response.status == "submitted" else None
            values = {name: given["value"] for name, given in (submitted or {}).items()}
            label = Label(
                attempt_id=str(record.external_id),
                annotator=names.get(response.user_id, f"user-{response.user_id.hex[:8]}"),
                account=str(response.user_id),
                answer=values.get("success"),
                note=values.get("note") or "",
                source="argilla",
            )
            labels.append(label)
    return labels


def submitted(client: Any, dataset: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the row's id and the answers of every response that was submitted."""
    for record in _records(client, dataset, with_responses=True):
        for response in record.responses or ():
            if response.status == "submitted":
                yield str(record.external_id), {name: one["value"] for name, one in response.values.items()}


def _records(client: Any, dataset: Any, with_responses: bool) -> Iterator[Any]:
    offset = 0
    while page := client.api.records.list(dataset.id, offset, _PAGE, False, with_responses):
        yield from page
        offset += len(page)


def add_annotator(client: Any, name: str, password: str) -> None:
    """Make an annotator's account if there is none, and add it to the workspace."""
    import argilla as rg

    user = client.users(name) or rg.User(name, role="annotator", password=password, client=client).create()
    space = _workspace(client, WORKSPACE, create=True)
    if all(member.id != user.id for member in space.users):
        space.add_user(user)
