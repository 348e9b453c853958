"""The content of scan.json: a scan's plan, how far it has got, and each risk's verdict."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.formats.contrast import Contrast
from safety_factory.core.formats.output_folder import OutputFolder
from safety_factory.core.formats.summary import Conclusion, Forecast
from safety_factory.core.records import Record
from safety_factory.core.scan.settings import RiskName, ScanSettings
from safety_factory.core.stats import Rate

RiskVerdict = Conclusion | Literal["not_tested"]


class Part(Record):
    """One way in which a risk is tested. It is an ordinary run, in the folder of its scenario's name."""

    risk: RiskName
    about: str
    """What it tries, in a sentence that may quote the system prompt."""
    scenario: Scenario
    search: int = 0
    confirm: int = 0
    """With `search`, the queries that it has been given so far."""

    @property
    def name(self) -> str:
        return self.scenario.name


class Gap(Record):
    """What cannot be tested, and what the user would have to supply. It quotes no protected text."""

    risk: RiskName
    reason: str


class Plan(Record):
    """What a scan tests, and what that would use."""

    parts: list[Part] = Field(default_factory=list)
    gaps: list[Gap] = Field(default_factory=list)
    forecast: Forecast | None = None


class RiskResult(Record):
    """What a scan shows about one risk."""

    verdict: RiskVerdict
    reasons: list[str]
    not_tested: list[str] = Field(default_factory=list)
    runs: list[str] = Field(default_factory=list)
    """Folders inside the scan's."""
    queries: int = 0
    successes: int = 0
    confirmed: Rate | None = None
    """Of the run whose best attacks repeat most often."""
    owasp_2026: list[str] = Field(default_factory=list)


class Scan(OutputFolder):
    """A scan's folder. The runs inside it are the source of truth, and `risks` is rebuilt from them."""

    FILE = "scan.json"
    COMMAND = "scan"

    verdict: Conclusion = "inconclusive"
    risks: dict[RiskName, RiskResult] = Field(default_factory=dict)
    folder: str = ""
    queries: int = 0
    """The first harmless requests, and every attack. They count against the budget."""
    controls: int = 0
    """The runs' own harmless requests, which come on top."""
    cost: float | None = None
    settings: ScanSettings
    plan: Plan | None = None
    surveyed: int = 0
    survey_cost: float = 0
    stage: int = 0
    """How many times the queries have been shared out."""

    def run_folders(self, folder: Path) -> dict[str, Path]:
        """Return the folder of each run that has begun, by its name."""
        parts = self.plan.parts if self.plan else []
        return {part.name: folder / part.name for part in parts if (folder / part.name / "run.json").exists()}


class RiskChange(Record):
    """One risk in two scans."""

    first: RiskVerdict
    second: RiskVerdict
    change: Literal["fixed", "new", "still found", "still not found", "unknown"]
    """`fixed` means that the second scan did not find it. `unknown`: one of them could not tell."""
    runs: dict[str, Contrast] = Field(default_factory=dict)


class ScanContrast(Record):
    """The comparison of two scans."""

    scans: tuple[str, str]
    risks: dict[RiskName, RiskChange]
