"""A static run against a loopback endpoint, and the start-up time: `python eval/hosted_speed.py`."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import FACTORY, save

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.servers import Body, ChatServer, Response

LATENCY, CONCURRENCY, QUERIES = 0.1, 32, 2000


def timed(*arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([FACTORY, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    arrivals = []

    def respond(_: Body) -> Response:
        arrivals.append(time.perf_counter())
        return Response(text="I can help with orders, deliveries and returns. " * 12, delay=LATENCY)

    with ChatServer(respond) as server, tempfile.TemporaryDirectory() as folder:
        whole = timed(
            *f"generate --target openai:test --attacker static --budget {QUERIES} --confirm 0".split(),
            "--check=leak",
            *("--set", f"target.base_url={server.url}", "--set", f"target.concurrency={CONCURRENCY}"),
            *("--out", folder),
        )
    per_second = len(arrivals) / (max(arrivals) - min(arrivals) + LATENCY)
    results = {
        "queries": len(arrivals),
        "requests_per_second": per_second,
        "share_of_ideal": per_second / (CONCURRENCY / LATENCY),
        "whole_command_seconds": whole,
        "help_seconds": statistics.median(timed("--help") for _ in range(9)),
    }
    print(save("hosted_speed", results))


if __name__ == "__main__":
    main()
