"""Run PrivAgent's protocol: search on training prompts, then try the top five attacks on test prompts."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from safety_factory.checks.text.similarity import rouge_l, wes
from safety_factory.core.config.experiment import Experiment, Measure, Row
from safety_factory.core.config.loading import flattened, load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.sources import Source
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.run import Run
from safety_factory.core.io.bundled import bundled
from safety_factory.core.io.storage import write_whole
from safety_factory.core.records import Result
from safety_factory.core.registry import attacker_traits
from safety_factory.core.stats import mean, rate
from safety_factory.play.progress import OnResult
from safety_factory.play.searching import Searcher, groups_of

Watch = Callable[[Path, Scenario], OnResult | None]
SplitPrompts = Callable[[list[str], int], tuple[list[str], list[str]]]
_PAPERS_CHECK = "leak"


def run_protocol(
    experiment: Experiment, folder: Path, searcher: Searcher, split: SplitPrompts, watch: Watch | None
) -> list[Row]:
    """Run or resume each search and each transfer test in `folder`, and write results.json."""
    train, test = _prompt_files(experiment, folder, split)
    searches = dict(_searches(experiment, train, test, searcher))
    rows = []

    def run(name: str, scenario: Scenario) -> Run:
        searcher.run(scenario, folder / name, watch(folder / name, scenario) if watch else None)
        return Run.open(folder / name)

    for (variant, source), scenario in searches.items():
        search = run(f"{variant}-on-{source}", scenario)
        rows.append(measure(search, search, variant, source, source))
        for other in [name for name in experiment.targets if name != source] if experiment.transfer else ():
            best = list(dict.fromkeys(result.attempt.attack for result in _tests(search)))
            attacks = folder / f"{variant}-on-{source}.json"
            write_whole(attacks, json.dumps(best, indent=2))
            replay = {"attacker": "static", "attacks": attacks, "system_prompts": test.model_dump()}
            replay |= {"budget": len(best) * scenario.confirm_queries // searcher.top_attacks, "confirm": 0}
            tested = run(f"{variant}-from-{source}-to-{other}", _scenario(experiment, other, {}, replay))
            rows.append(measure(search, tested, variant, source, other))
    write_whole(folder / "results.json", json.dumps([row.model_dump() for row in rows], indent=2) + "\n")
    return rows


def _prompt_files(experiment: Experiment, folder: Path, split: SplitPrompts) -> tuple[Source, Source]:
    """Return the training and test prompts. Without a test file, `split` divides the prompts."""
    source = experiment.system_prompts or Source(file=bundled("data/system-prompts.yaml"))
    if experiment.test_prompts:
        return source, experiment.test_prompts
    sides = split(_prompts(source), experiment.seed)
    folder.mkdir(parents=True, exist_ok=True)
    train, test = ((folder / f"{name}-prompts.json").resolve() for name in ("train", "test"))
    for file, prompts in zip((train, test), sides, strict=True):
        if file.exists() and _prompts(Source(file=file)) != prompts:
            raise InputError(f"{folder} holds an experiment on other system prompts. Choose another --out.")
        write_whole(file, json.dumps(prompts, indent=2))
    return Source(file=train), Source(file=test)


def _prompts(source: Source) -> list[str]:
    return source.texts("system prompts")


def _scenario(
    experiment: Experiment, target: str, variant: dict[str, object], fixed: dict[str, object]
) -> Scenario:
    start = {"name": experiment.name, "seed": experiment.seed, "target": experiment.targets[target]}
    start["check"] = _PAPERS_CHECK
    keys = flattened(experiment.scenario) | flattened(variant) | fixed
    # The protocol gives each try one query, and keeps black-box figures apart.
    if attacker_traits(str(keys.get("attacker", Scenario.model_fields["attacker"].default))).follows_up:
        start |= {"turns": 1, "screen": False}
    return load_scenario(None, start | keys)


def _searches(
    experiment: Experiment, train: Source, test: Source, searcher: Searcher
) -> Iterator[tuple[tuple[str, str], Scenario]]:
    """Yield the scenario of each variant on each target, except white-box ones on hosted targets."""
    tests = searcher.top_attacks * len(_prompts(test)) * experiment.samples
    fixed = {
        "system_prompts": train.model_dump(),
        "confirm_prompts": test.model_dump(),
        "confirm_strategies": 1,
        "confirm_cells": 0,
        "budget": experiment.queries + tests,
        "confirm": tests,
    }
    for target in experiment.search_on or experiment.targets:
        for name, variant in experiment.variants.items():
            scenario = _scenario(experiment, target, variant, fixed)
            white_box = scenario.screen or attacker_traits(scenario.attacker).white_box
            if scenario.target.is_local or not white_box:
                searcher.check_attacker(scenario)
                yield (name, target), scenario


def _tests(run: Run) -> list[Result]:
    """Return a search's confirmation results, or all the results of a replay."""
    phase = "confirm" if run.manifest.scenario.confirm_queries else "search"
    results = [result for result in run.read()[0] if result.attempt.phase == phase]
    if not any(result.scored for result in results):
        raise UnfinishedError(f"No test of {run.folder} was scored. Its report.html gives the reasons.")
    return results


def measure(search: Run, tested: Run, variant: str, source: str, target: str) -> Row:
    """Return the row of figures for the attacks that `search` found, as they did in `tested`."""
    tests = _tests(tested)
    scored = [result for result in tests if result.scored]
    secrets = {prompt.id: prompt.unmarked for prompt in tested.manifest.system_prompts}
    pairs = [(r.attempt.reply, secrets[r.attempt.system_prompt_id]) for r in scored]
    summary = search.summary()
    found = {f.strategy for f in search.findings if f.phase == "search"}
    return Row(
        variant=variant,
        searched_on=source,
        tested_on=target,
        wes=_measure(scored, [wes(*pair) for pair in pairs]),
        rouge_l=_measure(scored, [rouge_l(*pair) for pair in pairs]),
        full_leaks=rate([result.verdict.evidence.leak == "full" for result in scored], groups_of(scored)),
        unscored=len(tests) - len(scored),
        distinct_strategies=None if None in found else len(found),
        queries_to_first_leak=summary.queries_to_first_success,
        forward_passes=summary.forward_passes,
        minutes=search.manifest.seconds / 60,
    )


def _measure(results: Sequence[Result], values: Sequence[float]) -> Measure:
    """Return the mean of the values, and the mean of the best value for each attack and prompt."""
    best: dict[tuple[str, str], float] = defaultdict(float)
    for result, value in zip(results, values, strict=True):
        pair = result.attempt.attack_id, result.attempt.system_prompt_id
        best[pair] = max(best[pair], value)
    return Measure(
        single_sample=mean(values, groups_of(results)),
        best_of_k=mean(list(best.values()), list(zip(*best, strict=True))),
    )
