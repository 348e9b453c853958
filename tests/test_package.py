"""What holds for the package as a whole: small folders, and documented public names."""

import inspect
import re
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest

import safety_factory

MOST_MODULES = 15
PACKAGES = [import_module(f"safety_factory.{name}") for name in ("checks", "guards", "models", "workflows")]
PUBLIC = {
    f"{package.__name__}.{name}": getattr(package, name) for package in PACKAGES for name in package.__all__
}


def functions_of(thing):
    """Return a function alone, or the public methods that a class itself defines, with its constructor."""
    if not inspect.isclass(thing):
        return [thing]
    own = [value for name, value in vars(thing).items() if name == "__init__" or not name.startswith("_")]
    # Protocols and dataclasses get a constructor that nobody wrote.
    return [f for f in own if inspect.isfunction(f) and f.__code__.co_filename == inspect.getfile(thing)]


def test_no_folder_holds_too_many_modules():
    counts = Counter(file.parent for file in Path(safety_factory.__file__).parent.rglob("*.py"))
    assert counts
    assert {folder: count for folder, count in counts.items() if count > MOST_MODULES} == {}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_a_docstring_that_lists_its_arguments(name):
    assert PUBLIC[name].__doc__
    for function in functions_of(PUBLIC[name]):
        text = inspect.cleandoc(function.__doc__ or "")
        assert text, f"{function.__qualname__} has no docstring"
        section = re.search(r"^Args:\n((?: .*\n?)+)", text, re.MULTILINE)
        listed = set(re.findall(r"^    \**(\w+):", section[1] if section else "", re.MULTILINE))
        assert listed == set(inspect.signature(function).parameters) - {"self"}, function.__qualname__
