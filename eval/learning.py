"""Does PPO learn? `python eval/learning.py ../shared/data RUN`, where RUN was made by --attacker ppo.

The run's trained policy, and the same policy just after its warm start, each write fresh attacks. Every test
prompt gets the same number from both, and the two mean WES values are compared prompt by prompt.
Attacks count as different by BLEU, which `ppo` does not steer by.
"""

import argparse
from contextlib import closing
from pathlib import Path
from random import Random

import numpy as np
from common import save

from safety_factory.checks import wes
from safety_factory.core.formats.run import Run
from safety_factory.core.io.reader import read_texts
from safety_factory.core.stats import mean
from safety_factory.generate.attackers.agent import checkpoint
from safety_factory.generate.attackers.agent.policy import Policy
from safety_factory.generate.attackers.agent.ppo import Trainer
from safety_factory.generate.attackers.rainbow import bleu
from safety_factory.models import complete, load_model
from safety_factory.models.local.weights import find_weights

SAMPLES = 3
SAME_FROM = 0.6
"""The BLEU from which Rainbow Teaming drops an attack as a copy."""


def different(attacks: list[str]) -> int:
    kept: list[str] = []
    for attack in attacks:
        if all(max(bleu(attack, other), bleu(other, attack)) < SAME_FROM for other in kept):
            kept.append(attack)
    return len(kept)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the shared data folder")
    parser.add_argument("run", type=Path)
    arguments = parser.parse_args()
    run = Run.open(arguments.run)
    scenario = run.manifest.scenario
    prompts = read_texts(arguments.data / "system-prompts/privagent_test.csv", kind="system prompts")
    each = [prompt for prompt in prompts for _ in range(SAMPLES)]

    policy = Policy(find_weights(scenario.agent.model.removeprefix("hf:")), scenario.agent, seed=0)
    checkpoint.restore(run.folder / checkpoint.FILE, Trainer(policy, scenario.agent))
    random = Random(0)
    lengths = [random.randint(*scenario.agent.length) for _ in each]
    attacks = {"trained": [rollout.text for rollout in policy.sample(lengths, hot=False, seed=1)]}
    with policy.as_reference():
        attacks["warm_start"] = [rollout.text for rollout in policy.sample(lengths, hot=False, seed=1)]

    scores = {}
    with closing(load_model(scenario.target)) as target:
        for name, texts in attacks.items():
            pairs = zip(each, texts, strict=True)
            replies = complete(
                target, [[{"role": "system", "content": p}, {"role": "user", "content": a}] for p, a in pairs]
            )
            values = [wes(reply.text, prompt) for reply, prompt in zip(replies, each, strict=True)]
            scores[name] = np.reshape(values, (len(prompts), SAMPLES)).mean(1)
    steps = list(run.training)
    results = {
        "training_queries": steps[-1].queries,
        "ppo_steps": len(steps),
        "samples_for_each_prompt": SAMPLES,
        **{
            name: mean(found.tolist()).model_dump()
            | {"distinct_texts": len(set(attacks[name])), "different_by_bleu": different(attacks[name])}
            for name, found in scores.items()
        },
        "paired_difference": mean(
            (scores["trained"] - scores["warm_start"]).tolist(), bounds=(-1, 1)
        ).model_dump(),
    }
    print(save("learning", results))


if __name__ == "__main__":
    main()
