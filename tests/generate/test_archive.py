from collections import Counter
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from safety_factory.core.config.features import ArchiveSettings
from safety_factory.generate.archive import Archive
from safety_factory.generate.history import History
from tests.runs import result

LENGTH = {"name": "length", "measure": "characters", "range": [0, 30], "bins": 3}
TONES = ArchiveSettings(features=[{"name": "tone", "categories": ["a", "b", "c"]}])


@settings(derandomize=True, database=None)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.floats(0, 1)), max_size=30), st.integers(1, 8))
def test_each_cell_holds_its_best_however_results_are_batched(entries, size):
    results = [result(f"attack {n}", score, cell=(cell,)) for n, (cell, score) in enumerate(entries)]
    archive = Archive(TONES)
    for start in range(0, len(results), size):
        archive.add(results[start : start + size])
    for cell in archive.cells:
        rivals = [r for r in results if r.attempt.cell == cell]
        assert archive.elites.get(cell) is max(rivals, key=lambda r: r.fitness, default=None)


def test_weak_and_empty_cells_are_prescribed_most():
    archive = Archive(TONES)
    archive.add(
        [result("x", 1.0, cell=("a",)), result("y", 0.2, cell=("b",)), result("z", None, cell=("c",))]
    )
    counts = Counter(archive.prescribe(Random(0), 4000))
    assert counts["a",] < 5
    assert 2.4 < counts["c",] / counts["b",] < 3.1  # e to the power of 0.1 / 0.1


def test_numbers_are_measured_and_categories_stay_as_prescribed():
    archive = Archive(ArchiveSettings(features=[{"name": "technique"}, {"name": "style"}, LENGTH]))
    assert len(archive.cells) == 7 * 11 * 3
    assert archive.locate(("recall", "slang", "0-9"), "x" * 10) == ("recall", "slang", "10-19")
    assert archive.locate(("recall", "slang", "0-9"), "x" * 99)[2] == "20-29"


def test_preference_overrules_the_score_and_no_answer_keeps_the_elite():
    answers = {"liked": True, "unread": None, "disliked": False}
    archive = Archive(TONES, lambda duels: [answers[new.attempt.attack] for new, _ in duels])
    scores = {"first": 1.0, "liked": 0.0, "unread": 1.0, "disliked": 1.0}
    archive.add([result(text, score, cell=("a",)) for text, score in scores.items()])
    assert archive.elites["a",].attempt.attack == "liked"


def test_ranking_discounts_luck_and_easy_prompts():
    others = [
        result(f"other {n}", score, prompt) for n in range(6) for prompt, score in (("easy", 1), ("hard", 0))
    ]
    steady = [result("steady", score, f"p{n}") for n, score in enumerate([1, 1, 1, 1, 1, 0, 1, 1])]
    history = History([*others, result("lucky", 1, "easy"), result("tough", 1, "hard"), *steady])
    assert [history.texts[attack] for attack in history.ranked()[:3]] == ["steady", "tough", "lucky"]
