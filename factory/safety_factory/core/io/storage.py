"""Write files that survive a crash: append-only logs, and whole files replaced in one step."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import FileIO
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock, Timeout
from pydantic import ValidationError

from safety_factory.core.errors import InputError
from safety_factory.core.records import Record

R = TypeVar("R", bound=Record)
_SYNC_SECONDS = 1.0


class Log(Generic[R]):
    """Appends records to a JSON Lines file and reads them back. A line counts once its newline is written."""

    def __init__(self, path: Path, kind: type[R]) -> None:
        self.path = path
        self._kind = kind
        self._file: FileIO | None = None
        self._synced = 0.0

    def __iter__(self) -> Iterator[R]:
        """Yield the records in order, leaving out a last line that a crash cut short."""
        if not self.path.exists():
            return
        with self.path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if record := self._parse(line):
                    yield record
                elif line.endswith(b"\n") and line.strip():
                    raise InputError(
                        f"Line {number} of {self.path} is damaged. Restore the file, or delete that line."
                    )

    def _parse(self, line: bytes) -> R | None:
        try:
            return self._kind.model_validate_json(line)
        except ValidationError:
            return None

    def append(self, record: R) -> None:
        """Hand the record to the system at once, so that it outlives this process; sync once a second."""
        if self._file is None:
            self._mend()
            self._file = FileIO(self.path, "a")
        data = memoryview(record.model_dump_json().encode() + b"\n")
        try:
            while data:
                data = data[self._file.write(data) :]
        except BaseException:
            self._file.close()
            self._file = None  # The next append mends the torn line first.
            raise
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()

    def _mend(self) -> None:
        """Finish a last line that lacks only its newline, and drop one that a crash cut short."""
        with self.path.open("a+b") as file:
            file.seek(0)
            last = next((line for line in file if not line.endswith(b"\n")), b"")
            if self._parse(last):
                file.write(b"\n")
            elif last:
                file.truncate(file.tell() - len(last))

    def close(self) -> None:
        """Sync the file to disk and close it. A later append opens it again."""
        if self._file is not None:
            with self._file:
                os.fsync(self._file.fileno())
            self._file = None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder against other writers. The system frees the lock if this process dies."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / ".lock", timeout=0))
        except Timeout:
            raise InputError(f"Another command is writing {folder}. Wait for it, or stop it.") from None
        yield


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace a file in one step, so that readers see the old content or the new, never a part."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
