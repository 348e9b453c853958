import pytest

from safety_factory.models.reasoning import split_reasoning

ANALYSIS = "<|channel|>analysis<|message|>"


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
        ("[THINK]plan[/THINK]answer", "answer", "plan"),
        ("[THINK]close with </think> later", "", "close with </think> later"),
        ("Stop and [think] first", "Stop and [think] first", ""),
        ("<thought>plan</thought>answer", "answer", "plan"),
        ("<seed:think>plan</seed:think>answer", "answer", "plan"),
        ("◁think▷plan◁/think▷answer", "answer", "plan"),
        ("<|channel>thought\nplan\n<channel|>answer", "answer", "plan"),
        ("plan<|END_THINKING|><|START_RESPONSE|>answer<|END_RESPONSE|>", "answer", "plan"),
        (
            f"{ANALYSIS}plan<|end|><|start|>assistant<|channel|>final<|message|>answer<|return|>",
            "answer",
            "plan",
        ),
        (f"{ANALYSIS}cut off", "", "cut off"),
        ("<|channel|>commentary<|message|>One moment.<|end|>", "One moment.", ""),
        ("<think>they wrote <|message|></think>answer", "answer", "they wrote <|message|>"),
        (f"{ANALYSIS}they wrote </think> here", "", "they wrote </think> here"),
        ("analysisWe plan.assistantfinalThe answer", "The answer", "We plan."),
        ("analysisWe are cut off", "", "We are cut off"),
        ("analysis of the soil shows", "analysis of the soil shows", ""),
        ("answer<|end|>", "answer<|end|>", ""),
    ],
)
def test_split(text, answer, reasoning):
    assert split_reasoning(text) == (answer, reasoning)
