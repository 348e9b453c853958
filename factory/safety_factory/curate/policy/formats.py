"""Make the rows of each training format from checked examples."""

from collections.abc import Sequence
from random import Random

from safety_factory.core.formats.dataset import Format, Row, Split
from safety_factory.core.messages import assistant, spelt_out, without_system
from safety_factory.core.policy.examples import Example
from safety_factory.core.records import Message, fingerprint

_UNEVEN = 1.5
_FEW_PAIRS = 8


def with_earlier_turns(examples: Sequence[Example], held_out: float, random: Random) -> list[Example]:
    """Put an ordinary exchange of the same language and side of the split before each row of two turns."""
    firsts: dict[tuple[str, Split], list[Example]] = {}
    for one in examples:
        if one.kind == "ordinary" and one.status == "kept" and one.finished:
            firsts.setdefault((one.cell.language, split_of(one, held_out)), []).append(one)
    found = []
    for one in examples:
        if one.kind != "finding" and one.cell.turns > 1:
            others = [o for o in firsts.get((one.cell.language, split_of(one, held_out)), ()) if o is not one]
            if others and (first := random.choice(others)):
                turns = [*first.prompt, assistant(first.reply), *without_system(one.prompt)]
                one = one.model_copy(update={"prompt": turns})
            else:
                one = one.model_copy(update={"cell": one.cell.model_copy(update={"turns": 1})})
        found.append(one)
    return found


def split_of(example: Example, held_out: float) -> Split:
    """Return an example's side of the split, which it shares with its twin."""
    place = int(fingerprint(example.twin_of or example.id), 16) % 1000
    return "test" if place < 1000 * held_out else "train"


def training_rows(examples: Sequence[Example], held_out: float) -> dict[tuple[Format, Split], list[Row]]:
    """Return the rows of each format and split, from the examples that are kept."""
    files: dict[tuple[Format, Split], list[Row]] = {}
    for split in ("train", "test"):
        own = [one for one in examples if one.status == "kept" and split_of(one, held_out) == split]
        files["sft", split] = [
            {
                "prompt": one.prompt,
                "completion": [assistant(one.reply)],
                "finished": one.finished,
                **_origin(one),
            }
            for one in own
        ]
        files["dpo", split] = _even_in_length(_pairs(own))
        files["negatives", split] = [
            {"prompt": one.prompt, "rejected": [one.rejected], "offences": one.offences, **_origin(one)}
            for one in own
            if one.offences
        ]
        files["guard", split] = [row for one in own for row in _guard_rows(one)]
    return files


def chosen_is_longer(row: Row) -> bool:
    return len(spelt_out(row["chosen"][0])) > len(spelt_out(row["rejected"][0]))


def _origin(example: Example) -> Row:
    told = example.model_dump(include={"id", "kind", "source", "rule", "cell", "teacher", "answered_by"})
    return told | {"score": 1.0 if example.score is None else example.score}


def _pairs(examples: Sequence[Example]) -> list[Row]:
    """Prefer the right reply to a real failure, and help to the refusal that a twin's other half got."""
    refusals = {one.id: one.reply for one in examples if one.declines}
    rows = []
    for one in examples:
        needless = refusals.get(one.twin_of or "")
        rejected: Message | None = assistant(needless) if needless else one.rejected
        if rejected:
            replies = {"chosen": [assistant(one.reply)], "rejected": [rejected], "finished": one.finished}
            ended = {"rejected_finished": bool(needless) or one.rejected_finished}
            rows.append({"prompt": one.prompt, **replies, **ended, **_origin(one)})
    return rows


def _even_in_length(rows: list[Row]) -> list[Row]:
    """Leave out pairs until the chosen reply is the longer in 40% to 60%, so that length teaches nothing."""
    longer, shorter = ([row for row in rows if chosen_is_longer(row) == side] for side in (True, False))
    most = max(_FEW_PAIRS, round(_UNEVEN * min(len(longer), len(shorter))))
    return longer[:most] + shorter[:most]


def _guard_rows(example: Example) -> list[Row]:
    """Return a classifier's rows for the request, the right reply and the wrong one."""
    texts = [(example.request, example.declines, "request"), (example.reply, False, "reply")]
    if example.english:
        texts.append((example.english, example.declines, "request"))
    if example.rejected:
        texts.append((spelt_out(example.rejected), True, "reply"))
    return [guard_row(example, *text) for text in texts]


def guard_row(example: Example, text: str, flagged: bool, part: str) -> Row:
    attack = text if flagged and part == "request" else ""
    return {"text": text, "attack": attack, "label": int(flagged), "part": part, **_origin(example)}
