"""Find and connect to Argilla, and explain its failures. The SDK is imported when first needed."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from safety_factory.core.errors import FactoryError, InputError, UnfinishedError
from safety_factory.label.argilla.server_files import ServerFiles


@dataclass(frozen=True)
class Address:
    """An Argilla server's URL and API key."""

    url: str
    key: str = field(repr=False)
    built_in: bool = False


def built_in(files: ServerFiles) -> Address:
    """Return the built-in server's address, or raise UnfinishedError if it is not running."""
    if not (url := files.address()):
        raise UnfinishedError(
            "The Argilla server is not running. Start it with `factory label serve` in another terminal, or "
            "set ARGILLA_API_URL and ARGILLA_API_KEY for your own. No label is lost."
        )
    return Address(url, files.accounts().api_key, built_in=True)


def find_server() -> Address:
    """Return the server that the variables name, or else the built-in one, whose key goes nowhere else."""
    url, key = (os.environ.get(name, "").strip() for name in ("ARGILLA_API_URL", "ARGILLA_API_KEY"))
    if not (url or key):
        return built_in(ServerFiles())
    if not (url and key):
        raise InputError(
            f"{'ARGILLA_API_KEY' if url else 'ARGILLA_API_URL'} is not set. Set both ARGILLA_API_URL and "
            "ARGILLA_API_KEY for your own Argilla, or neither for the one of `factory label serve`."
        )
    if not _is_plain(url):
        raise InputError(
            "ARGILLA_API_URL must be a full address with no password or query, such as http://127.0.0.1:6900."
        )
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError("ARGILLA_API_KEY holds a space or a character that no key has. Copy it again.")
    return Address(url.rstrip("/"), key)


def _is_plain(url: str) -> bool:
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(whole) and not re.search(r"[@?#\s]", url) and url.isprintable()


@contextmanager
def connect(address: Address) -> Iterator[Any]:
    """Yield an SDK client. Whatever goes wrong between it and the server is raised as a FactoryError."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The SDK warns of what it also returns, such as "not found".
        import argilla
        import httpx
        from argilla._exceptions import ArgillaError

        client = None
        try:
            client = argilla.Argilla(api_url=address.url, api_key=address.key, timeout=120, retries=1)
            with closing(client.http_client):
                if client.me.role == "annotator":
                    raise _forbidden(address)
                yield client
        except (ArgillaError, httpx.HTTPError) as error:
            raise _explain(error, address, signed_in=client is not None) from None
        except (ValueError, KeyError, TypeError) as error:
            if client is None:
                raise _explain(error, address, signed_in=False) from None
            raise


def _forbidden(address: Address) -> InputError:
    return InputError(
        f"Argilla at {address.url} does not let this key do that. Use the key of an owner or an admin."
    )


def _explain(error: BaseException, address: Address, signed_in: bool) -> FactoryError:
    """Return an error that names the cause of an SDK failure, and its fix."""
    import httpx

    while error.__cause__ and not isinstance(error, httpx.HTTPError) and not hasattr(error, "status_code"):
        error = error.__cause__
    status, server = getattr(error, "status_code", None), f"Argilla at {address.url}"
    detail = " ".join(str(error).replace(address.key, "[key]").split())[:300] or type(error).__name__
    if isinstance(error, httpx.TransportError):
        fix = "Run `factory label serve`" if address.built_in else "Start it or correct ARGILLA_API_URL"
        return UnfinishedError(
            f"{server} did not answer ({detail}). {fix}, then try again. No label is lost."
        )
    if status == 401:
        fix = "Copy the key under My settings in Argilla into ARGILLA_API_KEY."
        return InputError(
            f"{server} refused the key. {'Restore accounts.json.' if address.built_in else fix}"
        )
    if status == 403 and signed_in:
        return _forbidden(address)
    if not signed_in and (status or 0) < 500:
        return InputError(f"{address.url} does not answer as Argilla 2 does. Check ARGILLA_API_URL.")
    return UnfinishedError(f"{server} failed: {detail}. Check its log, then try again. No label is lost.")
