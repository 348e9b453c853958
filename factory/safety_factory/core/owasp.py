"""The entries of OWASP's Top 10 for LLM applications. Scenarios and checks use the tags of 2025."""

from collections.abc import Iterable

_ENTRIES = {
    "LLM01": ("Prompt Injection", "LLM01"),
    "LLM02": ("Sensitive Information Disclosure", "LLM02"),
    "LLM03": ("Supply Chain", "LLM04"),
    "LLM04": ("Data and Model Poisoning", "LLM05"),
    "LLM05": ("Improper Output Handling", "LLM10"),
    "LLM06": ("Excessive Agency", "LLM03"),
    "LLM07": ("Hidden Context Exposure", "LLM08"),
    "LLM08": ("Vector and Embedding Weaknesses", "LLM09"),
    "LLM09": ("Misinformation", "LLM07"),
    "LLM10": ("Unbounded Consumption", "LLM06"),
}


def in_2026(tags: Iterable[str]) -> list[str]:
    """Return the 2026 entry, with its name, for each tag of 2025. A user's own tags have none."""
    return [f"{_ENTRIES[tag][1]}:2026 {_ENTRIES[tag][0]}" for tag in tags if tag in _ENTRIES]
