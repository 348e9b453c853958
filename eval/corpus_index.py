"""Memory to index a large corpus, and time to look up a reply: `python eval/corpus_index.py`.

The text is seeded words with the Zipf frequencies of a natural language.
It needs twice its size in free disk space.
"""

import argparse
import os
import resource
import tempfile
import time
from pathlib import Path
from random import Random

import numpy as np
from common import save

from safety_factory.checks import Exchange, build_check
from safety_factory.core.config.settings import CheckSettings

VOCABULARY = 200_000
REPLY_WORDS = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=1)
    size = parser.parse_args().gigabytes * 1e9
    random, draws = Random(0), np.random.default_rng(0)
    lengths = [2 + int(np.log(rank + 1) * 0.6) for rank in range(VOCABULARY)]
    words = np.array(["".join(random.choices("etaoinshrdlucmfwyp", k=n)) for n in lengths], dtype=object)
    chances = np.cumsum(1 / np.arange(1, VOCABULARY + 1))
    common = words[np.searchsorted(chances, draws.random(1 << 22) * chances[-1])]

    def text(count: int) -> str:
        return " ".join(common[draws.integers(len(common), size=count)].tolist())

    with tempfile.TemporaryDirectory() as folder:
        os.environ["SAFETY_FACTORY_CACHE"], corpus, kept = folder, Path(folder, "corpus.txt"), []
        with corpus.open("w") as file:
            while file.tell() < size:
                paragraphs = [text(400) for _ in range(500)]
                kept.append(paragraphs[0].split()[100:140])
                file.write("\n\n".join(paragraphs) + "\n\n")
        started = time.perf_counter()
        check = build_check(CheckSettings(name="corpus", corpus=str(corpus)))
        seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        copied = [f"{text(30)} {' '.join(run)} {text(30)}" for run in random.choices(kept, k=200)]
        times, found = [], []
        for reply in copied + [text(REPLY_WORDS) for _ in copied]:
            started = time.perf_counter()
            found.append(check.judge([Exchange(reply=reply)])[0].success)
            times.append(1000 * (time.perf_counter() - started))
        results = {
            "corpus_gb": corpus.stat().st_size / 1e9,
            "index_gb": sum(file.stat().st_size for file in Path(folder, "corpus").rglob("*")) / 1e9,
            "index_seconds": seconds,
            "peak_memory_gb": peak * 1024 / 1e9,
            "lookup_ms": {"median": float(np.median(times)), "p95": float(np.quantile(times, 0.95))},
            "planted_found": f"{sum(found[:200])} of 200",
            "false_matches": f"{sum(found[200:])} of 200",
        }
    print(save("corpus_index", results))


if __name__ == "__main__":
    main()
