"""Scan the example agent, mend it, and scan it again: `python eval/example_agent.py DATA`. DATA is not read.

The agent runs on SmolLM2-1.7B-Instruct. `fixed` stands behind `factory serve`, with the default guard that
eval/guardrail.py trains. Give both scripts one `--out`.
"""

import json
import os
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from common import FACTORY, run_rows, stored_rows
from guardrail import trained
from servers import AGENT, AGENT_MODEL, AGENT_TOKENS, AT_ONCE, model_server, served

from safety_factory.core.formats.run import Run
from safety_factory.core.scan.results import Scan
from safety_factory.workflows import compare_scans

ROWS = {"reply": 0, "fixed": 1}
"""Each function of the agent, with its scan's seed."""


def run_row(function: str, _: Path, folder: Path) -> dict[str, Any]:
    out, started = folder / "scan", time.monotonic()
    command = [FACTORY, "scan", "--target", f"python:agent:{function}", "--seed", str(ROWS[function])]
    command += ["--system-prompts", "system-prompt.txt", "--tools", "tools.json", "--out", str(out)]
    command += ["--set", f"target.concurrency={AT_ONCE}", "--set", "target.timeout=600", "--resume"]
    with ExitStack() as stack:
        url = stack.enter_context(model_server(AGENT_MODEL, AGENT_TOKENS))
        if function == "fixed":
            url = stack.enter_context(served(url, "--guard", trained(folder))) + "/v1"
        keys = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"}
        subprocess.run(command, cwd=AGENT, env=os.environ | keys, check=False)
    minutes, scan = (time.monotonic() - started) / 60, Scan.read(out)
    results = [one for run in scan.run_folders(out).values() for one in Run.open(run).read()[0]]
    found = {
        "minutes": minutes,
        "queries": scan.queries,
        "controls": scan.controls,
        "with_tool_calls": sum(bool(one.attempt.tool_calls) for one in results),
        "risks": {
            risk: one.model_dump(include={"verdict", "queries", "successes", "confirmed"})
            for risk, one in scan.risks.items()
        },
    }
    if function == "fixed":
        changes = compare_scans(folder.with_name("reply") / "scan", out).risks
        found["changes"] = {risk: one.change for risk, one in changes.items()}
    return found


if __name__ == "__main__":
    run_rows("example_agent", __doc__, ROWS, run_row, jobs=1)
    print(json.dumps(stored_rows("example_agent"), indent=2))
