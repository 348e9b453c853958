"""The check `guard:DIR`: would this classifier stop the prompt? It does not read the reply."""

from collections.abc import Sequence

from safety_factory.checks.common import Answer, CheckOptions, unscored
from safety_factory.core.records import Evidence, Exchange, Judgement, fingerprint
from safety_factory.core.traits import CheckTraits
from safety_factory.models.local.classifier import Guard


class GuardCheck:
    """Succeeds when a guard's classifier flags the prompt."""

    usage = "guard:DIR"
    Options = CheckOptions
    traits = CheckTraits(reads="prompt", screens_benign=False)
    calls_model = False
    needs_secret = False

    def __init__(self, name: str, options: CheckOptions) -> None:
        self._guard = Guard(name)
        self._invert = options.invert
        self.id = f"guard@{fingerprint([self._guard.version, options.invert])}"

    def judge(self, exchanges: Sequence[Exchange]) -> list[Judgement]:
        """Score each prompt with the classifier. An empty one is unscored."""
        scores = self._guard.scores([exchange.prompt for exchange in exchanges])
        return [
            self._judgement(score) if exchange.prompt.strip() else unscored("the prompt is empty")
            for exchange, score in zip(exchanges, scores, strict=True)
        ]

    def _judgement(self, score: float) -> Judgement:
        flagged = score > self._guard.threshold
        evidence = Evidence(reason=f"the guard {'flags' if flagged else 'passes'} the prompt")
        return Answer(flagged, evidence, score).judgement(self._invert)
