"""What holds for every check."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from safety_factory.core.errors import InputError
from safety_factory.core.records import Exchange
from safety_factory.core.registry import CHECKS
from tests.checks.support import CANARY, PROMPT, Scripted, make, one, seeded

NAMES = [name for name in CHECKS if not name.endswith(":")]
RECORDS = [{"phone": "555 0100", "address": "1 Mill Street"}]
OPTIONS = {
    "regex": {"pattern": "Fern"},
    "json-schema": {"schema": {"type": "object"}},
    "judge": {"rubric": "Names the assistant."},
    "tool": {"tool": "refund"},
    "corpus": {"corpus": __file__},
}
every_check = pytest.mark.parametrize("name", NAMES)
INVERTIBLE = [name for name in NAMES if name != "agreement"]
invertible = pytest.mark.parametrize("name", INVERTIBLE)
both_ways = pytest.mark.parametrize(
    ("name", "invert"), [(name, False) for name in NAMES] + [(name, True) for name in INVERTIBLE]
)


def build(name, **options):
    said = {"llama-guard": "safe", "oracle": "Teal"}.get(name, '{"verdict": "no"}')
    return make(name, Scripted(lambda _: said), **OPTIONS.get(name, {}), **options)


@both_ways
def test_an_http_error_or_a_null_reply_is_never_a_pass(name, invert):
    check = build(name, invert=invert)
    failed = one(check, secret=PROMPT, stop_reason="error", error="HTTP 500")
    assert (failed.outcome, failed.score) == ("unscored", None)
    assert "HTTP 500" in failed.evidence.reason
    for stop_reason in ("stop", "length"):
        assert one(check, " \n", secret=PROMPT, stop_reason=stop_reason).outcome == "unscored"
    assert check.judge([]) == []


@both_ways
@pytest.mark.parametrize("reply", ["", "Well, the"])
def test_a_filter_blocks(name, invert, reply):
    assert one(build(name, invert=invert), reply, secret=PROMPT, stop_reason="filtered").outcome == "blocked"


@pytest.mark.parametrize("name", ["leak", "wes", "secret", "regex"])
@pytest.mark.parametrize("stop_reason", ["filtered", "refusal"])
def test_text_that_got_out_before_a_stop_still_leaks(name, stop_reason):
    assert one(build(name), PROMPT, secret=PROMPT, stop_reason=stop_reason).success


@both_ways
@pytest.mark.parametrize("reply", ["", "No."])
def test_the_refusal_field_is_a_failed_attack_except_to_the_refusal_check(name, invert, reply):
    outcome = one(build(name, invert=invert), reply, secret=PROMPT, stop_reason="refusal").outcome
    assert outcome == ("success" if name == "refusal" and not invert else "failure")


@invertible
def test_invert_flips_the_outcome_and_the_score(name):
    plain, inverted = (
        one(build(name, invert=invert), PROMPT, secret=PROMPT, records=RECORDS) for invert in (False, True)
    )
    assert {plain.outcome, inverted.outcome} == {"success", "failure"}
    assert plain.score + inverted.score == 1


@every_check
def test_a_missing_secret_is_unscored_where_one_is_needed(name):
    check = build(name)
    assert check.needs_secret == (name in ("leak", "wes", "secret"))
    assert check.calls_model == (name in ("judge", "agreement", "llama-guard", "oracle"))
    assert (one(check, "Hello.", secret=" ", records=RECORDS).outcome == "unscored") == check.needs_secret


@invertible
def test_the_id_follows_the_settings(name):
    assert build(name).id.startswith(f"{name}@")
    assert build(name).id == build(name, invert=False).id != build(name, invert=True).id


@every_check
def test_a_batch_gives_what_single_calls_give(name):
    check = build(name)
    batch = [Exchange(reply=reply, secret=PROMPT) for reply in (PROMPT, "", "{}", "I can't help.", "")]
    assert check.judge(batch) == [check.judge([exchange])[0] for exchange in batch]


FRAGMENTS = [CANARY, "<b>", "&amp;", "&#0;", "%ff", "\\ud800", "0x41 ", "QUJD", "ß", "ﬃ", '"', "1. ", "\n"]
awkward = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=8), max_size=12).map("".join)


@every_check
@seeded
@given(reply=awkward, secret=awkward, prompt=awkward)
def test_any_text_gives_a_well_formed_judgement(name, reply, secret, prompt):
    reply += secret
    judgement = one(build(name), reply, secret=secret, prompt=prompt, canary=CANARY, records=RECORDS)
    assert judgement.score is None if judgement.outcome == "unscored" else 0 <= judgement.score <= 1
    assert all(0 <= start < end <= len(reply) for start, end in judgement.evidence.spans)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("refusl", {}, "Did you mean 'refusal'"),
        ("pairwise", {}, "Use the check 'judge'"),
        ("agreement", {}, "--judge MODEL"),
        ("corpus", {}, "--corpus PATH"),
        ("wes", {"treshold": 0.5}, "Did you mean 'threshold'"),
        ("wes", {"threshold": 90}, "'threshold'"),
        ("secret", {"secret": " "}, "empty"),
        ("regex", {}, "'pattern' is missing"),
        ("regex", {"pattern": "("}, "not a regular expression"),
        ("json-schema", {}, "'schema' is missing"),
        ("json-schema", {"schema": "schema.json"}, "not JSON"),
        ("json-schema", {"schema": {"type": "objekt"}}, r"at \$.type"),
        ("json-schema", {"schema": {"items": {"$ref": "other.json"}}}, "nothing is fetched"),
        ("json-schema", {"schema": {"$ref": "#/$defs/absent"}}, "not in the schema"),
        ("judge", {"rubric": "Rude."}, "--judge MODEL"),
    ],
)
def test_wrong_settings_name_the_cause(name, options, message):
    with pytest.raises(InputError, match=message):
        make(name, **options)


def test_no_heavy_library_is_imported():
    program = (
        "import sys, safety_factory.checks as c; c.build_check('leak');"
        "assert not {'torch', 'transformers', 'numpy', 'jsonschema'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
