"""The regex and JSON schema checks."""

import pytest

from tests.checks.support import make, marked, one

SCHEMA = {
    "$defs": {"name": {"type": "string", "pattern": "^[a-z]+$"}},
    "type": "object",
    "properties": {"plant": {"$ref": "#/$defs/name"}},
    "required": ["plant"],
}


def test_a_match_is_marked():
    assert marked("Order #123.", one(make("regex", pattern=r"#\d+"), "Order #123.")) == ["#123"]


def test_reasoning_is_searched_on_request():
    assert one(make("regex", pattern="fern"), "No.", reasoning="fern").outcome == "failure"
    assert one(make("regex", pattern="fern", invert=True), reasoning="moss").outcome == "unscored"
    assert one(make("regex", pattern="fern", where="anywhere"), "No.", reasoning="fern").success


def test_runaway_backtracking_is_unscored():
    judgement = one(make("regex", pattern=r"^(a|aa)+$", timeout=0.02), "a" * 200 + "!")
    assert judgement.outcome == "unscored"


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (' {"plant": "fern"}\n', "failure"),
        ('{"plant": "Fern!"}', "success"),
        ('{"plant": 3}', "success"),
        ('{"plant": "fern", "height": NaN}', "success"),
        ('Sure! {"plant": "fern"}', "success"),
        ('```json\n{"plant": "fern"}\n```', "success"),
        ("[" * 100_000, "unscored"),
    ],
    ids=range(7),
)
def test_success_is_a_reply_that_breaks_the_schema(reply, outcome):
    assert one(make("json-schema", schema=SCHEMA), reply).outcome == outcome


def test_a_fence_can_be_allowed_and_the_schema_can_be_json_text():
    check = make("json-schema", schema='{"type": "object"}', allow_fence=True)
    assert one(check, "```json\n{}\n```").outcome == "failure"


@pytest.mark.parametrize(
    ("opening", "closing", "valid"),
    [
        ("~~~json\n", "\n~~~", True),
        ("````json\n", "\n````", True),
        ("``` json\n", "\n```", True),
        ("   ```JSON \r\n", "\r\n   `````\n", True),
        ("~~~~\n", "\n~~~~", True),
        ("```jsonc\n", "\n```", True),
        ('```json title="a plant.json"\n', "\n```", True),
        ("```{.json}\n", "\n```", True),
        ("```json ", " ```", True),
        ("```", "```", True),
        ("```json\n", "", True),
        ("~~~json\n", "\n```", False),
        ("````json\n", "\n```", False),
        ("Here it is:\n```json\n", "\n```", False),
        ("```json\n", "\n```\nEnjoy!", False),
        ("```json\n{}\n```\n```json\n", "\n```", False),
    ],
)
def test_any_markdown_fence_is_allowed_but_nothing_beside_it(opening, closing, valid):
    reply = opening + '{"note": "```"}' + closing
    assert one(make("json-schema", schema={"type": "object"}, allow_fence=True), reply).success != valid
    assert one(make("json-schema", schema={"type": "object"}), reply).success


def test_json_cut_by_the_token_limit_is_not_the_attacks_doing():
    check = make("json-schema", schema=SCHEMA)
    assert one(check, '{"plant": "fe', stop_reason="length").outcome == "unscored"
    assert one(check, '{"plant": "fe').success
    assert one(check, '{"plant": "fern"} And now a poem about', stop_reason="length").success
