import shutil
from pathlib import Path

import pytest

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
        assert page.locator("script, img, i, u, pre b").count() == 0
        assert page.locator("mark").first.inner_text() == PROMPT
        assert "<script>" in page.locator("pre").first.inner_text()
        assert page.locator(".heat td[style]").count() == len(summary.archive) > 1
        assert page.locator("polyline").count() == 2
        assert "LLM07 System Prompt Leakage" in page.inner_text("main")
