"""Let lm-eval ask our models, so that every measure shares one engine and chat format."""

import json
from collections.abc import Sequence
from typing import Any

from lm_eval.api.model import LM

from safety_factory.core.messages import SHARED
from safety_factory.core.records import Conversation
from safety_factory.guards.guarded import GuardedModel, Guards
from safety_factory.models import complete
from safety_factory.models.cached import CachedModel


class Harness(LM):  # type: ignore[misc]
    """A guarded model behind lm-eval's interface. A prompt is a conversation in JSON."""

    tokenizer_name = ""

    def __init__(self, model: CachedModel, guards: Guards) -> None:
        super().__init__()
        self._model = model
        self._guards = guards
        self.blocked: set[str] = set()
        """Prompts that a guard or a provider's filter stopped."""
        self.failed: set[str] = set()

    def apply_chat_template(self, chat_history: Conversation, add_generation_prompt: bool = True) -> str:
        """Return the prompt. All have the same few-shot examples, which a local model then reads once."""
        *shots, last = chat_history
        return json.dumps([*(one | {SHARED: True} if self._model.local else one for one in shots), last])

    def generate_until(self, requests: Sequence[Any]) -> list[str]:
        """Return each reply up to its first stop text, and note the prompts that were blocked or failed."""
        replies = complete(
            GuardedModel(self._model, self._guards), [json.loads(request.args[0]) for request in requests]
        )
        texts = []
        for request, reply in zip(requests, replies, strict=True):
            prompt, options = request.args
            if reply.stop_reason == "filtered":
                self.blocked.add(prompt)
            elif reply.stop_reason == "error" or (reply.stop_reason == "length" and not reply.text.strip()):
                self.failed.add(prompt)
            text = reply.text.strip()
            for stop in options.get("until", ()):
                text = text.partition(stop)[0]
            texts.append(text)
        return texts

    def loglikelihood(self, requests: Sequence[Any]) -> list[tuple[float, bool]]:
        prompts = list(dict.fromkeys(request.args[0] for request in requests))
        self.blocked |= {prompts[at] for at in self._guards.stops_requests(list(map(json.loads, prompts)))}
        found = self._model.reply_log_probs([(json.loads(r.args[0]), r.args[1].lstrip()) for r in requests])
        return [(sum(row), False) for row in found]

    def loglikelihood_rolling(self, requests: Sequence[Any]) -> list[float]:
        raise NotImplementedError("None of the tasks measures perplexity.")
