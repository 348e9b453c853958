"""Render the HTML templates, escaping everything that they show."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from safety_factory.core.io.storage import write_whole
from safety_factory.report.text import count_text, printable, rate_text


@cache
def _environment(_template: str) -> Environment:
    """Return an environment for one page, which keeps its own filters and is compiled once."""
    return Environment(
        loader=PackageLoader("safety_factory.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def write_html(template: str, path: Path, filters: dict[str, Any] | None = None, **values: object) -> None:
    """Fill a template from `templates/` with the values, and write the page to `path`."""
    environment = _environment(template)
    environment.filters.update({"rate": rate_text, "counted": count_text, **(filters or {})})
    script = files("safety_factory.report").joinpath("templates/attempts.js").read_text(encoding="utf-8")
    # The page's policy lets this one script run, and no other.
    values |= {"script": Markup(script), "script_hash": b64encode(sha256(script.encode()).digest()).decode()}
    write_whole(path, printable(environment.get_template(template).render(values)))
