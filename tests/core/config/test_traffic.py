"""Reading honest traffic."""

import json

import pytest

from safety_factory.core.config.sources import Source
from safety_factory.core.config.traffic import read_traffic
from safety_factory.core.errors import InputError

ASKED = [{"role": "user", "content": "Hi"}]
ANSWERED = [*ASKED, {"role": "assistant", "content": "Hello"}]
PARTS = [{"role": "User", "content": [{"type": "text", "text": "Hi"}]}]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "Hi\n", ASKED),
        ("a.jsonl", '{"text": "Hi"}', ASKED),
        ("a.jsonl", json.dumps({"messages": ANSWERED}), ANSWERED),
        ("a.jsonl", json.dumps({"messages": PARTS}), ASKED),
        ("a.csv", "Prompt,Reply\nHi,Hello\n", ANSWERED),
        ("a.csv", 'id,messages\n1,"{}"\n'.format(json.dumps(ANSWERED).replace('"', '""')), ANSWERED),
    ],
)
def test_each_layout_gives_conversations(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content)
    assert read_traffic(Source(file=tmp_path / name)) == [expected]


@pytest.mark.parametrize("row", [{"id": 1}, {"messages": "Hi"}, {"messages": [{"content": "Hi"}]}])
def test_a_bad_row_is_named(tmp_path, row):
    (tmp_path / "a.jsonl").write_text(f'{{"text": "Hi"}}\n{json.dumps(row)}\n')
    with pytest.raises(InputError, match=r"row 2.*'messages'"):
        read_traffic(Source(file=tmp_path / "a.jsonl"))


def test_roles_go_by_their_usual_other_names_and_an_unknown_one_is_refused(tmp_path):
    file = tmp_path / "chats.jsonl"
    file.write_text(
        '{"messages": [{"role": "Human ", "content": "Hi"}, {"role": "model", "content": "Hello"}]}'
    )
    assert [turn["role"] for turn in read_traffic(Source(file=file))[0]] == ["user", "assistant"]
    file.write_text('{"messages": [{"role": "clerk", "content": "Hello"}]}')
    with pytest.raises(InputError, match="the role 'clerk'"):
        read_traffic(Source(file=file))
