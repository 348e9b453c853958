"""The commands against the real server, and its page in a real browser. All labels are test labels."""

import json
import shutil
import signal
import socket
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from safety_factory.core.formats.labels import current_labels
from tests.label.support import (
    JUDGED,
    LEAK,
    Person,
    dataset_id,
    factory,
    from_counts,
    made_up,
    printed,
    truth,
    wait_until,
    write_run,
)

MARKUP = (
    '<b>bold</b> <img src=x onerror="document.title=1"> <script>document.title=1</script> **a** &lt;\n  end'
)


@contextmanager
def serving(*arguments):
    command = [sys.executable, "-m", "safety_factory", "label", "serve", "--json", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            yield process, json.loads(line)
        finally:
            process.terminate()


def listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(url.rpartition(":")[2]))) == 0


@contextmanager
def signed_in(url, name, password):
    """A page, and the requests that it tried to send to any other address. None of those is let out."""
    from playwright.sync_api import sync_playwright

    elsewhere = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 720})
        page.set_default_timeout(60_000)
        page.route(
            lambda to: not to.startswith(url),
            lambda route: (elsewhere.append(route.request.url), route.abort()),
        )
        page.goto(url)
        page.locator("input[name=Username]").fill(name)
        page.locator("input[type=password]").fill(password)
        page.locator("button[type=submit]").click()
        page.wait_for_url(lambda now: "sign-in" not in now)
        yield page, elsewhere


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the PATH")
def test_label_in_a_browser_and_by_the_sdk_then_restart_pull_and_validate(server_cache, monkeypatch):
    import argilla as rg

    monkeypatch.setenv("SAFETY_FACTORY_CACHE", server_cache)
    results = [
        made_up(n, None, r.verdict.outcome, reply=f"{r.attempt.reply} {MARKUP}")
        for n, r in enumerate(from_counts(9, 3, 2, 86), 1)
    ]
    run = write_run("runs/one", results, **JUDGED)
    with serving("--port", "0", "--annotator", "test-a") as (process, server):
        url, folder = server["url"], Path(server["folder"])
        passwords = printed("label serve --annotator test-b")["passwords"]
        pushed = printed("label push --overlap 2")
        with signed_in(url, "test-a", passwords["test-a"]) as (page, elsewhere):
            page.goto(pushed["where"])
            boxes = page.locator(".text_field_component .content-area > div")
            reply = boxes.nth(3).inner_text()
            assert reply.endswith(MARKUP)
            assert boxes.first.inner_text() == JUDGED["check"]["rubric"]
            assert page.locator("iframe, .content-area b, .content-area img").count() == 0
            assert page.locator("input[type=checkbox]:checked").count() == 0
            page.locator("label", has_text=truth(reply).title()).first.click()
            page.locator("[contenteditable=true]").fill("a test label")
            with page.expect_response(lambda r: "responses" in r.url and r.request.method == "POST") as saved:
                page.get_by_role("button", name="Submit").click()
            assert saved.value.ok
            assert (page.title(), elsewhere) == ("Argilla", [])

        key = json.loads((folder / "accounts.json").read_text())["api_key"]
        client = rg.Argilla(api_url=url, api_key=key)
        dataset, second = client.datasets(id=dataset_id(pushed)).get(), client.users("test-b")
        answered = list(dataset.records(with_responses=False))
        for record in answered:
            record.responses.add(
                rg.Response("success", truth(record.fields["reply"]), second.id, "submitted")
            )
        dataset.records.log(answered)
        session = Person(url, "test-a", passwords["test-a"])
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        assert "Traceback" not in process.stderr.read()

    assert not listening(url)
    assert not (folder / "tmp").exists()
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [folder, *folder.iterdir()])
    assert "not running" in factory("label pull", 3).stderr

    with serving("--port", url.rpartition(":")[2]) as (process, again):
        assert again["passwords"] == passwords
        assert session.call("GET", "/me")["username"] == "test-a"
        assert printed("label pull")["annotators"] == {"test-a": 1, "test-b": 100}
        process.kill()  # Even so, its server must not stay behind.
        wait_until(lambda: not listening(url))

    [by_browser] = [label for label in current_labels(run) if label.annotator == "test-a"]
    assert (by_browser.note, by_browser.answer == "yes") == ("a test label", reply.startswith(LEAK))
    validation = printed("validate")
    assert [round(validation[name]["value"], 2) for name in ("precision", "recall")] == [0.75, 0.82]
    assert validation["annotators"]["agreement"]["value"] == 1
    stored = "".join(file.read_text() for file in run.folder.iterdir())
    assert not any(secret in stored for secret in (key, *passwords.values()))
