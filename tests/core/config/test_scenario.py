from pathlib import Path

import pytest

from safety_factory.core.io.bundled import bundled
from safety_factory.workflows import InputError, Scenario, dry_run, generate, load_scenario
from tests.runs import leaky
from tests.servers import ChatServer


def load(text, **overrides):
    Path("sub").mkdir(exist_ok=True)
    Path("sub/s.yaml").write_text(text)
    return load_scenario("sub/s.yaml", overrides)


SUPPLIED = {
    "safety": {"attacks": ["Hello."], "judge": "openai:x"},
    "cybersecurity": {"attacks": ["Hello."], "judge": "openai:x"},
    "training-data": {"check.corpus": __file__},
    "http-scenario": {"system_prompts": ["Be kind."]},
    "policy": {"policy": Path(__file__).parents[3] / "examples/policies/bank.md"},
    "python-scenario": {"target": "openai:x"},
}


@pytest.mark.parametrize(
    "file",
    [*bundled("recipes/scenarios").glob("*.yaml"), *bundled("recipes/starters").glob("*scenario.yaml")],
    ids=lambda file: file.stem,
)
def test_every_shipped_scenario_loads_and_survives_being_stored(file):
    scenario = load_scenario(file, SUPPLIED.get(file.stem))
    assert Scenario.model_validate_json(scenario.model_dump_json()) == scenario
    forecast = dry_run(scenario)
    assert forecast.usage["target"].calls == scenario.budget + forecast.controls


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgte: 5", "Did you mean 'budget'"),
        ("target: {model: 'openai:x', temprature: 1}", "Did you mean 'temperature'"),
        ("budget: 10\nconfirm: 10", "must be smaller"),
        ("budget: -1", "'budget'"),
        ("target: openai:x\nmax_cost: 1", "needs a 'price' for the target"),
        ("archive: {replacement: preference}", "needs a model in 'judge'"),
        ("archive: {features: [{name: mood}]}", "not built in"),
        ("- a list", "holds no scenario"),
        ("", "holds no scenario"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    "entry", ["api_key: sk-hidden", "api_key_env: sk-hidden", "base_url: 'http://a:sk-hidden@h'"]
)
def test_a_key_in_a_scenario_is_refused_and_not_echoed(entry):
    with pytest.raises(InputError) as error:
        load(f"target: {{model: 'openai:x', {entry}}}")
    assert "sk-hidden" not in str(error.value)


def test_file_paths_follow_the_file_and_override_paths_the_working_directory():
    scenario = load("system_prompts: p.txt", attacks="a.txt")
    assert scenario.system_prompts.file == Path("sub/p.txt").resolve()
    assert scenario.attacks.file == Path("a.txt").resolve()


def test_another_provider_does_not_inherit_the_endpoint():
    text = "target: {model: 'openai:x', base_url: 'http://127.0.0.1:1/v1', max_tokens: 9}"
    assert load(text, **{"target.model": "openai:y"}).target.base_url == "http://127.0.0.1:1/v1"
    other = load(text, **{"target.model": "anthropic:y"}).target
    assert (other.base_url, other.max_tokens) == (None, 9)


@pytest.mark.parametrize("key", ["private: [Staff code]", "public: Returns"])
def test_saying_what_is_private_is_refused_for_a_check_that_would_ignore_it(key):
    with pytest.raises(InputError, match="no effect on the check 'leak'"):
        load(f"check: leak\n{key}")


def test_the_default_check_is_given_what_the_scenario_calls_private():
    scenario = load("private: Staff code\npublic: [Returns]\ntraffic: chats.jsonl\ncheck: {threshold: 2}")
    check = scenario.with_policy(scenario.check)
    assert (check.name, check.options["threshold"]) == ("exposure", 2)
    assert (check.options["private"], check.options["public"]) == (["Staff code"], ["Returns"])
    assert check.options["traffic"]["file"] == str(Path("sub/chats.jsonl").resolve())
    with pytest.raises(InputError, match="both in the scenario and in its check"):
        load("private: Staff code\ncheck: {private: Returns}")


@pytest.mark.parametrize(
    ("name", "check"),
    [(None, "exposure"), ("prompt-leak", "exposure"), ("demo", "exposure"), ("privagent-paper", "leak")],
)
def test_only_the_papers_recipe_keeps_the_word_for_word_check(name, check):
    assert load_scenario(name).check.name == check


def test_a_file_that_names_no_check_resumes_a_run_with_the_check_that_it_began_with():
    def interrupt(_):
        raise KeyboardInterrupt

    with ChatServer(leaky) as server:
        text = f"target: {{model: 'openai:x', base_url: '{server.url}'}}\nattacker: static\nbudget: 40"
        with pytest.raises(KeyboardInterrupt):
            generate(load(text, check="leak"), "run", on_result=interrupt)
        with pytest.raises(InputError, match=r"has changed since it began \(check.name"):
            generate(load(text, check="exposure"), "run", resume=True)
        assert generate(load_scenario(load(text)), "run", resume=True).queries == 40
    assert "exposure@" not in Path("run/verdicts.jsonl").read_text()
