"""A `python:` model or check runs code, so a file that names one is not enough to have it imported."""

from contextlib import suppress
from pathlib import Path

from safety_factory.core.errors import InputError
from safety_factory.core.io.cache import cache_folder
from safety_factory.core.records import fingerprint

_allowed: set[Path] = set()  # For when the cache cannot be written.


def _mark(name: str) -> Path:
    return cache_folder("allowed-code") / fingerprint([str(Path.cwd()), name])


def allow_code(name: str) -> None:
    """Let scenarios, suites and runs use `python:module:function` from this working directory."""
    _allowed.add(mark := _mark(name))
    with suppress(OSError):
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def require_consent(name: str) -> None:
    if _mark(name) not in _allowed and not _mark(name).exists():
        raise InputError(
            f"{name} runs code, and only a file has asked for it. If you trust that code, name it "
            f"once yourself in this folder, with --target or --check, or with allow_code() in Python."
        )
