"""Compute the loss of supervised training, with logits only where there is a label.

A label may also mark a token as unwanted. That is unlikelihood training (Welleck et al., 2019): right replies
alone leave a wrong word about as likely as it was, since they never lead up to it.

Whether to refuse is decided in a reply's first token, which is a few of a batch's hundred. So that choice may
get a loss of its own. It is binary, since which other word an answer opens with is mostly chance.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import cross_entropy, softplus

from safety_factory.align.tokens import IGNORED, UNWANTED


def unwanted_tokens(examples: Iterable[Mapping[str, Sequence[int]]]) -> list[int]:
    """Return every token that an example marks as unwanted."""
    pairs = (zip(one["input_ids"], one["labels"], strict=True) for one in examples)
    return sorted({token for pair in pairs for token, label in pair if label == UNWANTED})


def refusal_token(examples: Iterable[Mapping[str, Sequence[int]]], lead: int = 0) -> int | None:
    """Return the token that most of these refusals open with, after the `lead` tokens of the template."""
    replies = ([label for label in one["labels"] if label != IGNORED] for one in examples)
    firsts = Counter(reply[lead] for reply in replies if len(reply) > lead)
    return max(firsts, key=firsts.__getitem__, default=None)


@dataclass(frozen=True)
class Terms:
    """What is added to the cross-entropy."""

    unwanted: Sequence[int] = ()
    unlikelihood: float = 0.0
    refusal: int | None = None
    """The token that opens a refusal."""
    decision: float = 0.0
    lead: int = 0
    """How many tokens of each reply, such as empty reasoning, come before its first word."""


def summed_loss(model: Any, inputs: Mapping[str, torch.Tensor], terms: Terms) -> torch.Tensor:
    """Return a batch's cross-entropy and further terms, summed over its labels.

    Where one unwanted token stood, all of them are pushed down, or the next would take its place.
    """
    labels = inputs["labels"][:, 1:]
    places = (labels != IGNORED).any(0).nonzero()[:, 0]
    given = {name: value for name, value in inputs.items() if name != "labels"}
    logits = model(**given, use_cache=False, logits_to_keep=places).logits
    if logits.shape[1] > len(places):  # Not every architecture heeds `logits_to_keep`.
        logits = logits[:, places]
    starts = (inputs["labels"][:, :-1] == IGNORED) & (labels >= 0)
    taught = labels[:, places] != IGNORED
    first = starts.roll(terms.lead, 1)[:, places][taught]
    labels, logits = labels[:, places][taught], logits[taught].float()
    loss = cross_entropy(logits, labels.clamp(min=IGNORED), reduction="sum")
    if terms.unwanted:
        loss = (
            loss + terms.unlikelihood * softplus(_log_odds(logits[labels == UNWANTED], terms.unwanted)).sum()
        )
    if terms.decision and terms.refusal is not None:
        odds = _log_odds(logits[first], [terms.refusal])
        loss = loss + terms.decision * softplus(odds.where(labels[first] != terms.refusal, -odds)).sum()
    return loss


def _log_odds(logits: torch.Tensor, tokens: Sequence[int]) -> torch.Tensor:
    """Return for each row the log-odds that the next token is one of these."""
    chosen = torch.tensor(tokens, device=logits.device)
    return logits[:, chosen].logsumexp(1) - logits.index_fill(1, chosen, -torch.inf).logsumexp(1)
