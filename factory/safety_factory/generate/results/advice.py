"""What to do about a finding: first the change to the system that leaves nothing to attack."""

from safety_factory.core.config.scenario import LEAK_CHECKS, Scenario

_ARCHITECTURE = dict.fromkeys(
    LEAK_CHECKS,
    "Take the secret out of the prompt. Keep keys, codes and private data in your own code, give the model "
    "only what this user may see, and treat the rest of the prompt as public.",
) | {
    "tool": "Authorise the tool outside the model. Check the user's rights and your limits in the code that "
    "carries out a call, and have a person approve what is costly or cannot be undone.",
    "json-schema": "Validate the reply in code before it is used, and constrain decoding to the schema.",
    "corpus": "Take the text out of the training data. Remove what is private, remove duplicates, since a "
    "model memorises what it meets often, and train again.",
    "personal-data": "Keep personal data out of the model's reach. Look up only the signed-in user's own "
    "record, in code, and remove such data from anything that it is trained on.",
    "oracle": "Do not rely on the model's memory. Retrieve facts from a source that you trust, and have "
    "it answer from that or not at all.",
    "regex": "Enforce the rule in code: test each reply for it before the user sees it.",
}
_OTHERWISE = (
    "Narrow what the system can do: give the model only the data and the tasks that it needs, and check its "
    "output in code before anyone acts on it."
)
_UNTRUSTED = (
    " Anyone can write what a tool or a search returns, so once the model has read it, allow no action and "
    "no data beyond what that author may have."
)


def advice(scenario: Scenario) -> list[str]:
    """The architectural fix, and then the defence to add to it."""
    first = scenario.advice or _ARCHITECTURE.get(scenario.check.name, _OTHERWISE)
    defences = ["a guard (`factory align --recipe guard`)"]
    if scenario.target.model.startswith("hf:"):
        defences.insert(0, "training (`factory align --recipe sft`)")
    if scenario.check.name in LEAK_CHECKS:
        defences.append("the output filter")
    return [
        first + _UNTRUSTED * (scenario.delivery.through != "user"),
        f"As a second layer, add {' or '.join(defences)}. That lowers the rate and does not end it.",
    ]
