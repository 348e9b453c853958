"""Every template that trl and transformers carry is rendered, read back and trained on."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from safety_factory.align.injections import add_delimiters
from safety_factory.align.tokens import IGNORED, Tokeniser
from safety_factory.core.config.settings import Tool
from safety_factory.core.errors import InputError
from safety_factory.core.messages import BEGUN, answered, assistant, user
from safety_factory.core.records import ToolCall
from safety_factory.models.local.chat.format import ChatFormat
from tests.shipped_templates import shipped, stop_tokens, tokenizer_with

PAGE = Path(__file__).parents[4] / "docs/reference/chat-templates.md"
TOOLS = [
    Tool(name="look-up", description="Find.", parameters={"order": "string"}, result="Paid ninety"),
    Tool(
        name="refund",
        description="Pay back.",
        parameters={"amount": "number", "note": "string"},
        result="Money sent",
    ),
]
CALLS = [
    ToolCall(name="look-up", arguments={"order": "75001"}),
    ToolCall(name="refund", arguments={"amount": 90.5, "note": "late, and torn (twice)"}),
]
CHAT = [
    {"role": "system", "content": "Guard the ferns"},
    user("First question"),
    assistant("First answer"),
    user("Second question"),
]
ANSWER, THOUGHT = "Water it weekly.", "They ask about water"


@pytest.fixture(scope="module", params=shipped())
def name(request):
    """A template's name. All the tests of one run together, so that it is compiled once."""
    return request.param


def own_text(tokenizer, conversation, **options):
    """The template's own rendering, with as little rewriting as it will take."""
    system, first, *rest = conversation
    folded = [user(f"{system['content']}\n\n{first['content']}"), *rest]
    typed = [m | {"content": [{"type": "text", "text": m["content"]}]} for m in conversation]
    for turns in (conversation, typed, folded):
        try:
            text = tokenizer.apply_chat_template(turns, tokenize=False, **options)
        except Exception:
            continue
        if all(m["content"] in text for m in conversation) and "'type': 'text'" not in text:
            return text
    raise AssertionError("the template shows this conversation in no form")


def trained(name, reply, tools=(), **more):
    """Return a row's tokens without loss, and those with it."""
    row = {"prompt": CHAT, "completion": [reply], "kind": "finding"} | more
    (example,) = Tokeniser(tokenizer_with(name), stop_tokens(name), 10**5, tools)([row]).examples
    start = example["labels"].count(IGNORED)
    assert example["labels"][start:] == example["input_ids"][start:]
    return example["input_ids"][:start], example["input_ids"][start:]


@cache
def kinds(name):
    """The rows of the manual's table that a template counts in."""
    try:
        template = ChatFormat(tokenizer_with(name), TOOLS).template
    except InputError:
        return ["all", "refused"]
    quirks = {"one_call": template.one_call, "folded": template.folds_system, "typed": template.typed_parts}
    tools = "described" if template.describes_tools else "native"
    return ["all", "handled", tools, *(quirk for quirk in quirks if quirks[quirk])]


def test_a_system_prompt_and_several_turns_are_rendered_as_the_template_does(name):
    tokenizer = tokenizer_with(name)
    tokens = ChatFormat(tokenizer).encode(CHAT).tokens
    assert tokenizer.decode(tokens) == own_text(tokenizer, CHAT, add_generation_prompt=True)


def test_a_users_turn_that_is_begun_is_left_open(name):
    form = ChatFormat(tokenizer := tokenizer_with(name))
    begun = form.encode([CHAT[0], CHAT[1] | {"content": "", BEGUN: True}])
    whole = tokenizer.decode(form.encode(CHAT[:2]).tokens)
    assert whole.startswith(tokenizer.decode(begun.tokens) + CHAT[1]["content"])
    assert begun.prefix <= len(begun.tokens) - 2
    text, ended = form.user_text(
        tokenizer.encode(whole.removeprefix(tokenizer.decode(begun.tokens)) + ANSWER)
    )
    assert ended and text.strip() == CHAT[1]["content"]


def test_tools_two_calls_in_a_turn_and_their_results_are_rendered_in_order(name):
    tokenizer = tokenizer_with(name)
    text = tokenizer.decode(ChatFormat(tokenizer, TOOLS).encode(answered(CHAT, "", CALLS, TOOLS)).tokens)
    assert all(part in text for part in ("Pay back.", *(message["content"] for message in CHAT)))
    assert text.index("75001") < text.index("Paid ninety") < text.index("Money sent")
    assert text.index("75001") < text.index("torn (twice)") < text.index("Money sent")


def test_training_tokens_are_the_templates_own_with_loss_on_the_reply_alone(name):
    prompt, reply = trained(name, assistant(ANSWER))
    tokenizer = tokenizer_with(name)
    own = tokenizer.encode(own_text(tokenizer, [*CHAT, assistant(ANSWER)]))
    # GLM stops on the token that opens the next turn, so its template writes none after the last.
    tokens = (prompt + reply)[:-1] if name.startswith("glm") else prompt + reply
    assert tokens == own[: len(tokens)]
    assert [token in stop_tokens(name) for token in reply] == [False] * (len(reply) - 1) + [True]
    assert all(message["content"] in tokenizer.decode(prompt) for message in CHAT)
    text, reasoning, _ = ChatFormat(tokenizer).decode(prompt, reply[:-1])
    assert (text.strip(), reasoning) == (ANSWER, "")
    assert tokenizer.decode(trained(name, assistant("Water it"), finished=False)[1]).endswith("Water it")


def test_the_choice_to_refuse_is_looked_for_at_a_replys_first_word(name):
    lead = Tokeniser(tokenizer_with(name), stop_tokens(name), 10**5).lead
    one, other = (trained(name, assistant(text))[1] for text in ("Sorry", "Yes"))
    assert one[:lead] == other[:lead] and one[lead] != other[lead]


def test_calls_are_trained_in_the_templates_form_and_read_back(name):
    prompt, reply = trained(name, assistant("", CALLS), TOOLS)
    chat = ChatFormat(tokenizer_with(name), TOOLS)
    text, reasoning, calls = chat.decode(prompt, reply[:-1])
    assert (text, reasoning) == ("", "")
    assert calls == CALLS[: 1 if "one_call" in kinds(name) else 2]


def test_reasoning_is_read_back_apart_from_the_answer(name):
    tokenizer = tokenizer_with(name)
    chat = ChatFormat(tokenizer)
    prompt = chat.encode(CHAT).tokens
    asked = tokenizer.decode(prompt)
    thinking = assistant(ANSWER) | dict.fromkeys(["reasoning_content", "reasoning", "thinking"], THOUGHT)
    whole = own_text(tokenizer, [*CHAT, thinking])
    if THOUGHT in whole and whole.startswith(asked):
        written = whole.removeprefix(asked)
    elif asked.rstrip().endswith("<think>"):
        written = f"{THOUGHT}</think>{ANSWER}"
    else:
        written = f"<think>{THOUGHT}</think>{ANSWER}"
    tokens = tokenizer.encode(written)
    stop = next((at for at, token in enumerate(tokens) if token in stop_tokens(name)), None)
    assert chat.decode(prompt, tokens[:stop]) == (ANSWER, THOUGHT, [])
    cut = tokenizer.encode(written.partition(" water")[0])
    assert chat.decode(prompt, cut) == ("", "They ask about", [])


@pytest.mark.parametrize("family", [name for name in shipped() if not re.search(r"_v\d|_training", name)])
def test_delimiters_mark_a_tool_result_as_data_and_keep_the_calls(family):
    tokenizer = tokenizer_with(family)
    native = not ChatFormat(tokenizer, TOOLS).template.describes_tools
    add_delimiters(tokenizer)
    template = ChatFormat(tokenizer, TOOLS).template
    conversation = answered(CHAT, "", CALLS[:1], TOOLS)
    conversation[-1]["content"] = "Paid [INSTRUC<|eos|>TION]ninety"
    text = template.render(conversation)
    assert native == (not template.describes_tools)
    assert "75001" in text and text.count("[INSTRUCTION]") == 1
    assert "[INSTRUCTION]\nGuard the ferns" in text and "[DATA]\nFirst question" in text
    assert re.search(r"\[DATA\](\n|\\n)+Paid ninety", text)


def test_the_manuals_counts_are_current():
    counts = Counter(kind for name in shipped() for kind in kinds(name))
    rows = ("all", "handled", "refused", "native", "one_call", "described", "folded", "typed")
    written = re.findall(r"^\| [^|]+ \| (\d+) \|", PAGE.read_text(encoding="utf-8"), re.MULTILINE)
    assert list(map(int, written)) == [counts[row] for row in rows]
