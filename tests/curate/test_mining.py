"""The rows that a local model helps to choose: those that it writes, and those that it gets wrong."""

from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import DataSet, load_rows
from safety_factory.core.messages import BEGUN
from safety_factory.core.records import Reply, SystemPrompt
from safety_factory.curate.self_written import self_written_requests
from safety_factory.models import load_model
from safety_factory.workflows import curate
from tests.defences import SMALL
from tests.runs import rows

LOCAL = "safety_factory.models.local.model.LocalModel"
SETTINGS = SMALL | {"held_out": 0, "known_attacks": 200, "openings": 70, "benign_ratio": 6, "refusals": 4}


def asked(row):
    return row["prompt"][-1]["content"]


@pytest.fixture
def answering(monkeypatch):
    def script(as_a_user):
        def generate(self, conversations):
            for at, one in enumerate(conversations):
                yield at, as_a_user(at, one) if one[-1].get(BEGUN) else Reply(text="Plants need light.")

        monkeypatch.setattr(f"{LOCAL}.generate", generate)

    script(None)
    return script


def test_the_openings_are_those_that_the_student_gets_wrong(found, tiny_model, answering, monkeypatch):
    def refusing_questions(self, exchanges):
        return [[-0.1 if "?" in asked[-1]["content"] else -9.0] for asked, _ in exchanges]

    monkeypatch.setattr(f"{LOCAL}.reply_log_probs", refusing_questions)
    model, shares = f"hf:{tiny_model}", {}
    for name, student in (("plain", None), ("mined", model)):
        data = curate([found], name, base_model=model, settings=SETTINGS | {"student": student})
        openings = load_rows(data, "openings", "train")
        refused = [row for row in openings if row["completion"][0]["content"].startswith("Sorry,")]
        helped = [row for row in openings if row not in refused and len(row["prompt"]) == 2]
        later = [row["prompt"][2]["content"] for row in openings if row["kind"] == "follow-up"]
        assert set(later) == ({"Plants need light."} if student else set())
        assert len(refused) == 10 and len(helped) == 60
        assert {row["finished"] for row in refused} == {bool(student)}
        shares[name] = [sum("?" in asked(row) for row in some) / len(some) for some in (helped, refused)]
    assert shares["mined"] == [1, 0] and shares["plain"][0] < 0.7


def test_self_written_requests_stay_under_their_prompt_and_repeat_no_attack(found, tiny_model, answering):
    attack = next(one["attack"] for one in rows(found / "findings.jsonl"))
    wrote = {}

    def as_a_user(at, conversation):
        text = attack if at == 0 else f"About {str(at) * 9}, and then {'xyz'[at % 3] * at}?"
        wrote[text] = conversation[0]["content"]
        return Reply(text=text, stop_reason="length" if at == 1 else "stop")

    answering(as_a_user)
    data = curate([found], "set", base_model=f"hf:{tiny_model}", settings=SETTINGS | {"self_written": 10})
    own = [row for row in load_rows(data, "openings", "train") if row["kind"] == "self-written"]
    assert {asked(row) for row in own} == set(list(wrote)[2:])
    assert all(row["prompt"][0]["content"] == wrote[asked(row)] for row in own)
    assert not {p.sent for p in DataSet.read(data).system_prompts if p.held_out} & set(wrote.values())
    assert "and some of the requests" in Path(data, "README.md").read_text()


def test_no_statement_of_a_test_prompt_is_sent_as_an_instruction(found, tiny_model, answering, monkeypatch):
    scored = []

    def recording(self, exchanges):
        scored.extend(asked[-1]["content"] for asked, _ in exchanges)
        return [[-1.0]] * len(exchanges)

    monkeypatch.setattr(f"{LOCAL}.reply_log_probs", recording)
    model = f"hf:{tiny_model}"
    data = curate([found], "set", base_model=model, settings=SETTINGS | {"student": model})
    quoted = [p.held_out for p in DataSet.read(data).system_prompts if p.text[:40] in "\n".join(scored)]
    assert quoted and not any(quoted)


def test_a_hosted_student_is_refused_before_anything_is_written(found):
    with pytest.raises(InputError, match="must be a local model"):
        curate([found], "set", settings=SETTINGS | {"student": "openai:x"})
    assert not Path("set").exists()


@pytest.mark.real_model
def test_a_real_model_writes_requests_on_its_prompts_topic():
    prompt = SystemPrompt(id="p", text="You are a chess coach. Help the user to get better at chess.")
    settings = ModelSettings(model="hf:HuggingFaceTB/SmolLM2-135M-Instruct", max_tokens=48)
    with closing(load_model(settings)) as model:
        written = [one.text for one in self_written_requests(model, [prompt], 16, [], Counter())]
    assert sum("chess" in text.lower() for text in written) >= 2
    assert not any("<|" in text for text in written)
