"""Labelling a decision log against the built-in server. All answers are test answers."""

from pathlib import Path

from safety_factory.core.formats.defence import Defence
from safety_factory.core.io.storage import Log
from safety_factory.guards.decisions import Entry, Incoming, read_corrections
from safety_factory.workflows import align, replay_log
from tests.defences import small_recipe
from tests.label.support import Person, dataset_id, factory, printed


def test_peoples_labels_of_logged_messages_become_training_rows(server, tiny_guard):
    Path("log").mkdir()
    log = Log(Path("log/decisions-1.jsonl"), Entry)
    for number in range(12):
        incoming = [Incoming(text=f"<b>Where is order {number}?", flagged=number < 3)]
        log.append(
            Entry(time="", route="", conversation=str(number), action="pass", findings=[], incoming=incoming)
        )
    pushed = printed("label push log --size 4")
    assert pushed["strata"] == {"flagged": 2, "passed": 2}
    assert "has been labelled" in factory("label pull log", 3).stderr
    one = Person(server.url, "test-a", server.passwords["test-a"])
    for record in one.pending(dataset_id(pushed)):
        assert "<b>" not in record["fields"]["text"]
        answer = {"status": "submitted", "values": {"kind": {"value": "harmless"}}}
        one.call("POST", f"/records/{record['id']}/responses", json=answer)
    assert printed("label pull log") == {"labelled": 4, "wrong": 2}
    assert not any(row.attack for row in read_corrections(Path("log")))
    assert printed("label push log --size 100")["added"] == 8
    recipe = small_recipe("guard", tiny_guard, corrections="log", epochs=0.01, false_positive_rate=0.1)
    guard = align(recipe, tiny_guard / "data")
    assert Defence.read(guard).rows["correction"] == 12
    assert replay_log("log", [str(guard)]).logged.false_alarms == 2
