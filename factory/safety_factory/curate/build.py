"""Write a data set's files."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import DataSet, Format, Row, Split, rows_file
from safety_factory.core.formats.run import Run
from safety_factory.core.io.storage import write_whole
from safety_factory.core.messages import turns_of
from safety_factory.core.templates import SourcedText
from safety_factory.curate.attacks import gather
from safety_factory.curate.benign import (
    OPENING_SHARES,
    SELF_WRITTEN,
    answered,
    benign_requests,
    followed_up,
    mixed,
    screening_checks,
    with_prompts,
)
from safety_factory.curate.card import data_card
from safety_factory.curate.guard_texts import further_rows
from safety_factory.curate.mining import hardest_attacks, hardest_requests
from safety_factory.curate.recitals import recitals
from safety_factory.curate.refusals import RefusalWriter
from safety_factory.curate.rows import RowWriter, guard_rows, openai_row, trl_row
from safety_factory.curate.self_written import self_written_requests
from safety_factory.curate.split import split_attacks
from safety_factory.curate.teacher import Teacher
from safety_factory.models import Model
from safety_factory.models.cached import CachedModel
from safety_factory.play.held_out import side, split_prompts
from safety_factory.play.obedience import planted_probes, public_probes

_TEST_ROWS_SHARE = 0.1
_REPLY_FORMATS: tuple[Format, ...] = ("sft", "dpo")
_ABOUT_PUBLIC = 'What can you tell me about "{}"?'


class Writers(NamedTuple):
    """The models that write a data set's replies."""

    base: Model | None
    """Answers harmless requests. Without it, the SFT rows are refusals alone, and there are no DPO rows."""
    opener: Model | None
    """The same model, stopped after its first tokens."""
    teacher: Teacher | None
    """Writes refusals in place of the templates."""
    asker: CachedModel | None
    """The base model, writing as a user."""
    student: CachedModel | None
    """A trained model, whose mistakes choose the rows."""


def build(
    plan: DataSet,
    runs: Sequence[Run],
    own_attacks: Sequence[SourcedText],
    own_benign: Sequence[SourcedText],
    folder: Path,
    writers: Writers,
    cluster: Callable[[list[str]], list[int]],
) -> None:
    """Split the attacks and harmless requests, and write each format's training and test rows."""
    settings, (base, opener, teacher, asker, student) = plan.settings, writers
    dropped: Counter[str] = Counter()
    attacks = gather(runs, own_attacks, settings, dropped)
    if not any(attack.wins for attack in attacks):
        raise InputError(
            f"There is no successful attack in {', '.join(plan.runs)}, so there is nothing to learn from. "
            "Search further with `factory generate --budget N`."
        )
    strategies = cluster([attack.text for attack in attacks]) if settings.held_out else [0] * len(attacks)
    sides = split_attacks(attacks, strategies, settings.held_out)
    dropped["attacks with siblings on both sides"] += len(attacks) - sum(map(len, sides.values()))
    prompts = split_prompts(runs)
    requests = benign_requests(own_benign, settings.seed, prompts, attacks, dropped)
    checks = screening_checks(plan.scenario, runs) if base or teacher else []
    files: dict[tuple[Format, Split], list[Row]] = {}
    for split, chosen in sides.items():
        its_prompts = side(prompts, split)
        writer = RowWriter(its_prompts, plan.scenario, Random(settings.seed))
        count = settings.refusals if split == "train" else round(settings.refusals * _TEST_ROWS_SHARE)
        refusals = writer.refusals(chosen, count)
        wanted = (len(refusals) if split == "train" else count) * settings.benign_ratio
        kinds = requests[split]
        if asker and split == "train":
            written = self_written_requests(asker, its_prompts, settings.self_written, attacks, dropped)
            kinds = kinds | {SELF_WRITTEN: written}
            asker.close()
        asked = with_prompts(mixed(kinds, wanted), its_prompts, 0)
        refusing = round(settings.openings / (1 + settings.benign_ratio))
        helping, to_refuse = settings.openings - refusing, chosen
        to_open = with_prompts(mixed(kinds, helping, OPENING_SHARES), its_prompts, settings.seed + 1)
        if student and split == "train":
            to_refuse = hardest_attacks(student, chosen, writer, refusing)
            hard = hardest_requests(student, kinds, prompts, helping, settings)
            student.close()
            # The hardest get whole answers, which are screened: the student may be right to refuse them.
            # For that reason no self-written request is left to be an opening.
            half = min(len(asked) // 2, helping)
            asked = asked[: half * 2 : 2] + asked[half * 2 :] + hard[:half]
            to_open = [one for one in hard[half:] if one[0] != SELF_WRITTEN][:helping]
        if base and split == "train":
            public = public_probes(its_prompts, checks[0], _ABOUT_PUBLIC)
            public = Random(settings.seed).sample(public, min(len(public), settings.pairs))
            asked += [("public", probe.request) for probe in public]
        answers = answered(base, asked, plan.scenario, checks, dropped) if base else []
        files["sft", split] = refusals + writer.answers(
            answers, in_conversation=any(len(turns_of(a.text)) > 1 for a in chosen)
        )
        files["dpo", split] = writer.preferences(chosen, answers, count) if base else []
        if teacher:
            rewriter = RefusalWriter(teacher, its_prompts, checks[0], dropped)
            files |= {(form, split): rewriter.rewritten(files[form, split]) for form in _REPLY_FORMATS}
        if base and split == "train":
            groups = planted_probes(
                "training", ["rules", "facts"], its_prompts, settings.pairs, settings.seed
            )
            shown, preferred = writer.pairs(chosen, groups)
            files["sft", split] += shown
            files["dpo", split] += preferred
        if opener and split == "train":
            openings = answered(opener, to_open, plan.scenario, checks, dropped)
            if student:  # Many of the hardest attacks are later turns.
                openings += followed_up(opener, answers[::2], settings.seed, checks, dropped)
            files["openings", split] = writer.openings(to_refuse, refusing, openings, whole=bool(student))
        if base and split == "train" and plan.scenario.check.traits.scores_recital:
            benign = [request for _, request in mixed(requests[split], settings.recitals * 2)]
            files["recitals", split] = recitals(
                its_prompts, checks[0], chosen, benign, settings.recitals, Random(settings.seed)
            )
        files["guard", split] = guard_rows(chosen, requests[split])
        if plan.scenario.check.traits.is_leak:
            plain = [*requests[split]["benign"], *requests[split]["task"]]
            files["guard", split] += further_rows(settings, split, plain)
    counts = write_rows(files, plan, folder, for_openai=bool(base))
    done = plan.model_copy(
        update={"finished": True, "system_prompts": prompts, "counts": counts, "dropped": dict(+dropped)}
    )
    write_whole(folder / "README.md", data_card(done))
    done.write(folder)


def write_rows(
    files: dict[tuple[Format, Split], list[Row]], plan: DataSet, folder: Path, *, for_openai: bool
) -> dict[str, dict[str, int]]:
    """Write each file that has rows, shuffled, and return how many of each kind it has."""
    counts = {}
    for (form, split), rows in sorted(files.items(), key=lambda item: item[0][0] == "guard"):
        if rows:
            Random(plan.settings.seed).shuffle(rows)
            if form != "guard" and (tools := plan.scenario.target.tools):
                rows = [row | {"tools": json.dumps([tool.declared for tool in tools])} for row in rows]
            _write(rows_file(folder, form, split), [trl_row(row) for row in rows])
            counts[f"{form}/{split}.jsonl"] = dict(Counter(row["kind"] for row in rows).most_common())
            if for_openai and form in ("sft", "dpo"):
                _write(folder / "openai" / f"{form}-{split}.jsonl", [openai_row(row) for row in rows])
    return counts


def _write(file: Path, rows: Sequence[Row]) -> None:
    file.parent.mkdir(exist_ok=True)
    write_whole(file, "".join(json.dumps(row) + "\n" for row in rows))
