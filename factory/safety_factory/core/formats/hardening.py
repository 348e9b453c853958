"""The harden.json that records each round of `factory harden`."""

from pydantic import Field

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.settings import Settings
from safety_factory.core.formats.defence import Recipe
from safety_factory.core.formats.output_folder import OutputFolder
from safety_factory.core.records import Record
from safety_factory.core.stats import Estimate

HARDENED = "hardened"
"""The recipe name of the adapter that a hardening keeps."""


class Limits(Settings):
    rounds: int = Field(default=3, gt=0)
    goal: float = Field(default=0.02, ge=0, le=1)
    over_refusal: float = Field(default=0.03, ge=0, le=1)


class Round(Record):
    number: int
    """0 is the base model."""
    model: str
    accepted: bool
    attack: Estimate | None
    """The confirmed rate of a fresh search. A rejected model is not attacked."""
    refusals: Estimate


class Hardening(OutputFolder):
    FILE = "harden.json"
    COMMAND = "harden"

    scenario: Scenario
    recipe: Recipe
    limits: Limits
    folder: str = ""
    rounds: list[Round] = Field(default_factory=list)
    best: int = 0
    """The accepted round with the lowest attack rate, whose adapter the folder holds."""
    reached_goal: bool = False
