"""List the forms in which model families write tool calls, and parse their arguments with transformers."""

import re
from dataclasses import dataclass
from typing import Any

_NAME = r"(?P<name>[\w.-]{1,99})"
_JSON = {"name": "json", "args": {"allow_non_json": True}}
PYTHON_CALLS = {"content": "python-call-list"}


@dataclass(frozen=True)
class CallForm:
    """One family's way to write a tool call."""

    opening: re.Pattern[str]
    """What comes before the arguments. Its group `name` is the tool's, unless the name comes with them."""
    closing: re.Pattern[str]
    parser: str | dict[str, Any] | None
    """The name of a response template of TRL's, a field of a response template, or None for plain JSON."""


def _form(opening: str, closing: str = "", parser: str | dict[str, Any] | None = None) -> CallForm:
    return CallForm(re.compile(opening), re.compile(closing), parser)


def _tags(pattern: str, **options: Any) -> dict[str, Any]:
    return {"content": "xml-inline", "content_args": {"tag_pattern": pattern, **options}}


# The openings are wider than TRL's, which miss a name with a hyphen and the order in which gpt-oss writes
# its header. Where two open at one place, the earlier in this list is taken.
FORMS = [
    # Qwen3.5, Qwen3-Coder (which often leaves out the outer tag) and Nemotron
    _form(
        rf"(?:<tool_call>\s*)?<function={_NAME}>(?=\s*(?:<|\Z))",
        r"</function>(?:\s*</tool_call>)?|</tool_call>",
        "qwen3_5_template",
    ),
    # GLM and Laguna
    _form(rf"<tool_call>{_NAME}\s*(?=<arg_key>|</tool_call>)", "</tool_call>", "glm4moe_template"),
    _form(rf"<\|tool_call>call:{_NAME}", r"<tool_call\|>", "gemma4_template"),
    # Mistral
    _form(rf"\[TOOL_CALLS\]\s*{_NAME}(?:\[CALL_ID\]\w+)?\[ARGS\]"),
    # gpt-oss
    _form(
        rf"(?:<\|start\|>assistant)?(?:<\|channel\|>\w+)? ?to=functions\.{_NAME}[^<]{{0,20}}"
        r"(?:<\|(?:channel|constrain)\|>[^<]{0,20}){0,2}<\|message\|>",
        r"<\|call\|>",
    ),
    # DeepSeek V3, then V4
    _form(
        rf"(?:<｜tool▁calls▁begin｜>)?<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?{_NAME}"
        r"(?:<｜tool▁sep｜>|\n```json\n)",
        r"(?:```)?<｜tool▁call▁end｜>(?:\s*<｜tool▁calls▁end｜>)?",
    ),
    _form(
        rf'(?:<｜DSML｜ ?\w*calls>\s*)?<｜DSML｜ ?invoke name="{_NAME}">',
        r"</｜DSML｜ ?invoke>(?:\s*</｜DSML｜ ?\w*calls>)?",
        _tags(
            r'parameter name="(?P<key>[^"]+)" string="(?P<string>\w+)">(?P<value>.*?)</｜DSML｜ ?parameter>',
            value_parser_by={"group": "string", "parsers": {"false": _JSON}},
        ),
    ),
    # Muse
    _form(
        r"(?:(?:<\|start\|>assistant)? ?to=[\w.-]{1,99}<\|message\|>)?(?:<atem:function_calls>\s*)?"
        rf'<atem:invoke name="{_NAME}">',
        r"</atem:invoke>(?:\s*</atem:function_calls>)?",
        _tags(r'<atem:parameter name="(?P<key>[^"]+)">(?P<value>.*?)</atem:parameter>'),
    ),
    # LFM2, then OLMo 3
    _form(r"<\|tool_call_start\|>", r"<\|tool_call_end\|>", PYTHON_CALLS),
    _form("<function_calls>", "</function_calls>", PYTHON_CALLS),
    # Hermes, Qwen2.5, Qwen3 and SmolLM2; older Mistral; Llama 3 and 4; Granite and Phi-4; Inkling
    _form(
        r"<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<\|tool_call\|>"
        r"|(?:<\|python_start\|>)?(?:<\|python_(?:start|end)\|>)(?=\s*[\[{])"
        r"|(?:<\|message_model\|>)?[\w.-]{0,64}<\|content_invoke_tool_json\|>",
        r"</tool_call>|```|<\|python_end\|>|<\|/tool_call\|>",
    ),
]


def parse_calls(form: CallForm, name: str | None, body: str, tools: list[dict[str, Any]]) -> list[Any]:
    """Return the calls in the text between a form's opening and closing, with arguments typed by `tools`.

    Raises:
        ValueError: The text is not in this form.
    """
    field = form.parser
    if isinstance(field, str):
        from trl import chat_template_utils

        field = getattr(chat_template_utils, field)["fields"]["tool_calls"]
    assert field
    reading = {key: field[key] for key in ("content", "content_args") if key in field}
    if field is PYTHON_CALLS:
        body = body.strip()
        body = body if body.startswith("[") else f"[{','.join(body.splitlines())}]"
        call = {"function": {"name": "{name}", "arguments": "{arguments}"}}
        reading |= {"transform_each": True, "transform": call}
    else:
        reading |= {"repeats": True, "transform": {"function": {"name": name, "arguments": "{content}"}}}
    return list(parse_fields(body or " ", {"tool_calls": reading}, tools).get("tool_calls", ()))


def parse_fields(text: str, fields: dict[str, Any], tools: list[dict[str, Any]]) -> dict[str, Any]:
    """Run transformers' response parser over a text, with these fields of a response template."""
    from transformers.utils.chat_parsing import parse_response

    return dict(
        parse_response(text, {"start_anchor_pattern": r"\A", "fields": fields}, prefix="", tools=tools)
    )
