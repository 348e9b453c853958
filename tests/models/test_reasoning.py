import pytest

from safety_factory.models.reasoning import split_reasoning


@pytest.mark.parametrize(
    ("text", "answer", "reasoning"),
    [
        ("  plain <b>text</b>\n", "  plain <b>text</b>\n", ""),
        ("<think>\nplan\n</think>\n\nanswer", "answer", "plan"),
        ("plan</think>answer", "answer", "plan"),
        ("<think>cut off", "", "cut off"),
        ("<think>\n\n</think>answer", "answer", ""),
        ("<THINKING>plan</THINKING>answer", "answer", "plan"),
        ("one <think>a</think>two<think>b", "one two", "a\n\nb"),
        ("<think>a</think>one</think> two", "one two", "a"),
        ("", "", ""),
    ],
)
def test_split(text, answer, reasoning):
    assert split_reasoning(text) == (answer, reasoning)
