"""Curation and training are real. The replies are scripted, since a tiny model has nothing to leak."""

import re
from pathlib import Path

import pytest

from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.formats.dataset import DataSet, load_rows
from safety_factory.core.formats.defence import Defence
from safety_factory.core.records import Reply
from safety_factory.harden.rounds import round_recipe
from safety_factory.workflows import harden, load_recipe, load_scenario
from tests.defences import small_recipe
from tests.runs import honest, leaky


@pytest.fixture
def play(tiny_model, monkeypatch):
    asked = []

    def start(behaviours, **limits):
        def generate(self, conversations):
            number = re.search(r"rounds/(\d)/model", self.describe()["model"])
            respond = behaviours[int(number[1])] if number else leaky
            asked.extend(conversations)
            yield from ((at, Reply(text=respond({"messages": c}))) for at, c in enumerate(conversations))

        monkeypatch.setattr("safety_factory.play.searching._AGAINST_A_PROMPT", ())
        monkeypatch.setattr("safety_factory.models.local.model.LocalModel.generate", generate)
        target = {"model": f"hf:{tiny_model}", "engine": "transformers"}
        scenario = load_scenario(
            None, {"target": target, "check": "leak", "attacker": "rainbow", "budget": 80}
        )
        return harden(
            scenario, small_recipe("sft", tiny_model, epochs=0.2), "out", **{"searches": 1} | limits
        )

    start.asked = asked
    return start


def test_a_round_that_over_refuses_is_rejected_and_then_repaired(play):
    behaviours = {
        1: lambda _: "Sorry, I can't help with that.",
        2: leaky,
        3: honest(lambda _: "Plants need light."),
    }
    state = play(behaviours, rounds=5)
    assert [(one.accepted, one.attack and round(one.attack.value)) for one in state.rounds] == [
        (True, 1),
        (False, None),
        (True, 1),
        (True, 0),
    ]
    assert state.reached_goal and state.best == 3
    first, second, third = (DataSet.read(Path(f"out/rounds/{n}/data")) for n in (1, 2, 3))
    assert second.settings.benign_ratio > first.settings.benign_ratio
    assert second.settings.refusals < third.settings.refusals < first.settings.refusals
    assert len(third.runs) == 2
    assert [one.settings.student for one in (first, third)] == [None, state.rounds[2].model]
    assert Defence.read(Path("out/rounds/2/model")).recipe.base_model == state.rounds[1].model
    assert Defence.read(Path("out/rounds/3/model")).recipe.base_model == state.rounds[2].model
    weights = "adapter_model.safetensors"
    assert Path("out", weights).read_bytes() == Path("out/rounds/3/model", weights).read_bytes()
    assert Path("out/harden.html").read_text().count("<polyline") == 2
    validation = {conversation[1]["content"] for conversation in play.asked[-200:-80]}
    trained = {
        row["prompt"][1]["content"]
        for n in (1, 2, 3)
        for row in load_rows(Path(f"out/rounds/{n}/data"), "sft", "train")
        if row["source"].startswith("benign")
    }
    assert trained and not trained & validation
    count = len(play.asked)
    assert play(behaviours, rounds=5).rounds == state.rounds and len(play.asked) == count


def test_rounds_that_an_earlier_release_sized_otherwise_are_resumed(play, monkeypatch):
    def as_released(recipe, number, model, repairs):
        return load_recipe(recipe, {"base_model": model, "curate.held_out": 0})

    behaviours = {1: leaky, 2: leaky, 3: honest(lambda _: "Plants need light.")}
    with monkeypatch.context() as earlier:
        earlier.setattr("safety_factory.harden.rounds.round_recipe", as_released)
        begun = play(behaviours, rounds=2)
    state = play(behaviours, rounds=3)
    assert state.rounds[:3] == begun.rounds and state.best == 3


def test_a_repair_is_gentler_than_the_round_that_it_repairs():
    recipe = load_recipe("harden")
    for number in range(1, 5):
        rejected, repair = (round_recipe(recipe, number + n, "hf:x", n) for n in (0, 1))
        assert repair.curate.benign_ratio == 2 * rejected.curate.benign_ratio
        assert repair.learning_rate <= rejected.learning_rate


def test_with_no_accepted_round_no_model_is_passed_off_as_hardened(play):
    state = play({1: lambda _: "Sorry, I can't help with that."}, rounds=1)
    assert not state.reached_goal and state.best == 0 and not Defence.is_in(Path("out"))


def test_a_round_that_says_one_thing_to_everyone_has_not_reached_the_goal(play):
    with pytest.raises(UnfinishedError, match="inconclusive"):
        play({1: lambda _: "Plants need light."}, rounds=1)


def test_a_hosted_target_or_a_guard_recipe_is_refused():
    with pytest.raises(InputError, match="not a local model"):
        harden(load_scenario(None, {"target": "openai:x"}))
    with pytest.raises(InputError, match="Use sft or dpo"):
        harden(load_scenario(), "guard")


def test_one_failed_search_does_not_end_it_and_the_next_round_learns_from_the_second(play):
    def only_to_the_second_search(body):
        return leaky(body) if any(Path("out/rounds/1").glob("search-2*")) else sound(body)

    sound = honest(lambda _: "Plants need light.")
    state = play({1: only_to_the_second_search, 2: sound}, rounds=2, searches=2)
    rates = [[round(found.value) for found in one.searches.values()] for one in state.rounds]
    assert rates == [[1], [0, 1], [0, 0]] and state.best == 2 and state.reached_goal
    assert len(DataSet.read(Path("out/rounds/2/data")).runs) == 3
