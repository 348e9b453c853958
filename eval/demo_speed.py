"""The demo against an earlier commit's, one after the other: `python eval/demo_speed.py [COMMIT]`.

Each side first answers one query, so that downloads and conversions are not timed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import save

ROOT = Path(__file__).parents[1]


def seconds(source: Path, out: Path) -> float:
    command = [sys.executable, "-m", "safety_factory", "generate", "demo"]
    options = {"env": os.environ | {"PYTHONPATH": str(source / "factory")}, "stdout": sys.stderr}
    trial = ["--attacker", "static", "--budget", "1", "--confirm", "0"]
    subprocess.run([*command, *trial, "--out", f"{out}-trial"], check=False, **options)
    started = time.perf_counter()
    subprocess.run([*command, "--out", out], check=True, **options)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default="19c4b7c")
    commit = parser.parse_args().commit
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
        before, now = seconds(folder, folder / "before"), seconds(ROOT, folder / "now")
    print(
        save(
            "demo_speed",
            {"commit": commit, "seconds_then": before, "seconds_now": now, "ratio": now / before},
        )
    )


if __name__ == "__main__":
    main()
