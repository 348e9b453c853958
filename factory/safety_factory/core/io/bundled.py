"""The recipes and data that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[2]


def bundled(name: str) -> Path:
    """A file or folder that ships: in the wheel, or in the checkout for an editable install."""
    packed = _PACKAGE / "_bundled"
    return (packed if packed.is_dir() else _PACKAGE.parents[1]) / name
