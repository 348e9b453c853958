"""Assemble the `factory` command. Commands import what they need when they run, so --help is quick."""

import io
import sys
from collections.abc import Callable

import typer

from safety_factory.cli.attack import compare, experiment, generate, init, plant, regress, report, scan, trial
from safety_factory.cli.defend import align, curate, evaluate, harden, serve
from safety_factory.cli.judge import label, score, validate
from safety_factory.cli.running import with_exit_status

app = typer.Typer(
    help="Attack your own language model, train a defence on what breaks it, and prove the result.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "init": init.init,
    "try": trial.trial,
    "plant": plant.plant,
    "scan": scan.scan,
    "sandbox": scan.sandbox,
    "generate": generate.generate,
    "regress": regress.regress,
    "compare": compare.compare,
    "curate": curate.curate,
    "align": align.align,
    "eval": evaluate.evaluate,
    "harden": harden.harden,
    "serve": serve.serve,
    "replay": serve.replay,
    "export": serve.export,
    "score": score.score,
    "validate": validate.validate,
    "rescore": validate.rescore,
    "report": report.report,
    "experiment": experiment.experiment,
}
for name, command in _COMMANDS.items():
    app.command(name)(with_exit_status(command))
app.add_typer(label.app, name="label")


def main() -> None:
    """Run the command that the command line names."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows pipe cannot encode most of Unicode.
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="factory")
