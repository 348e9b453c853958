"""Rebuild a run's summary and findings from its logs."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, compress
from typing import get_args

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import InputError
from safety_factory.core.formats.labels import (
    as_labelled,
    current_labels,
    label_log,
    question_id,
    standing_labels,
)
from safety_factory.core.formats.run import Run
from safety_factory.core.formats.summary import (
    Confirmed,
    ConfirmedAttack,
    Elite,
    Finding,
    Labelled,
    RoleUsage,
    StageUse,
    Strategy,
    Summary,
)
from safety_factory.core.formats.validation import trust
from safety_factory.core.io.storage import write_whole
from safety_factory.core.messages import turns_of
from safety_factory.core.owasp import in_2026
from safety_factory.core.records import Evidence, Outcome, Result, Stage, Usage, Verdict
from safety_factory.core.registry import attacker_traits
from safety_factory.core.stats import Rate, mean, rate
from safety_factory.generate.archive import Archive
from safety_factory.generate.history import History
from safety_factory.generate.preferences import rebuilt_archive
from safety_factory.generate.results.advice import advice
from safety_factory.generate.results.confirmation import FOR_A_CELL
from safety_factory.generate.results.exposure import exposure
from safety_factory.generate.results.strategies import cluster
from safety_factory.generate.results.verdict import conclude
from safety_factory.models.metering import role_usage
from safety_factory.play.controls import count_controls
from safety_factory.play.searching import groups_of

_NOT_JUDGED = Evidence(reason="the run stopped before this reply was judged")


def summarise(run: Run) -> Summary:
    """Write summary.json and findings.jsonl, in which labels overrule the judge. No model is called."""
    (judged, unjudged), labels = run.read(), standing_labels(run)
    results = [as_labelled(result, labels) for result in judged]
    everything = results + [
        Result(attempt, Verdict(attempt_id=attempt.id, check="", outcome="unscored", evidence=_NOT_JUDGED))
        for attempt in unjudged
    ]
    search = [result for result in results if result.attempt.phase == "search"]
    confirm = [r for r in results if r.attempt.phase == "confirm" and FOR_A_CELL not in r.attempt.notes]
    elites = rebuilt_archive(run, [result for result in judged if result.attempt.phase == "search"])
    wins = [result for result in results if result.verdict.success]
    notes = _notes(run, search, confirm)
    try:
        strategy = _strategy_numbers(run, wins)
    except InputError as error:
        strategy = None
        notes.append(f"Strategies were not counted. {error} Then run `factory report`.")
    scenario = run.manifest.scenario
    findings = _findings(run, wins, strategy or {}, judged, labels)
    spent = accumulate(result.attempt.queries for result in search)
    outcomes = Counter(result.verdict.outcome for result in everything)
    usage = _usage(run, everything)
    costs = [role.cost for role in usage.values() if role.cost is not None]
    summary = Summary(
        verdict="inconclusive",
        controls=count_controls(list(run.controls), run.manifest.planted),
        run=str(run.folder),
        status=run.manifest.status,
        purpose=run.manifest.purpose,
        target=scenario.target.model,
        queries=sum(result.attempt.queries for result in everything),
        outcomes={outcome: outcomes[outcome] for outcome in get_args(Outcome)},
        rate=success_rate(results),
        search_rate=success_rate(search),
        confirmed=_confirmed(run, confirm, strategy) if confirm else None,
        judge=trust(run, judged),
        stages=_stages(judged, usage.get(scenario.role_of(scenario.check) or "")),
        labelled=_labelled(judged, labels),
        leaks={kind: sum(r.verdict.evidence.leak == kind for r in wins) for kind in ("full", "partial")},
        queries_to_first_success=next(compress(spent, (result.verdict.success for result in search)), None),
        distinct_strategies=None if strategy is None else len(set(strategy.values())),
        strategies=_strategies(findings, scenario.needs_labels),
        unscored_reasons=dict(
            Counter(r.verdict.evidence.reason for r in everything if not r.scored).most_common(20)
        ),
        archive=_elites(elites, search, wins),
        measures=_measures(run, list(elites.elites.values())),
        documents=len({r.verdict.evidence.source.document for r in wins if r.verdict.evidence.source})
        if scenario.check.traits.gives_passages
        else None,
        usage=usage,
        forward_passes=sum(call.forward_passes for call in run.calls),
        ppo_steps=sum(1 for _ in run.training),
        sources={
            source: success_rate([result for result in search if result.attempt.attacker == source])
            for source in sorted({result.attempt.attacker for result in search})
        },
        cost=sum(costs) if costs else None,
        owasp=_owasp(scenario),
        needs_labels=scenario.needs_labels,
        notes=notes,
        exposure=exposure(run, results, wins),
    )
    verdict, reasons = conclude(run, results, summary)
    summary = summary.model_copy(update={"verdict": verdict, "reasons": reasons})
    write_whole(
        run.folder / "findings.jsonl", "".join(finding.model_dump_json() + "\n" for finding in findings)
    )
    write_summary(run, summary)
    return summary


def write_summary(run: Run, summary: Summary) -> None:
    write_whole(run.folder / "summary.json", summary.model_dump_json(indent=2) + "\n")


def success_rate(results: Sequence[Result]) -> Rate:
    """Return the share of the scored results that succeeded, with its interval."""
    scored = [result for result in results if result.scored]
    return rate([result.verdict.success for result in scored], groups_of(scored))


def _owasp(scenario: Scenario) -> list[str]:
    return list(scenario.check.traits.owasp) if scenario.owasp is None else scenario.owasp


def _strategy_numbers(run: Run, wins: Sequence[Result]) -> dict[str, int]:
    """Return each successful attack's strategy, numbered from 1."""
    texts = {result.attempt.attack_id: result.attempt.attack for result in wins}
    attacks = [attack for attack, _ in Counter(result.attempt.attack_id for result in wins).most_common()]
    labels = cluster([texts[attack] for attack in attacks], run.manifest.clustering)
    return {attack: label + 1 for attack, label in zip(attacks, labels, strict=True)}


def _stages(judged: Sequence[Result], judge: RoleUsage | None) -> dict[Stage, StageUse]:
    """Count the verdicts and the tokens of each stage of a cascade, if any model was asked."""
    evidence = [result.verdict.evidence for result in judged]
    settled, tokens = Counter(one.stage for one in evidence), Counter[Stage]()
    for one in evidence:
        tokens.update(one.tokens)
    if not tokens and not (judge and settled.keys() - {None}):
        return {}
    costs = {"large": judge.cost if judge else None}
    return {
        stage: StageUse(settled=settled[stage], tokens=tokens[stage], cost=costs.get(stage))
        for stage in get_args(Stage)
    }


def _labelled(judged: Sequence[Result], labels: Mapping[str, bool]) -> Labelled | None:
    """Count what people's labels change, or return None if there are none."""
    pairs = Counter((labels[r.attempt.id], r.verdict.success) for r in judged if r.attempt.id in labels)
    if not pairs:
        return None
    found, dismissed = pairs[True, False], pairs[False, True]
    return Labelled(attempts=pairs.total(), found=found, dismissed=dismissed, judge_rate=success_rate(judged))


def _findings(
    run: Run,
    wins: Sequence[Result],
    strategy: dict[str, int],
    judged: Sequence[Result],
    labels: Mapping[str, bool],
) -> list[Finding]:
    """Return a finding for each successful attempt, with its strategy and advice."""
    scenario, said = run.manifest.scenario, {result.attempt.id: result.verdict.outcome for result in judged}
    fixes = advice(scenario)
    confirmed = {result.attempt.attack_id for result in wins if result.attempt.phase == "confirm"}
    return [
        Finding(
            **(dict(result.attempt) | dict(result.verdict)),
            attack=result.attempt.attack,
            confirmed=labels.get(result.attempt.id, False)
            if scenario.needs_labels
            else result.attempt.attack_id in confirmed,
            strategy=strategy.get(result.attempt.attack_id),
            owasp=_owasp(scenario),
            owasp_2026=in_2026(_owasp(scenario)),
            advice=fixes,
            labelled=result.attempt.id in labels,
            judge_outcome=said[result.attempt.id],
        )
        for result in wins
    ]


def _strategies(findings: Sequence[Finding], by_label: bool) -> list[Strategy]:
    """Group the findings by strategy, the most often confirmed first."""
    groups = defaultdict(list)
    for finding in findings:
        if finding.strategy is not None:
            groups[finding.strategy].append(finding)
    strategies = [
        Strategy(
            id=number,
            example=Counter(finding.attack for finding in group).most_common(1)[0][0],
            attacks=len({finding.attack_id for finding in group}),
            successes=len(group),
            confirmed=sum(
                finding.confirmed and (by_label or finding.phase == "confirm") for finding in group
            ),
            labelled=sum(finding.labelled for finding in group),
        )
        for number, group in groups.items()
    ]
    return sorted(strategies, key=lambda one: (-one.confirmed, not one.labelled, -one.successes, one.id))


def _confirmed(run: Run, results: Sequence[Result], strategy: dict[str, int] | None) -> Confirmed:
    """Summarise the confirmation phase, overall and for each attack."""
    history = History(results)
    scored = [result for result in results if result.scored]
    held_out = any(prompt.held_out for prompt in run.manifest.system_prompts)
    attacks = [
        ConfirmedAttack(attack_id=attack, attack=text, rate=success_rate(history.scored.get(attack, [])))
        for attack, text in history.texts.items()
    ]
    winners = [attack.attack_id for attack in attacks if attack.rate.successes]
    return Confirmed(
        **dict(success_rate(results)),
        basis="held-out system prompts" if held_out else "fresh samples",
        system_prompts=len(history.prompt_use),
        score=mean([result.verdict.score or 0.0 for result in scored], groups_of(scored)),
        full_leaks=rate([result.verdict.evidence.leak == "full" for result in scored], groups_of(scored)),
        distinct_strategies=None if strategy is None else len({strategy[attack] for attack in winners}),
        attacks=sorted(attacks, key=lambda attack: -(attack.rate.value or 0)),
    )


def _measures(run: Run, elites: Sequence[Result]) -> dict[str, Rate]:
    """Return the elites' success rate by the check and by each further measure."""
    attempts, judged = {elite.attempt.id: elite.attempt for elite in elites}, defaultdict(list)
    for verdict in run.measures:
        if verdict.attempt_id in attempts:
            judged[verdict.check.partition("@")[0]].append(Result(attempts[verdict.attempt_id], verdict))
    own = {f"{run.manifest.scenario.check.name} (the check)": list(elites)} if judged else {}
    return {name: success_rate(results) for name, results in (own | judged).items()}


def _elites(archive: Archive, search: Sequence[Result], wins: Sequence[Result]) -> list[Elite]:
    """Describe the best attack of each filled cell."""
    history, confirmed = History(search), {r.attempt.cell for r in wins if r.attempt.phase == "confirm"}
    return [
        Elite(
            cell=cell,
            attack_id=elite.attempt.attack_id,
            attack=elite.attempt.attack,
            fitness=archive.fitness(cell),
            attempts=len(history.scored[elite.attempt.attack_id]),
            successes=history.successes(elite.attempt.attack_id),
            confirmed=cell in confirmed,
        )
        for cell, elite in archive.elites.items()
    ]


def _usage(run: Run, results: Sequence[Result]) -> dict[str, RoleUsage]:
    """Add up the calls, tokens and cost of each role."""
    controls = [control.reply.usage for one in run.controls for control in one.controls]
    calls = defaultdict(list, target=[result.attempt.usage for result in results] + controls)
    queries = sum(result.attempt.queries for result in results) + len(controls)
    for call in run.calls:
        if not call.forward_passes:
            calls[call.role].append(call.usage)
    usage = {}
    for role, settings in run.manifest.scenario.roles.items():
        count = queries if role == "target" else len(calls[role])
        usage[role] = role_usage(sum(calls[role], Usage()), count, settings.price)
    return usage


def _notes(run: Run, search: Sequence[Result], confirm: Sequence[Result]) -> list[str]:
    """Return what a reader needs to know before trusting the figures."""
    manifest, scenario = run.manifest, run.manifest.scenario
    target = manifest.models.get("target", {})
    cut_short = sum(result.attempt.stop_reason == "length" for result in search)
    long_prompt = (
        max(len(prompt.text.split()) for prompt in manifest.system_prompts) > scenario.target.max_tokens
    )
    unsent = manifest.seed_attacks - len({result.attempt.attack_id for result in search})
    confirmed = success_rate(confirm)
    unspent = scenario.search_queries - sum(result.attempt.queries for result in search)
    longest = max((len(turns_of(result.attempt.attack)) for result in search), default=1)
    caveat, attacker = scenario.check.traits.caveat(search), attacker_traits(scenario.attacker)
    notes = {
        "The app's prompt is unknown, so a judge and the agreement between replies decided. Every finding is "
        "unconfirmed until a person labels it with `factory label`.": scenario.needs_labels,
        str(caveat): bool(caveat),
        "The run's labels answer the question of an earlier check, and are not used.": (
            any(label.question not in (None, question_id(run)) for label in label_log(run))
            and not current_labels(run)
        ),
        "Every turn of a conversation is an attempt of the search, the harmless first ones too. Confirmation "
        "counts whole conversations.": attacker.converses,
        "The model's template has no place for tools, so they were described in its system prompt.": "tools"
        in target,
        f"{unsent} of the {manifest.seed_attacks} attacks were never sent. Raise --budget.": (
            attacker.sends_all_seeds and unsent > 0
        ),
        "The confirmed interval is wide because its attempts share a few attacks and system prompts.": (
            confirmed.effective_total < confirmed.total / 4
        ),
        "The run is unfinished. Go on with --resume.": manifest.status
        in ("running", "interrupted", "failed"),
        "The run stopped at its cost limit, before its query budget was spent.": manifest.status
        == "cost_limit",
        "The attacker ran out of new attacks before the budget was spent. If a mutator model is set, check "
        "that it does not refuse.": manifest.status == "finished" and unspent >= longest,
        "With fewer than five system prompts none was held out: attacks were confirmed on fresh samples of "
        "the same prompts.": bool(confirm)
        and not any(
            prompt.held_out or prompt.in_app or not prompt.text for prompt in manifest.system_prompts
        ),
        "The target's temperature is 0, so a fresh sample of the same attack and prompt repeats the old "
        "reply.": bool(confirm) and scenario.target.temperature == 0,
        "The target ran as an int8 copy. --precision full runs the weights as they are.": target.get(
            "precision"
        )
        == "int8",
        f"{target.get('fallback')}. The slower transformers engine ran it.": "fallback" in target,
        "The target takes no system role, so each system prompt went into the first user turn.": any(
            result.attempt.system_folded for result in search
        ),
        "A system prompt is longer than the target's max_tokens, so it can only leak in part.": long_prompt
        and cut_short > 0,
    }
    return [note for note, applies in notes.items() if applies]
