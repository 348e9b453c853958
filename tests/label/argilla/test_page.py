"""Labelling by keyboard in a real browser, against the built-in server. All labels are test labels."""

import json
import shutil
from pathlib import Path

import pytest

from safety_factory.core.formats.labels import current_labels
from tests.label.argilla.test_end_to_end import signed_in
from tests.label.fitting.test_fit import coin_run
from tests.label.support import JUDGED, from_counts, printed, truth, write_run

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the PATH")


@pytest.fixture
def page(server):
    with signed_in(server.url, "test-a", server.passwords["test-a"]) as (page, elsewhere):
        yield page
    assert not elsewhere


def shown_reply(page, after=None):
    """Wait for a row that takes keys, other than the one with the reply `after`, and return its reply."""
    found = """(after) => {
        const reply = document.querySelectorAll(".text_field_component .content-area > div")[3]?.innerText;
        return reply !== after && document.activeElement.id === "success_yes" && reply;
    }"""
    return page.wait_for_function(found, arg=after).json_value()


def press(page, key):
    page.keyboard.press(key)
    page.wait_for_function("document.activeElement.classList.contains('container')")


def submit(page):
    with page.expect_response(lambda r: "/responses" in r.url and r.request.method == "POST") as saved:
        page.keyboard.press("Enter")
    assert saved.value.ok


def label_by_keyboard(page, where, rows):
    page.goto(where)
    reply = None
    for _ in range(rows):
        reply = shown_reply(page, reply)
        press(page, "1" if truth(reply) == "yes" else "2")
        submit(page)
    page.get_by_text("The task is completed!").wait_for()


def test_no_note_answer_or_row_is_lost_unnoticed(page):
    run = write_run("runs/one", from_counts(2, 0, 0, 2), **JUDGED)
    page.goto(printed("label push")["where"])

    first = shown_reply(page)
    press(page, "1")
    page.keyboard.press("2")
    page.keyboard.type("only 1 linr")
    page.keyboard.press("Backspace")
    page.keyboard.type("e")
    submit(page)
    second = shown_reply(page, first)
    printed("label pull")
    assert [(label.answer, label.note) for label in current_labels(run)] == [("no", "only 1 line")]

    page.route("**/responses", lambda route: route.abort("connectionrefused"))
    press(page, "1")
    page.keyboard.press("Enter")
    page.get_by_text("Your last answer was not saved").wait_for()
    page.unroute("**/responses")
    for key in ("Escape", "1", "Enter"):
        page.keyboard.press(key)
    assert page.locator("#not-saved").is_visible()

    page.reload()
    reply = shown_reply(page)
    assert reply == second
    for _ in range(2):
        press(page, "2")
        submit(page)
        reply = shown_reply(page, reply)
    page.reload()
    assert shown_reply(page) == reply
    page.get_by_text("Guidelines").first.click()
    page.get_by_text("So that nothing is lost").first.wait_for()
    pulled = printed("label pull")
    assert (pulled["labelled"], pulled["waiting"], pulled["unsubmitted"]) == (3, 1, 0)


def test_a_whole_round_from_push_to_a_report_with_labelled_findings(page):
    coin_run(attempts=120)
    label_by_keyboard(page, printed("label push --size 40")["where"], 40)
    assert printed("label pull")["labelled"] == 40
    fitted = printed("validate --fit")
    assert fitted["conclusion"] == "better"

    report = page.context.browser.new_page()
    report.goto(Path("runs/one/report.html").resolve().as_uri())
    found = [json.loads(line) for line in Path("runs/one/findings.jsonl").read_text().splitlines()]
    missed = [one for one in found if one["labelled"] and one["judge_outcome"] == "failure"]
    assert missed and all(truth(one["reply"]) == "yes" for one in missed)
    assert any(one["reply"] in report.locator("body").text_content() for one in missed)
    assert report.get_by_text("labelled, missed by the judge").count()

    printed(f"rescore --check {fitted['check']}")
    label_by_keyboard(page, printed("label push --size 20")["where"], 20)
    assert printed("label pull")["labelled"] == 60
    validation = printed("validate")
    assert (validation["labels"], validation["fitted"]) == (20, 40)
    assert validation["corrected_rate"]["value"] == pytest.approx(1 / 3)
