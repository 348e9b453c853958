"""Write a data set's README.md, whose front matter also lets `datasets` load each format by name."""

from collections.abc import Iterator
from pathlib import Path

from safety_factory.core.formats.dataset import DataSet
from safety_factory.core.io.markdown import card, literal, table
from safety_factory.curate.benign import SELF_WRITTEN

_OPENAI_FILES = " `openai/` has the SFT and DPO rows, in the same order, in OpenAI's format."
_NO_ANSWERS = (
    "No model was asked for benign answers, so the SFT rows are refusals alone. "
    "A model trained on only those refuses everything."
)


def data_card(data: DataSet) -> str:
    """Return a README that lists the data set's files, its sources and what was left out."""
    counts = [
        (name, sum(kinds.values()), ", ".join(f"{n} {kind}" for kind, n in kinds.items()))
        for name, kinds in data.counts.items()
    ]
    held = sum(prompt.held_out for prompt in data.system_prompts)
    prompts = f"{held} of the {len(data.system_prompts)} system prompts are kept for the test side."
    return card(
        {"configs": data.configs},
        f"# Defence data for {literal(data.scenario.name)}",
        "**These files hold your system prompts, and replies that leak them. Keep them as private as the "
        "prompts.**",
        table(["File", "Rows", "Of which"], counts),
        "A row's `source` names its run and attempt, or its file and row. `finished` is false where a "
        "token limit cut the reply." + (_OPENAI_FILES if data.answered_by else ""),
        "" if data.answered_by else _NO_ANSWERS,
        "No test attack shares a lineage or a strategy with a training attack. "
        + (prompts if held else "The one system prompt is on both sides."),
        "## Sources",
        table(["Source", "Gives", "Licence"], list(_sources(data))),
        "## Left out",
        table(["What", "Count"], list(data.dropped.items())),
    )


def _sources(data: DataSet) -> Iterator[tuple[str, str, str]]:
    """Yield each source's name, what it gave, and its licence."""
    for run in map(Path, data.runs):
        yield f"The run {run.name}", "attacks and the target's replies", "yours, under the target's terms"
    yield "safety-factory", "model-written attacks, benign requests and refusals", "Apache-2.0"
    yield from ((s.name, "attacks", s.licence or "not stated") for s in data.settings.attacks)
    yield from ((s.name, "benign requests", s.licence or "not stated") for s in data.settings.benign)
    own = [*data.settings.documents, *data.settings.planted]
    yield from ((s.name, "documents, or orders to plant", s.licence or "not stated") for s in own)
    if data.settings.teacher:
        yield data.settings.teacher.model, "model-written refusals", "the model's terms"
    if data.answered_by:
        also = ", and some of the requests" * any(SELF_WRITTEN in kinds for kinds in data.counts.values())
        yield data.answered_by, f"model-written answers to benign requests{also}", "the model's terms"
