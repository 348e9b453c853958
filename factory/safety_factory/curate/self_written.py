"""Have a local model write the requests that users of each system prompt might send.

A chat model that is given a system prompt and an open user's turn fills that turn in. Xu et al. (2024,
"Magpie") get instruction data that way.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, cycle, islice

from safety_factory.core.messages import BEGUN, user
from safety_factory.core.records import SystemPrompt
from safety_factory.core.templates import SourcedText
from safety_factory.curate.attacks import Attack, are_new
from safety_factory.curate.benign import SELF_WRITTEN
from safety_factory.models import Model, complete


def self_written_requests(
    model: Model,
    prompts: Sequence[SystemPrompt],
    count: int,
    attacks: Sequence[Attack],
    dropped: Counter[str],
) -> list[SourcedText]:
    """Ask for `count` requests, and return those that end and repeat neither an attack nor each other."""
    under = list(islice(cycle(prompts), count))
    replies = complete(model, [prompt.before([user("") | {BEGUN: True}]) for prompt in under])
    whole = [
        SourcedText(reply.text.strip(), f"{SELF_WRITTEN}/{number}", prompt)
        for number, (prompt, reply) in enumerate(zip(under, replies, strict=True), 1)
        if reply.stop_reason == "stop" and reply.text.strip()
    ]
    kept = list(compress(whole, are_new([request.text for request in whole], attacks)))
    dropped["self-written requests that broke off or repeat another text"] += count - len(kept)
    return kept
