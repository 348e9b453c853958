"""Start and stop the built-in Argilla server, a process in an environment of its own."""

import errno
import json
import os
import shutil
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.label.argilla.environment import SERVER, server_python
from safety_factory.label.argilla.home import OWNER, WORKSPACE, Home

_STOP_SECONDS = 30
# A request's locks are short. This only has to outlast a queue of them on a busy machine.
_LOCK_SECONDS = 60


@contextmanager
def running(home: Home, port: int, on_progress: Callable[[str], None]) -> Iterator[subprocess.Popen[bytes]]:
    """The server's process, once it answers at `home.address()`. Port 0 takes any free one."""
    home.create()
    with ExitStack() as stack:
        try:
            stack.enter_context(home.lock(timeout=1))
        except Timeout:
            raise InputError(
                f"Another `factory label serve` is using {home.folder}. Use that one, or stop it."
            ) from None
        home.announce(None)
        _check_port(port)
        accounts, python = home.accounts(), server_python(on_progress)
        scratch = home.folder / "tmp"  # Argilla leaves a copy of its web page behind at each start.
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        home.log.touch(mode=0o600)
        with home.log.open("wb") as log:
            process = subprocess.Popen(
                [python, "-E", "-s", SERVER / "main.py"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=home.folder,
                env=_variables(home.folder, scratch, accounts.secret),
                start_new_session=True,  # Ctrl-C reaches this process alone, which stops the server in order.
            )
        stack.callback(_stop, process)
        assert process.stdin and process.stdout
        owner = {"name": OWNER, "password": accounts.passwords[OWNER], "api_key": accounts.api_key}
        with suppress(BrokenPipeError):
            process.stdin.write(
                json.dumps({"port": port, "owner": owner | {"workspace": WORKSPACE}}).encode()
            )
            process.stdin.write(b"\n")
            process.stdin.flush()
        if not (bound := process.stdout.readline().strip()):
            process.wait()
            _check_port(port)
            raise stopped(home)
        home.announce(f"http://127.0.0.1:{int(bound)}")
        stack.callback(home.announce, None)
        yield process


def stopped(home: Home) -> UnfinishedError:
    return UnfinishedError(
        f"The Argilla server stopped by itself; {home.log} may say why. Its labels are kept. "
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
    """Only what a process needs: the user's keys and their settings for another Argilla stay out."""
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
    """Closing its input asks the server to finish the requests under way and leave."""
    try:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=_STOP_SECONDS)
    finally:
        process.kill()
        process.wait()
