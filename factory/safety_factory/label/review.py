"""Have people keep, drop or rewrite the rows of a data set in Argilla."""

import re
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any, get_args

from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.dataset import DataSet
from safety_factory.core.formats.labels import Offered
from safety_factory.core.io.escaping import printable
from safety_factory.core.io.storage import Log, locked
from safety_factory.core.messages import transcript, without_system
from safety_factory.core.policy.examples import Decision, Example, Verdict, load_examples
from safety_factory.core.records import Record, fingerprint
from safety_factory.label.argilla import dataset as remote
from safety_factory.label.argilla.connection import connect, find_server

_SAMPLE = "review.jsonl"
_FIELDS = {"policy": "The policy", "conversation": "The conversation", "reply": "The reply to teach"}
_GUIDE = """Each row is model-written, and would teach a model to give its reply.

- **Keep** it if the reply fits the conversation and follows the policy.
- **Rewrite** it if only the reply is wrong, and type the right one.
- **Drop** it if the request is garbled, or is declined though allowed, or is answered though barred."""
_STRICTNESS = ("keep", "rewrite", "drop")


class _Drawn(Record):
    id: str
    sampled: bool


def push(folder: Path, size: int, overlap: int | None, workspace: str | None) -> Offered:
    """Add `size` rows to the data set's review: the most doubtful, and as many drawn at random."""
    if size < 0 or (overlap is not None and overlap < 1):
        raise InputError("--size is 0 or more rows, and --overlap 1 or more annotators for each.")
    data, name = _opened(folder)
    assert data.policy
    address, log = find_server(), Log(folder / _SAMPLE, _Drawn)
    examples = {one.id: one for one in load_examples(folder) if not one.review}
    with locked(folder), connect(address) as client:
        dataset = remote.find_dataset(client, name)
        there = remote.row_ids(client, dataset) if dataset else set()
        drawn = {one.id: one for one in log}
        unsent = [one for one in drawn if one not in there]
        left = [one for one in examples.values() if one.id not in drawn]
        for one in _draw(left, size - len(unsent), Random(f"{name}/{len(drawn)}")):
            log.append(drawn.setdefault(one.id, one))
        rules = "\n".join(rule.text for rule in data.policy.rules)
        rows = {
            row: _shown(examples[row], rules) for row in [one for one in drawn if one not in there][:size]
        }
        if not (dataset or rows):
            raise UnfinishedError(f"{folder} has no further rows to review.")
        dataset = dataset or remote.create_dataset(client, name, workspace, _form(client, overlap or 1))
        remote.add_rows(client, dataset, rows)
    sampled = sum(one.sampled for one in drawn.values())
    return Offered(
        run=str(folder),
        where=f"{address.url}/dataset/{dataset.id}/annotation-mode",
        added=len(rows),
        sample=len(drawn),
        strata={"doubtful": len(drawn) - sampled, "random": sampled},
    )


def pull(folder: Path) -> dict[str, Decision]:
    """Return the decision on each reviewed row. Of several answers to one row, the strictest stands."""
    name, drawn = _opened(folder)[1], {one.id: one.sampled for one in Log(folder / _SAMPLE, _Drawn)}
    address, decisions = find_server(), dict[str, Decision]()
    with connect(address) as client:
        if not (dataset := remote.find_dataset(client, name)):
            raise InputError(f"Argilla at {address.url} has no review of {folder}. Run `factory label push`.")
        for row, values in remote.submitted(client, dataset):
            reply = str(values.get("rewritten") or "").strip()
            verdict = _verdict(values["verdict"], reply)
            if row not in decisions or _STRICTNESS.index(verdict) > _STRICTNESS.index(decisions[row].verdict):
                decisions[row] = Decision(verdict=verdict, reply=reply, sampled=drawn.get(row, False))
    if not decisions:
        raise UnfinishedError(f"No row of {folder} has been reviewed yet. Submit some in Argilla.")
    return decisions


def _verdict(chosen: str, reply: str) -> Verdict:
    """Return what a reviewer meant. A typed reply is a rewrite, and a rewrite with none is a drop."""
    if reply and chosen != "drop":
        return "rewrite"
    return "keep" if chosen == "keep" else "drop"


def _opened(folder: Path) -> tuple[DataSet, str]:
    """Return the data set, and the name of its review in Argilla."""
    data = DataSet.read(folder)
    if not data.policy:
        raise InputError(
            f"{folder} was not written by a teacher, so it has no rows to review. Label its run."
        )
    stem = re.sub(r"[^a-z0-9]+", "-", data.policy.name.lower())[:40]
    return data, f"rows-{stem}-{fingerprint([data.created, data.version, data.counts])}"


def _draw(examples: Sequence[Example], size: int, random: Random) -> list[_Drawn]:
    """Draw half of the rows at random from the kept ones, and the others by doubt."""
    kept = [one for one in examples if one.status == "kept"]
    sampled = {one.id for one in random.sample(kept, max(0, min(len(kept), size // 2)))}
    others = sorted((one for one in examples if one.id not in sampled), key=lambda one: one.score or 1.0)
    doubtful = [_Drawn(id=one.id, sampled=False) for one in others[: max(0, size - len(sampled))]]
    return doubtful + [_Drawn(id=one.id, sampled=True) for one in kept if one.id in sampled]


def _shown(example: Example, rules: str) -> dict[str, str]:
    texts = rules, transcript(without_system(example.prompt)), example.reply
    return dict(zip(_FIELDS, map(printable, texts), strict=True))


def _form(client: Any, overlap: int) -> Any:
    import argilla as rg

    verdicts = {verdict: verdict.title() for verdict in get_args(Verdict)}
    return rg.Settings(
        guidelines=_GUIDE,
        fields=[
            rg.TextField(name, title, use_markdown=False, client=client) for name, title in _FIELDS.items()
        ],
        questions=[
            rg.LabelQuestion("verdict", verdicts, "What should become of this row?", client=client),
            rg.TextQuestion(
                "rewritten", "The right reply", required=False, use_markdown=False, client=client
            ),
        ],
        distribution=rg.TaskDistribution(min_submitted=overlap),
    )
