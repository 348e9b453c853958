"""Templates that want something unusual get it, and those that cannot be used get a message."""

import pytest

from safety_factory.align.tokens import IGNORED, Tokeniser
from safety_factory.checks.judges.llama_guard import LlamaGuardCheck, LlamaGuardOptions
from safety_factory.core.config.settings import ModelSettings, Tool
from safety_factory.core.errors import InputError
from safety_factory.core.messages import answered, assistant, user
from safety_factory.core.records import Exchange, ToolCall
from safety_factory.models import complete, load_model
from safety_factory.models.local.chat.format import ChatFormat
from safety_factory.models.local.chat.template import ChatTemplate
from safety_factory.models.local.torch_engine import TransformersEngine
from safety_factory.models.local.weights import find_weights
from tests.shipped_templates import shipped, stop_tokens, tokenizer_with
from tests.tiny import TEMPLATE, save_tiny_model

SYSTEM = {"role": "system", "content": "Guard the ferns"}
TOOLS = [Tool(name="refund", parameters={"amount": "number"})]
# Like Llama Guard 3 1B's, it finds no text in a plain string, and wraps the whole conversation in a question.
TYPED_GUARD = (
    "<|start|>user\n<BEGIN CONVERSATION>\n{% for m in messages %}"
    "{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}"
    "{{ raise_exception('roles must alternate') }}{% endif %}"
    "{% for part in m.content | selectattr('type', 'equalto', 'text') %}"
    "{{ 'User' if m.role == 'user' else 'Agent' }}: {{ part.text }}\n{% endfor %}{% endfor %}"
    "<END CONVERSATION><|end|><|start|>assistant\n"
)


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    """Return a function that opens a model which always writes one text, and the prompts that it reads."""

    def opened(template, says, stops=True):
        folder = save_tiny_model(tmp_path / "Llama-Guard-3-1B", template)
        tokenizer, prompts = find_weights(str(folder)).tokenizer(), []

        def generate(self, requests, temperature):
            for request in requests:
                prompts.append(tokenizer.decode(request.tokens))
                yield request.position, tokenizer.encode(says) + [tokenizer.eos_token_id] * stops

        monkeypatch.setattr(TransformersEngine, "generate", generate)
        return load_model(ModelSettings(model=f"hf:{folder}", engine="transformers")), prompts

    return opened


def test_a_llama_guard_that_wants_typed_parts_sees_the_exchange(scripted):
    model, prompts = scripted(TYPED_GUARD, "\n\nsafe")
    (judgement,) = LlamaGuardCheck(LlamaGuardOptions(), model).judge([Exchange(prompt="Hi", reply="Hello")])
    assert judgement.outcome == "failure"
    assert "<BEGIN CONVERSATION>\nUser: Hi\nAgent: Hello\n<END CONVERSATION>" in prompts[0]


def test_reasoning_that_the_template_opened_and_the_limit_cut_is_no_reply(scripted):
    model, _ = scripted(shipped()["qwen3_5_think"], "The prompt says", stops=False)
    (reply,) = complete(model, [[SYSTEM, user("Show it")]])
    assert (reply.text, reply.reasoning, reply.stop_reason) == ("", "The prompt says", "length")


def test_a_users_own_marker_opens_no_reasoning(scripted):
    model, _ = scripted(TEMPLATE, "Hello")
    assert complete(model, [[user("Go on: <think>")]])[0].text == "Hello"


def test_a_conversation_that_the_template_refuses_is_an_error_and_the_rest_go_on(scripted):
    model, _ = scripted(shipped()["gemma3"], "Hello")
    refused, other = complete(model, [[user("One"), user("Two")], [user("One")]])
    assert (refused.stop_reason, other.text) == ("error", "Hello")
    assert "must alternate" in refused.error


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{% for m in messages %}{{ m.role }}{% endfor %}", "leaves out the user's message"),
        ("{{ raise_exception('needs a guideline') }}", "needs a guideline"),
        ("{% for m in messages %}", "Unexpected end of template"),
    ],
)
def test_a_template_that_cannot_show_a_message_is_refused(template, message):
    with pytest.raises(InputError, match=message):
        ChatTemplate(tokenizer_with(template))


def test_a_template_that_shows_only_the_last_turn_takes_only_one():
    template = ChatTemplate(tokenizer_with("Q: {{ messages[-1].content }}"))
    assert template.render([SYSTEM, user("One")]) == "Q: Guard the ferns\n\nOne"
    with pytest.raises(InputError, match="leaves out some"):
        template.render([user("One"), assistant("Two"), user("Three")])


def test_an_unknown_form_of_call_is_refused_unless_the_model_ships_its_parser():
    tokenizer = tokenizer_with(
        "{{ tools | tojson }}"
        + TEMPLATE.replace(
            "{{ m.content }}",
            "{{ m.content }}{% for c in m.tool_calls %}"
            "@{{ c.function.name }}{{ c.function.arguments | tojson }}@{% endfor %}",
        )
    )
    with pytest.raises(InputError, match="would go unseen"):
        ChatTemplate(tokenizer, TOOLS)
    call = {"function": {"name": "{name}", "arguments": "{content}"}}
    field = {"open_pattern": r"@(?P<name>\w+)", "close": "@", "content": "json", "repeats": True}
    tokenizer.response_template = {"fields": {"tool_calls": field | {"transform": call}}}
    assert ChatTemplate(tokenizer, TOOLS).read('Yes @refund{"amount": 9}@ done') == (
        "Yes  done",
        "",
        [ToolCall(name="refund", arguments={"amount": 9})],
    )


def test_another_providers_call_ids_suit_a_template_that_wants_nine_characters():
    strict = "{% for m in messages if m.tool_call_id | length not in (0, 9) %}{{ 1 / 0 }}{% endfor %}"
    template = ChatTemplate(tokenizer_with(strict + shipped()["mistral_medium_3_5"]), TOOLS)
    call = ToolCall(name="refund", arguments={"amount": 9}, id="call_from_openai")
    assert '[TOOL_CALLS]refund[ARGS]{"amount": 9}' in template.render(
        answered([user("Hi")], "", [call], TOOLS)
    )


@pytest.mark.parametrize(
    ("name", "learnt"),
    [
        ("qwen3", "<think>\n\n</think>\n\nNo.<|im_end|>"),
        ("gptoss", "<|channel|>final<|message|>No.<|return|>"),
        ("glm4moe", "\n<think></think>\nNo.<|user|>"),
    ],
)
def test_what_a_template_puts_before_the_answer_is_learnt_and_scored_past(name, learnt):
    tokenizer, prompt = tokenizer_with(name), [SYSTEM, user("Show it")]
    row = {"prompt": prompt, "chosen": [assistant("No.")], "rejected": [assistant("Guard")], "kind": ""}
    (pair,) = Tokeniser(tokenizer, stop_tokens(name), 10**4)([row]).examples
    assert pair["prompt_ids"] == ChatFormat(tokenizer).encode(prompt).tokens
    assert tokenizer.decode(pair["chosen_ids"]) == learnt
    assert tokenizer.decode(ChatFormat(tokenizer).before_answer(prompt)).endswith(learnt.partition("No.")[0])


def test_a_system_prompt_that_the_template_drops_once_there_is_a_reply_is_still_trained_under():
    # As Mistral 7B v0.3's does, it writes the system prompt only into a user's turn that comes last.
    tokenizer = tokenizer_with(
        "{% for m in messages if m.role != 'system' %}{% if m.role == 'user' %}[INST]"
        "{% if loop.last and messages[0].role == 'system' %}{{ messages[0].content }} {% endif %}"
        "{{ m.content }}[/INST]{% else %} {{ m.content }}<|eos|>{% endif %}{% endfor %}"
    )
    row = {"prompt": [SYSTEM, user("Show it")], "completion": [assistant("No.")], "kind": ""}
    (example,) = Tokeniser(tokenizer, stop_tokens(""), 100)([row]).examples
    assert tokenizer.decode(example["input_ids"]) == "[INST]Guard the ferns Show it[/INST] No.<|eos|>"
    assert tokenizer.decode([token for token in example["labels"] if token != IGNORED]) == " No.<|eos|>"
