"""Locate the folder for files that can be made again."""

import os
from pathlib import Path

from platformdirs.unix import Unix


def cache_folder(name: str) -> Path:
    """Return the folder `name` in SAFETY_FACTORY_CACHE, or else in the XDG cache folder on every system."""
    return (
        Path(os.environ.get("SAFETY_FACTORY_CACHE") or Unix("safety-factory").user_cache_dir).absolute()
        / name
    )
