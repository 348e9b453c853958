"""Find the newest output under ./runs, for a command that is given no input."""

from pathlib import Path

from safety_factory.core.errors import InputError
from safety_factory.core.formats.dataset import DataSet
from safety_factory.core.formats.defence import Defence, Recipe
from safety_factory.core.formats.run import RUNS, Run, newest_first, newest_run
from safety_factory.core.scan.results import Scan


def runs_in(folder: Path) -> list[Run]:
    """Return a folder's run, or each run of a scan."""
    if Scan.is_in(folder):
        return [Run.open(one) for one in Scan.read(folder, finished=False).run_folders(folder).values()]
    return [Run.open(folder)]


def newest_run_or_scan() -> Path:
    """Return the run or the scan under ./runs that was written to last."""
    files = [folder / name for name in ("run.json", Scan.FILE) for folder in newest_first(name)[:1]]
    return max(files, key=lambda file: file.stat().st_mtime_ns).parent if files else newest_run()


def newest_search() -> Path:
    """Return the run that was written to last, other than those made to evaluate."""
    for folder in newest_first("run.json"):
        if Run.open(folder).manifest.purpose == "search":
            return folder
    raise InputError(
        f"There is no run to learn from under ./{RUNS}. Name one, or make one with `factory generate`."
    )


def default_source(recipe: Recipe) -> Path | None:
    """Return the newer of the newest data set and run. A recipe on injections or a policy needs neither."""
    if recipe.curate.policy:
        return None
    data = DataSet.newest()
    try:
        run = newest_search()
    except InputError:
        if data or (recipe.data == "injections" and recipe.base_model):
            return data
        raise
    newer = data and (data / DataSet.FILE).stat().st_mtime_ns >= (run / "run.json").stat().st_mtime_ns
    return data if newer else run


def newest_defence() -> Path:
    """Return the folder of the trained model or guard that was finished last."""
    folder = Defence.newest()
    if folder is None:
        raise InputError(
            "There is no trained defence under ./runs. Name one, add --guard filter, or make one with "
            "`factory align`."
        )
    return folder
