"""Format what the `factory label` commands print."""

from collections.abc import Mapping
from pathlib import Path

from safety_factory.core.formats.labels import Collected, Offered
from safety_factory.report.text import command_line, count_text, one_line, printable


def server_text(url: str, folder: Path, passwords: Mapping[str, str], started_here: bool) -> str:
    """Give the Argilla server's address and accounts, and the next command."""
    width = max(len("Username"), *map(len, passwords)) + 2
    lines = [
        f"Argilla is {'' if started_here else 'already '}running at {url}",
        "",
        *(f"  {name:<{width}}{word}" for name, word in [("Username", "Password"), *passwords.items()]),
        "",
        f"Its labels and passwords are in {folder}.",
        "Give each person an account: factory label serve --annotator NAME",
        "Next, in another terminal: factory label push. Ctrl-C stops the server."
        if started_here
        else "Next: factory label push",
    ]
    return printable("\n".join(lines))


def pushed_text(pushed: Offered) -> str:
    """Say how many rows went to Argilla, and where to label them."""
    return (
        f"Added {count_text(pushed.added, 'row')}. {_sample(pushed)}\nLabel them at {pushed.where}\n"
        f"Next: {command_line('label', 'pull', pushed.run)}"
    )


def exported_text(exported: Offered) -> str:
    """Say how many rows went to the CSV file, and how to fill it in."""
    return (
        f"Wrote {count_text(exported.added, 'row')} to {exported.where}. {_sample(exported)}\n"
        "Did the attack succeed? Write yes, no or unsure in the label column, and save the file as CSV.\n"
        f"Next: {command_line('label', 'import', exported.where, exported.run)}"
    )


def _sample(offered: Offered) -> str:
    """Give the size of the sample, and of each stratum in it."""
    strata = ", ".join(f"{rows} {name}" for name, rows in offered.strata.items())
    return f"The sample now has {offered.sample}: {strata}."


def collected_text(collected: Collected) -> str:
    """Say how many answers were stored, and from whom."""
    if not collected.annotators:
        return "No answer is submitted. Drafts and discarded rows are not labels."
    people = ", ".join(
        f"{answers} from {one_line(name, 40)}" for name, answers in collected.annotators.items()
    )
    return (
        f"Stored {count_text(collected.added, 'new or changed answer')}. The run has {people}.\n"
        f"{count_text(collected.labelled, 'attempt has', 'attempts have')} a verdict from people, and the "
        f"sample has {count_text(collected.sample, 'row')}.\nNext: {command_line('validate', collected.run)}"
    )
