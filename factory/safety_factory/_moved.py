"""Keep released imports working after their modules have moved."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "checks.pairwise": "checks.judges.pairwise",
    "core.agent_settings": "core.config.agent",
    "core.contrast": "core.formats.contrast",
    "core.dataset": "core.formats.dataset",
    "core.defence": "core.formats.defence",
    "core.evaluation": "core.formats.evaluation",
    "core.experiment": "core.config.experiment",
    "core.features": "core.config.features",
    "core.hardening": "core.formats.hardening",
    "core.labels": "core.formats.labels",
    "core.reader": "core.io.reader",
    "core.recipes": "core.config.loading",
    "core.references": "core.config.references",
    "core.regression": "core.formats.regression",
    "core.scenario": "core.config.scenario",
    "core.settings": "core.config.settings",
    "core.sources": "core.config.sources",
    "core.suite": "core.formats.suite",
    "core.summary": "core.formats.summary",
    "core.validation": "core.formats.validation",
    "models.classifier": "models.local.classifier",
}


class MovedModules:
    """An import hook that answers a module's old name with the module at its new one."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        package, _dot, old = name.partition(".")
        return ModuleSpec(name, self) if package == __package__ and old in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        new = _MOVED[module.__name__.partition(".")[2]]
        sys.modules[module.__name__] = import_module(f".{new}", __package__)
