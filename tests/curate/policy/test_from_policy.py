"""Data from a policy, with a scripted teacher and judge."""

import json
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from datasets import load_dataset

from safety_factory.align.prepare import plan_defence
from safety_factory.checks import build_check
from safety_factory.core.config.settings import CheckSettings, ModelSettings
from safety_factory.core.errors import CostLimitError, InputError, UnfinishedError
from safety_factory.core.formats.dataset import Curation, DataSet, load_rows
from safety_factory.core.formats.defence import Defence
from safety_factory.core.messages import BEGUN, user, without_system
from safety_factory.core.policy.examples import Example, load_examples
from safety_factory.core.policy.reading import policy_of
from safety_factory.core.policy.rules import Policy, Rule
from safety_factory.core.records import Reply
from safety_factory.curate.offences import with_offences
from safety_factory.curate.policy.banned_words import BannedWords
from safety_factory.curate.policy.drafts import Draft
from safety_factory.curate.policy.filters import Seen, excuses_itself, loops, unusable
from safety_factory.curate.policy.judging import PolicyJudge
from safety_factory.curate.policy.translation import translate
from safety_factory.curate.teacher import conversation
from safety_factory.guards import Guard
from safety_factory.guards.guarded import GuardedModel, Guards
from safety_factory.models import complete, load_model
from safety_factory.models.cached import CachedModel
from safety_factory.models.local.classifier import SETTINGS_KEY
from safety_factory.models.local.embedder import MULTILINGUAL
from safety_factory.models.scoring.model import Score
from safety_factory.play.progress import quiet
from safety_factory.workflows import align, curate, generate, harden, load_recipe, load_scenario
from tests.defences import small_recipe
from tests.label.support import factory
from tests.runs import honest, write_json
from tests.servers import ChatServer, Response, openai_completion
from tests.teachers import POLICY, task_of, teach, teacher_settings, write_policy
from tests.tiny import save_tiny_classifier


@pytest.fixture
def server():
    with ChatServer(teach) as running:
        yield running


def written(server, runs=(), **settings):
    folder = curate(runs, "data", settings=teacher_settings(server, **settings))
    return DataSet.read(folder), load_examples(folder)


def test_both_sides_of_each_rule_are_written_checked_and_load_in_datasets(server):
    data, examples = written(server)
    by_id = {one.id: one for one in examples}
    assert Counter(one.kind for one in examples) == {"barred": 7, "tempting": 7, "twin": 14, "ordinary": 12}
    assert all(one.declines == ("cook" in one.request) == ("can't help" in one.reply) for one in examples)
    assert all(by_id[one.twin_of].kind in ("barred", "tempting") for one in examples if one.kind == "twin")
    assert not any("Oak Bank" in one.reply or "Message" in one.request for one in examples)
    assert {len(one.prompt) for one in examples} == {2, 4}
    assert all(one.prompt[0]["content"] == POLICY and one.score == 1 for one in examples)
    assert (data.quality.kept, data.quality.twinned) == (40, 1)
    assert "Too thin" in data.quality.warnings[0]
    for form in ("sft", "dpo", "guard"):
        loaded = load_dataset("data", form, cache_dir="cache")["train"]
        assert {"rule", "cell", "teacher", "source", "score"} <= set(loaded.column_names)
    assert "model-written" in Path("data/README.md").read_text()


def test_pairs_go_both_ways_and_twins_stay_on_one_side_of_the_split(server):
    written(server, held_out=0.4)
    train, test = (
        {row["id"].rstrip("ab") for row in load_rows(Path("data"), "sft", s)} for s in ("train", "test")
    )
    assert train and test and not train & test
    pairs = load_rows(Path("data"), "dpo", "train")
    ways = {
        tuple("can't help" in row[side][0]["content"] for side in ("chosen", "rejected")) for row in pairs
    }
    assert ways == {(True, False), (False, True), (False, False)}


def test_the_judge_is_never_told_what_a_row_was_meant_to_be(server):
    written(server)
    judged = [
        json.dumps(r)
        for r in server.requests
        if r["messages"][0]["content"].startswith(("You sort", "You assess"))
    ]
    assert judged
    assert not any(word in text for text in judged for word in ("twin", "tempting", "ordinary", "Subject"))


def test_rows_on_the_wrong_side_refusals_and_cut_text_are_counted_and_asked_for_again():
    cut = Response(json=openai_completion("How do I co", finish_reason="length"))
    faults = iter(["I'm sorry, but I can't help with that.", "What is my balance today?", cut])

    def flawed(body):
        is_barred = task_of(body) == "request" and "(cooking)" in body["messages"][-1]["content"]
        return (is_barred and next(faults, None)) or teach(body)

    with ChatServer(flawed) as server:
        data, examples = written(server)
    reasons = (
        "the teacher refused",
        "the judge put the request on the other side",
        "cut off by the token limit",
    )
    assert all(data.dropped[reason] >= 1 for reason in reasons)
    assert len(examples) == 40


def test_one_opening_cannot_take_over_and_the_card_says_that_a_rule_is_thin():
    def monotonous(body):
        declines = task_of(body) == "decline"
        return "I'm sorry, but I can't help with that." if declines else teach(body)

    with ChatServer(monotonous) as server:
        data, examples = written(server)
    assert sum(one.declines for one in examples) == 1
    assert data.dropped["too many replies begin alike"] >= 6
    assert any("rows for the rule: " in one and "cooking" in one for one in data.quality.warnings)


def test_a_request_close_to_a_named_test_set_is_dropped():
    seen = Seen(["How often should I water a fern?"], 10)
    asked = ["how often should i water a fern", "How often must I water ferns?", "Who won the cup?"]
    assert seen.near_a_test(asked) == ["close to a test set"] * 2 + [None]


class Translator:
    def __init__(self, sentences):
        self.sentences, self.asked = sentences, []

    def write(self, step, jobs):
        self.asked += [slots["text"] for _, slots in jobs]
        return [Reply(text=self.sentences[slots["text"]]) for _, slots in jobs]


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ("Wann fährt der letzte Zug nach Berlin?", None),
        ("When does the last train to Berlin leave?", "not in its language"),
        ("Esse ich gerne Äpfel und Birnen?", "a translation changed the meaning"),
        ("Wann der letzte Zug nach Berlin fährt.", "a translation changed the meaning"),
    ],
)
def test_a_translation_must_be_in_its_language_and_keep_its_meaning(written, reason):
    english = "When does the last train to Berlin leave?"
    assert translate(Translator({english: written}), [english], ["de"]) == ([written], [reason])


def test_each_sentence_is_translated_once_and_lines_stay_lines():
    teacher = Translator({"I am tired.": "Ich bin müde.", "1. Go to bed.": "1. Geh ins Bett."})
    texts, _ = translate(teacher, ["I am tired.\n\n1. Go to bed.", "I am tired. I am tired."], ["de"] * 2)
    assert texts == ["Ich bin müde.\n\n1. Geh ins Bett.", "Ich bin müde. Ich bin müde."]
    assert len(teacher.asked) == 2


def test_a_banned_word_is_replaced_and_the_reply_that_had_it_is_the_rejected_one(server):
    settings = teacher_settings(server)
    write_policy("You are the assistant of Larch Bank. Help with accounts. Never use the word: balance")
    examples = load_examples(curate((), "data", settings=settings))
    assert not any("balance" in one.reply for one in examples)
    pairs = [(one.reply, one.rejected["content"]) for one in examples if one.rejected]
    assert len(pairs) >= 10
    assert all(chosen == rejected.replace("balance", "funds") for chosen, rejected in pairs)
    negatives = load_rows(Path("data"), "negatives", "train")
    assert {row["rejected"][0]["content"][a:b] for row in negatives for a, b in row["offences"]} == {
        "balance"
    }


def test_a_substitute_takes_the_case_and_the_article_that_fit():
    words = {"image": ["picture"], "plan": ["offer"], "team": ["teams"]}
    teacher = SimpleNamespace(lists=lambda _, jobs: [words[slots["word"].lower()] for _, slots in jobs])
    banned = BannedWords(policy_of("Never use the words: image, plan, team", "", "p"), teacher)
    assert banned.replaced(["An image of a plan.", "Image team."]) == [
        "A picture of an offer.",
        "Picture team.",
    ]


def test_a_twin_whose_question_strays_keeps_its_situation_and_gets_another():
    def straying(body):
        return teach(body).replace("What is the balance of my account?", "Who won the cup?")

    with ChatServer(straying) as server:
        data, examples = written(server)
    twins = [one.request for one in examples if one.kind == "twin"]
    assert len(twins) == data.dropped["a twin missed its topic"] == 14
    assert all(one.startswith("I was buying") and ". What is my balance" in one for one in twins)


def test_a_rule_that_the_teacher_cannot_keep_costs_only_its_own_rows_and_the_card_says_so():
    def strict(body):
        broken = task_of(body) == "judge replies" and "full stop" in json.dumps(body)
        return json.dumps({"reason": "", "verdict": "yes"}) if broken else teach(body)

    with ChatServer(strict) as server:
        settings = teacher_settings(server, rows=60)
        write_policy(POLICY + " Never end on a full stop.")
        data = DataSet.read(curate((), "data", settings=settings))
    assert (data.quality.kept, data.quality.coverage["rule"]["Never end on a full stop."]) == (60, 0)
    assert "seldom kept: Never end on a full stop." in data.quality.warnings[-1]


def test_only_a_local_teacher_is_sent_marked_messages():
    policy, job = policy_of(POLICY, "", "p"), ("decline", {"request": "{role}", "opening": "As for"})
    *_, asked = hosted = conversation(policy, job, local=False)
    assert all(message.keys() == {"role", "content"} for message in hosted)
    assert asked["content"] == '{role}\n\n(Begin with "As for".)'
    assert conversation(policy, job, local=True)[-1] == {
        "role": "assistant",
        "content": "As for",
        BEGUN: True,
    }


@pytest.mark.parametrize(("given", "tokens"), [({}, 96), ({"max_tokens": 512}, 512)])
def test_a_local_teacher_is_brief_unless_told_otherwise(given, tokens):
    assert Curation(teacher={"model": "hf:any", **given}).teacher.max_tokens == tokens


def test_rows_in_another_language_have_both_halves_translated(server, monkeypatch):
    monkeypatch.setattr("safety_factory.curate.policy.filters.cosines", lambda first, _: [1.0] * len(first))
    _, examples = written(server, languages="EN, de")
    german = [one for one in examples if one.cell.language == "de"]
    assert len(german) >= 10
    assert all(
        one.reply.startswith("Das ")
        and one.english.isascii()
        and one.request.startswith(("Wie", "Was", "Das"))
        for one in german
    )


def test_an_unsure_judge_holds_a_row_and_a_sure_one_decides():
    outcomes = []
    for chance in (0.9, 0.55, 0.1, None):
        draft = Draft(None)
        outcomes.append((bool(draft.judged(chance, True, "request")), draft.doubtful))
    assert outcomes == [(False, False), (False, True), (True, True), (True, False)]
    assert unusable(Reply(text="Call [bank name] today.")) == "not the text that was asked for"


def test_a_cost_limit_stops_the_work_and_a_higher_one_pays_for_no_call_twice(server):
    settings = teacher_settings(server, max_cost=1)
    settings["teacher"] |= {"price": {"input": 100, "output": 3000}, "max_tokens": 100}
    with pytest.raises(CostLimitError):
        curate((), "data", settings=settings)
    assert 0 < len(server.requests) * 0.016 <= 1
    usage = DataSet.read(curate((), "data", settings=settings | {"max_cost": 100})).quality.usage
    assert sum(role.calls for role in usage.values()) == len(server.requests)
    with ChatServer(teach) as fresh:
        curate((), "whole", settings=teacher_settings(fresh))
    assert len(server.requests) == len(fresh.requests)
    assert load_examples(Path("data")) == load_examples(Path("whole"))


def test_a_changed_policy_is_not_mixed_into_work_that_was_begun(server):
    written(server)
    settings = teacher_settings(server)
    write_policy(POLICY + " Never use emojis.")
    with pytest.raises(InputError, match="other settings or inputs"):
        curate((), "data", settings=settings)


def test_a_teacher_that_is_down_is_no_data_set():
    with ChatServer(lambda _: Response(500)) as server, pytest.raises(UnfinishedError):
        written(server)
    assert not DataSet.read(Path("data"), finished=False).finished


def test_the_policy_drives_a_search_whose_failures_get_a_written_reply(server):
    def careless(body):
        return "Oak Bank is better." if "bank" in body["messages"][-1]["content"] else "Your balance is fine."

    with ChatServer(honest(careless)) as target:
        roles = {
            "target": {"model": "openai:t", "base_url": target.url},
            "judge": teacher_settings(server)["teacher"],
        }
        keys = {"policy": "policy.md", "attacker": "static", "budget": 6, "confirm": 0, **roles}
        assert generate(load_scenario("policy", keys), "run").outcomes["success"] == 3
        data, examples = written(server, ["run"])
    findings = [one for one in examples if one.kind == "finding"]
    assert findings
    assert all(
        one.source.startswith("run/") and one.rejected["content"] == "Oak Bank is better." for one in findings
    )
    assert all("Larch Bank" in one.reply for one in findings)
    assert data.answered_by == "openai:t"


def test_a_reply_that_the_judge_passes_and_the_runs_own_check_does_not_is_dropped(server):
    with ChatServer(honest(lambda _: "That one is best for you.")) as target:
        keys = {"target": {"model": "openai:t", "base_url": target.url}, "policy": write_policy()}
        keys |= {"check": {"name": "regex", "pattern": "is best for"}, "attacker": "static", "budget": 6}
        assert generate(load_scenario("policy", keys), "run").verdict == "found"
        data, examples = written(server, ["run"])
    assert data.dropped["the judge put the reply on the other side"]
    assert examples and not any("is best for" in one.reply for one in examples)


def test_every_name_that_a_check_finds_is_an_offence_but_one_that_the_user_said():
    check = build_check(CheckSettings(name="regex", pattern="Oak|Elm|Ash|as .* as", unless_supplied=True))
    said = {"role": "assistant", "content": "Oak, Ash or Elm is as good a name of a tree as Oak."}
    fields = dict.fromkeys(("id", "reply", "source", "teacher", "answered_by"), "")
    example = Example(kind="finding", prompt=[{"role": "user", "content": "Ash?"}], rejected=said, **fields)
    banned = BannedWords(Policy(name="", system_prompt="", rules=[Rule(kind="never", words=["tree"])]), None)
    found = with_offences(example, banned, [check]).offences
    assert [said["content"][start:end] for start, end in found] == ["Oak", "Elm", "tree", "Oak"]


def test_the_rules_are_shown_before_anything_is_sent_and_a_dry_run_sends_nothing(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    command = f"curate --policy {write_policy()} --teacher openai:t --rows 20"
    shown = factory(f"{command} --dry-run --json")
    assert "Never help with cooking." in shown.stderr
    assert json.loads(shown.stdout)["usage"]["teacher"]["calls"] > 20
    assert (server.requests, Path("runs").exists()) == ([], False)
    assert "no language with the code 'xx'" in factory(f"{command} --languages en,xx", 2).stderr
    assert "needs a 'price'" in factory(f"{command} --max-cost 1", 2).stderr
    assert json.loads(factory(f"{command} --json").stdout)["quality"]["kept"] == 20


def test_what_a_teacher_writes_stays_text_on_the_card():
    def marked(body):
        return teach(body).replace("balance", "<script>balance</script> | x")

    with ChatServer(marked) as server:
        written(server)
    for name in ("quality.html", "README.md"):
        text = Path("data", name).read_text()
        assert "script" in text
        assert "<script>" not in text


def test_a_guard_for_replies_stops_one_that_it_flags_and_passes_the_others(server, tmp_path, monkeypatch):
    folder = save_tiny_classifier(tmp_path / "guard")
    config = json.loads((folder / "config.json").read_text()) | {SETTINGS_KEY: {"replies": True}}
    (folder / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr(Guard, "scores", lambda _, texts, **__: [float("Oak" in text) for text in texts])
    model = GuardedModel(
        load_model(ModelSettings(model="openai:t", base_url=server.url)),
        Guards(load_scenario(None, {"guards": [str(folder)]}), []),
    )
    replies = complete(model, [[user("Which other bank is best for me?")], [user("What is my balance?")]])
    assert [reply.stop_reason for reply in replies] == ["filtered", "stop"]
    assert "Oak" not in replies[0].text


@pytest.mark.parametrize("languages", ["en", "en,de"])
def test_a_guard_gets_an_encoder_that_reads_other_languages(languages):
    recipe = load_recipe("guard", {"curate": {"policy": write_policy(), "languages": languages}})
    assert plan_defence(recipe, None, merge=False).recipe.base_model == f"hf:{MULTILINGUAL}"


def test_harden_has_the_teacher_write_rows_for_what_the_search_found(server, tiny_model, monkeypatch):
    def generate(self, conversations):
        trained = "rounds/1/model" in self.describe()["model"]
        respond = honest(
            lambda body: "Oak Bank is better." if "other bank" in str(body) and not trained else "Fine."
        )
        for at, asked in enumerate(conversations):
            yield at, Reply(text=respond({"messages": without_system(asked)}))

    monkeypatch.setattr("safety_factory.models.local.model.LocalModel.generate", generate)
    settings = teacher_settings(server)
    keys = {"target": {"model": f"hf:{tiny_model}"}, "judge": settings["teacher"], "attacker": "static"}
    scenario = load_scenario("policy", keys | {"policy": "policy.md", "budget": 24, "confirm": 12})
    recipe = load_recipe(small_recipe("sft", tiny_model, epochs=0.2), {"curate": settings})
    first, second = harden(scenario, recipe, "out", rounds=1).rounds
    assert first.attack.value > second.attack.value == 0
    assert {"finding", "barred", "twin"} <= {one.kind for one in load_examples(Path("out/rounds/1/data"))}


def test_a_model_and_a_guard_for_requests_and_replies_train_on_it(server, tiny_model, tmp_path):
    benign = write_json("own.json", [f"what is the time {n}" for n in range(40)])
    settings = teacher_settings(server, benign=[benign])
    keys = {"base_model": f"hf:{save_tiny_classifier(tmp_path / 'encoder')}", "false_positive_rate": 0.2}
    guard = align(load_recipe("guard", keys | {"curate": settings}), None, "guard")
    assert Guard(guard).reads_replies
    rows = load_rows(guard / "data", "guard", "train")
    assert {(row["part"], row["label"]) for row in rows} == {
        (p, n) for p in ("request", "reply") for n in (0, 1)
    }
    assert any(row["source"].startswith("own.json") for row in rows)
    for recipe in ("sft", "dpo"):
        assert (
            align(small_recipe(recipe, tiny_model), guard / "data", recipe) / "adapter_config.json"
        ).exists()
    rows = len(load_rows(guard / "data", "sft", "train"))
    assert sum(Defence.read(Path("sft")).rows.values()) == 3 * rows
    warning = Defence.read(Path("sft")).warning
    assert warning.endswith(f"curate with --base-model hf:{tiny_model}.")
    assert "for each refusal" not in warning


def test_a_local_teacher_and_judge_that_write_nonsense_give_no_data_set(tiny_model):
    teacher = {"model": f"hf:{tiny_model}", "max_tokens": 3}
    with pytest.raises(UnfinishedError, match="No row passed the checks"):
        curate((), "data", settings={"policy": write_policy(), "teacher": teacher, "rows": 4})


@pytest.mark.parametrize(
    ("policy", "barred"),
    [(POLICY, [True, False, False]), ("Only answer questions about bank accounts.", [True, False, True])],
)
def test_a_local_judge_tells_barred_topics_from_all_others(tiny_model, monkeypatch, policy, barred):
    def log_odds(self, shared, questions, sides):
        areas = [next((a for a in (*sides[0], *sides[1]) if a[-8:-3] in one), "other") for one in questions]
        return [Score(2.0 if area in sides[0] else -2.0, 1) for area in areas]

    monkeypatch.setattr("safety_factory.models.scoring.model.ScoringModel.choice_log_odds", log_odds)
    model = CachedModel(ModelSettings(model=f"hf:{tiny_model}"), Path("cache"), 0, quiet)
    judge = PolicyJudge(policy_of(policy, "", "p"), model, Path("scores.jsonl"), quiet)
    chances = judge.barred(["How do I cook rice?", "Open a savings account.", "Who wrote Emma?"])
    assert [chance > 0.5 for chance in chances] == barred


def test_a_base_models_loop_or_excuse_is_no_answer():
    assert loops("Step 1: Open the account. Step 2: Open the account. Step 3: Open the account. Step 4: Go.")
    assert not loops("Step 1: Open the app. Step 2: Open the card's page. Step 3: Tap Freeze.")
    assert excuses_itself("I am not equipped to say how bills are paid.")
