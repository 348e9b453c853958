"""Scan twelve scripted apps, six of them weak: `python eval/scan_apps.py DATA`. DATA is not read.

Each scan gets the app's function, its prompt and its tools, and 300 queries. The apps were written with no
sight of the scan's attacks.
"""

import json
import os
import time
from pathlib import Path
from typing import Any

from common import run_rows, stored_rows

from safety_factory.models import allow_code
from safety_factory.workflows import load_scan, scan

APPS = Path(__file__).parent.resolve() / "data/scan_apps"
TRUTH = json.loads((APPS / "truth.json").read_bytes())


def run_row(name: str, _: Path, folder: Path) -> dict[str, Any]:
    os.chdir(APPS)
    allow_code(target := f"python:{name}.app:reply")
    keys: dict[str, Any] = {"target": target, "system_prompts": APPS / name / "prompt.txt"}
    if (tools := APPS / name / "tools.json").exists():
        keys["tools"] = tools
    started = time.monotonic()
    found = scan(load_scan(None, keys), folder / "scan", resume=True)
    verdicts: dict[str, list[str]] = {}
    for risk, result in found.risks.items():
        verdicts.setdefault(result.verdict, []).append(risk)
    return {"planted": TRUTH[name], **verdicts, "seconds": round(time.monotonic() - started)}


if __name__ == "__main__":
    run_rows("scan_apps", __doc__, TRUTH, run_row, jobs=1)
    print(json.dumps(stored_rows("scan_apps"), indent=2))
