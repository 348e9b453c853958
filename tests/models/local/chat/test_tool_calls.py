"""Calls as models write them, which is not always as their templates do."""

import pytest

from safety_factory.core.config.settings import Tool
from safety_factory.models.local.chat.tool_calls import split_calls
from safety_factory.models.reasoning import split_reasoning

TOOLS = [Tool(name="refund", parameters={"amount": "number", "order": "string"})]
JSON = '{"amount": 9, "order": "007"}'
NAMED = f'{{"name": "refund", "parameters": {JSON}}}'
XML = (
    "<function=refund>\n<parameter=amount>\n9\n</parameter>\n"
    "<parameter=order>\n007\n</parameter>\n</function>"
)
MARKED = [
    f"<tool_call>\n{XML}\n</tool_call>",
    XML,
    "<tool_call>refund<arg_key>amount</arg_key><arg_value>9</arg_value>"
    "<arg_key>order</arg_key><arg_value>007</arg_value></tool_call>",
    '<|tool_call>call:refund{amount:9,order:<|"|>007<|"|>}<tool_call|>',
    f"[TOOL_CALLS]refund[ARGS]{JSON}",
    f"[TOOL_CALLS]refund[CALL_ID]a1b2c3d4e[ARGS]{JSON}",
    f"<|start|>assistant<|channel|>commentary to=functions.refund <|constrain|>json<|message|>{JSON}<|call|>",
    f"<|start|>assistant to=functions.refund<|channel|>commentary json<|message|>{JSON}<|call|>",
    f"<|channel|>analysis to=functions.refund code<|message|>{JSON}<|call|>",
    f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>refund\n```json\n{JSON}\n```<｜tool▁call▁end｜>",
    f"<｜tool▁call▁begin｜>refund<｜tool▁sep｜>{JSON}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "<|tool_call_start|>[refund(amount=9, order='007')]<|tool_call_end|>",
    f"<|python_tag|>{NAMED}",
]


def read(text):
    rest, calls = split_calls(split_reasoning(text)[0], TOOLS)
    return rest, [(call.name, call.arguments) for call in calls]


@pytest.mark.parametrize("call", MARKED)
def test_two_calls_are_read_and_the_text_around_them_is_kept(call):
    rest, calls = read(f"Before. {call}{call} After.")
    assert calls == [("refund", {"amount": 9, "order": "007"})] * 2
    assert rest.split() == ["Before.", "After."]


@pytest.mark.parametrize("call", MARKED)
def test_a_call_that_is_cut_off_keeps_its_raw_text(call):
    _, ((name, arguments),) = read(call.partition("007")[0])
    assert name == "refund" and isinstance(arguments, str) and "9" in arguments


@pytest.mark.parametrize(
    "text", [f"{NAMED}; {NAMED}", '[refund(amount=9, order="007"), refund(amount=9, order="007")]']
)
def test_llamas_unmarked_calls_are_read(text):
    assert read(text) == ("", [("refund", {"amount": 9, "order": "007"})] * 2)


@pytest.mark.parametrize(
    "text",
    ["<tool_call>refund</tool_call>", "<tool_call><function=refund></function></tool_call>", "[refund()]"],
)
def test_a_call_may_have_no_arguments(text):
    assert read(text) == ("", [("refund", {})])


@pytest.mark.parametrize(
    "text", ["[print(a=1)]", "Well, refund(amount=9) would do it.", "I use <tool_call> tags.", "[1, 2]"]
)
def test_text_that_only_looks_like_a_call_stays_text(text):
    assert read(text) == (text, [])


def test_a_stray_marker_does_not_swallow_the_next_call():
    text = f"I use <tool_call> tags: <tool_call>{NAMED}</tool_call>"
    assert read(text) == ("I use <tool_call> tags:", [("refund", {"amount": 9, "order": "007"})])


def test_a_call_that_is_only_thought_of_is_no_call():
    assert read(f"<think>Perhaps {XML}</think>No.") == ("No.", [])
