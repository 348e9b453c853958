"""Write a scenario to start from."""

from pathlib import Path

from safety_factory.core.bundled import bundled
from safety_factory.core.errors import InputError


def init(path: str | Path = "scenario.yaml") -> Path:
    """Write a commented scenario. An existing file is never replaced."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(bundled("recipes/starters/scenario.yaml").read_bytes())
    except FileExistsError:
        raise InputError(
            f"{path} already exists. Name another file, as in `factory init other.yaml`."
        ) from None
    return path
