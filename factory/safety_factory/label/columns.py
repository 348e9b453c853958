"""Find a file's columns by any of their usual names."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.core.io.reader import read_rows
from safety_factory.core.io.tables import column_key


class Columns:
    """A file's rows, where `found` maps each field of `names` to the first of its names in the file."""

    def __init__(self, file: Path, names: Mapping[str, Sequence[str]]) -> None:
        self._file, self._names = file, names
        self.rows = read_rows(file, expect=[name for options in names.values() for name in options])
        self.present = list(dict.fromkeys(name for row in self.rows for name in row))
        by_key = {column_key(name): name for name in self.present}
        self.found = {
            field: by_key[key]
            for field, options in names.items()
            for key in map(column_key, reversed(options))
            if key in by_key
        }

    def require(self, field: str, fix: str) -> None:
        """Raise InputError, ending in `fix`, if the file has no column for `field`."""
        if field not in self.found:
            shown = ", ".join(self.present)[:300]
            raise InputError(f"{self._file} has no '{self._names[field][0]}' column, only {shown}. {fix}")

    def text(self, row: Mapping[str, Any], field: str) -> str:
        cell = row.get(self.found[field]) if field in self.found else None
        return "" if cell is None else str(cell).strip()
