"""Record which Python code the user allows, so that a settings file cannot run code by itself."""

from contextlib import suppress
from pathlib import Path

from safety_factory.core.errors import InputError
from safety_factory.core.io.cache import cache_folder
from safety_factory.core.records import fingerprint

_allowed: set[Path] = set()  # For when the cache cannot be written.


def _mark(name: str) -> Path:
    """Return the cache file whose presence allows this code in the working directory."""
    return cache_folder("allowed-code") / fingerprint([str(Path.cwd()), name])


def allow_code(name: str) -> None:
    """Let scenarios, suites and runs import a Python target or check from this working directory.

    The permission is remembered in the cache, so later commands in this directory have it too.

    Args:
        name: The code, as `python:module:function`.

    Returns:
        None.

    Raises:
        Nothing of its own. If the cache cannot be written, the permission lasts for this process.
    """
    _allowed.add(mark := _mark(name))
    with suppress(OSError):
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def require_consent(name: str) -> None:
    """Raise an InputError unless the user has allowed this code in the working directory."""
    if _mark(name) not in _allowed and not _mark(name).exists():
        raise InputError(
            f"{name} runs code, and only a file has asked for it. If you trust that code, name it "
            f"once yourself in this folder, with --target or --check, or with allow_code() in Python."
        )
