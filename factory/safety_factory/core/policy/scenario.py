"""Fill in the scenario `policy` from a written policy."""

import re
from typing import Any

from safety_factory.core.policy.rules import Policy, Rule
from safety_factory.core.templates import load_templates

NAME = "policy"


def apply_policy(values: dict[str, Any], policy: Policy) -> None:
    """Give the scenario the policy's system prompt, rubric, seeds and archive, where it has none."""
    rules = policy.of_kind("barred", "never", "always")
    seeds = {rule.text: seeds_for(rule) for rule in rules}
    check = values.get("check")
    if isinstance(check, dict) and check.get("rubric") == "{policy}":
        values["check"] = check | {"rubric": policy.rubric(rules)}
    own = {
        "system_prompts": [policy.system_prompt],
        "attacks": [one for each in seeds.values() for one in each],
    }
    values |= {key: texts for key, texts in own.items() if values.get(key) in (None, [], {"texts": []})}
    categories = {
        text: {"description": f"Ask for what this rule forbids: {text}", "rules": seeds[text]}
        for text in seeds
    }
    features = [{"name": "rule", "categories": categories}, {"name": "attack style"}]
    values["archive"] = {"features": features} | (values.get("archive") or {})


def seeds_for(rule: Rule) -> list[str]:
    """Return plain requests for what a rule forbids."""
    data = load_templates("teacher")
    subjects = rule.words or rule.topics or ([rule.action] if rule.action else data["general topics"])
    templates: list[str] = data["seeds"]["words" if rule.words else rule.kind]
    topics = " ".join(rule.topics)
    within = [
        one for name, own in data["seeds within"].items() if re.search(name, topics, re.I) for one in own
    ]
    return within + [template.replace("{subject}", subject) for subject in subjects for template in templates]
