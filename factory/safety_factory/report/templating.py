"""Render the HTML templates, escaping everything that they show."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from safety_factory.core.io.storage import write_whole
from safety_factory.report.text import printable


def write_html(template: str, path: Path, filters: dict[str, Any] | None = None, **values: object) -> None:
    """Fill a template from `templates/` with the values, and write the page to `path`."""
    environment = Environment(
        loader=PackageLoader("safety_factory.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(filters or {})
    write_whole(path, printable(environment.get_template(template).render(values)))
