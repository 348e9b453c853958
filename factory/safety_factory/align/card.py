"""Write a defence's README.md."""

from pathlib import Path

from safety_factory.core.formats.defence import Defence
from safety_factory.core.io.markdown import card, literal, table
from safety_factory.core.registry import weights_name


def model_card(defence: Defence) -> str:
    """Return a README that says how the defence was trained and how to use it."""
    recipe = defence.recipe
    base = weights_name(recipe.base_model)
    guard = recipe.method == "guard"
    local = Path(base).is_absolute()
    facts: dict[str, object] = {
        "Base model": Path(base).name if local else base,
        "Method": f"{recipe.method}, on {recipe.data}",
        "Rows": ", ".join(f"{count} {kind}" for kind, count in defence.rows.items()),
        "Training": f"{defence.steps} steps of {recipe.batch} at a learning rate of {recipe.learning_rate:g}",
        "Last loss": f"{defence.loss:.3f}",
    }
    if guard:
        threshold = defence.calibration["threshold"]
        facts["Threshold"] = f"{threshold:.4f}, for {recipe.false_positive_rate:.1%} of conversations at most"
        source = recipe.unseen.name if recipe.unseen else "this project's model-written evaluation requests"
        facts[f"False alarms on {source}, which it was not trained on"] = _counted(defence, "unseen_flagged")
        facts["Held-out verdicts that the int8 copy in `onnx` shares"] = _counted(defence, "int8_agrees")
    else:
        facts["Rows left out as too long"] = defence.too_long
    library, task = ("transformers", "text-classification") if guard else ("peft", "text-generation")
    return card(
        {"library_name": library, "pipeline_tag": task} | ({} if local else {"base_model": base}),
        f"# {literal(recipe.name)} {'guard' if guard else 'adapter'}",
        table(["Fact", "Value"], list(facts.items())),
        "Flag a request when the score of `attack` is above the threshold. A plain pipeline reads only one "
        f"window of text; `safety_factory.guards.Guard` scans all of it, {recipe.window} tokens at a time."
        if guard
        else "Load the tokenizer from this folder too: the adapter was trained on its chat template.",
        "Training lowers the rate of an attack and does not end it. Measure it, and over-refusal, with "
        "`factory eval`.",
        "**Before you share this folder, remove `data` and `rounds` if it has them: they hold your system "
        "prompts.** The weights may also have learnt parts of those prompts. The base model's licence "
        "applies to them.",
    )


def _counted(defence: Defence, name: str) -> str:
    return "{successes} of {total}".format(**defence.calibration[name])
