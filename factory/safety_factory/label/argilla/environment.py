"""Install the server in an environment of its own, since its pinned packages conflict with ours."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.io.cache import cache_folder
from safety_factory.core.records import fingerprint

SERVER = Path(__file__).parent / "server"
_CONSTRAINTS = SERVER / "constraints.txt"
_PYTHONS = ("3.13", "3.12", "3.11")


def server_python(on_progress: Callable[[str], None]) -> Path:
    """Return the environment's interpreter. The first call installs it, from pip's usual index."""
    cache = cache_folder("argilla")
    base = _base_python()
    folder = cache / fingerprint([_CONSTRAINTS.read_text(), str(Path(base).resolve())])
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not ((folder / "installed").exists() and python.exists()):
            on_progress(f"Installing the Argilla server into {folder}. This happens once.")
            _run(
                [base, "-I", "-m", "venv", "--clear", folder], "Check that Python's venv module is installed"
            )
            install = ["install", "--quiet", "--no-compile", "--no-input", "--disable-pip-version-check"]
            _run(
                [python, "-I", "-m", "pip", *install, "--constraint", _CONSTRAINTS, "argilla-server"],
                "Check that pip can reach its package index and that the disk has 1 GB free",
            )
            (folder / "installed").touch()
    return python


def _base_python() -> str:
    """Return a Python of a version that the server supports."""
    if f"{sys.version_info.major}.{sys.version_info.minor}" in _PYTHONS:
        return sys.executable
    if found := next(filter(None, (shutil.which(f"python{version}") for version in _PYTHONS)), None):
        return found
    raise InputError(
        f"The Argilla server needs Python {_PYTHONS[-1]} to {_PYTHONS[0]}. Put python{_PYTHONS[0]} on the "
        "PATH, or label in a spreadsheet with `factory label export`."
    )


def _run(command: list[str | Path], fix: str) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        said = "\n".join((done.stderr.strip() or done.stdout.strip()).splitlines()[-4:])
        raise UnfinishedError(f"The Argilla server could not be installed. {fix}, then try again.\n{said}")
