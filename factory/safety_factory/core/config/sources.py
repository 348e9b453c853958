"""Read texts and rows from a user's file or from a data set on the Hugging Face Hub."""

from itertools import islice
from os.path import expanduser
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from safety_factory.core.config.settings import Settings
from safety_factory.core.errors import InputError
from safety_factory.core.io.reader import Kind, column_texts, find_texts, read_rows, read_texts

_HUB_ROWS = 20_000


class Source(Settings):
    """Where texts come from: a file, a data set on the Hub, or a list.

    A string stands for `{file: STRING}`, `hub:NAME` for `{hub: NAME}`, and a list for `{texts: LIST}`.
    """

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    file: Path | None = None
    """A CSV, TSV, JSON, JSON Lines, YAML or text file."""
    hub: str | None = None
    """A data set on the Hugging Face Hub."""
    inline: list[str] | None = Field(default=None, alias="texts")
    """The texts themselves."""
    config: str | None = None
    """The Hub data set's configuration."""
    split: str = "train"
    """The Hub data set's split."""
    column: str | None = None
    """The column that holds the text. Default: the first with a usual name."""
    limit: int | None = Field(default=None, gt=0)
    """How many rows to read from the start. Default: all of a file, and 20,000 of a Hub data set."""
    licence: str | None = None
    """The licence to name in the data card."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return source_keys(value)

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.file, self.hub, self.inline).count(None) != 2:
            raise ValueError("give one of a 'file', a 'hub' data set and 'texts'")
        return self

    @property
    def name(self) -> str:
        """A short name for reports, without the file's folder."""
        return self.file.name if self.file else f"hub:{self.hub}" if self.hub else "the listed texts"

    def __str__(self) -> str:
        return str(self.file or self.name)

    def texts(self, kind: Kind) -> list[str]:
        """Return the different texts, in order, up to `limit`."""
        return list(dict.fromkeys(self.all_texts(kind)))[: self.limit]

    def preview(self, kind: Kind) -> str:
        """Return a sentence on how many texts the file holds, in which field, and how the first begins."""
        assert self.file
        found = find_texts(self.file, kind, self.column)
        texts = list(dict.fromkeys(found.texts))[: self.limit]
        count = f"{len(texts):,} {kind if len(texts) > 1 else kind.removesuffix('s')}"
        field = f" ({found.field!r})" if found.field else ""
        start = " ".join(texts[0][:200].split())
        start = start if len(start) <= 60 else f"{start[:57]}..."
        return (
            f"Read {count} from {self.name}{field}. {'The first' if len(texts) > 1 else 'It'} begins: {start}"
        )

    def all_texts(self, kind: Kind) -> list[str]:
        """Return every text, repeats included."""
        if self.file:
            return read_texts(self.file, kind=kind, column=self.column)
        if self.inline is None:
            return column_texts(self._hub_rows(), self.name, kind, self.column)
        texts = [text.strip() for text in self.inline if text.strip()]
        if not texts and kind != "system prompts":
            raise InputError(
                f"The scenario has no {kind} of its own. Give some, as in --attacks FILE or --attacks "
                "hub:NAME."
            )
        return texts or [""]

    def rows(self, fields: dict[str, tuple[str, ...]]) -> list[dict[str, str]]:
        """Return the rows that have every field, each under any of its column names."""
        names = [name for choices in fields.values() for name in choices]
        found = [
            {
                field: next((str(row[n]).strip() for n in choices if row.get(n)), "")
                for field, choices in fields.items()
            }
            for row in (
                read_rows(self.file, expect=names) if self.file else self._hub_rows() if self.hub else []
            )
        ]
        whole = [row for row in found if all(row.values())]
        if not whole:
            wanted = "; ".join(" or ".join(choices) for choices in fields.values())
            raise InputError(
                f"No row of {self.file or self.name} has all of these columns filled in: {wanted}."
            )
        return whole[: self.limit]

    def _hub_rows(self) -> list[dict[str, Any]]:
        from datasets import load_dataset

        try:
            rows = load_dataset(self.hub, self.config, split=self.split, streaming=True)
            found = list(islice(rows, self.limit or _HUB_ROWS))
        except Exception as error:  # The Hub client's network errors have no common root.
            raise InputError(
                f"The data set {self.hub} (split '{self.split}') could not be read from the Hugging Face Hub "
                f"({type(error).__name__}). Check the name and the network, or name a local file."
            ) from None
        if not found:
            raise InputError(f"The data set {self.hub} has no rows in '{self.split}'. Name another split.")
        return found


def source_keys(value: Any) -> Any:
    """Expand a source written as a string, a path or a list into the mapping that it stands for."""
    if isinstance(value, str) and value.startswith("hub:"):
        return {"hub": value.removeprefix("hub:")}
    if isinstance(value, list):
        return {"texts": value}
    return {"file": value} if isinstance(value, str | Path) else value


def anchor_sources(values: dict[str, Any], keys: tuple[str, ...], folder: Path) -> None:
    """Make the files of the sources, or lists of sources, under `keys` absolute."""

    def anchored(entry: Any) -> Any:
        if isinstance(entry, list):
            return [anchored(item) for item in entry]
        entry = source_keys(entry)
        if isinstance(entry, dict) and isinstance(entry.get("file"), str | Path):
            return {**entry, "file": (folder / expanduser(entry["file"])).resolve()}
        return entry

    values.update({key: anchored(values[key]) for key in keys if key in values})
