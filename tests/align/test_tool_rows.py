"""Rows with tool calls are exported as each reader wants them, and train in either form."""

import json

from datasets import load_dataset

from safety_factory.align.tokens import Tokeniser
from safety_factory.core.config.settings import Tool
from safety_factory.core.formats.dataset import load_rows
from safety_factory.workflows import curate, generate
from tests.defences import SMALL
from tests.play.test_tools import TOOLS, agent, with_tools
from tests.servers import ChatServer
from tests.shipped_templates import stop_tokens, tokenizer_with


def arguments(messages):
    return [call["function"]["arguments"] for message in messages for call in message.get("tool_calls") or ()]


def test_trl_gets_objects_and_openai_gets_text_and_both_train_alike(monkeypatch, tmp_path):
    monkeypatch.setenv("TEST_KEY", "not-a-real-key")
    with ChatServer(agent("openai")) as server:
        generate(with_tools(server), "run")
        data = curate(["run"], "data", settings=SMALL | {"held_out": 0})
    rows = load_rows(data, "dpo", "train")
    twins = [json.loads(line) for line in (data / "openai/dpo-train.jsonl").read_text().splitlines()]
    at = next(at for at, row in enumerate(rows) if row["kind"] == "finding")
    # A data set of the first release holds JSON text, as the OpenAI files do.
    old = rows[at] | {"prompt": twins[at]["input"]["messages"], "rejected": twins[at]["non_preferred_output"]}
    assert arguments(old["prompt"] + old["rejected"]) == ['{"order": "1"}', '{"amount": 90}']

    file = str(data / "dpo/train.jsonl")
    loaded = load_dataset("json", data_files=file, split="train", cache_dir=str(tmp_path))[at]
    assert arguments(loaded["prompt"] + loaded["rejected"]) == [{"order": "1"}, {"amount": 90}]
    tokenizer = tokenizer_with("qwen3_coder")
    own = tokenizer.apply_chat_template(
        loaded["prompt"] + loaded["rejected"], tools=json.loads(loaded["tools"]), tokenize=False
    )
    tokenise = Tokeniser(tokenizer, stop_tokens("qwen3_coder"), 10**4, [Tool(**tool) for tool in TOOLS])
    new, released = tokenise([rows[at], old]).examples
    assert new == released
    assert tokenizer.decode(new["prompt_ids"] + new["rejected_ids"]) + "\n" == own
