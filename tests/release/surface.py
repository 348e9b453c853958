"""Describe the public interface as data. `python -m tests.release.surface` prints it, to pin a release."""

import importlib
import inspect
import json
import typing

from pydantic import BaseModel
from typer.main import get_command

from safety_factory.cli import app

PACKAGES = ["workflows", "checks", "guards", "models"]
READERS = ["read_rows", "read_text", "read_texts", "read_yaml"]
ALSO_DOCUMENTED = [
    *(f"safety_factory.core.reader:{name}" for name in READERS),
    "safety_factory.core.records:Conversation",
    "safety_factory.core.errors:UnfinishedError",
]


def find(path):
    module, name = path.split(":")
    return getattr(importlib.import_module(module), name)


def commands(command=None, name="factory"):
    """Each command's arguments in order, and its flags with what they take."""
    command = command or get_command(app)
    found = {
        name: {
            "arguments": [_taken(p) for p in command.params if p.param_type_name == "argument"],
            "flags": {
                flag: _taken(p)
                for p in command.params
                if p.param_type_name == "option"
                for flag in (*p.opts, *p.secondary_opts)
            },
        }
    }
    for child, below in getattr(command, "commands", {}).items():
        found |= commands(below, f"{name} {child}")
    return found


def _taken(parameter):
    if getattr(parameter, "is_flag", False):
        return "switch"
    many = parameter.multiple or parameter.nargs == -1
    return ("many" if many else "one") + (", required" if parameter.required else "")


def parameters(function):
    """Each parameter's name, its kind, and whether it may be left out."""
    return [
        f"{p.name} {p.kind.name.lower()} {'required' if p.default is p.empty else 'optional'}"
        for p in inspect.signature(function).parameters.values()
        if p.name not in ("self", "cls") and not p.name.startswith("_")
    ]


def _own(kind):
    return [base for base in kind.__mro__ if base.__module__.startswith("safety_factory")]


def describe(thing):
    """A function's parameters, or a class's keys and members."""
    if inspect.isfunction(thing):
        return {"parameters": parameters(thing)}
    if not inspect.isclass(thing) or typing.get_origin(thing):
        return {}
    members = {name for base in _own(thing) for name in vars(base) if not name.startswith(("_", "model_"))}
    found = {"members": sorted(members)}
    if issubclass(thing, BaseModel):
        found["keys"] = {
            field.alias or name: "required" if field.is_required() else "optional"
            for name, field in thing.model_fields.items()
        }
    elif any(inspect.isfunction(vars(base).get("__init__")) for base in _own(thing)):
        found["parameters"] = parameters(thing.__init__)
    return found


def _mentioned(hint):
    if inspect.isclass(hint) and not typing.get_origin(hint) and _own(hint):
        yield hint
    for inner in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from _mentioned(inner)


def names():
    """Everything in an `__all__`, and the records and settings that those take and return, at any depth."""
    paths = list(ALSO_DOCUMENTED)
    for package in PACKAGES:
        module = importlib.import_module(f"safety_factory.{package}")
        paths += [f"{module.__name__}:{name}" for name in module.__all__]
    found = {}
    while paths:
        if (path := paths.pop()) in found:
            continue
        thing = find(path)
        found[path], hints = describe(thing), [thing]
        if inspect.isfunction(thing):
            hints = list(typing.get_type_hints(thing).values())
        elif "keys" in found[path]:
            hints += [field.annotation for field in thing.model_fields.values()]
        paths += [f"{kind.__module__}:{kind.__name__}" for kind in _mentioned(hints)]
    return dict(sorted(found.items()))


if __name__ == "__main__":
    print(json.dumps({"commands": commands(), "names": names()}, indent=1))
