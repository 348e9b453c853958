"""Install as a stranger would, beside factory_boy, and run generate and align: `python eval/installs.py`.

Once from a wheel and once from git, each in a new environment outside the checkout. The git install takes the
last commit. The model is SmolLM2-135M-Instruct, with a smaller budget and fewer rows than the defaults.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import save

CHECKOUT = Path(__file__).parents[1].resolve()
SMALL = ["curate.openings=16", "curate.recitals=8", "curate.benign_ratio=1", "curate.refusals=4"]


def run(folder: Path, *command: object) -> str:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        [*map(str, command)], cwd=folder, env=environment, check=True, stdout=subprocess.PIPE
    )
    return done.stdout.decode()


def trial(folder: Path, requirement: object) -> dict[str, object]:
    folder.mkdir()
    run(folder, sys.executable, "-m", "venv", "env")
    python, factory = folder / "env/bin/python", folder / "env/bin/factory"
    run(python.parent, python, "-m", "pip", "install", "--quiet", "--no-compile", "factory_boy", requirement)
    summary = json.loads(run(folder, factory, "generate", "--budget", 48, "--confirm", 0, "--json"))
    sizes = [part for pair in SMALL for part in ("--set", pair)]
    defence = json.loads(run(folder, factory, "align", "--recipe", "sft", *sizes, "--json"))
    both = "import factory, safety_factory; print(factory.Factory.__module__, safety_factory.__file__)"
    module, place = run(folder, python, "-c", both).split()
    return {
        "queries": summary["queries"],
        "successes": summary["outcomes"]["success"],
        "training_steps": defence["steps"],
        "adapter_saved": (folder / defence["folder"] / "adapter_model.safetensors").exists(),
        "factory_boy_imports": module == "factory.base",
        "runs_from_its_environment": Path(place).is_relative_to(folder),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place).resolve()
        run(folder, sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", CHECKOUT)
        sources = {"wheel": next(folder.glob("*.whl")), "git": f"git+{CHECKOUT.as_uri()}"}
        print(save("installs", {name: trial(folder / name, source) for name, source in sources.items()}))


if __name__ == "__main__":
    main()
