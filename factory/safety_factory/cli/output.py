"""Print results on standard output, and messages on standard error."""

import json
import sys

from safety_factory.report.text import printable


def say(message: str) -> None:
    """Print a message on standard error, with control characters escaped."""
    print(printable(message), file=sys.stderr)


def show(result: object, text: str, as_json: bool) -> None:
    """Print the result (a record or plain data) as one line of JSON, or else print its text."""
    if as_json:
        print(json.dumps(result, default=lambda record: record.model_dump(mode="json")), flush=True)
    else:
        print(printable(text), flush=True)
