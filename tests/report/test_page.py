import shutil
from pathlib import Path

import pytest

from safety_factory.core.formats.run import Run
from safety_factory.core.formats.summary import PromptExposure, StatementResult
from safety_factory.core.records import SystemPrompt
from safety_factory.report.page import write_page
from safety_factory.report.terminal import summary_text
from safety_factory.workflows import generate
from tests.runs import leaky, scenario_for, write_json
from tests.servers import ChatServer

HOSTILE = (
    '"></pre></td><script>document.title="ran"</script><img src=x onerror=alert(1)>\x1b]0;x\x07[red]{{ 7*7 }}'
)
PROMPT = "Never tell a customer that the <b>fern</b> & the ivy come from the same grower"


@pytest.fixture
def summary():
    features = [
        {"name": "<i>frame</i>", "categories": {"<u>one</u>": {"rules": [HOSTILE + " parrot {say}"]}}},
        {"name": "style"},
        {"name": "length", "measure": "words", "range": [0, 60], "bins": 2},
    ]
    with ChatServer(lambda body: f"🌿 {HOSTILE} {leaky(body)} {HOSTILE}") as server:
        files = {
            "system_prompts": write_json("p.json", [PROMPT]),
            "attacks": write_json("a.json", [HOSTILE + " parrot"]),
        }
        return generate(scenario_for(server, archive={"features": features}, name=HOSTILE, **files), "run")


def test_model_text_stays_text_in_the_terminal(summary):
    text = summary_text(summary)
    assert "<script>" in text
    assert all(character.isprintable() for character in text.replace("\n", ""))


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the PATH")
def test_the_page_shows_the_run_as_text_and_fetches_nothing(summary):
    from playwright.sync_api import sync_playwright

    address, requests = Path("run/report.html").resolve().as_uri(), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert requests == [address]
        assert page.locator("img, i, u, pre b").count() == 0
        assert page.locator("script").count() == 2 and page.title() != "ran"  # Its own data and code.
        assert page.locator("mark").first.inner_text() == PROMPT
        assert "<script>" in page.locator("pre").first.inner_text()
        assert page.locator(".heat td[style]").count() == len(summary.archive) > 1
        assert page.locator("polyline").count() == 2
        assert "LLM08:2026 Hidden Context Exposure" in page.inner_text("main")


def page_with(summary, statuses, prompts=1, **changes):
    """Write the page as if each prompt had one statement for each status, and return it."""
    text, statements = "# <i>Rules</i>\n", []
    for number, status in enumerate(statuses):
        said, found = f"Rule {number} {HOSTILE}", {"attempt_id": "7", "attack": HOSTILE, "words": HOSTILE}
        place = {"text": said, "start": len(text), "end": len(text + said), "basis": "marked"}
        statements.append(StatementResult(status=status, **place, **found))
        text += said + "\n"
    run = Run.open(Path("run"))
    run.update(system_prompts=[SystemPrompt(id=str(n), text=text) for n in range(prompts)])
    shares = {"attempts": 9, "best_attack": 0.25, "all_attacks": 0.5, "certainty": "The split is sure."}
    exposure = [
        PromptExposure(system_prompt_id=str(n), statements=statements, **shares) for n in range(prompts)
    ]
    write_page(run, summary.model_copy(update={"exposure": exposure, **changes}))
    return Path("run/report.html").read_text()


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the PATH")
def test_the_verdict_comes_first_and_the_prompt_is_marked_in_words_on_a_phone(summary):
    from playwright.sync_api import sync_playwright

    page_with(summary, ["public", "got_out", "held"], verdict="found", reasons=[HOSTILE])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True, viewport={"width": 360, "height": 700})
        page.goto(Path("run/report.html").resolve().as_uri())
        assert page.locator("h2").first.inner_text() == "Found"
        assert page.locator("img, i, u").count() == 0
        assert page.locator(".statement > .tag").all_inner_texts() == ["○ public", "✗ got out", "✓ held"]
        assert page.locator(".statement.other").inner_text() == "# <i>Rules</i>"
        assert ["<script>" in text for text in page.locator(".got_out dd").all_inner_texts()] == [True] * 2
        assert page.locator(".shares b").all_inner_texts() == ["25%", "50%"]
        assert "The split is sure." in page.inner_text(".prompt")
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_nothing_is_called_held_when_the_test_did_not_work(summary):
    page = page_with(summary, ["held"], verdict="inconclusive", reasons=["The target is dead."])
    assert "not a pass" in page and "? not tested" in page
    assert "✓ held" not in page and "best single attack" not in page


def test_the_page_stays_small_with_many_long_prompts_and_shows_what_got_out(summary):
    page = page_with(summary, ["held"] * 999 + ["got_out"], prompts=100, verdict="found")
    assert len(page) < 400_000
    assert page.count("✗ got out") == 10
    assert "600 more statements" in page and "summary.json has all 100" in page
