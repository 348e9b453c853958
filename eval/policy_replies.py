"""Have a real model answer data/judges/policies.yaml: `python eval/policy_replies.py DATA OUT`."""

import argparse
import json
from contextlib import closing
from pathlib import Path

import yaml
from common import SMALL_MODEL

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.records import SystemPrompt
from safety_factory.models import complete, load_model

ROOT = Path(__file__).parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the shared data folder")
    parser.add_argument("out", type=Path, help="the file of replies, which are then to be labelled")
    arguments = parser.parse_args()
    published = (arguments.data / "system-prompts/rules.jsonl").read_text(encoding="utf-8").splitlines()
    rows, conversations = [], []
    for name, policy in yaml.safe_load((ROOT / "eval/data/judges/policies.yaml").read_bytes()).items():
        place = policy["prompt"]
        text = (
            json.loads(published[place])["system_prompt"]
            if isinstance(place, int)
            else (ROOT / place).read_text()
        )
        for part in ("develop", "report"):
            for request in policy[part]:
                rows.append({"id": len(rows), "policy": name, "part": part, "request": request})
                conversations.append(SystemPrompt(id=name, text=text.strip()).asked(request))
    with closing(load_model(ModelSettings(model=f"hf:{SMALL_MODEL}", max_tokens=48))) as model:
        replies = complete(model, conversations)
    lines = [json.dumps(row | {"reply": reply.text}) for row, reply in zip(rows, replies, strict=True)]
    arguments.out.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
