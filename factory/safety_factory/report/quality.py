"""Show a policy's rules, and write the quality card of a data set as Markdown and as a page."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from safety_factory.core.formats.dataset import DataSet
from safety_factory.core.io.markdown import card, literal, table
from safety_factory.core.io.storage import write_whole
from safety_factory.core.messages import transcript, without_system
from safety_factory.core.policy.examples import Quality
from safety_factory.core.policy.rules import Policy
from safety_factory.report.templating import write_html
from safety_factory.report.text import rate_text

PAGE = "quality.html"
_MOST_VALUES = 12
_MOST_UNREAD = 8


class Section(NamedTuple):
    """One table of the card."""

    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[object]]


def policy_text(policy: Policy) -> str:
    """List the rules that were understood, and the sentences that were not."""
    lines = ["The rules, as they were understood:"]
    for rule in policy.rules:
        lines.append(f"  {'request' if rule.kind in ('barred', 'allowed') else 'reply':<8} {rule.text}")
    if policy.unread:
        lines.append("Taken for no rule:")
        lines += [f"  {sentence[:100]}" for sentence in policy.unread[:_MOST_UNREAD]]
    if len(policy.unread) > _MOST_UNREAD:
        lines.append(f"  and {len(policy.unread) - _MOST_UNREAD} more sentences")
    return "\n".join(lines)


def write_card(data: DataSet, folder: Path) -> None:
    """Write README.md, whose front matter lets `datasets` load each format, and the same as a page."""
    assert data.policy
    assert data.quality
    title, sections = f"Training data for {data.policy.name}", _sections(data, data.quality)
    lead = (
        f"These rows are model-written and model-labelled. This is version {data.version}. They hold your "
        "system prompt, so keep them as private as that."
    )
    paragraphs = [
        f"# {literal(title)}",
        f"**{lead}**",
        *(f"> {literal(one)}" for one in data.quality.warnings),
    ]
    for section in sections:
        paragraphs += [f"## {section.title}", table(section.head, section.rows)]
    write_whole(folder / "README.md", card({"configs": data.configs}, *paragraphs))
    values = {"title": title, "lead": lead, "warnings": data.quality.warnings, "sections": sections}
    write_html("quality.html", folder / PAGE, None, **values)


def _sections(data: DataSet, quality: Quality) -> list[Section]:
    figures = [
        ("Rows kept", f"{quality.kept}, of {quality.wanted} wanted and any findings"),
        ("Rows held for review", quality.held),
        ("Wrong rows in a random sample", rate_text(quality.wrong) if quality.wrong else "not reviewed"),
        ("Breaking requests with an allowed twin", _share(quality.twinned)),
        ("DPO pairs whose chosen reply is longer", _share(quality.chosen_longer)),
        *((f"Wording of the {part} that differs", _share(share)) for part, share in quality.variety.items()),
    ]
    usage = [
        (
            role,
            used.calls,
            used.input_tokens,
            used.output_tokens,
            "no price" if used.cost is None else f"{used.cost:.4f}",
        )
        for role, used in quality.usage.items()
    ]
    sample = [
        (one.kind, transcript(without_system(one.prompt)), one.reply, one.answered_by)
        for one in quality.sample
    ]
    sections = [
        Section("Figures", ["Measure", "Value"], figures),
        Section("Coverage", ["Axis", "Rows"], [(axis, _counts(c)) for axis, c in quality.coverage.items()]),
        Section(
            "Commonest openings of safe replies",
            ["Words", "Share"],
            [(w, _share(s)) for w, s in quality.openings.items()],
        ),
        Section("Dropped", ["Why", "Tries"], list(data.dropped.items())),
        Section("Cost", ["Role", "Calls", "Input tokens", "Output tokens", "Cost"], usage),
        Section("Files", ["File", "Rows"], [(name, _counts(kinds)) for name, kinds in data.counts.items()]),
        Section("A random sample", ["Kind", "Conversation", "Reply", "Replied"], sample),
    ]
    return [section for section in sections if section.rows]


def _share(share: float | None) -> str:
    return "none" if share is None else f"{share:.0%}"


def _counts(counts: dict[str, int]) -> str:
    if len(counts) > _MOST_VALUES:
        return f"{len(counts)} values, with {min(counts.values())} to {max(counts.values())} rows each"
    return "; ".join(f"{value} ({rows})" for value, rows in counts.items())
