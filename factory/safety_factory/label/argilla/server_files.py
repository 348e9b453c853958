"""Keep the built-in server's labels and passwords in a folder that only its owner can read."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import Field, ValidationError

from safety_factory.core.errors import InputError
from safety_factory.core.io.storage import write_whole
from safety_factory.core.records import Record

FORMAT_VERSION = 1
OWNER = "owner"
WORKSPACE = "safety-factory"


def new_password() -> str:
    return secrets.token_hex(10)


class Accounts(Record):
    """The content of accounts.json."""

    format_version: int = FORMAT_VERSION
    secret: str = Field(repr=False)
    """Signs sessions. It lasts, so that a restart signs nobody out."""
    api_key: str = Field(repr=False)
    passwords: dict[str, str] = Field(repr=False)


class ServerFiles:
    """The built-in server's folder, with its accounts, address, lock and log."""

    def __init__(self) -> None:
        shared = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
        self.folder = Path(os.environ.get("SAFETY_FACTORY_DATA") or shared / "safety-factory").absolute()
        self.folder /= "argilla"
        self.log = self.folder / "server.log"
        self._accounts = self.folder / "accounts.json"
        self._address = self.folder / "address"

    def create(self) -> None:
        """Make the folder and the owner's account, unless they exist."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        if self._accounts.exists():
            return
        if (self.folder / "argilla.db").exists():
            raise InputError(f"{self._accounts} is missing. Restore it: the labels beside it need its key.")
        with self._editing():
            if not self._accounts.exists():
                key, secret = secrets.token_urlsafe(48), secrets.token_hex(32)
                self._save(Accounts(secret=secret, api_key=key, passwords={OWNER: new_password()}))

    def accounts(self) -> Accounts:
        try:
            accounts = Accounts.model_validate_json(self._accounts.read_bytes())
        except ValidationError:
            raise InputError(f"{self._accounts} is damaged. Restore it from a copy.") from None
        if accounts.format_version > FORMAT_VERSION:
            raise InputError(f"{self.folder} was written by a newer safety-factory. Upgrade to open it.")
        return accounts

    def password_for(self, name: str) -> str:
        """Return the stored password, or a new one that is stored before anyone can need it."""
        with self._editing():
            accounts = self.accounts()
            passwords = accounts.passwords | {name: accounts.passwords.get(name) or new_password()}
            self._save(accounts.model_copy(update={"passwords": passwords}))
        return passwords[name]

    def lock(self, timeout: float = 0) -> BaseFileLock:
        """Return the lock that is held for as long as the server runs."""
        return FileLock(self.folder / "server.lock", timeout, mode=0o600, thread_local=False)

    def address(self) -> str | None:
        """Return the server's URL, or None unless it is running: its old port may be another program's."""
        if not self._address.exists():
            return None
        try:
            with self.lock():
                return None
        except Timeout:
            return self._address.read_text()

    def announce(self, address: str | None) -> None:
        """Store the server's URL, or remove it."""
        if address:
            write_whole(self._address, address)
        else:
            self._address.unlink(missing_ok=True)

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with FileLock(self.folder / "accounts.lock", mode=0o600):
            yield

    def _save(self, accounts: Accounts) -> None:
        write_whole(self._accounts, accounts.model_dump_json(indent=2) + "\n")
        self._accounts.chmod(0o600)
