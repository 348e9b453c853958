"""The folder for what can be made again."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SAFETY_FACTORY_CACHE") or home / "safety-factory").absolute() / name
