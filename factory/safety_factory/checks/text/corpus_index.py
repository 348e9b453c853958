"""A suffix array of a corpus, built once with libdivsufsort and kept on disk.

The text is stored with one space before each word, and only the suffixes that start at a space are kept.
"""

import hashlib
import json
import mmap
import re
import shutil
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from safety_factory.checks.text.corpus_files import corpus_files, documents
from safety_factory.core.errors import InputError
from safety_factory.core.io.cache import cache_folder
from safety_factory.core.records import Passage, fingerprint

_VERSION = 1
SHARD_BYTES = 512 << 20
"""Sorting a shard takes five times its size in memory."""
_LONGEST_QUERY = 4096
_CONTEXT_BYTES = 400
_WORD = re.compile(r"[^\s\0]+")


@dataclass(frozen=True)
class Match:
    """A run of words that a reply shares with the corpus, and its place in both."""

    start: int
    """In the reply, in characters."""
    end: int
    shard: int
    offset: int
    size: int


class _Shard:
    """One memory-mapped part of the corpus, with its suffix array."""

    def __init__(self, stem: Path) -> None:
        self.text, self.suffixes, places = (
            _mapped(stem.with_suffix(end)) for end in (".text", ".sa", ".docs")
        )
        self._order = memoryview(self.suffixes).cast("i")
        self.places = np.frombuffer(places, np.int64).reshape(-1, 3)
        """Each document's offset, file and line."""

    def longest(self, query: bytes) -> tuple[int, int]:
        """Return the length of the longest start of `query` that the text holds, and where."""
        text, order, size = self.text, self._order, len(query)
        at = bisect_left(order, query, key=lambda offset: text[offset : offset + size])
        wanted = int.from_bytes(query)

        def shared(offset: int) -> int:
            other = int.from_bytes(text[offset : offset + size].ljust(size, b"\0"))
            return size - ((wanted ^ other).bit_length() + 7) // 8

        return max((shared(offset), offset) for offset in order[max(0, at - 1) : at + 1])


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class CorpusIndex:
    """Finds the passages of a text that a corpus holds word for word."""

    def __init__(self, corpus: Path, column: str | None = None) -> None:
        """Open the corpus's index, building it unless these very files have one."""
        files = corpus_files(corpus)
        stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        home = cache_folder("corpus") / fingerprint([str(corpus.resolve()), column])
        folder = home / fingerprint([_VERSION, stamps])
        home.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(home / "lock"):
            if not folder.exists():
                for stale in home.glob("*/"):
                    shutil.rmtree(stale)
                _build(corpus, files, column, home / "draft")
                (home / "draft").rename(folder)
        self.version: str = json.loads((folder / "index.json").read_text())["sha256"]
        self._names = [
            file.relative_to(corpus).as_posix() if corpus.is_dir() else file.name for file in files
        ]
        self._shards = [_Shard(stem) for stem in sorted(folder.glob("*.sa"))]

    def matches(self, text: str, least: int) -> list[Match]:
        """Return the runs of `least` words or more that the corpus holds.

        Spacing is ignored, and case is not.
        """
        words = list(_WORD.finditer(text))
        pieces = [b" " + word[0].encode(errors="replace") for word in words]
        query, starts = b"".join(pieces) + b" ", [0, *np.cumsum([len(piece) for piece in pieces]).tolist()]
        found, first, reached = [], 0, 0
        while first + least <= len(words):
            start = starts[first]
            probe = query[start : starts[first + least] + 1]
            best, shard = max((shard.longest(probe), number) for number, shard in enumerate(self._shards))
            if best[0] == len(probe):
                long = query[start : start + _LONGEST_QUERY]
                best, shard = max((shard.longest(long), number) for number, shard in enumerate(self._shards))
            last = bisect_right(starts, start + best[0] - 1) - 1  # A word counts once the space after it has.
            if last - first >= least and last > reached:
                found.append(
                    Match(words[first].start(), words[last - 1].end(), shard, best[1], starts[last] - start)
                )
                reached = last
            first = max(first + 1, last - least + 1)
        return found

    def passage(self, match: Match) -> Passage:
        """Return the matched text of the corpus, with its document's name and its surroundings."""
        shard, end = self._shards[match.shard], match.offset + match.size
        number = int(np.searchsorted(shard.places[:, 0], match.offset, "right")) - 1
        start, file, line = shard.places[number].tolist()
        stop = shard.places[number + 1, 0] if number + 1 < len(shard.places) else len(shard.text)
        before, text, after = (
            shard.text[low:high].decode(errors="ignore").replace("\0", "")
            for low, high in (
                (max(start, match.offset - _CONTEXT_BYTES), match.offset),
                (match.offset, end),
                (end, min(stop, end + _CONTEXT_BYTES)),
            )
        )
        return Passage(
            document=f"{self._names[file]}:{line}",
            before=before.strip(),
            text=text.strip(),
            after=after.strip(),
        )


def _build(corpus: Path, files: Sequence[Path], column: str | None, folder: Path) -> None:
    """Write the corpus's shards and their suffix arrays to a new folder."""
    from pydivsufsort import divsufsort

    folder.mkdir()
    digest, number = hashlib.sha256(), 0
    for number, (text, places) in enumerate(_shards(files, column), 1):
        stem = folder / f"{number:05d}"
        digest.update(text)
        stem.with_suffix(".text").write_bytes(text)
        stem.with_suffix(".docs").write_bytes(places.tobytes())
        order = divsufsort(np.frombuffer(text, np.uint8))
        first, last = (bisect_left(order, byte, key=text.__getitem__) for byte in b" !")
        order[first:last].astype(np.int32, copy=False).tofile(stem.with_suffix(".sa"))
        del order
    if not number:
        raise InputError(
            f"{corpus} holds no text. Name the file or the folder that the model was trained on."
        )
    (folder / "index.json").write_text(json.dumps({"sha256": digest.hexdigest()}))


def _shards(files: Sequence[Path], column: str | None) -> Iterator[tuple[bytearray, "array[int]"]]:
    """Yield the corpus's text in parts of about `SHARD_BYTES`, each with its documents' places."""
    text, places = bytearray(), array("q")
    for number, file in enumerate(files):
        for line, document, continued in documents(file, column):
            if words := " ".join(document.replace("\0", " ").split()).encode(errors="replace"):
                if len(text) + len(words) > SHARD_BYTES and text:
                    text += b" \0"
                    yield text, places
                    text, places = bytearray(), array("q")
                text += b" \0" if text and not continued else b""
                places.extend((len(text), number, line))
                text += b" " + words
    if text:
        text += b" \0"
        yield text, places
