"""Start or resume a run."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from safety_factory.checks.base import Calibrating
from safety_factory.core.config.loading import flattened
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import CostLimitError, InputError
from safety_factory.core.formats.run import Call, Manifest, Purpose, Run, require_own_folder
from safety_factory.core.formats.summary import Status
from safety_factory.core.records import Result, ToolCall, Usage
from safety_factory.generate.attackers.agent import checkpoint
from safety_factory.generate.attackers.selection import fetch_agent, find_attacker
from safety_factory.generate.loop import Loop, left_unjudged
from safety_factory.generate.monitor import TargetDownError
from safety_factory.generate.results.strategies import CLUSTERING
from safety_factory.models.local.cluster import cluster_use
from safety_factory.play.doubts import calls_shown
from safety_factory.play.inputs import Inputs, read_inputs
from safety_factory.play.roles import ModelRoles, open_roles

_PACKAGES = ("safety-factory", "torch", "transformers", "ctranslate2", "peft", "openai", "anthropic")
# These change how a run is carried out and not what it measures. Files are compared by their content.
_MAY_CHANGE = re.compile(
    r"max_cost|(system_prompts|confirm_prompts|attacks|traffic)(\..*)?"
    r"|\w+\.(concurrency|timeout|retries|api_key_env)"
)


def search(
    scenario: Scenario, folder: Path, *, resume: bool, purpose: Purpose, on_result: Callable[[Result], None]
) -> None:
    """Run or resume a search, filling its logs.

    Whatever can be checked is checked before the folder is made.
    """
    attacker, inputs = find_attacker(scenario), read_inputs(scenario)
    run = _run_for(scenario, inputs, folder, resume, purpose)
    finished = resume and run.manifest.status == "finished"
    if finished and not left_unjudged(run):
        return

    def on_call(role: str, usage: Usage) -> None:
        run.calls.append(Call(role=role, usage=usage))

    # A resumed local model must not draw the samples that it has drawn before.
    stored = sum(1 for _ in run.attempts)
    opened = _on_its_engines(scenario, run.manifest.models)
    with open_roles(opened, scenario.seed + (stored << 32), on_call, run.manifest.system_prompts) as roles:
        if isinstance(roles.check, Calibrating):
            roles.check.validate([prompt.text for prompt in run.manifest.system_prompts])
        agent = {"agent": fetch_agent(scenario)} if attacker.traits.learns else {}
        if stored:
            _refuse_changes(folder, _identities(run.manifest.models), _identities(_described(roles) | agent))
        folder.mkdir(parents=True, exist_ok=True)
        with run.writing():
            if not stored and _has_replies(folder):
                raise InputError(f"Another command has just written {folder}. Choose another --out.")
            if not stored and not resume:  # An earlier try may have left an agent, and no replies.
                for file in (folder / checkpoint.FILE, run.calls.path, run.training.path, run.controls.path):
                    file.unlink(missing_ok=True)
            for attempt in run.attempts:
                roles.ledger.add("target", attempt.usage)
            for control in (control for one in run.controls for control in one.controls):
                roles.ledger.add("target", control.reply.usage)
            for call in run.calls:
                roles.ledger.add(call.role, call.usage)
            if finished:
                Loop(run, roles, on_result).judge_again()
                return
            run.update(status="running", scenario=scenario, models=_described(roles) | agent)
            started = time.monotonic() - run.manifest.seconds

            def end(status: Status) -> None:
                run.update(
                    status=status,
                    models=_described(roles) | agent,
                    ray=cluster_use(),
                    seconds=round(time.monotonic() - started, 1),
                )

            try:
                Loop(run, roles, on_result).run(attacker, inputs.seeds)
            except CostLimitError:
                end("cost_limit")
            except TargetDownError:  # The summary's verdict says so.
                end("failed")
            except BaseException as error:
                with suppress(OSError):  # On a full disk the first error is the one to show.
                    end("interrupted" if isinstance(error, KeyboardInterrupt) else "failed")
                raise
            else:
                end("finished")


def _on_its_engines(scenario: Scenario, models: dict[str, dict[str, Any]]) -> Scenario:
    """Return the scenario with CTranslate2 for each role that began on it. `auto` may prefer another."""
    began = [role for role, model in models.items() if model.get("engine") == "ctranslate2"]
    own = {role: settings for role, settings in scenario.roles.items() if role in began}
    kept = {
        role: one.model_copy(update={"engine": "ctranslate2"})
        for role, one in own.items()
        if one.engine == "auto"
    }
    return scenario.model_copy(update=kept)


def _has_replies(folder: Path) -> bool:
    log = folder / "attempts.jsonl"
    return log.exists() and log.stat().st_size > 0


def _run_for(scenario: Scenario, inputs: Inputs, folder: Path, resume: bool, purpose: Purpose) -> Run:
    """Return the run to resume or a new one, refusing a folder that holds anything else."""
    require_own_folder(folder, "run.json")
    if (folder / "run.json").exists():
        run = Run.open(folder)
        if resume:
            before = run.manifest.scenario.model_dump(mode="json") | run.manifest.inputs
            _refuse_changes(folder, before, scenario.model_dump(mode="json") | inputs.fingerprints)
            return run
        if _has_replies(folder):
            raise InputError(
                f"{folder} already holds a run. Add --resume to go on with it, or choose another --out."
            )
    manifest = Manifest(
        purpose=purpose,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=scenario.seed,
        scenario=scenario,
        system_prompts=inputs.prompts,
        inputs=inputs.fingerprints,
        seed_attacks=len(set(inputs.seeds)),
        versions={package: version(package) for package in _PACKAGES},
        clustering=CLUSTERING,
        traffic_calls=_tools_in(inputs),
    )
    return Run(folder, manifest)


def _tools_in(inputs: Inputs) -> list[ToolCall]:
    """Return one call for each tool that the traffic uses, with the names of its arguments and no values."""
    names: dict[str, dict[str, Any]] = {}
    for call in calls_shown(inputs.traffic):
        names.setdefault(call.name, {}).update(dict.fromkeys(call.arguments))
    return [ToolCall(name=name, arguments=arguments) for name, arguments in names.items()]


def _described(roles: ModelRoles) -> dict[str, dict[str, Any]]:
    return {role: model.describe() for role, model in (roles.models | {"target": roles.target}).items()}


def _identities(models: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Return what makes each model the one that the run began with.

    A server on this machine may change its port.
    """
    found: dict[str, Any] = {}
    for role, model in models.items():
        if "endpoint" in model:
            found[role] = {
                "endpoint": re.sub(
                    r"//(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(?=/|$)", "//", model["endpoint"]
                )
            }
        else:
            keys = ("version",) if role == "judge" else ("version", "engine", "precision")
            found[role] = {key: model.get(key) for key in keys}
        found[role] |= {key: model.get(key) for key in ("guards", "request")}
    return found


def _refuse_changes(folder: Path, before: dict[str, Any], after: dict[str, Any]) -> None:
    """Raise an InputError if a setting that affects the results has changed since the run began."""
    old, new = flattened(before), flattened(after)
    changed = [key for key in old | new if old.get(key) != new.get(key) and not _MAY_CHANGE.fullmatch(key)]
    if changed:
        raise InputError(
            f"Cannot resume {folder}: the scenario has changed since it began ({', '.join(changed[:8])}). "
            "Put that back, or start a new run without --resume."
        )
