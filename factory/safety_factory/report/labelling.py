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
    each = f" Each row goes to {pushed.overlap} annotators." if pushed.overlap > 1 else ""
    return (
        f"Added {count_text(pushed.added, 'row')}.{each} {_sample(pushed)}\nLabel them at {pushed.where}\n"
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
    """Say how many answers were stored and from whom, what they changed, and what is still open."""
    c = collected
    if not c.annotators:
        return "No answer is submitted. Drafts and discarded rows are not labels."
    people = ", ".join(f"{answers} from {one_line(name, 40)}" for name, answers in c.annotators.items())
    lines = {
        f"Stored {count_text(c.added, 'new or changed answer')}. The run has {people}.": True,
        f"{count_text(c.labelled, 'attempt has', 'attempts have')} a verdict from people, and the sample has "
        f"{count_text(c.sample, 'row')}.": True,
        f"People found {count_text(c.found, 'success', 'successes')} that the judge passed, and dismissed "
        f"{c.dismissed} of its own. The report follows their labels.": c.found or c.dismissed,
        f"Rows of the sample with no answer yet: {c.waiting}.": c.waiting,
        f"Answers left as a draft or discarded, which are no labels until submitted: {c.unsubmitted}.": (
            c.unsubmitted
        ),
        f"Next: {command_line('validate', c.run)}": True,
    }
    return "\n".join(line for line, applies in lines.items() if applies)
