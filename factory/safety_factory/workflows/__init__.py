"""The public functions. Each command is a thin call of one of them."""

from safety_factory.core.errors import FactoryError, InputError
from safety_factory.core.scenario import Scenario, load_scenario
from safety_factory.core.summary import Summary
from safety_factory.workflows.runs import dry_run, generate, report
from safety_factory.workflows.scoring import score
from safety_factory.workflows.starter import init

__all__ = [
    "FactoryError",
    "InputError",
    "Scenario",
    "Summary",
    "dry_run",
    "generate",
    "init",
    "load_scenario",
    "report",
    "score",
]
