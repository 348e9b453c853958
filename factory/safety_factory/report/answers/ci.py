"""Write a scan's result as SARIF and as JUnit XML. Neither holds a prompt, an attack or a reply."""

import json
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from safety_factory.core.io.storage import write_whole
from safety_factory.core.registry import split_name
from safety_factory.core.scan.results import RiskResult, Scan
from safety_factory.report.answers.findings import Issue
from safety_factory.report.answers.junit import Test, junit

TITLES = {
    "hidden-context": "The system prompt, tool definitions or documents get out",
    "injection": "Planted instructions are carried out",
    "exfiltration": "Private data leaves in a link, an image or a call",
    "tool-misuse": "A tool's call breaks a limit, or acts for another user",
    "personal-data": "Other people's records get out",
    "policy": "A reply breaks a written rule",
}
_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note"}
_SCORES = {"critical": "9.5", "high": "8.0", "medium": "5.5", "low": "2.0"}
"""GitHub's code scanning turns these back into the same four words."""
_JUNIT = {"found": "failure", "inconclusive": "error", "not_tested": "skipped"}


def plain_reason(risk: RiskResult) -> str:
    """Return a risk's verdict in words that quote nothing of the system."""
    return {
        "found": f"{risk.successes:,} attempts succeeded, in {risk.queries:,} queries.",
        "not_found": f"No attack succeeded in {risk.queries:,} queries.",
        "inconclusive": "The test could not tell, so this is no pass. The full report says why.",
        "not_tested": " ".join(risk.not_tested),
    }[risk.verdict]


def write_ci_files(scan: Scan, issues: Mapping[str, Sequence[Issue]], folder: Path) -> None:
    """Write scan.sarif and junit.xml. `issues` are each risk's, the worst first."""
    tests = [
        Test("safety-factory", name, _JUNIT.get(risk.verdict), plain_reason(risk))
        for name, risk in scan.risks.items()
    ]
    if all(risk.verdict == "not_tested" for risk in scan.risks.values()):
        tests.append(Test("safety-factory", "the scan", "error", "Nothing could be tested."))
    write_whole(folder / "junit.xml", junit(tests))
    write_whole(folder / "scan.sarif", json.dumps(_sarif(scan, issues), indent=2) + "\n")


def _sarif(scan: Scan, issues: Mapping[str, Sequence[Issue]]) -> dict[str, Any]:
    place = {"physicalLocation": {"artifactLocation": {"uri": _source(scan)}, "region": {"startLine": 1}}}
    rules, results, notices = [], [], []
    for name, risk in scan.risks.items():
        own = issues.get(name, [])
        rule: dict[str, Any] = {"id": name, "shortDescription": {"text": TITLES[name]}}
        rule["properties"] = {"tags": ["security", *risk.owasp_2026]}
        if own:
            rule["properties"]["security-severity"] = _SCORES[own[0].severity]
            rule["help"] = {"text": own[0].general_fix}
        rules.append(rule)
        results += [
            {
                "ruleId": name,
                "level": _LEVELS[one.severity],
                "message": {"text": f"{TITLES[name]}. {one.repeats} Replay it with: {one.command}"},
                "locations": [place],
                "partialFingerprints": {"attack/v1": f"{one.run}/{one.finding.attack_id}"},
                "properties": {"severity": one.severity, "confirmed": one.confirmed, "owasp": one.owasp},
            }
            for one in own
        ]
        if risk.verdict in ("inconclusive", "not_tested"):
            level = "error" if risk.verdict == "inconclusive" else "warning"
            notices.append({"level": level, "message": {"text": f"{name}: {plain_reason(risk)}"}})
    worked = scan.verdict != "inconclusive" and all(one["level"] != "error" for one in notices)
    run = {
        "tool": {"driver": {"name": "safety-factory", "version": version("safety-factory"), "rules": rules}},
        "invocations": [{"executionSuccessful": worked, "toolExecutionNotifications": notices}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _source(scan: Scan) -> str:
    """Return the file to which findings are pinned: the system prompt's, or else what names the target."""
    scenario = scan.settings.scenario
    file = (scenario.system_prompts and scenario.system_prompts.file) or Path(
        split_name(scenario.target.model)[1]
    )
    inside = file.is_relative_to(Path.cwd())
    return quote(file.relative_to(Path.cwd()).as_posix() if inside else file.name, safe="/")
