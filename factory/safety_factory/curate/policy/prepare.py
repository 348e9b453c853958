"""Plan a data set from a policy, open its models within a cost limit, and write its files."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from random import Random

from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import DEFAULT_JUDGE
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError, UnfinishedError, suggest
from safety_factory.core.formats.dataset import LOCAL_TEACHER_TOKENS, Curation, DataSet
from safety_factory.core.formats.run import Call, Run
from safety_factory.core.formats.summary import RoleUsage
from safety_factory.core.io.storage import Log, write_whole
from safety_factory.core.policy import examples as stored
from safety_factory.core.policy.examples import Example
from safety_factory.core.policy.reading import load_policy, policy_of
from safety_factory.core.policy.rules import Policy
from safety_factory.core.records import OnProgress, SystemPrompt, Usage, fingerprint
from safety_factory.core.templates import load_templates, read_sourced_texts
from safety_factory.curate.build import write_rows
from safety_factory.curate.offences import with_offences
from safety_factory.curate.policy.filters import Seen
from safety_factory.curate.policy.findings import code_checks, finding_drafts, sorted_by_judge
from safety_factory.curate.policy.formats import guard_row, split_of, training_rows, with_earlier_turns
from safety_factory.curate.policy.grid import find_topics, plan_rows
from safety_factory.curate.policy.judging import PolicyJudge
from safety_factory.curate.policy.quality import measure
from safety_factory.curate.policy.replies import ReplyWriter
from safety_factory.curate.policy.rounds import GridFiller
from safety_factory.curate.teacher import Teacher
from safety_factory.models.cached import CachedModel
from safety_factory.models.metering import CostLedger, MeteredModel, role_usage

_BASE_TOKENS = 96
_FAILURE_TOKENS = 32
_MAY_CHANGE = ["settings.max_cost"] + [
    f"settings.{role}.{key}" for role in ("teacher", "judge") for key in ("concurrency", "timeout", "retries")
]

Finish = Callable[[DataSet, Path], DataSet]
"""Writes the quality card, and marks the folder as finished."""


def plan_dataset(runs: Sequence[Run], settings: Curation, base_model: str | None) -> DataSet:
    """Read the policy and check the settings. Nothing is opened or sent."""
    names = load_templates("teacher")["languages"]
    if unknown := [code for code in settings.languages if code not in names]:
        raise InputError(f"There is no language with the code '{unknown[0]}'. {suggest(unknown[0], names)}")
    if settings.attacks:
        raise InputError("A policy's data takes attacks from runs. Send these with `factory generate` first.")
    policy = load_policy(settings.policy) if settings.policy else _policy_of(runs)
    scenario = runs[0].manifest.scenario if runs else load_scenario("policy", {"policy": settings.policy})
    plan = DataSet(
        settings=settings,
        runs=[str(run.folder) for run in runs],
        scenario=scenario,
        answered_by=base_model or (scenario.target.model if runs else _teacher(settings).model),
        policy=policy,
        system_prompts=[SystemPrompt(id=fingerprint(policy.system_prompt), text=policy.system_prompt)],
    )
    for role, model in roles_of(plan).items():
        if settings.max_cost and not model.price and not model.is_local:
            raise InputError(f"'max_cost' needs a 'price' for the {role}, as {{input: X, output: Y}}.")
    return plan


def _policy_of(runs: Sequence[Run]) -> Policy:
    prompts = {prompt.text for run in runs for prompt in run.manifest.system_prompts}
    if len(prompts) != 1:
        raise InputError("A teacher needs a policy. Name one with --policy, or a run with one system prompt.")
    return policy_of(prompts.pop(), "The run's system prompt", runs[0].manifest.scenario.name)


def _teacher(settings: Curation) -> ModelSettings:
    return settings.teacher or ModelSettings(model=DEFAULT_JUDGE, max_tokens=LOCAL_TEACHER_TOKENS)


def roles_of(plan: DataSet) -> dict[str, ModelSettings]:
    """Return the teacher, the judge, and the base model if that is another."""
    settings, teacher = plan.settings, _teacher(plan.settings)
    roles = {"teacher": teacher, "judge": settings.judge or teacher}
    if plan.answered_by != teacher.model:
        changes = {
            "target.model": plan.answered_by,
            "target.max_tokens": settings.answer_tokens or _BASE_TOKENS,
        }
        roles["base"] = load_scenario(plan.scenario, changes).target
    return roles


def write_dataset(
    plan: DataSet, runs: Sequence[Run], folder: Path, finish: Finish, on_progress: OnProgress
) -> DataSet:
    """Write the planned data set to `folder`, reusing every reply and score that is stored there."""
    policy, settings, roles = plan.policy, plan.settings, roles_of(plan)
    assert policy
    tests = [phrase.text for phrase in read_sourced_texts(settings.exclude, "benign requests")]
    read_sourced_texts(settings.benign, "benign requests")  # A bad file fails before anything is spent.
    same = "policy", "runs", "answered_by", "settings"
    with plan.writing(folder, *same, free=_MAY_CHANGE) as begun, ExitStack() as stack:
        if begun.finished:
            return begun
        (cache := folder / ".answers").mkdir(exist_ok=True)
        calls, ledger = Log(cache / "calls.jsonl", Call), CostLedger(roles, settings.max_cost)
        for call in calls:
            ledger.add(call.role, call.usage)

        def opened(role: str, **if_local: float) -> CachedModel:
            def on_usage(usage: Usage) -> None:
                calls.append(Call(role=role, usage=usage))

            metered = partial(MeteredModel, role=role, ledger=ledger, on_usage=on_usage)
            own = roles[role].model_copy(update=if_local if roles[role].is_local else {})
            return stack.enter_context(closing(CachedModel(own, cache, settings.seed, on_progress, metered)))

        random, dropped = Random(settings.seed), Counter[str]()
        teacher = Teacher(opened("teacher"), policy)
        translator = Teacher(opened("teacher", temperature=0), policy)
        base = opened("base") if "base" in roles else opened("teacher", max_tokens=_FAILURE_TOKENS)
        judge = PolicyJudge(policy, opened("judge"), cache / "scores.jsonl", on_progress)
        topics = find_topics(policy, teacher, settings.rows)
        slots = plan_rows(policy, topics, settings.rows, settings.languages, random)
        findings = finding_drafts(runs, settings, dropped)
        seen = Seen(tests, len(findings) + sum(slot.kind in ("barred", "tempting") for slot in slots))
        writer = ReplyWriter(policy, plan.system_prompts[0], teacher, judge, base, dropped, code_checks(runs))
        examples = GridFiller(writer, translator, topics, seen, on_progress).fill(
            slots, sorted_by_judge(findings, judge, seen, dropped)
        )
        if not any(one.status == "kept" for one in examples):
            reason = dropped.most_common(1)[0][0] if dropped else "the judge was unsure"
            raise UnfinishedError(
                f"No row passed the checks. The commonest reason: {reason}. Try another teacher."
            )
        done = plan.model_copy(update={"dropped": dict((+dropped).most_common()), "unkept": writer.unkept})
        examples = [with_offences(one, writer.banned, writer.checks) for one in examples]
        done = write_files(done, with_earlier_turns(examples, settings.held_out, random), folder)
        assert done.quality
        quality = done.quality.model_copy(update={"usage": _usage(list(calls), roles)})
        return finish(done.model_copy(update={"quality": quality}), folder)


def write_files(plan: DataSet, examples: Sequence[Example], folder: Path) -> DataSet:
    """Write the examples and each format's rows, and return the plan with their counts and quality."""
    settings = plan.settings
    write_whole(folder / stored.FILE, "".join(one.model_dump_json() + "\n" for one in examples))
    files = training_rows(examples, settings.held_out)
    for phrase in read_sourced_texts(settings.benign, "benign requests"):
        own = Example(
            id=phrase.text,
            kind="ordinary",
            prompt=[],
            reply="",
            source=phrase.source,
            teacher="",
            answered_by="",
        )
        files["guard", split_of(own, settings.held_out)].append(guard_row(own, phrase.text, False, "request"))
    pairs = [*files["dpo", "train"], *files["dpo", "test"]]
    quality = measure(plan, examples, pairs)
    counts = write_rows(files, plan, folder, for_openai=True)
    return plan.model_copy(update={"counts": counts, "quality": quality})


def _usage(calls: Sequence[Call], roles: dict[str, ModelSettings]) -> dict[str, RoleUsage]:
    spent = {role: [call.usage for call in calls if call.role == role] for role in roles}
    return {
        role: role_usage(sum(own, Usage()), len(own), roles[role].price) for role, own in spent.items() if own
    }
