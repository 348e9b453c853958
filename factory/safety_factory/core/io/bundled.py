"""Locate the recipes and data that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[2]


def bundled(name: str) -> Path:
    """Return the path of a shipped file or folder: in the wheel, or in an editable install's checkout."""
    packed = _PACKAGE / "_bundled"
    return (packed if packed.is_dir() else _PACKAGE.parents[1]) / name
