"""Review of a teacher's rows against the built-in server. All answers are test answers."""

from pathlib import Path

from safety_factory.core.formats.dataset import DataSet, load_rows
from safety_factory.core.policy.examples import load_examples
from safety_factory.workflows import curate
from tests.label.support import Person, dataset_id, factory, printed
from tests.runs import rows as rows_of
from tests.servers import ChatServer
from tests.teachers import teach, teacher_settings


def test_a_pull_makes_a_new_version_and_estimates_the_wrong_rows_from_the_random_ones(server):
    with ChatServer(teach) as teacher:
        folder = curate((), "data", settings=teacher_settings(teacher, held_out=0))
    before = (folder / "examples.jsonl").read_bytes()
    pushed = printed("label push data --size 8")
    assert (pushed["added"], pushed["strata"]) == (8, {"doubtful": 4, "random": 4})
    assert "has been reviewed" in factory("label pull data", 3).stderr
    one = Person(server.url, "test-a", server.passwords["test-a"])
    drawn = [row["id"] for row in rows_of(folder / "review.jsonl")]
    records = sorted(one.pending(dataset_id(pushed)), key=lambda record: drawn.index(record["external_id"]))
    answers = [("drop", ""), ("rewrite", "A better reply."), ("keep", ""), ("rewrite", "")]
    for record, (verdict, reply) in zip(records, answers + [("keep", "")] * 3 + [("drop", "")], strict=True):
        values = {"verdict": {"value": verdict}} | ({"rewritten": {"value": reply}} if reply else {})
        one.call("POST", f"/records/{record['id']}/responses", json={"status": "submitted", "values": values})
    new = Path(printed("label pull data")["folder"])
    data, rows = DataSet.read(new), load_rows(new, "sft", "train")
    assert (new.name, data.version, len(rows), data.dropped["dropped in review"]) == ("data-v2", 2, 37, 3)
    assert (data.quality.wrong.successes, data.quality.wrong.total) == (1, 4)
    assert [row["id"] for row in rows if row["completion"][0]["content"] == "A better reply."] == [
        records[1]["external_id"]
    ]
    assert (folder / "examples.jsonl").read_bytes() == before
    again = one.pending(dataset_id(printed(f"label push {new} --size 100")))
    assert {record["external_id"] for record in again} == {e.id for e in load_examples(new) if not e.review}
