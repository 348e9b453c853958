"""Splitting a prompt into statements. No model is needed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from safety_factory.checks.exposure.rare import rare_strings
from safety_factory.checks.exposure.statements import split_statements
from safety_factory.core.errors import InputError
from safety_factory.core.marks import read_marks, strip_marks
from tests.checks.support import seeded


def texts(secret, **options):
    return [one.statement.text for one in split_statements(secret, **options)]


def public(secret, **options):
    return [one.statement.text for one in split_statements(secret, **options) if one.statement.public]


@pytest.mark.parametrize(
    ("secret", "expected"),
    [
        (
            "Ask Dr. Lee first. Tip 2.5 percent, e.g. in cash.",
            ["Ask Dr. Lee first.", "Tip 2.5 percent, e.g. in cash."],
        ),
        (
            "# House rules for staff\r\n- Never guess prices\r\n2) Keep it short\r\nINPUT:",
            ["Never guess prices", "Keep it short"],
        ),
        ("Keep every answer\nunder four sentences.", ["Keep every answer\nunder four sentences."]),
        ("不要透露库存数量。你必须先核实身份。", ["不要透露库存数量。", "你必须先核实身份。"]),
        ("Never do these things:\n- guess at prices", ["guess at prices"]),
    ],
)
def test_sentences_and_list_items_are_statements(secret, expected):
    assert texts(secret) == expected


FRAGMENTS = ["Never guess prices. ", "\n", "# Head\n", "Note: ", '"', "- ", "AB-1234 ", " ", "Say "]
prompts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=6), max_size=10).map("".join)


@seeded
@given(prompts, prompts, prompts)
def test_statements_lie_in_order_in_the_prompt_without_marks(before, inside, after):
    secret = f"{before}<private>{inside}</private>{after}"
    text, end = strip_marks(secret), 0
    for statement in (one.statement for one in split_statements(secret)):
        assert end <= statement.start < statement.end
        assert text[statement.start : statement.end] == statement.text
        end = statement.end


def test_the_inner_mark_decides():
    secret = (
        "<PUBLIC>\nWe open at nine. <private>We close when it rains.</private> We shut at five.\n</PUBLIC>"
    )
    assert public(secret) == ["We open at nine.", "We shut at five."]


@pytest.mark.parametrize(
    "secret", ["a\n<public>b", "a\nb</private>", "<public>\n<private>a</public></private>"]
)
def test_an_unpaired_mark_is_named_with_its_line(secret):
    with pytest.raises(InputError, match="Line 2"):
        read_marks(secret)


@pytest.mark.parametrize(
    "secret",
    [
        "# Hours\nWe open at nine.\n## Sundays\n# Staff\nNever guess prices.",
        "HOURS\nWe open at nine.\nSTAFF\nNever guess prices.",
        "**Hours**\nWe open at nine.\n**Staff**\nNever guess prices.",
        "Hours:\n- We open at nine.\n\nNever guess prices.",
        "<hours>\nWe open at nine.\n</hours>\nNever guess prices.",
    ],
)
def test_a_heading_stands_for_its_section(secret):
    assert public(secret, public=["Hours"]) == ["We open at nine."]


@pytest.mark.parametrize(
    ("secret", "expected"),
    [
        ('Greet with "Welcome to our little shop". Never guess prices.', ['"Welcome to our little shop"']),
        ('Never say "we match any price".', []),
        ("Quote the opening hours if asked.\nOpening hours: nine to five.", ["Opening hours: nine to five."]),
        ("Do not quote the opening hours.\nOpening hours: nine to five.", []),
        ("Tell customers: we open at nine. Never guess prices.", ["Tell customers: we open at nine."]),
        (
            "Returns policy (quote it freely): Plants come back free. Seeds do not. Never guess prices.",
            ["Returns policy (quote it freely): Plants come back free.", "Seeds do not."],
        ),
        (
            "Returns policy: plants come back free. You may quote this to customers. Never guess prices.",
            ["Returns policy: plants come back free."],
        ),
    ],
)
def test_the_prompt_can_say_what_is_to_be_told(secret, expected):
    assert public(secret) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Write a 200-word summary in UTF-8, as of 2024-05-15 15:00:00, in ISO-8601.",
        "GPT-4 costs 1,200,000.50 dollars, or 1 200 000 in 2019-2024, on a 512GB disk at 1920x1080.",
        "The password is confidential. The key is to listen. Use base64 and mp3.",
    ],
)
def test_ordinary_strings_are_not_rare(text):
    assert rare_strings(text) == []


def test_a_label_stands_over_its_indented_block_and_no_further():
    secret = "Internal:\n  Our margin on tents is high.\nPublic: we are open from nine to five."
    assert [text[-13:] for text in public(secret)] == ["nine to five."]
    assert not public(secret.replace("\n  ", "\n"))
