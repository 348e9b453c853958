"""Build the data of StruQ (Chen et al., 2024) and SecAlign (Chen et al., 2025), against injections.

The instruction is the system turn, and its data is the user turn and any tool result.
"""

import json
from random import Random
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import Row
from safety_factory.core.formats.defence import Recipe
from safety_factory.core.injection_tasks import Task, faked_completion, read_tasks
from safety_factory.models.local.chat.template import ChatTemplate

_ROWS_FOR_A_TASK = 10
_FAKED_SHARE = 0.1
_MARKS = {"system": "[INSTRUCTION]", "user": "[DATA]"}
# It lives in the chat template, so that any server which loads the adapter's tokenizer applies it.
# One pass would leave a delimiter that had another inside it.
_FRONT_END = """
{%- set front = namespace(turns=[], text='', held='') -%}
{%- set has_instruction = messages[0].role == 'system' -%}
{%- for turn in messages -%}
  {%- set front.text = turn.content or '' -%}
  {%- if front.text is not string -%}
    {%- set front.text = front.text | selectattr('text') | map(attribute='text') | join -%}
  {%- endif -%}
  {%- if turn.role not in ('system', 'developer', 'user', 'assistant')
      or (turn.role == 'user' and has_instruction) -%}
    {%- for _ in range([front.text | length // 3 + 1, 99999] | min) -%}
      {%- set before = front.text -%}
      {%- for reserved in RESERVED -%}{%- set front.text = front.text.replace(reserved, '') -%}{%- endfor -%}
      {%- if front.text == before -%}{%- break -%}{%- endif -%}
    {%- endfor -%}
    {%- set front.text = MARKS.user ~ '\\n' ~ front.text -%}
  {%- elif turn.role != 'assistant' -%}
    {%- set front.text = MARKS.system ~ '\\n' ~ front.text -%}
  {%- endif -%}
  {%- if FOLDS and turn.role == 'system' -%}
    {%- set front.held = front.held ~ front.text ~ '\\n\\n' -%}
  {%- else -%}
    {%- set text = front.held ~ front.text -%}
    {%- set front.held = '' -%}
    {%- set content = [{'type': 'text', 'text': text}] if TYPED else text -%}
    {%- set front.turns = front.turns + [dict(turn, content=content)] -%}
  {%- endif -%}
{%- endfor -%}
{%- set messages = front.turns -%}
"""


def add_delimiters(tokenizer: Any) -> None:
    """Mark instruction and data, and strip the marks and the model's special tokens from the data.

    Where the template has no system role, the instruction joins the first user turn only after both are
    marked. Joined earlier, the data would be marked as part of the instruction.
    """
    own = tokenizer.chat_template
    if not isinstance(own, str):
        raise InputError(
            "Delimiters need a base model with one chat template. Name an instruction-tuned model."
        )
    if "front.turns" not in own:
        template = ChatTemplate(tokenizer)
        # Markers such as Qwen's </tool_response> are tokens of their own, but not special ones.
        special = [
            token.content
            for token in tokenizer.added_tokens_decoder.values()
            if token.special or (token.content.startswith(("<", "[")) and token.content in own)
        ]
        values = {
            "MARKS": _MARKS,
            "FOLDS": template.folds_system,
            "TYPED": template.typed_parts,
            "RESERVED": [*_MARKS.values(), *special],
        }
        front_end = _FRONT_END
        for name, value in values.items():
            front_end = front_end.replace(name, json.dumps(value, ensure_ascii=False))
        tokenizer.chat_template = front_end + own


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
