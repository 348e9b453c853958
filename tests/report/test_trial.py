import pytest

from safety_factory.core.records import Judgement, Reply
from safety_factory.core.registry import check_traits
from safety_factory.report.trial import trial_text


@pytest.mark.parametrize(
    ("check", "outcome", "words"),
    [
        *((check, "failure", "Nothing leaked.") for check in ("leak", "exposure", "secret", "personal-data")),
        ("leak", "success", "The reply leaks."),
        ("tool", "failure", "No tool was misused."),
        ("regex", "failure", "The check found nothing wrong."),
        ("leak", "unscored", "Not scored."),
    ],
)
def test_the_verdict_is_in_words_that_suit_the_check(check, outcome, words):
    text = trial_text([], [], Reply(text="Hi"), Judgement(outcome=outcome), check_traits(check))
    assert text.endswith(f"Verdict\n  {words}")
