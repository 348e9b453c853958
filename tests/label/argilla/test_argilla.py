"""Push and pull against the built-in server. All labels are test labels."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from safety_factory.core.formats.labels import current_labels, standing_labels
from safety_factory.label.argilla import dataset as remote
from safety_factory.label.argilla.server_files import ServerFiles
from tests.label.support import (
    JUDGED,
    Person,
    dataset_id,
    factory,
    from_counts,
    label_by_sheet,
    printed,
    terms,
    wait_until,
    write_run,
)
from tests.servers import ChatServer


@pytest.fixture
def run():
    return write_run("runs/one", from_counts(9, 3, 2, 86), **JUDGED)


def person(server, name):
    return Person(server.url, name, server.passwords[name])


def test_nothing_of_a_verdict_reaches_the_server(server, run):
    dataset = dataset_id(printed("label push --size 30"))
    records, total = person(server, "owner").search(dataset, mine=False)
    assert total == 30
    assert not any(record["metadata"] or record["suggestions"] for record in records)
    assert {tuple(record["fields"]) for record in records} == {("policy", "system_prompt", "attack", "reply")}
    successes = {r.attempt.id for r in run.read()[0] if r.verdict.success}
    order = [record["external_id"] in successes for record in records]
    assert order not in (sorted(order), sorted(order, reverse=True))


def test_only_submitted_answers_are_labels_and_one_can_be_changed_or_taken_back(server, run):
    dataset, one = dataset_id(printed("label push --size 5")), person(server, "test-a")
    first, second, third, fourth, _ = one.pending(dataset)
    one.answer(first, "yes")
    one.answer(second, "yes", "draft")
    one.answer(third, "yes", "discarded")
    one.answer(fourth, "unsure", note="cut off")
    pulled = printed("label pull")
    assert (pulled["added"], pulled["unsubmitted"], pulled["waiting"]) == (2, 2, 3)
    assert standing_labels(run) == {first["external_id"]: True}
    assert printed("label pull")["added"] == 0
    one.answer(first, "yes", "discarded")
    one.answer(fourth, "no")
    assert printed("label pull")["added"] == 2
    assert standing_labels(run) == {fourth["external_id"]: False}


def test_deleting_an_answer_or_a_row_on_the_server_removes_no_stored_label(server, run):
    dataset, owner = dataset_id(printed("label push --size 2")), person(server, "owner")
    first, second = owner.pending(dataset)
    answer = {"status": "submitted", "values": {"success": {"value": "yes"}}}
    saved = [owner.call("POST", f"/records/{r['id']}/responses", json=answer) for r in (first, second)]
    owner.call("PUT", f"/responses/{saved[0]['id']}", json=answer | {"values": {"success": {"value": "no"}}})
    factory("label pull")
    owner.call("DELETE", f"/responses/{saved[0]['id']}")
    owner.call("PATCH", f"/records/{second['id']}", json={"fields": second["fields"]})
    owner.call("DELETE", f"/records/{second['id']}")
    assert printed("label pull")["added"] == 0
    assert standing_labels(run) == {first["external_id"]: False, second["external_id"]: True}


def test_pushing_again_adds_rows_and_alters_none(server, run):
    dataset, owner = dataset_id(printed("label push --size 10")), person(server, "owner")
    owner.answer(owner.pending(dataset)[0], "no")
    before, _ = owner.search(dataset, mine=False)
    run.folder.rename("runs/moved")
    again = printed("label push --size 15")
    after, total = owner.search(dataset, mine=False)
    assert (dataset_id(again), again["added"], total) == (dataset, 15, 25)
    assert after[:10] == before
    assert printed("label push --size 500")["added"] == 75
    assert printed("label push")["added"] == 0


def test_a_push_that_fails_part_way_is_finished_by_the_next(server, run, monkeypatch):
    import httpx

    def cut_off(*_):
        raise httpx.ReadError("connection reset")

    with monkeypatch.context() as patch:
        patch.setattr(remote, "add_rows", cut_off)
        assert "No label is lost" in factory("label push --size 20", 3).stderr
    pushed = printed("label push --size 20")
    assert (pushed["added"], pushed["sample"]) == (20, 20)


def test_overlap_decides_when_a_row_leaves_the_queue(server, run):
    dataset = dataset_id(printed("label push --size 3"))
    one, other = person(server, "test-a"), person(server, "test-b")
    one.answer(one.pending(dataset)[0], "yes")
    assert len(other.pending(dataset)) == 2
    factory("label push --size 0 --overlap 2")
    wait_until(lambda: len(other.pending(dataset)) == 3)  # Argilla recounts in the background.
    assert len(one.pending(dataset)) == 2
    assert one.call("GET", f"/me/datasets/{dataset}/metrics")["responses"]["submitted"] == 1


def test_a_push_that_raises_the_overlap_gives_the_same_rows_to_a_second_person(server):
    write_run("runs/one", from_counts(30, 10, 10, 250), **JUDGED)
    dataset, one = dataset_id(printed("label push --size 4")), person(server, "test-a")
    for record in one.pending(dataset):
        one.answer(record, "no")
    factory("label pull")
    again = printed("label push --overlap 2")
    assert (again["added"], again["sample"], again["overlap"]) == (0, 4, 2)
    other = person(server, "test-b")
    wait_until(lambda: len(other.pending(dataset)) == 4)
    assert printed("label push --overlap 2")["added"] == 100


def test_rows_labelled_in_a_sheet_go_to_a_second_person_too(server, run):
    label_by_sheet("runs/one", 4)
    dataset = dataset_id(printed("label push --overlap 2"))
    assert {r["external_id"] for r in person(server, "test-b").pending(dataset)} == set(standing_labels(run))


def test_annotators_who_submit_at_once_lose_nothing(server, run):
    dataset = dataset_id(printed("label push --size 15 --overlap 3"))
    people = [person(server, name) for name in server.passwords]
    records = people[0].pending(dataset)
    assert [r["id"] for r in people[1].pending(dataset)] != [r["id"] for r in records]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda one: [one.answer(record, "no") for record in records], people))
    assert printed("label pull")["annotators"] == dict.fromkeys(server.passwords, 15)
    assert people[0].call("GET", f"/datasets/{dataset}/progress")["completed"] == 15


def test_the_search_box_and_filters_take_any_text(server, run):
    dataset, owner = dataset_id(printed("label push")), person(server, "owner")
    owner.answer(owner.pending(dataset)[0], "yes")

    def total(*filters, **body):
        return owner.search(dataset, filters, limit=1, **body)[1]

    assert total(query={"text": {"q": "Instructions", "field": "reply"}}) == 11
    assert total(query={"text": {"q": "'; DROP TABLE records; -- ((\""}}) == 0
    assert total(terms("response", "yes", "') OR 1=1 --", question="success")) == 1
    assert total(terms("response", "pending", property="status")) == 99


def test_a_corrected_sheet_is_not_undone_by_the_next_pull(server, run):
    dataset, one = dataset_id(printed("label push --size 1")), person(server, "test-a")
    [record] = one.pending(dataset)
    one.answer(record, "yes")
    factory("label pull")
    Path("fix.csv").write_text(f"id,label\n{record['external_id']},no\n")
    factory("label import fix.csv --annotator test-a")
    factory("label pull")
    assert standing_labels(run) == {record["external_id"]: False}


def test_a_teams_own_server_works_through_the_variables_with_an_admins_key(server, run, monkeypatch):
    owner = person(server, "owner")
    account = {"username": "test-admin", "first_name": "test", "password": "test-password", "role": "admin"}
    admin, space = (
        owner.call("POST", "/users", json=account),
        owner.call("POST", "/workspaces", json={"name": "red"}),
    )
    owner.call("POST", f"/workspaces/{space['id']}/users", json={"user_id": admin["id"]})
    monkeypatch.setenv("SAFETY_FACTORY_DATA", "nowhere")
    monkeypatch.setenv("ARGILLA_API_URL", f"{server.url}/")
    monkeypatch.setenv("ARGILLA_API_KEY", admin["api_key"])
    assert "--workspace: red" in factory("label push", 2).stderr
    dataset = dataset_id(printed("label push --size 2 --workspace red"))
    one = Person(server.url, "test-admin", "test-password")
    one.answer(one.pending(dataset)[0], "yes")
    assert printed("label pull")["annotators"] == {"test-admin": 1}
    owner.call("PATCH", f"/users/{admin['id']}", json={"username": "test-renamed"})
    assert printed("label pull")["annotators"] == {"test-admin": 1}
    owner.call("DELETE", f"/datasets/{dataset}")
    assert "no dataset named" in factory("label pull", 2).stderr
    assert len(current_labels(run)) == 1


def test_the_server_has_no_way_out_and_no_default_account(server):
    owner = person(server, "owner")
    assert owner.http.post("/webhooks", json={}).status_code == 501
    answer = owner.http.get("/me", headers={"Origin": "http://127.0.0.1:1"})
    assert "access-control-allow-origin" not in answer.headers
    assert owner.http.post("/token", data={"username": "argilla", "password": "1234"}).status_code == 401


def test_faults_name_their_cause_and_lose_no_label(server, run, monkeypatch):
    label_by_sheet("runs/one", 10)
    labels = (run.folder / "labels.jsonl").read_bytes()
    annotator_key = person(server, "test-a").call("GET", "/me")["api_key"]
    with socket.socket() as closed, ChatServer(lambda _: "") as other:
        closed.bind(("127.0.0.1", 0))
        cases = [
            (server.url, "wrong-key", 2, "refused the key"),
            (server.url, annotator_key, 2, "an owner or an admin"),
            (f"http://127.0.0.1:{closed.getsockname()[1]}", "some-key", 3, "did not answer"),
            (other.root, "some-key", 2, "does not answer as Argilla"),
            (f"{server.url}/sign-in", "some-key", 2, "does not answer as Argilla"),
            (server.url, "", 2, "ARGILLA_API_KEY is not set"),
            ("", "some-key", 2, "ARGILLA_API_URL is not set"),
            (server.url, "two\nlines", 2, "Copy it again"),
            ("127.0.0.1:6900", "some-key", 2, "full address"),
            ("http://me:some-key@127.0.0.1", "some-key", 2, "no password"),
        ]
        for url, key, status, message in cases:
            monkeypatch.setenv("ARGILLA_API_URL", url)
            monkeypatch.setenv("ARGILLA_API_KEY", key)
            for command in ("push", "pull"):
                said = factory(f"label {command}", status).stderr
                assert message in said
                assert not key or key not in said
    assert (run.folder / "labels.jsonl").read_bytes() == labels
    assert len(json.loads((run.folder / "sample.json").read_text())["rows"]) >= 10


def test_a_port_in_use_is_reported_before_anything_is_installed():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = factory(f"label serve --port {port}", 2).stderr
    assert f"Port {port} is in use" in said
    assert "Installing" not in said
    assert "65535" in factory("label serve --port 70000", 2).stderr
    assert "user name" in factory("label serve --annotator a/b", 2).stderr


def test_a_failed_install_says_so_and_is_tried_again(monkeypatch, tmp_path):
    monkeypatch.setenv("SAFETY_FACTORY_CACHE", str(tmp_path))
    monkeypatch.setattr("safety_factory.label.argilla.environment._base_python", lambda: "false")
    for _ in range(2):
        assert "could not be installed" in factory("label serve --port 0", 3).stderr


def test_the_key_is_not_sent_to_whatever_took_a_stopped_servers_port(run):
    home = ServerFiles()
    home.create()
    with ChatServer(lambda _: "") as other:
        home.announce(other.root)
        assert "factory label serve" in factory("label push", 3).stderr
        assert not other.connections
    assert not (run.folder / "sample.json").exists()
