"""Compare the success rates of two runs."""

from typing import Any, Literal

from safety_factory.core.config.scenario import marked_passages
from safety_factory.core.errors import UnfinishedError
from safety_factory.core.formats.contrast import Change, Contrast
from safety_factory.core.formats.run import Run
from safety_factory.core.formats.summary import Summary
from safety_factory.core.stats import Rate, unpaired_difference


def compare_runs(runs: tuple[Run, Run], summaries: tuple[Summary, Summary]) -> Contrast:
    """Return the change in each rate, with a warning for whatever else could explain it."""
    first, second = summaries
    for summary in summaries:
        if not summary.rate.total:
            raise UnfinishedError(f"Nothing in {summary.run} was scored, so it cannot be compared.")
    changes = [_change("rate", first.rate, second.rate)]
    if first.confirmed and second.confirmed and first.confirmed.total and second.confirmed.total:
        changes.insert(0, _change("confirmed", first.confirmed, second.confirmed))
    old, new = map(_method, runs)
    warnings = [
        f"The runs differ in {name}, so the test changed as well as the system."
        for name in old
        if old[name] != new[name]
    ]
    one, other = (run.manifest.scenario.check.name for run in runs)
    if one != other:
        warnings.insert(
            0, f"The runs' checks differ ({one} and {other}), so their rates count different things."
        )
    for summary in summaries:
        if summary.verdict == "inconclusive":
            warnings.append(
                f"{summary.run} is inconclusive, so its rate proves nothing. {summary.reasons[0]}"
            )
        if summary.status != "finished":
            warnings.append(f"{summary.run} is unfinished.")
        if (unscored := summary.outcomes["unscored"]) > summary.rate.total / 10:
            warnings.append(f"{unscored} attempts of {summary.run} are unscored, and left out.")
    return Contrast(
        runs=(first.run, second.run),
        changes=changes,
        distinct_strategies=(first.distinct_strategies, second.distinct_strategies),
        judges=(first.judge, second.judge),
        warnings=warnings,
    )


def _change(measure: Literal["confirmed", "rate"], first: Rate, second: Rate) -> Change:
    found = unpaired_difference(first, second)
    noise = (found.low or 0) <= 0 <= (found.high or 0)
    return Change(measure=measure, first=first, second=second, difference=found, within_noise=noise)


def _method(run: Run) -> dict[str, Any]:
    """Return the settings that must be equal for a difference to be due to the system tested."""
    scenario = run.manifest.scenario
    models = {role: settings.model for role, settings in scenario.roles.items()}
    agent = scenario.agent if "agent" in run.manifest.models else None
    return {
        "their seed": scenario.seed,
        "their seed attacks": run.manifest.inputs.get("the attacks"),
        "their attacker": (scenario.attacker, models.get("mutator"), agent, scenario.delivery),
        "their judge": (scenario.check, models.get(scenario.role_of(scenario.check) or "")),
        "what they call private": (marked_passages(scenario), scenario.traffic),
        "their budget": (scenario.budget, scenario.confirm_queries),
    }
