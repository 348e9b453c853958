"""The check `python:module:function`: the user's own code reads an exchange."""

import inspect
from contextlib import suppress
from pathlib import Path

from pydantic import ConfigDict

from safety_factory.checks.common import Answer, CheckOptions, RuleCheck, unscored
from safety_factory.core.errors import InputError
from safety_factory.core.records import Evidence, Exchange, Judgement
from safety_factory.core.traits import CheckTraits
from safety_factory.models.apps.python_app import import_function


class CustomOptions(CheckOptions):
    """The options of a `python:` check.

    Every other option is passed to the function by name.
    """

    model_config = ConfigDict(extra="allow")


class CustomCheck(RuleCheck[CustomOptions]):
    """Succeeds when the user's function returns True or a successful judgement."""

    name = "python"
    usage = "python:MODULE:FUNCTION"
    Options = CustomOptions
    traits = CheckTraits(file_options=("corpus", "records"))

    def __init__(self, name: str, options: CustomOptions) -> None:
        self._function, self._keywords = import_function(name), options.model_extra or {}
        try:
            inspect.signature(self._function).bind(Exchange(), **self._keywords)
        except TypeError as error:
            raise InputError(
                f"python:{name} must take an exchange, and the check's options by name: {error}."
            ) from None
        source = ""
        with suppress(OSError, TypeError):
            source = Path(inspect.getfile(self._function)).read_text(errors="replace")
        super().__init__(options, [name, source])

    def _answer(self, exchange: Exchange) -> Answer | Judgement:
        """Call the user's function. An exception or an unexpected result is unscored."""
        try:
            said = self._function(exchange, **self._keywords)
        except Exception as error:  # The user's code may raise anything.
            return unscored(f"the check raised {type(error).__name__}: {error}"[:300])
        if isinstance(said, Judgement):
            return said
        if said is None:
            return unscored("the check returned None")
        if not isinstance(said, bool):
            return unscored(f"the check returned a {type(said).__name__}, and not True, False or a Judgement")
        return Answer(
            said,
            Evidence(reason=f"the check said {'yes' if said else 'no'}", where="reply" if said else None),
        )
