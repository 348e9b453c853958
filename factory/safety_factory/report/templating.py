"""The templates' environment. Everything that they show is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def page_environment() -> Environment:
    return Environment(
        loader=PackageLoader("safety_factory.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
