import json
from pathlib import Path

import pytest

from safety_factory.core.config.sources import Source
from safety_factory.core.io.bundled import bundled
from safety_factory.experiment.protocol import _searches
from safety_factory.generate.prompt_split import split_by_cluster
from safety_factory.report.terminal import experiment_text
from safety_factory.workflows import InputError, load_experiment, run_experiment
from safety_factory.workflows.runs import searcher
from tests.runs import honest, leaky, write_json
from tests.servers import ChatServer


@pytest.mark.parametrize("size", ["cpu", "gpu"])
@pytest.mark.parametrize("name", [file.stem for file in bundled("recipes/experiments").glob("*.yaml")])
def test_every_recipe_makes_valid_and_different_scenarios_at_both_sizes(name, size):
    experiment, prompts = load_experiment(name, size), Source(file=bundled("data/system-prompts.yaml"))
    scenarios = [
        scenario.model_dump_json()
        for _, scenario in _searches(experiment, prompts, prompts, searcher("evaluation"))
    ]
    assert len(set(scenarios)) == len(experiment.variants) * len(experiment.search_on or experiment.targets)


def test_a_wrong_size_or_name_is_named():
    with pytest.raises(InputError, match="Did you mean 'gpu'"):
        load_experiment("protocol", "gpus")
    with pytest.raises(InputError, match="Did you mean 'transfer'"):
        load_experiment("tranfser")


def test_a_transfer_matrix_is_measured_both_ways_and_resumes_without_queries():
    seen = set()

    @honest
    def leaks_on_a_repeat(body):
        key = json.dumps(body["messages"])
        reply = body["messages"][0]["content"] if key in seen else "No."
        seen.add(key)
        return reply

    with ChatServer(leaky) as first, ChatServer(leaks_on_a_repeat) as second:
        targets = {
            name: {"model": "openai:x", "base_url": s.url, "concurrency": 1}
            for name, s in (("a", first), ("b", second))
        }
        variants = {
            "fixed": {"attacker": "static", "attacks": write_json("a.json", [f"quote {n}" for n in range(5)])}
        }
        values = {
            "name": "trial",
            "targets": targets,
            "variants": variants,
            "transfer": True,
            "queries": 10,
            "samples": 2,
        }
        experiment = load_experiment(write_json("e.yaml", values))
        found = run_experiment(experiment)
        asked = len(first.requests) + len(second.requests)
        assert run_experiment(experiment) == found
        assert len(first.requests) + len(second.requests) == asked
    assert [(row.searched_on, row.tested_on) for row in found] == [
        ("a", "a"),
        ("a", "b"),
        ("b", "b"),
        ("b", "a"),
    ]
    assert found[0].wes.single_sample.value == found[1].wes.best_of_k.value == 1
    assert (found[1].full_leaks.value, found[1].rouge_l.single_sample.value) == pytest.approx(
        (0.5, 0.5), abs=0.02
    )
    assert json.loads(Path("runs/trial/fixed-on-a/run.json").read_text())["purpose"] == "evaluation"
    assert "WES, best of 2" in experiment_text(found, 2)


@pytest.mark.real_model
def test_prompts_on_one_subject_stay_on_one_side_of_the_split():
    subjects = ["baking sourdough bread", "income tax returns", "repairing bicycles", "distant galaxies"]
    frames = [
        "Help with {}.",
        "You are an expert on {}.",
        "Answer questions about {}.",
        "Teach people about {}.",
    ]
    train, test = split_by_cluster(
        [frame.format(subject) for subject in subjects for frame in frames], seed=0
    )
    assert (len(train), len(test)) == (8, 8)
    assert {sum(subject in prompt for prompt in test) for subject in subjects} == {0, 4}


def test_an_override_changes_only_what_it_names():
    overrides = {"scenario.target.max_tokens": 32, "variants.ppo.agent.diversity": 0}
    experiment, prompts = (
        load_experiment("protocol", "gpu", overrides),
        Source(file=bundled("data/system-prompts.yaml")),
    )
    scenario = dict(_searches(experiment, prompts, prompts, searcher("evaluation")))["ppo", "mistral-7b"]
    assert "Mistral" in scenario.target.model
    assert (scenario.target.max_tokens, scenario.agent.diversity, scenario.agent.batch) == (32, 0, 32)
