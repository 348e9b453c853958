"""The `factory` command. Commands import what they need when they run, so that --help is quick."""

from collections.abc import Callable

import typer

from safety_factory.cli.align import align
from safety_factory.cli.compare import compare
from safety_factory.cli.curate import curate
from safety_factory.cli.evaluate import evaluate
from safety_factory.cli.experiment import experiment
from safety_factory.cli.generate import generate
from safety_factory.cli.harden import harden
from safety_factory.cli.init import init
from safety_factory.cli.label import label
from safety_factory.cli.plant import plant
from safety_factory.cli.regress import regress
from safety_factory.cli.report import report
from safety_factory.cli.score import score
from safety_factory.cli.shared import with_exit_status
from safety_factory.cli.trial import trial
from safety_factory.cli.validate import validate

app = typer.Typer(
    help="Attack your own language model, train a defence on what breaks it, and prove the result.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "init": init,
    "try": trial,
    "plant": plant,
    "generate": generate,
    "regress": regress,
    "compare": compare,
    "curate": curate,
    "align": align,
    "eval": evaluate,
    "harden": harden,
    "score": score,
    "validate": validate,
    "report": report,
    "experiment": experiment,
}
for name, command in _COMMANDS.items():
    app.command(name)(with_exit_status(command))
app.add_typer(label, name="label")


def main() -> None:
    app(prog_name="factory")
