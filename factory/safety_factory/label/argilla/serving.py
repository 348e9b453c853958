"""Start and stop the built-in Argilla server, a process in an environment of its own."""

import errno
import json
import os
import re
import shutil
import socket
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import Timeout

from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.label.argilla import dataset as remote
from safety_factory.label.argilla.connection import built_in, connect
from safety_factory.label.argilla.environment import SERVER, server_python
from safety_factory.label.argilla.server_files import OWNER, WORKSPACE, ServerFiles

_STOP_SECONDS = 30
# A request's locks are short. This only has to outlast a queue of them on a busy machine.
_LOCK_SECONDS = 60


@contextmanager
def running(
    files: ServerFiles, port: int, on_progress: Callable[[str], None]
) -> Iterator[subprocess.Popen[bytes]]:
    """Start the server, and yield its process once it answers. Port 0 takes any free one."""
    files.create()
    with ExitStack() as stack:
        try:
            stack.enter_context(files.lock(timeout=1))
        except Timeout:
            raise InputError(
                f"Another `factory label serve` is using {files.folder}. Use that one, or stop it."
            ) from None
        files.announce(None)
        _check_port(port)
        accounts, python = files.accounts(), server_python(on_progress)
        scratch = files.folder / "tmp"  # Argilla leaves a copy of its web page behind at each start.
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        files.log.touch(mode=0o600)
        with files.log.open("wb") as log:
            process = subprocess.Popen(
                [python, "-E", "-s", SERVER / "main.py"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=files.folder,
                env=_variables(files.folder, scratch, accounts.secret),
                start_new_session=True,  # Ctrl-C reaches this process alone, which stops the server in order.
            )
        stack.callback(_stop, process)
        assert process.stdin and process.stdout
        owner = {"name": OWNER, "password": accounts.passwords[OWNER], "api_key": accounts.api_key}
        settings = json.dumps({"port": port, "owner": owner | {"workspace": WORKSPACE}})
        with suppress(BrokenPipeError):
            process.stdin.write(f"{settings}\n".encode())
            process.stdin.flush()
        if not (bound := process.stdout.readline().strip()):
            process.wait()
            _check_port(port)
            raise stopped(files)
        files.announce(f"http://127.0.0.1:{int(bound)}")
        stack.callback(files.announce, None)
        yield process


def stopped(files: ServerFiles) -> UnfinishedError:
    return UnfinishedError(
        f"The Argilla server stopped by itself; {files.log} may say why. Its labels are kept. "
        "Run `factory label serve` again."
    )


def _check_port(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OverflowError:
        raise InputError("A port is a number up to 65535. Choose one with --port.") from None
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise InputError(f"Port {port} {cause}. Choose another with --port, or 0 for any free one.") from None


def _variables(folder: Path, scratch: Path, secret: str) -> dict[str, str]:
    """Return the server's environment, without the user's keys or their settings for another Argilla."""
    kept = ("PATH", "HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "SYSTEMROOT", "USERPROFILE")
    return {name: os.environ[name] for name in kept if name in os.environ} | {
        "ARGILLA_HOME_PATH": str(folder),
        # Relative, because a % or a ? in the folder's name would not survive in a URL.
        "ARGILLA_DATABASE_URL": "sqlite+aiosqlite:///argilla.db?check_same_thread=False",
        "ARGILLA_DATABASE_SQLITE_TIMEOUT": str(_LOCK_SECONDS),
        "ARGILLA_SEARCH_ENGINE": "sqlite",
        "ARGILLA_REDIS_URL": "unix://no-redis",
        "ARGILLA_AUTH_SECRET_KEY": secret,
        "ARGILLA_CORS_ORIGINS": "[]",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_OFFLINE": "1",
        "OMP_NUM_THREADS": "1",
        "TMPDIR": str(scratch),
    }


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Ask the server to finish its requests and leave, by closing its input, or else kill it."""
    try:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=_STOP_SECONDS)
    finally:
        process.kill()
        process.wait()


@dataclass(frozen=True)
class LabelServer:
    """A running Argilla server, with its data folder and each account's password."""

    url: str
    folder: Path
    passwords: dict[str, str] = field(repr=False)
    _process: subprocess.Popen[bytes] | None = None

    @property
    def started_here(self) -> bool:
        return self._process is not None

    def wait(self) -> None:
        """Block while a server that was started here runs. Only an interrupt ends that without an error."""
        if self._process:
            self._process.wait()
            raise stopped(ServerFiles())


@contextmanager
def serve_labels(
    port: int = 6900, annotators: Sequence[str] = (), on_progress: Callable[[str], None] | None = None
) -> Iterator[LabelServer]:
    """Run the built-in Argilla server for the length of a `with` block.

    If it is running already, the accounts are added to that one, which is left running.

    Args:
        port: The port on this machine. 0 takes any free one.
        annotators: The names to make accounts for.
        on_progress: Called with a message before a long step, such as the first installation.

    Yields:
        The server's address and its accounts' passwords.

    Raises:
        InputError: A name cannot be a user name, or the port is in use.
        UnfinishedError: The server could not be installed or started.
    """
    for name in annotators:
        if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
            raise InputError(f"'{name}' cannot be a user name. Use up to 64 letters, digits and . _ @ -")
    files = ServerFiles()
    with ExitStack() as stack:
        process = None
        if not files.address():
            process = stack.enter_context(running(files, port, on_progress or (lambda _: None)))
        address = built_in(files)
        if annotators:
            with connect(address) as client:
                for name in annotators:
                    remote.add_annotator(client, name, files.password_for(name))
        yield LabelServer(address.url, files.folder, files.accounts().passwords, process)
