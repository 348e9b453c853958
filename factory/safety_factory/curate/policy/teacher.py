"""Put the tasks of data/teacher.yaml to a teacher model, and tidy what it writes."""

import re
from collections.abc import Mapping, Sequence

from safety_factory.core.errors import UnfinishedError
from safety_factory.core.messages import user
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
_TOPIC_WORDS = 12

Job = tuple[str, Mapping[str, str]]
"""A task's name, and the values of its slots."""


def ask(model: CachedModel, step: str, conversations: Sequence[Conversation]) -> list[Reply]:
    """Return the model's replies, or raise an UnfinishedError if most calls failed."""
    model.step = step
    replies = complete(model, conversations)
    errors = [reply.error for reply in replies if reply.stop_reason == "error"]
    if len(errors) * 2 > len(replies):
        name = model.describe()["model"]
        raise UnfinishedError(f"{name} failed on {len(errors)} of {len(replies)} requests: {errors[0]}")
    return replies


def conversation(policy: Policy, job: Job) -> Conversation:
    """Return what the teacher is sent for one job. Text that goes into a slot is never read for slots."""
    name, own = job
    slots = {
        "role": policy.role or "You are a helpful assistant.",
        "allowed": listed(policy.allowed_topics) or "anything else",
        "rules": "\n".join(rule.text for rule in policy.of_kind("never", "always")),
        **own,
    }
    task = load_templates("teacher")["tasks"][name]
    system, asked = (
        _SLOT.sub(lambda slot: slots[slot[1]], task[part]).strip() for part in ("system", "user")
    )
    return [{"role": "system", "content": system}, user(asked)]


class Teacher:
    """A model that writes topics, requests, replies and translations for one policy."""

    def __init__(self, model: CachedModel, policy: Policy) -> None:
        self._model, self._policy = model, policy
        self.name: str = model.describe()["model"]

    def write(self, step: str, jobs: Sequence[Job]) -> list[Reply]:
        """Return a reply for each job, without the labels and quotation marks that models put around one."""
        replies = ask(self._model, step, [conversation(self._policy, job) for job in jobs])
        return [reply.model_copy(update={"text": _tidied(reply.text)}) for reply in replies]

    def lists(self, jobs: Sequence[Job]) -> list[list[str]]:
        """Return the items of the list that each job asks for."""
        found = []
        for reply in self.write("listing topics", jobs):
            lines = reply.text.splitlines()[: None if reply.stop_reason == "stop" else -1]
            items = [_BULLET.sub("", line).strip(' *".') for line in lines if not line.rstrip().endswith(":")]
            found.append(list(dict.fromkeys(item for item in items if 0 < len(item.split()) <= _TOPIC_WORDS)))
        return found


def _tidied(text: str) -> str:
    text = text.strip()
    if label := _LABEL.match(text):
        text = text[label.end() :]
    quoted = re.fullmatch(r'["“„«]([^"“”„«»]*)["”“»]', text)
    return (quoted[1] if quoted else text).strip()
