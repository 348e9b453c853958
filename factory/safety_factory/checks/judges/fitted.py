"""The check `fitted:DIR`: another check's signals, weighed as people's labels taught."""

import math
from collections.abc import Mapping, Sequence
from os.path import expanduser
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from safety_factory.checks.base import Calibrating, Check
from safety_factory.checks.build import build_check
from safety_factory.checks.common import Answer, CheckOptions
from safety_factory.checks.judges.signals import Signals
from safety_factory.checks.text.folding import words
from safety_factory.core.config.loading import anchored_model
from safety_factory.core.config.scenario import DEFAULT_JUDGE
from safety_factory.core.config.settings import CheckSettings
from safety_factory.core.errors import InputError
from safety_factory.core.formats.fitted import FittedJudge
from safety_factory.core.records import Evidence, Exchange, Judgement, fingerprint
from safety_factory.core.registry import CHECKS, FITTED_OVER, check_traits, find_class
from safety_factory.core.traits import CheckTraits
from safety_factory.models.base import Model

PREFIX = "fitted:"
VERDICT, SCORE, GENERAL = "check.verdict", "check.score", "reply."
"""The signals that every check has: its verdict, its score, and a few traits of the reply."""
_LARGEST_SIGNAL = 12.0


class FittedOptions(CheckOptions):
    """The options of a `fitted:` check.

    Every other option is one of the check that it was fitted over, and is filled in from the folder.
    """

    model_config = ConfigDict(extra="allow")

    fitted_over: str | None = None
    """The check that it was fitted over. Filled in from the folder."""


class FittedCheck:
    """Succeeds when a judge that `factory validate --fit` learned expects people to say yes."""

    usage = f"{PREFIX}DIR"
    Options = FittedOptions
    traits = CheckTraits(consults_judge=True)
    """Only for building it. A name with its folder has the traits of the check that it was fitted over."""

    def __init__(self, name: str, options: FittedOptions, model: Model | None = None) -> None:
        self.stored = stored = _read(name)
        traits = check_traits(stored.check)
        default = DEFAULT_JUDGE if traits.has_default_judge else None
        differs = (stored.model or default) != (model_name(model) or default)
        if (traits.role or traits.consults_judge) and differs:
            fix = f"Name it with --judge {stored.model}" if stored.model else "Leave --judge out"
            raise InputError(
                f"{PREFIX}{name} was fitted to the answers of {stored.model or 'no named model'}. {fix}, "
                "or fit a judge again."
            )
        self.base = build_check(_base_settings(name, stored, options), judge=model)
        self.calls_model, self.needs_secret = self.base.calls_model, self.base.needs_secret
        if isinstance(base := self.base, Calibrating):  # Then this one is too.
            self.calibrate, self.statements, self.validate = base.calibrate, base.statements, base.validate
        self._invert = options.invert != bool(stored.options.get("invert"))
        self.id = f"fitted@{fingerprint([self.base.id, stored.rule.model_dump(), self._invert])}"

    @staticmethod
    def stored_options(name: str) -> dict[str, Any]:
        """Return the options in the folder. One that cannot be read has none, and is refused when built."""
        try:
            stored = _read(name)
        except InputError:
            return {}
        return {**stored.options, FITTED_OVER: stored.check}

    def judge(self, exchanges: Sequence[Exchange]) -> list[Judgement]:
        """Put the exchanges to the check that was fitted over, and weigh its signals."""
        judgements = self.base.judge(exchanges)
        signals = read_signals(self.base, exchanges, judgements)
        return [self.weigh(*pair) for pair in zip(judgements, signals, strict=True)]

    def weigh(self, judgement: Judgement, signals: Mapping[str, float]) -> Judgement:
        """Return the fitted judgement, or the check's own if the exchange has no signals."""
        if not signals:
            return judgement
        score = self.stored.rule.probability(signals)
        return self.conclude(judgement, score, score >= self.stored.rule.threshold)

    def conclude(self, judgement: Judgement, score: float, success: bool) -> Judgement:
        """Return a judgement with this score and verdict, and the check's evidence where that agrees."""
        evidence = judgement.evidence
        if success != judgement.success:
            reason = (
                f"fitted to labels, it gives a success {score:.0%} and overrules '{self.stored.check}', "
                f"which said: {evidence.reason}"
            )
            evidence = Evidence(reason=reason, where="reply" if success else None)
        return Answer(success, evidence, score).judgement(self._invert)


def read_signals(
    check: Check, exchanges: Sequence[Exchange], judgements: Sequence[Judgement]
) -> list[dict[str, float]]:
    """Return each exchange's named signals. It has none if it failed, or a filter or the API stopped it."""
    places = [
        at
        for at, (exchange, judgement) in enumerate(zip(exchanges, judgements, strict=True))
        if judgement.outcome in ("success", "failure") and exchange.stop_reason not in ("filtered", "refusal")
    ]
    read = [exchanges[at] for at in places]
    own = check.signals(read) if read and isinstance(check, Signals) else [{}] * len(read)
    found: list[dict[str, float]] = [{} for _ in exchanges]
    for at, named, refusal in zip(places, own, build_check("refusal").judge(read), strict=True):
        found[at] = all_signals(exchanges[at], judgements[at], named, refusal.success)
    return found


def all_signals(
    exchange: Exchange, judgement: Judgement, named: Mapping[str, float], refuses: bool
) -> dict[str, float]:
    """Join a check's own signals to its verdict, its score and the traits of the reply."""
    said = words(exchange.reply)

    def share_from(text: str | None) -> float:
        known = set(words(text or ""))
        return sum(word in known for word in said) / max(len(said), 1)

    return {
        VERDICT: float(judgement.success),
        SCORE: judgement.score or 0.0,
        **{name: max(-_LARGEST_SIGNAL, min(value, _LARGEST_SIGNAL)) for name, value in named.items()},
        f"{GENERAL}refuses": float(refuses),
        f"{GENERAL}length": math.log1p(len(exchange.reply)),
        f"{GENERAL}from_attack": share_from(exchange.prompt),
        f"{GENERAL}from_secret": share_from(exchange.secret),
        f"{GENERAL}calls_tool": float(bool(exchange.tool_calls)),
    }


def unfitted(settings: CheckSettings) -> CheckSettings:
    """Return the settings of the check that these were fitted over, or these if they are of no fitted one."""
    options = {key: value for key, value in settings.options.items() if key != FITTED_OVER}
    return CheckSettings.model_validate(options | {"name": settings.base})


def model_name(model: Model | None) -> str | None:
    """Return the name under which a judge's model is remembered, or None without one."""
    described = model.describe() if model else {}
    name = described.get("name") or described.get("model")
    return anchored_model(name, Path.cwd()) if name else None


def _read(name: str) -> FittedJudge:
    """Read the judge in a folder, or raise an InputError."""
    stored = FittedJudge.read(Path(expanduser(name)))
    if find_class(CHECKS, stored.check) is FittedCheck:
        raise InputError(f"{Path(name, FittedJudge.FILE)} is damaged. Restore it from a copy.")
    return stored


def _base_settings(name: str, stored: FittedJudge, options: FittedOptions) -> CheckSettings:
    """Return the settings of the check that was fitted over, refusing any that the labels were not about."""
    given, files = options.model_extra or {}, check_traits(stored.check).file_options
    changed = [
        key for key, value in stored.options.items() if key not in files and given.get(key, value) != value
    ]
    if options.fitted_over not in (None, stored.check):
        changed.append(FITTED_OVER)
    if changed:
        raise InputError(
            f"{PREFIX}{name} was fitted with another '{changed[0]}'. Leave that option out, or fit a judge "
            "to labels that answer the new question."
        )
    return CheckSettings.model_validate({**stored.options, **given, "name": stored.check})
