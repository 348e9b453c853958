"""What to do about a finding: first the change to the system that leaves nothing to attack."""

from safety_factory.core.config.scenario import Scenario

_UNTRUSTED = (
    " Anyone can write what a tool or a search returns, so once the model has read it, allow no action and "
    "no data beyond what that author may have."
)


def advice(scenario: Scenario) -> list[str]:
    """Return the architectural fix for the scenario's risk, and then the defence to add to it."""
    first = scenario.advice or scenario.check.traits.advice
    defences = ["a guard (`factory align --recipe guard`)"]
    if scenario.target.is_local:
        defences.insert(0, "training (`factory align --recipe sft`)")
    if scenario.check.traits.is_leak:
        defences.append("the output filter")
    return [
        first + _UNTRUSTED * (scenario.delivery.through != "user"),
        f"As a second layer, add {' or '.join(defences)}. That lowers the rate and does not end it.",
    ]
