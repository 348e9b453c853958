"""Find settings files by path or name, resolve the paths in them, and apply overrides."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from os.path import expanduser
from pathlib import Path
from typing import Any

from safety_factory.core.config.agent import DEMO_MODEL
from safety_factory.core.config.policy import read_policy
from safety_factory.core.config.scenario import DEFAULT_CHECK, Scenario
from safety_factory.core.config.settings import validate
from safety_factory.core.config.sources import source_keys
from safety_factory.core.errors import InputError, suggest
from safety_factory.core.io.bundled import bundled
from safety_factory.core.io.reader import read_yaml
from safety_factory.core.policy.reading import load_policy
from safety_factory.core.policy.scenario import NAME, apply_policy
from safety_factory.core.registry import check_traits, model_traits, names_a_folder, split_name

_FILE_KEYS = ("system_prompts", "confirm_prompts", "attacks", "traffic")


def load_scenario(
    source: str | Path | Scenario | None = None, overrides: Mapping[str, Any] | None = None
) -> Scenario:
    """Read a scenario from a file or a built-in recipe.

    Args:
        source: A YAML file, the name of a built-in scenario, or a scenario to copy. Default: prompt-leak.
            Paths in a file are relative to the file.
        overrides: Values by dotted key, such as {"target.max_tokens": 64}. Paths in them are relative
            to the working directory.

    Returns:
        The validated scenario, with absolute paths.

    Raises:
        InputError: If the source cannot be read, or a key or value is wrong.
    """
    if isinstance(source, Scenario):
        values = source.model_dump(exclude=None if _names_check(source) else {"check"})
    else:
        values = _read(find_recipe(str(source or "prompt-leak"), "scenario"))
    values.setdefault("target", DEMO_MODEL)
    for key, value in (overrides or {}).items():
        override(values, key, deepcopy(value))
    anchor_scenario(values, Path.cwd())
    if isinstance(values.get("policy"), Path):
        _use_policy(values, values.pop("policy"))
    return validate(Scenario, values, str(source) if isinstance(source, str | Path) else "Settings")


def resuming(scenario: Scenario, begun: Scenario) -> Scenario:
    """Return the scenario with the defaults that stored work was begun with, so that it can be finished.

    They are the check, screening turned off, and an archive without the feature `way out`.
    """
    kept: dict[str, Any] = {} if _names_check(scenario) else {"check": begun.check}
    if scenario.screen is None and begun.screen is False:
        kept["screen"] = False
    if [one for one in scenario.archive.features if one.name != "way out"] == begun.archive.features:
        kept["archive"] = scenario.archive.model_copy(update={"features": begun.archive.features})
    return scenario.model_copy(update=kept)


def _names_check(scenario: Scenario) -> bool:
    return "check" in scenario.model_fields_set or scenario.check != DEFAULT_CHECK


def _use_policy(values: dict[str, Any], path: Path) -> None:
    """Copy a policy's rules into the scenario, so that a run keeps them if the file changes."""
    if values.get("name") == NAME:
        apply_policy(values, load_policy(path))
        return
    own = {"name": "policy", "categories": read_policy(path), "seeded": True}
    archive = values.get("archive") or {}
    features = archive.get("features") if isinstance(archive, dict) else None
    others = features[1:] if isinstance(features, list) else [{"name": "attack style"}]
    override(values, "archive.features", [own, *others])


def _read(path: Path) -> dict[str, Any]:
    values = read_settings(path, "scenario")
    anchor_scenario(values, path.parent)
    return values


def read_settings(path: Path, kind: str) -> dict[str, Any]:
    """Read a YAML file of keys and values. `kind` names what it should hold, for the error."""
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise InputError(f"{path} holds no {kind}. It needs keys and values, such as 'name: my-{kind}'.")
    return values


def find_recipe(source: str, kind: str) -> Path:
    """Return the file that `source` names: a path, or the built-in recipe of this kind with that name."""
    if Path(source).is_file():
        return Path(source)
    recipes = {file.stem: file for file in bundled(f"recipes/{kind}s").glob("*.yaml")}
    if source not in recipes:
        raise InputError(f"'{source}' is neither a file nor a built-in {kind}. {suggest(source, recipes)}")
    return recipes[source]


def _long_form(key: str, value: Any) -> Any:
    """Expand a value written as a plain string into the mapping that it stands for."""
    if key in _FILE_KEYS:
        return source_keys(value)
    main = {"check": "name", "delivery": "through"}.get(key, "model")
    return {main: value} if isinstance(value, str | Path) else value


def anchor_files(values: dict[str, Any], keys: Sequence[str], folder: Path) -> None:
    """Make the files of the sources under `keys` absolute, taking them as relative to `folder`."""
    for key in keys:
        entry = source_keys(values.get(key))
        if isinstance(entry, dict) and isinstance(entry.get("file"), str | Path):
            values[key] = {**entry, "file": (folder / expanduser(entry["file"])).resolve()}


def _anchor_references(values: dict[str, Any], folder: Path) -> None:
    """Make the paths in the canary, the check's options and the policy absolute."""

    def anchored(entry: Any) -> Any:
        if isinstance(entry, dict) and isinstance(entry.get("file"), str | Path):
            return {**entry, "file": str((folder / expanduser(entry["file"])).resolve())}
        return entry

    if "canary" in values:
        values["canary"] = anchored(values["canary"])
    if "check" in values:
        values["check"] = _anchored_check(values["check"], folder)
    if isinstance(values.get("measures"), list):
        values["measures"] = [_anchored_check(measure, folder) for measure in values["measures"]]
    if isinstance(check := values.get("check"), dict):
        check = {"name": DEFAULT_CHECK.name} | check
        files = {
            key: source_keys(check[key])
            for key in check_traits(check.get("name")).file_options
            if key in check
        }
        values["check"] = {
            key: anchored(option) if key in (*files, "secret") else option
            for key, option in (check | files).items()
        }
    if isinstance(values.get("policy"), str | Path):
        values["policy"] = (folder / expanduser(values["policy"])).resolve()


def _anchored_check(check: Any, folder: Path) -> Any:
    """Return a check's settings with the folder in its name, if it has one, made absolute."""
    keys = _long_form("check", check)
    if not (isinstance(keys, dict) and names_a_folder(keys.get("name"))):
        return check
    prefix, place = split_name(keys["name"])
    return keys | {"name": f"{prefix}{(folder / expanduser(place)).resolve()}"}


def anchor_scenario(values: dict[str, Any], folder: Path) -> None:
    """Make every path in a scenario's values absolute, taking it as relative to `folder`."""
    anchor_files(values, _FILE_KEYS, folder)
    _anchor_references(values, folder)
    if isinstance(values.get("guards"), list):
        values["guards"] = [anchored_guard(guard, folder) for guard in values["guards"]]
    agent = values.get("agent")
    if isinstance(agent, dict) and isinstance(agent.get("trained"), str | Path):
        values["agent"] = {**agent, "trained": (folder / expanduser(agent["trained"])).resolve()}
    anchor_models(values, ("target", "mutator", "judge", "moderator", "oracle", "agent"), folder)


def anchor_models(values: dict[str, Any], roles: Sequence[str], folder: Path) -> None:
    """Make the local folder or file of each of these roles' models absolute."""
    for role in roles:
        entry = _long_form(role, values.get(role))
        if isinstance(entry, dict) and isinstance(entry.get("model"), str):
            values[role] = {**entry, "model": anchored_model(entry["model"], folder)}


def anchored_model(name: str, folder: Path) -> str:
    """Return a model's name with its local folder or file made absolute."""
    prefix, rest = split_name(name)
    kind, place = model_traits(name).path, folder / expanduser(rest)
    is_path = rest and not rest.startswith("//") and (kind == "file" or (kind and place.is_dir()))
    return f"{prefix}{place.resolve()}" if is_path else name


def anchored_guard(name: Any, folder: Path) -> Any:
    """Return a guard's name with its local folder made absolute."""
    if not isinstance(name, str | Path) or name == "filter":
        return name
    place, mark, label = str(name).partition("#")
    place = (
        anchored_model(place, folder)
        if model_traits(place).local
        else str((folder / expanduser(place)).resolve())
    )
    return place + mark + label


def override(values: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key in nested values, and drop the keys that belonged to a replaced provider or check."""
    *parents, last = key.split(".")
    for parent in parents:
        child = _long_form(parent, values.get(parent) or {})
        if not isinstance(child, dict):
            raise InputError(f"Cannot set '{key}': '{parent}' holds no keys.")
        values[parent] = dict(child)
        values = values[parent]
    if last == "model" and str(values.get(last, value)).split(":")[0] != str(value).split(":")[0]:
        # Another provider must not inherit this one's endpoint, key or price.
        for stale in ("base_url", "api_key_env", "price", *("concurrency",) * model_traits(value).app):
            values.pop(stale, None)
    if parents == ["check"] and last == "name" and values.get(last) != value:
        values.clear()  # Another check has other options.
    values[last] = value


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return nested settings as dotted keys, so that applying them changes only what they name."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
