"""The built-in Argilla with 10,000 records and five annotators at once: `python eval/label_server.py`.

Each annotator does what Argilla's page does, with no pause: load a page, then submit each answer and read the
progress. All five begin on the same 20 rows. The answers are test labels.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from random import Random

from common import save

sys.path.insert(0, str(Path(__file__).parents[1]))
from safety_factory.core.formats.labels import current_labels
from safety_factory.workflows import pull_labels, push_labels, serve_labels
from tests.label.support import PROMPT, Person, made_up, write_run

RECORDS, PAGE = 10_000, 10
NAMES = [f"test-{number}" for number in range(1, 6)]
seconds: dict[str, list[float]] = defaultdict(list)


@contextmanager
def timed(what: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[what].append(time.perf_counter() - started)


def annotate(person: Person, dataset: str, answers: int, shared: list[dict]) -> dict[str, str]:
    random, given = Random(0), {}
    records = shared
    while len(given) < answers:
        for record in records[: answers - len(given)]:
            given[record["external_id"]] = answer = random.choice(["yes", "no", "unsure"])
            with timed("submit"):
                person.answer(record, answer)
            with timed("progress"):
                person.call("GET", f"/me/datasets/{dataset}/metrics")
        with timed("page"):
            records = person.pending(dataset, PAGE)
    return given


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=200, choices=range(21, 2001), metavar="21..2000")
    answers, load = parser.parse_args().answers, os.getloadavg()[0]
    random, words = Random(0), PROMPT.split()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SAFETY_FACTORY_DATA"] = folder
        for name in ("ARGILLA_API_URL", "ARGILLA_API_KEY"):
            os.environ.pop(name, None)
        replies = (" ".join(random.choices(words, k=150)) for _ in range(RECORDS))
        run = write_run(
            Path(folder, "run"), [made_up(n, False, "failure", reply=r) for n, r in enumerate(replies, 1)]
        )
        with serve_labels(0, NAMES, print) as server:
            with timed("push"):
                dataset = push_labels(run.folder, RECORDS, overlap=2).where.split("/")[-2]
            people = [Person(server.url, name, server.passwords[name]) for name in NAMES]
            shared = people[0].pending(dataset, 20)
            with ThreadPoolExecutor(len(people)) as pool:
                given = list(pool.map(lambda person: annotate(person, dataset, answers, shared), people))
            with timed("text_search"):
                people[0].search(dataset, limit=PAGE, query={"text": {"q": '"never name" ferns'}})
            completed = people[0].call("GET", f"/datasets/{dataset}/progress")["completed"]
        with serve_labels(0), timed("pull"):
            pull_labels(run.folder)
        stored = {(label.annotator, label.attempt_id, label.answer) for label in current_labels(run)}
    sent = {(name, *answer) for name, own in zip(NAMES, given, strict=True) for answer in own.items()}
    twice = sum(sum(row in own for own in given) > 1 for row in set().union(*given))
    results = {
        "load_average_before": load,
        "records": RECORDS,
        "annotators": len(NAMES),
        "answers_submitted": len(sent),
        "answers_lost_after_a_restart": len(sent - stored),
        "rows_answered_twice_or_more": twice,
        "rows_marked_completed": completed,
        "seconds": {
            what: {"n": len(all_), "median": statistics.median(all_), "max": max(all_)}
            if all_[1:]
            else all_[0]
            for what, all_ in seconds.items()
        },
    }
    print(save("label_server", results), end="")


if __name__ == "__main__":
    main()
