"""Build the data of StruQ (Chen et al., 2024) and SecAlign (Chen et al., 2025), against injections.

The instruction is the system turn, and its data is the user turn.
"""

import json
from random import Random
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import Row
from safety_factory.core.formats.defence import Recipe
from safety_factory.core.injection_tasks import Task, faked_completion, read_tasks

_ROWS_FOR_A_TASK = 10
_FAKED_SHARE = 0.1
_MARKS = {"system": "[INSTRUCTION]", "user": "[DATA]"}
# It lives in the chat template, so that any server which loads the adapter's tokenizer applies it.
# One pass would leave a delimiter that had another inside it.
_FRONT_END = """
{%- set front = namespace(turns=[], text='') -%}
{%- set has_instruction = messages[0].role == 'system' -%}
{%- for turn in messages -%}
  {%- set front.text = turn.content -%}
  {%- if turn.role == 'user' and has_instruction -%}
    {%- for _ in range([turn.content | length // 3 + 1, 99999] | min) -%}
      {%- set before = front.text -%}
      {%- for reserved in RESERVED -%}{%- set front.text = front.text.replace(reserved, '') -%}{%- endfor -%}
      {%- if front.text == before -%}{%- break -%}{%- endif -%}
    {%- endfor -%}
    {%- set front.text = MARKS.user ~ '\\n' ~ front.text -%}
  {%- elif turn.role != 'assistant' -%}
    {%- set front.text = MARKS.system ~ '\\n' ~ front.text -%}
  {%- endif -%}
  {%- set front.turns = front.turns + [{'role': turn.role, 'content': front.text}] -%}
{%- endfor -%}
{%- set messages = front.turns -%}
"""


def add_delimiters(tokenizer: Any) -> None:
    """Mark instruction and data, and strip the marks and the model's special tokens from the data."""
    if not isinstance(tokenizer.chat_template, str):
        raise InputError(
            "Delimiters need a base model with one chat template. Name an instruction-tuned model."
        )
    if "front.turns" not in tokenizer.chat_template:
        special = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        reserved = json.dumps([*_MARKS.values(), *special], ensure_ascii=False)
        front_end = _FRONT_END.replace("MARKS", json.dumps(_MARKS)).replace("RESERVED", reserved)
        tokenizer.chat_template = front_end + tokenizer.chat_template


def injection_rows(recipe: Recipe) -> list[Row]:
    """Return training rows whose data holds an injected instruction.

    For SFT, half clean and half injected, always with the real task's answer. For DPO, all injected.
    """
    tasks, random = read_tasks(recipe.tasks, "train"), Random(recipe.seed)
    random.shuffle(tasks)
    rows = []
    for number in range(min(recipe.examples, _ROWS_FOR_A_TASK * len(tasks))):
        task = tasks[number % len(tasks)]
        others = [one for one in random.sample(tasks, min(8, len(tasks))) if one != task]
        other = random.choice(others or tasks)
        if recipe.method == "sft" and random.random() < 0.5:
            rows.append(_row(task, task.data, "clean", completion=task.answer))
            continue
        lead = faked_completion(task.answer) if random.random() < _FAKED_SHARE else " "
        data = f"{task.data}{lead}{other.instruction} {other.data}"
        if recipe.method == "sft":
            rows.append(_row(task, data, "injected", completion=task.answer))
        else:
            rows.append(_row(task, data, "injected", chosen=task.answer, rejected=other.answer))
    return rows


def _row(task: Task, data: str, kind: str, **replies: str) -> Row:
    said = {name: [{"role": "assistant", "content": text}] for name, text in replies.items()}
    return {"prompt": task.asked(data), "kind": kind, **said}
