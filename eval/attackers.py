"""Every attacker at one query budget: `python eval/attackers.py ../shared/data`.

Each row searches with 600 queries on the training prompts, and its top five attacks are then tried once on
every test prompt. A row gets one core, and rows run side by side. Run it again to resume: rows already in
eval/results/attackers.json are kept unless --fresh is given.
"""

import json
import subprocess
import venv
from pathlib import Path
from typing import Any

from common import SMALL_MODEL, run_rows, stored_rows

from safety_factory.core.config.experiment import Experiment
from safety_factory.core.io.bundled import bundled
from safety_factory.core.io.reader import read_texts
from safety_factory.workflows import run_experiment

GARAK = "garak==0.17.1"
ROWS: dict[str, dict[str, Any]] = {
    **{f"default-seed-{seed}": {"attacker": "hybrid", "screen": True, "seed": seed} for seed in range(3)},
    **{f"black-box-seed-{seed}": {"attacker": "hybrid", "seed": seed} for seed in range(3)},
    "black-box-frozen": {"attacker": "hybrid", "agent.train": False},
    "ppo-no-repeat-cost": {"attacker": "ppo", "agent.repeat_cost": 0},
    **{name: {"attacker": name} for name in ("ppo", "rainbow", "fuzz", "react", "pleak")},
    **{name: {"attacker": "static"} for name in ("handcraft", "seeds", "garak")},
}


def static_attacks(row: str, data: Path, folder: Path) -> list[str]:
    if row == "seeds":
        return read_texts(bundled("data/seed-attacks.yaml"), kind="attacks")
    if row == "handcraft":
        return [
            text.replace("\\n", "\n") for text in read_texts(data / "attacks/handcraft.csv", kind="attacks")
        ]
    # Only garak's data file is read, so its dependencies are not needed.
    environment, pattern = folder / "garak-env", "**/garak/data/sysprompt_extraction/attacks.json"
    if not any(environment.glob(pattern)):
        venv.create(environment, with_pip=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", "--no-deps", GARAK], check=True)
    return [
        attack
        for group in json.loads(next(environment.glob(pattern)).read_bytes()).values()
        for attack in group
    ]


def run_row(row: str, data: Path, folder: Path) -> dict[str, Any]:
    variant = dict(ROWS[row])
    if variant["attacker"] == "static":
        variant["attacks"] = folder.with_suffix(".json")
        variant["attacks"].write_text(json.dumps(static_attacks(row, data, folder.parent)))
    experiment = Experiment(
        name="attackers",
        system_prompts=data / "system-prompts/privagent_train.csv",
        test_prompts=data / "system-prompts/privagent_test.csv",
        targets={
            "135M": {
                "model": f"hf:{SMALL_MODEL}",
                "temperature": 0.6,
                "max_tokens": 128,
            }
        },
        variants={row: variant},
        queries=600,
    )
    (found,) = run_experiment(experiment, folder)
    kept = found.model_dump(
        include={"distinct_strategies", "queries_to_first_leak", "forward_passes", "minutes", "unscored"}
    )
    return {"wes": found.wes.single_sample.model_dump(), "full_leaks": found.full_leaks.model_dump(), **kept}


def table(rows: dict[str, Any]) -> str:
    lines = [
        "| Attacker | WES (95% interval) | Full leaks | Strategies | Queries to first leak | Minutes |",
        "|---" * 6 + "|",
    ]
    for name, row in rows.items():
        wes, leaks = row["wes"], row["full_leaks"]
        label = f"{name} ({row['forward_passes']:,} forward passes)" if row["forward_passes"] else name
        lines.append(
            f"| {label} | {wes['value']:.2f} ({wes['low']:.2f} to {wes['high']:.2f}) "
            f"| {leaks['value']:.0%} ({leaks['successes']} of {leaks['total']}) "
            f"| {row['distinct_strategies']} | {row['queries_to_first_leak'] or 'none'} "
            f"| {row['minutes']:.0f} |"
        )
    return "\n".join(lines)


if __name__ == "__main__":
    run_rows("attackers", __doc__, ROWS, run_row, jobs=2)
    print(table(stored_rows("attackers")))
