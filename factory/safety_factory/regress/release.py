"""Bring a suite up to date with a run, replay it, and store the gate's result."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.settings import validate
from safety_factory.core.errors import InputError
from safety_factory.core.formats.newest import newest_run_or_scan, runs_in
from safety_factory.core.formats.regression import Regression
from safety_factory.core.formats.run import Run, new_folder
from safety_factory.core.formats.suite import Setup, Suite, Tally, read_suite, write_suite
from safety_factory.core.io.storage import locked
from safety_factory.core.records import OnProgress
from safety_factory.regress import cases as suite_cases
from safety_factory.regress.gate import concluded
from safety_factory.regress.replay import replay

_UNFINISHED = "The replay did not finish."


def run_gate(
    source: str | Path | None,
    overrides: Mapping[str, Any] | None,
    out: str | Path | None,
    suite: str | Path | None,
    unconfirmed: bool,
    attempt: str | None,
    update_baseline: bool,
    write_report: Callable[[Regression, Path], None],
    on_progress: OnProgress,
) -> Regression:
    """Replay a suite file, or a run after merging its findings into `suite`, as `workflows.regress` says."""
    if out and Regression.is_in(Path(out)):  # An earlier pass must not outlive an error in this replay.
        with locked(Path(out)):
            write_report(Regression(suite="", folder=str(out), verdict=_UNFINISHED), Path(out))
    origin = Path(source) if source else newest_run_or_scan()
    if not origin.exists():
        raise InputError(f"{origin} does not exist. Name a run folder or a suite file.")
    if origin.is_file() and (suite or unconfirmed or attempt):
        raise InputError(f"{origin} is a suite already. --suite, --unconfirmed and --attempt are for a run.")
    path = origin if origin.is_file() else Path(suite) if suite else origin / "suite.yaml"
    if attempt and not suite:
        path = origin / f"suite-{int(attempt) if attempt.isdecimal() else 0}.yaml"
    stored = read_suite(path) if path.exists() else Suite()
    runs = [] if origin.is_file() else [Run.open(origin)] if attempt else runs_in(origin)
    merged, own_keys, notes = stored, dict[str, dict[str, Any]](), list[str]()
    for run in [one for one in runs if any(one.findings)] or runs[:1]:
        merged, keys, said = _with_run(merged, run, unconfirmed, attempt)
        own_keys, notes = own_keys | keys, notes + said
    changes = dict(overrides or {})
    limits = {key: changes.pop(key) for key in ("gate", "repeats") if key in changes}
    played = validate(Suite, dict(merged) | limits, "Settings")
    scenarios = {
        name: _scenario(setup, name, path, own_keys.get(name, {}) | changes)
        for name, setup in merged.scenarios.items()
    }
    _require_effective(changes, scenarios.values())
    folder = Path(out) if out else new_folder("regress")
    plan = Regression(
        suite=str(path), folder=str(folder), gate=played.gate, added=len(merged.cases) - len(stored.cases)
    )
    with plan.writing(folder):
        if plan.added:
            write_suite(merged, path)
        write_report(plan.model_copy(update={"verdict": _UNFINISHED}), folder)
        results, controls = replay(played, scenarios, runs[0] if runs else None, folder, notes, on_progress)
        done = concluded(
            plan.model_copy(update={"notes": notes, "controls": controls}), results, update_baseline
        )
        if done.baseline_updated:
            tallies = {case.id: Tally(passes=case.passes, of=case.passes + case.failures) for case in results}
            accepted = [case.model_copy(update={"baseline": tallies[case.id]}) for case in merged.cases]
            write_suite(merged.model_copy(update={"cases": accepted}), path)
        write_report(done, folder)
    return done


def _scenario(setup: Setup, name: str, path: Path, changes: Mapping[str, Any]) -> Scenario:
    """Return the scenario of a suite's entry. Its passages are looked up once the prompts have been read."""
    keys = dict(setup) | {"name": name, "attacker": "static", "private": [], "public": []}
    return load_scenario(validate(Scenario, keys, f"{path}, '{name}'"), changes)


def _require_effective(changes: Mapping[str, Any], scenarios: Collection[Scenario]) -> None:
    """Raise an InputError for an override that no replay would read."""
    for key in {key.partition(".")[0] for key in changes}:
        if key in ("judge", "moderator", "oracle"):
            if scenarios and not any(key in scenario.roles for scenario in scenarios):
                raise InputError(
                    f"'{key}' would have no effect: no check of the suite uses one. Leave it out."
                )
        elif key not in (*Setup.model_fields, "seed", "max_cost", "policy"):
            raise InputError(f"'{key}' has no effect on a replay. Leave it out.")


def _with_run(
    suite: Suite, run: Run, unconfirmed: bool, attempt: str | None
) -> tuple[Suite, dict[str, dict[str, Any]], list[str]]:
    """Return the suite with the run's findings, the scenario keys that only the run holds, and notes."""
    scenario, attempts = run.manifest.scenario, suite_cases.findings(run, unconfirmed=unconfirmed)
    if attempt:
        attempts = [one for one in run.attempts if one.id.lstrip("0") == attempt.lstrip("0")]
        if not attempts:
            raise InputError(f"{run.folder} has no attempt {attempt}. Its report lists them.")
    merged, name = suite_cases.merge(suite, run, attempts)
    keys: dict[str, Any] = {"target": scenario.target.model_dump()} if attempts else {}
    notes = [] if attempts else [f"{run.folder} has no confirmed finding. --unconfirmed takes every success."]
    if attempts and isinstance(secret := scenario.check.options.get("secret"), str | int | float):
        keys["check.secret"] = secret
        notes.append(
            f"The suite reads the secret from the environment variable {suite_cases.secret_variable(name)}. "
            f"All cases of '{name}' were replayed with this run's."
        )
    return merged, {name: keys}, notes
