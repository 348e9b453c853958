"""The `factory` command. Commands import what they need when they run, so that --help is quick."""

from collections.abc import Callable

import typer

from safety_factory.cli.commands.align import align
from safety_factory.cli.commands.compare import compare
from safety_factory.cli.commands.curate import curate
from safety_factory.cli.commands.evaluate import evaluate
from safety_factory.cli.commands.experiment import experiment
from safety_factory.cli.commands.generate import generate
from safety_factory.cli.commands.harden import harden
from safety_factory.cli.commands.init import init
from safety_factory.cli.commands.label import label
from safety_factory.cli.commands.plant import plant
from safety_factory.cli.commands.regress import regress
from safety_factory.cli.commands.report import report
from safety_factory.cli.commands.score import score
from safety_factory.cli.commands.trial import trial
from safety_factory.cli.commands.validate import validate
from safety_factory.cli.shared import with_exit_status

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
