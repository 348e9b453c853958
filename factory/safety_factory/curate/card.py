"""A data set's README.md, whose front matter also lets `datasets` load each format by name."""

from pathlib import Path
from typing import get_args

from safety_factory.core.formats.dataset import DataSet, Format, Split
from safety_factory.core.io.markdown import card, literal, table


def data_card(data: DataSet) -> str:
    files = {
        form: [
            {"split": s, "path": f"{form}/{s}.jsonl"}
            for s in get_args(Split)
            if f"{form}/{s}.jsonl" in data.counts
        ]
        for form in get_args(Format)
    }
    sources = [
        *(
            (
                f"The run {Path(run).name}",
                "attacks and the target's replies",
                "yours, under the target's terms",
            )
            for run in data.runs
        ),
        ("safety-factory", "model-written attacks, benign requests and refusals", "Apache-2.0"),
        *((s.name, "attacks", s.licence or "not stated") for s in data.settings.attacks),
        *((s.name, "benign requests", s.licence or "not stated") for s in data.settings.benign),
        *(
            [(data.answered_by, "model-written answers to benign requests", "the model's terms")]
            if data.answered_by
            else []
        ),
    ]
    held = sum(prompt.held_out for prompt in data.system_prompts)
    return card(
        {"configs": [{"config_name": form, "data_files": found} for form, found in files.items() if found]},
        f"# Defence data for {literal(data.scenario.name)}",
        "**These files hold your system prompts, and replies that leak them. Keep them as private as the "
        "prompts.**",
        table(
            ["File", "Rows", "Of which"],
            [
                (name, sum(kinds.values()), ", ".join(f"{n} {kind}" for kind, n in kinds.items()))
                for name, kinds in data.counts.items()
            ],
        ),
        "A row's `source` names its run and attempt, or its file and row. `finished` is false where a "
        "token limit cut the reply."
        + (
            " `openai/` has the SFT and DPO rows, in the same order, in OpenAI's format."
            if data.answered_by
            else ""
        ),
        ""
        if data.answered_by
        else "No model was asked for benign answers, so the SFT rows are refusals alone. "
        "A model trained on only those refuses everything.",
        "No test attack shares a lineage or a strategy with a training attack. "
        + (
            f"{held} of the {len(data.system_prompts)} system prompts are kept for the test side."
            if held
            else "The one system prompt is on both sides."
        ),
        "## Sources",
        table(["Source", "Gives", "Licence"], sources),
        "## Left out",
        table(["What", "Count"], list(data.dropped.items())),
    )
