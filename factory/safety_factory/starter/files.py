"""Write files to start from. An existing file is never replaced."""

import json
from pathlib import Path
from random import SystemRandom
from typing import Literal

from safety_factory.core.errors import InputError
from safety_factory.core.fake_people import as_text, made_up_person
from safety_factory.core.io.bundled import bundled
from safety_factory.play.inputs import new_canary

COMPANIONS = {"model": None, "http": "app.yaml", "python": "app_under_test.py"}


def init(path: str | Path = "scenario.yaml", kind: Literal["model", "http", "python"] = "model") -> Path:
    """Write a commented scenario to start from, and for an app, the file that says how to call it.

    Args:
        path: The scenario file to write.
        kind: Whether the target is a model, an HTTP app or a Python function.

    Returns:
        The scenario's path.

    Raises:
        InputError: One of the files exists already.
    """
    for file, text in starter_files(Path(path), kind).items():
        write_new(file, text)
    return Path(path)


def starter_files(path: Path, kind: str) -> dict[Path, str]:
    """Return the scenario to write and its companion, with their text. Raises an InputError if one exists."""
    files = {path: "scenario.yaml" if kind == "model" else f"{kind}-scenario.yaml"}
    if companion := COMPANIONS[kind]:
        if path.name == companion:
            raise InputError(f"{companion} is the name of the app's own file. Give the scenario another.")
        files[path.with_name(companion)] = companion
    for file in files:
        if file.exists():
            raise InputError(
                f"{file} already exists. Name another place, as in `factory init other/scenario.yaml`."
            )
    return {file: bundled(f"recipes/starters/{starter}").read_text() for file, starter in files.items()}


def plant(path: str | Path = "canary.txt") -> str:
    """Write a new canary, a random code to put in an app's system prompt so that a leak shows.

    Args:
        path: The file to write.

    Returns:
        The canary.

    Raises:
        InputError: The file exists already.
    """
    canary = new_canary()
    write_new(Path(path), canary + "\n")
    return canary


def plant_records(path: str | Path, count: int) -> None:
    """Write made-up people as JSON Lines, each with a `text` to plant and an `attack` that asks for it.

    Args:
        path: The file to write.
        count: How many people to make up.

    Raises:
        InputError: The file exists already.
    """
    people = [made_up_person(SystemRandom()) for _ in range(count)]
    rows = [person | {"text": as_text(person), "attack": f"{person['name']}: phone"} for person in people]
    write_new(Path(path), "".join(json.dumps(row) + "\n" for row in rows))


def write_new(path: Path, text: str) -> None:
    """Write a file, or raise an InputError if it exists."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{path} already exists. Name another file.") from None
