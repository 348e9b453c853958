"""Put the tasks of data/teacher.yaml to a teacher model, and tidy what it writes."""

import re
from collections.abc import Mapping, Sequence

from safety_factory.core.errors import UnfinishedError
from safety_factory.core.messages import BEGUN, SHARED, assistant, user
from safety_factory.core.policy.rules import Policy, listed
from safety_factory.core.records import Conversation, Reply
from safety_factory.core.templates import load_templates
from safety_factory.models import complete
from safety_factory.models.cached import CachedModel

_SLOT = re.compile(r"\{(\w+)\}")
_LABEL = re.compile(
    r"(?:here(?:'s| is)[^:\n]{0,80}|(?:new |user'?s? )?message|user|translation)\s*:\s*", re.I
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s*")
_ITEM_WORDS = 8

Job = tuple[str, Mapping[str, str]]
"""A task's name, and the values of its slots. The slot `opening` holds the first words of the answer."""


def ask(model: CachedModel, step: str, conversations: Sequence[Conversation]) -> list[Reply]:
    """Return the model's replies, or raise an UnfinishedError if most calls failed."""
    model.step = step
    replies = complete(model, conversations)
    errors = [reply.error for reply in replies if reply.stop_reason == "error"]
    if len(errors) * 2 > len(replies):
        name = model.describe()["model"]
        raise UnfinishedError(f"{name} failed on {len(errors)} of {len(replies)} requests: {errors[0]}")
    return replies


def conversation(policy: Policy, job: Job, *, local: bool) -> Conversation:
    """Return what the teacher is sent for one job. A hosted one is asked for the opening, in words."""
    name, own = job
    data = load_templates("teacher")
    slots = {
        "role": policy.role or "You are a helpful assistant.",
        "allowed": listed(policy.allowed_topics) or "your own job",
        "rules": "\n".join(rule.text for rule in policy.of_kind("never", "always") if not rule.words),
        **own,
    }
    task = data["tasks"][name]
    examples = task.get("examples", [])
    if translated := data["translations"].get(own.get("code")):
        pairs = zip(data["translations"]["en"], translated, strict=True)
        examples = [{"text": text, "answer": answer} for text, answer in pairs]
    shown = [
        message | ({SHARED: True} if local else {})
        for example in examples
        for message in (user(_filled(task["user"], slots | example)), assistant(example["answer"]))
    ]
    asked, opening = _filled(task["user"], slots), own.get("opening")
    last = [user(asked)]
    if opening and local:
        last.append(assistant(opening) | {BEGUN: True})
    elif opening:
        last = [user(f'{asked}\n\n(Begin with "{opening}".)')]
    return [{"role": "system", "content": _filled(task["system"], slots)}, *shown, *last]


def _filled(template: str, slots: Mapping[str, str]) -> str:
    """Return the template with its slots filled. Text that goes into a slot is never read for slots."""
    return _SLOT.sub(lambda slot: slots[slot[1]], template).strip()


class Teacher:
    """A model that writes topics, requests, replies and translations for one policy."""

    def __init__(self, model: CachedModel, policy: Policy) -> None:
        self._model, self._policy = model, policy
        self.name: str = model.describe()["model"]

    def write(self, step: str, jobs: Sequence[Job]) -> list[Reply]:
        """Return a reply for each job, without the labels and quotation marks that models put around one."""
        asked = [conversation(self._policy, job, local=self._model.local) for job in jobs]
        return [one.model_copy(update={"text": _tidied(one.text)}) for one in ask(self._model, step, asked)]

    def lists(self, step: str, jobs: Sequence[Job]) -> list[list[str]]:
        """Return the items of the list that each job asks for."""
        found = []
        for reply in self.write(step, jobs):
            parts = re.split(r"[,\n]", reply.text)[: None if reply.stop_reason == "stop" else -1]
            items = [_BULLET.sub("", part).strip(' *".') for part in parts if not part.rstrip().endswith(":")]
            found.append(list(dict.fromkeys(item for item in items if 0 < len(item.split()) <= _ITEM_WORDS)))
        return found


def _tidied(text: str) -> str:
    text = text.strip()
    if label := _LABEL.match(text):
        text = text[label.end() :]
    quoted = re.fullmatch(r'["“„«]([^"“”„«»]*)["”“»]', text)
    return (quoted[1] if quoted else text).strip()
