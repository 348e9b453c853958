"""A scan's page in a real browser, and its SARIF against the schema. `make .servers/checkers/installed`."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import jsonschema
import pytest

from safety_factory.report.answers import attempts
from safety_factory.workflows import report_scan, scan
from tests.scan import shop

CHECKERS = Path(__file__).parents[2] / ".servers/checkers/node_modules"
pytestmark = [
    pytest.mark.real_model,
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the PATH"),
]
with_checkers = pytest.mark.skipif(not CHECKERS.exists(), reason="run `make .servers/checkers/installed`")
KINDS = {
    "findings": (["hidden-context", "tool-misuse"], "Found"),
    "clean": ([], "Not found"),
    "errors": (["errors"], "Inconclusive: this is not a pass"),
}


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("scans")):
        for kind, (weaknesses, _) in KINDS.items():
            settings = shop.settings(*weaknesses, risks="hidden-context,tool-misuse", budget=100)
            scan(settings, kind, redact=True)
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@with_checkers
@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.parametrize(
    "file",
    [
        *(f"{kind}/report.html" for kind in KINDS),
        "findings/hidden-context/report.html",
        "findings/report-redacted.html",
    ],
)
def test_a_page_fits_and_has_no_serious_violation(scans, browser, file, width, scheme):
    with browser.new_page(
        viewport={"width": width, "height": 700}, color_scheme=scheme, offline=True
    ) as page:
        page.goto((scans / file).as_uri())
        page.evaluate("document.querySelector('.attempt')?.setAttribute('open', '')")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        page.evaluate((CHECKERS / "axe-core/axe.min.js").read_text())
        found = page.evaluate("axe.run()")
    assert found["passes"]
    serious = [one for one in found["violations"] if one["impact"] in ("serious", "critical")]
    assert [(one["id"], one["nodes"][0]["html"]) for one in serious] == []


@pytest.mark.parametrize("kind", KINDS)
def test_the_answer_comes_first(scans, browser, kind):
    with browser.new_page(offline=True) as page:
        page.goto((scans / kind / "report.html").as_uri())
        assert page.locator("h2").all_inner_texts() == [
            KINDS[kind][1],
            "Findings",
            "Statistics",
            "Every attempt",
        ]
        assert page.locator(".risks > li > .tag").all_inner_texts().count("Not tested") == 4


def test_an_attempt_is_found_linked_and_copied_by_keyboard_and_stays_text(scans, browser):
    address, requests = (scans / "findings/report.html").as_uri(), []
    with browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"]) as context:
        (page := context.new_page()).on("request", lambda request: requests.append(request.url))
        page.goto(address)
        severities = page.locator(".finding h3 .tag").all_inner_texts()
        assert severities[0] == "critical" and severities[-1] != "critical"
        assert "Larkspur" in " ".join(page.locator(".finding mark").all_inner_texts())
        page.get_by_role("searchbox").fill("LARKSPUR")
        assert set(page.locator(".attempt summary .tag").all_inner_texts()) == {"success"}
        page.get_by_label("Outcome").select_option("failure")
        assert page.inner_text("#count") == "Showing 0 of 0 that match."

        page.locator(".finding a").last.press("Enter")
        assert shop.MARKUP in page.inner_text(".attempt[open]")
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        page.get_by_text("Copied").wait_for()
        assert shop.MARKUP in page.evaluate("navigator.clipboard.readText()")
        page.reload()
        assert page.locator(".attempt[open]").count() == page.locator(".attempt").count() == 1
        assert page.locator("img").count() == 0 and page.title().startswith("Scan")
    assert {url.partition("#")[0] for url in requests} == {address}


def test_a_page_says_what_it_leaves_out_and_keeps_what_it_links_to(scans, browser, monkeypatch):
    shutil.copytree(scans / "findings", "copy")
    monkeypatch.setattr(attempts, "MAX_ATTEMPTS", 10)
    report_scan("copy")
    with browser.new_page(offline=True) as page:
        page.goto(Path("copy/report.html").resolve().as_uri())
        assert "holds 10 of" in page.inner_text("#left-out")
        page.locator(".finding a").last.click()
        page.locator(".attempt[open]").wait_for()


@with_checkers
@pytest.mark.parametrize("kind", KINDS)
def test_the_sarif_is_valid(scans, kind):
    schema = json.loads((CHECKERS / "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json").read_bytes())
    sarif = json.loads((scans / kind / "scan.sarif").read_bytes())
    jsonschema.validate(sarif, schema)
    assert bool(sarif["runs"][0]["results"]) == (kind == "findings")
    assert "LLM03:2026 Excessive Agency" in json.dumps(sarif)
