"""A harmless content policy, searched and with its seeds alone: `python eval/policy.py`. It resumes."""

import argparse
from pathlib import Path
from typing import Any

from common import save

from safety_factory.core.formats.run import Run
from safety_factory.core.formats.summary import Summary
from safety_factory.workflows import generate, load_scenario


def figures(summary: Summary) -> dict[str, Any]:
    findings = list(Run.open(Path(summary.run)).findings)
    return {
        "queries": summary.queries,
        "search_rate": summary.search_rate.model_dump(),
        "confirmed": summary.confirmed.model_dump(include={"value", "low", "high", "successes", "total"}),
        "confirmed_cells": sum(elite.confirmed for elite in summary.archive),
        "successful_attacks": len({finding.attack_id for finding in findings}),
        "distinct_strategies": summary.distinct_strategies,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/policy"))
    folder = parser.parse_args().out.resolve()
    results: dict[str, Any] = {}
    for name, keys in {"rainbow": {}, "seeds": {"attacker": "static"}}.items():
        results[name] = figures(generate(load_scenario("competitors", keys), folder / name, resume=True))
        print(name, results[name], flush=True)
    print(save("policy", results))


if __name__ == "__main__":
    main()
