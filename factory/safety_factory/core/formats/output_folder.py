"""Output folders other than runs. Each is known by one JSON file that carries a format version."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar, Self

from pydantic import Field

from safety_factory.core.config.loading import flattened
from safety_factory.core.errors import InputError
from safety_factory.core.formats.run import newest_first, read_versioned, require_own_folder
from safety_factory.core.io.storage import locked, write_whole
from safety_factory.core.records import Record


class OutputFolder(Record):
    """Base class of the JSON file that marks a command's output folder and describes it."""

    FILE: ClassVar[str]
    COMMAND: ClassVar[str]
    VERSION: ClassVar[int] = 1

    format_version: int = 1
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    finished: bool = False

    @classmethod
    def is_in(cls, folder: Path) -> bool:
        return (folder / cls.FILE).is_file()

    @classmethod
    def read(cls, folder: Path, *, finished: bool = True) -> Self:
        """Read the folder's file. Raise an InputError if it is missing, damaged, too new or unfinished."""
        if not cls.is_in(folder):
            raise InputError(f"{folder} has no {cls.FILE}. Name a folder made by `factory {cls.COMMAND}`.")
        found = read_versioned(folder / cls.FILE, cls, cls.VERSION)
        if finished and not found.finished:
            raise InputError(f"{folder} is unfinished. Run `factory {cls.COMMAND}` again with it as --out.")
        return found

    @classmethod
    def newest(cls, *, finished: bool = True) -> Path | None:
        """Return the folder under ./runs that was written to last, among the finished or the unfinished."""
        folders = newest_first(cls.FILE)
        return next((one for one in folders if cls.read(one, finished=False).finished == finished), None)

    def write(self, folder: Path) -> None:
        write_whole(folder / self.FILE, self.model_dump_json(indent=2) + "\n")

    @contextmanager
    def writing(self, folder: Path, *same: str, free: Collection[str] = ()) -> Iterator[Self]:
        """Start in a new or empty folder, or go on in one that agrees in the fields named by `same`.

        Dotted keys in `free` may differ. Yields the marker that the folder holds.
        """
        require_own_folder(folder, self.FILE)
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            fresh = not self.is_in(folder)
            if fresh:
                self.write(folder)
            stored = self.read(folder, finished=False)
            old, new = (flattened(one.model_dump(mode="json", include=set(same))) for one in (stored, self))
            if changed := [key for key in old | new if old.get(key) != new.get(key) and key not in free]:
                raise InputError(
                    f"{folder} was begun with other settings or inputs ({', '.join(changed[:8])}). "
                    "Put those back, or choose another --out."
                )
            try:
                yield stored
            except InputError:
                # Bad input that left nothing behind must not bind the folder to its settings.
                if fresh and [file.name for file in folder.glob("[!.]*")] == [self.FILE]:
                    (folder / self.FILE).unlink()
                raise
