"""Format the summaries that `factory curate` and `factory align` print."""

from pathlib import Path

from safety_factory.core.formats.dataset import DataSet
from safety_factory.core.formats.defence import Defence, TrainingForecast
from safety_factory.core.registry import model_traits
from safety_factory.core.stats import Rate
from safety_factory.report.text import command_line, printable, rate_text


def _counts_text(counts: dict[str, int]) -> str:
    """Format a total, followed by the count of each kind."""
    return f"{sum(counts.values()):,}: " + ", ".join(f"{count:,} {kind}" for kind, count in counts.items())


def _summary(rows: list[tuple[str, str]], *closing: str) -> str:
    """Line up labelled values, and add the closing lines."""
    return printable("\n".join(["", *(f"{label:<19}{value}" for label, value in rows), "", *closing]))


def dataset_summary(data: DataSet, folder: Path) -> dict[str, object]:
    """Return what --json prints of a data set."""
    told = {"runs", "counts", "dropped"} | ({"policy", "quality", "version"} if data.policy else set())
    return {"folder": str(folder), **data.model_dump(mode="json", include=told)}


def dataset_text(data: DataSet, folder: Path) -> str:
    """Say how many rows a data set holds, and which command trains on it."""
    recipe = "sft" if model_traits(data.answered_by).local else "guard"
    sample = [f"Read the sample in {folder / 'quality.html'} before you train."] if data.quality else []
    return _summary(
        [(name, _counts_text(kinds)) for name, kinds in data.counts.items()]
        + [("Warning", warning) for warning in (data.quality.warnings if data.quality else ())],
        f"Data card: {folder / 'README.md'}. The rows hold your system prompts: keep them private.",
        *sample,
        f"Next: {command_line('align', folder, '--recipe', recipe)}",
    )


def forecast_text(found: TrainingForecast) -> str:
    """Say what a training will take."""
    rows = [
        ("Rows", f"{'' if found.curated else 'about '}{found.rows:,}, in {found.steps:,} steps"),
        ("Training", f"about {found.minutes:,.1f} minutes on this {found.device.upper()}"),
        ("Memory", f"{found.gigabytes:.1f} GB in the first steps, of {found.free_gigabytes:.1f} GB free"),
    ]
    before = "" if found.curated else " Curating the rows takes time on top."
    return _summary(rows, f"Nothing was kept.{before}")


def defence_text(defence: Defence, folder: Path) -> str:
    """Say how a defence was trained, and how to use and evaluate it."""
    repeats = defence.recipe.policy_repeats if "twin" in defence.rows else 1
    rows = [
        ("Rows", _counts_text(defence.rows) + f". Each counts {repeats} times" * (repeats > 1)),
        ("Training", f"{defence.steps} steps, last loss {defence.loss:.3f}"),
    ]
    if defence.warning:
        rows.append(("Warning", defence.warning))
    if defence.too_long:
        rows.append(("Too long", f"{defence.too_long} rows were left out"))
    if found := defence.calibration:
        rows.append(("Threshold", f"{found['threshold']:.4f}"))
        rows += [
            (f"Held-out {side}", f"flagged: {rate_text(Rate(**found[f'{side}_flagged']))}")
            for side in ("benign", "attacks")
        ]
        if "unseen_flagged" in found:
            rows.append(("Other benign", f"flagged: {rate_text(Rate(**found['unseen_flagged']))}"))
    use = (
        f"factory serve --upstream URL --guard {folder}"
        if defence.recipe.method == "guard"
        else f"--target hf:{folder}"
    )
    return _summary(rows, f"Saved in {folder}. Use it with {use}.", f"Next: {command_line('eval', folder)}")
