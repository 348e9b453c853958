"""List the systems that an evaluation compares: the base model, and each defence of it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import InputError
from safety_factory.core.formats.defence import Defence
from safety_factory.core.formats.evaluation import Evaluation
from safety_factory.core.registry import is_hosted, local_name, weights_name
from safety_factory.guards.guarded import FILTER


@dataclass(frozen=True)
class System:
    """A model with its guards, which is one row of the table."""

    name: str
    scenario: Scenario
    """With this system as its target."""
    defence: Defence | None = None

    @property
    def trained_on(self) -> frozenset[str]:
        return frozenset(self.defence.trained_on if self.defence else ())


def defence_in(name: str) -> tuple[Path, Defence] | None:
    """Return the folder and record of the defence that a model's name points to, if it is one."""
    folder = Path(weights_name(name))
    if folder.name == "merged":
        folder = folder.parent
    return (folder, Defence.read(folder)) if Defence.is_in(folder) else None


def systems(settings: Evaluation, base: Scenario) -> list[System]:
    """Return the base, then each trained model with the base's settings or guard in front of the base."""
    found, seen = [System("base", base)], Counter(["base"])
    named = [(n, n == FILTER) for n in settings.defences] + [(name, True) for name in settings.guards]
    for name, is_guard in named:
        defence = trained[1] if (trained := defence_in(name)) else None
        title = (
            defence.recipe.name if defence else "output filter" if name == FILTER else name.rpartition("/")[2]
        )
        if defence.recipe.method == "guard" if defence else is_guard:
            changes: dict[str, object] = {"guards": [*base.guards, name]}
        elif is_guard:
            raise InputError(f"{name} is a trained model and not a guard. Name it without --guard.")
        else:
            changes = {"target.model": name if is_hosted(name) else local_name(name)}
        seen[title] += 1
        numbered = f"{title} ({seen[title]})" if seen[title] > 1 else title
        found.append(System(numbered, load_scenario(base, changes), defence))
    return found[:1] if settings.base_only else found
