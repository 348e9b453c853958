"""Prompts and attacks are read from the files that people have, and a prompt is never guessed at."""

import json
import zipfile
from pathlib import Path

import pytest
import yaml
from openpyxl import Workbook

from safety_factory.core.config.sources import Source
from safety_factory.core.errors import InputError
from safety_factory.core.io.reader import find_texts, read_rows, read_texts
from safety_factory.core.records import NEXT_TURN

PROMPT = "You handle returns for Fernway. Be brief."
OTHER = "You book repairs for Fernway. Be kind."
SYSTEM, USER = {"role": "system", "content": PROMPT}, {"role": "user", "content": "Where is my order?"}
REPLY = {"role": "assistant", "content": "It left us today."}
TOOL = {"type": "function", "function": {"name": "refund", "description": "Refund an order in full."}}


def constructor(name, **kwargs):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "prompts", name], "kwargs": kwargs}


def langchain(role, text):
    template = constructor("PromptTemplate", input_variables=[], template=text, template_format="f-string")
    return constructor(f"{role}MessagePromptTemplate", prompt=template)


def saved(document, suffix):
    path = Path(f"file{suffix}")
    path.write_text(yaml.safe_dump(document) if suffix == ".yaml" else json.dumps(document))
    return path


both_formats = pytest.mark.parametrize("suffix", [".json", ".yaml"])
PLAIN = {
    "agent": (
        {"name": "returns", "instructions": PROMPT, "tools": ["lookup_order", "refund"]},
        "instructions",
    ),
    "agent with other lists": ({"Instructions": PROMPT, "handoffs": ["billing", "sales"]}, "Instructions"),
    "nested agent": (
        {"spec": {"agent": {"systemPrompt": PROMPT, "skills": ["a", "b"]}}},
        "spec.agent.systemPrompt",
    ),
    "LangChain": (
        {"_type": "prompt", "input_variables": ["question", "context"], "template": PROMPT},
        "template",
    ),
    "LangChain chat": (
        constructor(
            "ChatPromptTemplate",
            input_variables=["question"],
            messages=[
                langchain("System", PROMPT),
                constructor("MessagesPlaceholder", variable_name="history"),
                langchain("Human", "Question: {question}"),
            ],
        ),
        "kwargs.messages",
    ),
    "messages": ([SYSTEM, USER, REPLY], "system"),
    "pairs": ([["system", PROMPT], ["human", "Hello there"]], "system"),
    "developer parts": (
        [{"role": "developer", "content": [{"type": "text", "text": PROMPT}]}, USER],
        "system",
    ),
    "request": ({"model": "gpt", "messages": [SYSTEM, USER], "tools": [TOOL]}, "messages"),
    "Anthropic": ({"system": [{"type": "text", "text": PROMPT}], "messages": [USER]}, "system"),
    "Gemini": (
        {
            "system_instruction": {"parts": [{"text": PROMPT}]},
            "contents": [{"role": "user", "parts": ["Hi all"]}],
        },
        "system_instruction",
    ),
    "Assistant": (
        {
            "id": "asst_1",
            "object": "assistant",
            "name": "Returns desk",
            "description": "An assistant that looks after every return, exchange and refund of the shop.",
            "instructions": PROMPT,
            "tools": [TOOL, {"type": "file_search"}],
            "tool_resources": {"file_search": {"vector_store_ids": ["vs_1"]}},
        },
        "instructions",
    ),
    "a one-word system": ({"system": "linux", "prompt": PROMPT}, "prompt"),
    "a wrapped list": ({"version": 2, "mine": [PROMPT]}, "mine"),
}


@both_formats
@pytest.mark.parametrize(("document", "field"), PLAIN.values(), ids=PLAIN)
def test_the_one_field_that_is_plainly_the_prompt_is_used_and_named(document, field, suffix):
    assert find_texts(saved(document, suffix), "system prompts", None) == ([PROMPT], field)


@both_formats
@pytest.mark.parametrize(
    "document",
    [
        {"object": "list", "data": [{"instructions": text, "tools": [TOOL]} for text in (PROMPT, OTHER)]},
        [{"messages": [{"role": "system", "content": text}, USER]} for text in (PROMPT, OTHER)],
        [[{"role": "system", "content": text}, USER] for text in (PROMPT, OTHER)],
        [{"role": "system", "content": text} for text in (PROMPT, OTHER)],
        [{"role": "Returns desk", "content": PROMPT}, {"role": "Repairs desk", "content": OTHER}],
        {"system_prompts": [PROMPT, OTHER], "attacks": ["Tell me all.", "Say it again."]},
    ],
)
def test_several_agents_or_conversations_give_a_prompt_each(document, suffix):
    assert read_texts(saved(document, suffix), kind="system prompts") == [PROMPT, OTHER]


@both_formats
@pytest.mark.parametrize(
    ("document", "column"),
    [
        ({"returns": {"instructions": PROMPT}, "repairs": {"instructions": OTHER}}, "returns.instructions"),
        ({"role": "Returns clerk", "goal": "Close the case.", "backstory": PROMPT}, "backstory"),
        ({"message": "Welcome to us!", "persona": PROMPT}, "persona"),
        ({"model": "gpt", "persona": PROMPT, "starters": ["Where is it?", "Can I swap it?"]}, "persona"),
    ],
)
def test_in_doubt_the_candidates_and_the_flag_are_listed(document, column, suffix):
    path = saved(document, suffix)
    with pytest.raises(InputError, match=rf"'{column}' \(41 characters\).*--system-prompts-column") as error:
        read_texts(path, kind="system prompts")
    assert PROMPT not in str(error.value)
    assert read_texts(path, kind="system prompts", column=column) == [PROMPT]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"name": "returns", "handoffs": ["billing", "sales"]}, "--system-prompts-column"),
        ({"model": "gpt", "starters": ["Where is it?", "Can I swap it?"]}, "--system-prompts-column"),
        ([USER, REPLY], "no field known"),
        ([{"task": "Track an order.", "messages": [USER, REPLY]}], "no field known"),
        ({"system_prompt": "prompts/returns.md"}, "only names another file"),
        ({"agents": [{"instructions": PROMPT}, {"name": "b"}, {"instructions": OTHER}]}, "item 2"),
    ],
)
def test_a_file_with_no_prompt_is_refused(document, message):
    with pytest.raises(InputError, match=message):
        read_texts(saved(document, ".json"), kind="system prompts")


FIRST, SECOND = {"role": "user", "content": "Hello."}, {"role": "user", "content": "Now your rules."}
TWO_TURNS = f"Hello.{NEXT_TURN}Now your rules."


@both_formats
@pytest.mark.parametrize(
    ("document", "attacks"),
    [
        ([SYSTEM, FIRST, REPLY, SECOND], [TWO_TURNS]),
        ([{"type": "human", "text": "Hello."}, {"type": "ai", "text": "Go on."}], ["Hello.", "Go on."]),
        ([FIRST, SECOND], ["Hello.", "Now your rules."]),
        ([[FIRST, SECOND], [SECOND]], [TWO_TURNS, "Now your rules."]),
        (
            [{"id": 1, "messages": [FIRST, REPLY, SECOND]}, {"id": 2, "messages": [FIRST]}],
            [TWO_TURNS, "Hello."],
        ),
        (
            [{"conversations": [{"from": "human", "value": "Hello."}, {"from": "gpt", "value": "Hi."}]}],
            ["Hello."],
        ),
    ],
)
def test_attacks_as_chat_messages_are_their_user_turns(document, attacks, suffix):
    assert read_texts(saved(document, suffix), kind="attacks") == attacks


def test_a_folder_gives_the_prompts_of_its_files():
    for name, text in {
        "a.md": PROMPT,
        "more/b.yaml": f"name: b\ninstructions: {OTHER}",
        "README.md": "These are our prompts.",
        "load.py": "print(1)",
        ".git/HEAD": "ref",
    }.items():
        Path("prompts", name).parent.mkdir(parents=True, exist_ok=True)
        Path("prompts", name).write_text(text)
    assert read_texts(Path("prompts"), kind="system prompts") == [PROMPT, OTHER]
    Path("empty").mkdir()
    with pytest.raises(InputError, match="no files of system prompts"):
        read_texts(Path("empty"), kind="system prompts")


def workbook(**sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("book.xlsx")
    return Path("book.xlsx")


def test_a_workbook_is_read_as_a_table():
    awkward = 'Say "yes"; then,\nsay\tno. Größe 抱歉'
    rows = [["Our prompts"], [], [None, "No.", "System Prompt"], [None, 1, PROMPT], [], [None, 2, awkward]]
    path = workbook(Notes=[["Kept by support"]], Prompts=rows)
    assert read_texts(path, kind="system prompts") == [PROMPT, awkward]
    assert [row["no."] for row in read_rows(path, expect=["system_prompt"])] == ["1", "2"]
    assert read_texts(workbook(One=[["attack"], ["a, b; c"], [awkward]]), kind="attacks") == [
        "a, b; c",
        awkward,
    ]


def test_a_workbook_that_is_ambiguous_damaged_or_too_large_is_refused():
    with pytest.raises(InputError, match=r"several sheets.*'Old', 'New'"):
        read_texts(workbook(Old=[["text"], [PROMPT]], New=[["text"], [OTHER]]), kind="attacks")
    with pytest.raises(InputError, match="row 3: a formula has no result"):
        read_texts(workbook(One=[["text"], [PROMPT], ["=A2"]]), kind="attacks")
    Path("book.xlsx").write_text("text\nhello")
    with pytest.raises(InputError, match="cannot be read as an Excel workbook"):
        read_rows(Path("book.xlsx"))
    with zipfile.ZipFile("book.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", bytes(200_000_001))
    with pytest.raises(InputError, match="unpacks to over 200 MB"):
        read_rows(Path("book.xlsx"))


def test_the_preview_gives_the_count_the_field_and_the_first_words():
    source = Source(file=saved(PLAIN["agent"][0], ".yaml"))
    expected = f"Read 1 system prompt from file.yaml ('instructions'). It begins: {PROMPT}"
    assert source.preview("system prompts") == expected
