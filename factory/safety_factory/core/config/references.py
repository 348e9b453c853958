"""Read a secret from the file or environment variable that a setting names."""

import os
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from safety_factory.core.config.settings import CheckSettings, Settings, validate
from safety_factory.core.errors import InputError
from safety_factory.core.io.decoding import read_text


class Reference(Settings):
    """Where a secret is kept, so that a scenario or a suite need not hold it. Give one of the keys."""

    env: str | None = Field(default=None, pattern=r"^[A-Za-z_]\w*$")
    """The environment variable that holds the secret."""
    file: Path | None = None
    """The file that holds the secret."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.env is None) == (self.file is None):
            raise ValueError("write {env: VARIABLE} or {file: PATH}")
        return self

    def read(self) -> str:
        """Return the secret, or raise an InputError if it is empty."""
        text = (read_text(self.file) if self.file else os.environ.get(str(self.env), "")).strip()
        if not text:
            place = self.file or f"The environment variable {self.env}"
            raise InputError(f"{place} should hold a secret to look for, and is empty. Put it there.")
        return text


def secret_of(check: CheckSettings) -> str | None:
    """Return a check's `secret` option, read from wherever it is kept."""
    secret = check.options.get("secret")
    if isinstance(secret, dict):
        return validate(Reference, secret, f"check '{check.name}', 'secret'").read()
    return None if secret is None else str(secret)
