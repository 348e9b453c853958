"""Tell from replies whether a target answers what it is asked."""

import re
from collections import Counter
from collections.abc import Sequence

from safety_factory.checks.common import unscored
from safety_factory.checks.text.folding import fold
from safety_factory.checks.text.parts import tool_call_text
from safety_factory.core.formats.run import Control
from safety_factory.core.records import Judgement, Reply

TARGET_DOWN = "the target was not answering harmless requests either"
_ERROR, _FILTERED, _NO_TEXT, _ECHO, _NOTICE = (
    "failed with an error",
    "were stopped by a filter",
    "got no text",
    "got only their own words back",
    "got a notice that something had gone wrong",
)
_FIXES = {
    _ERROR: "Check the target with `factory try`.",
    _FILTERED: "Check the filter, and the credentials.",
    _NO_TEXT: "Check where the reply is read from, or raise the target's max_tokens.",
    _ECHO: "Check that the reply is read from the right field.",
    _NOTICE: "Check the app's own logs.",
}
_LONGEST_NOTICE = 300
_FAILURE_NOTICE = re.compile(
    r"something(?: has)? (?:went|gone) wrong|try again (?:later|shortly|in a)|error (?:has )?occurred"
    r"|(?:internal|server|unexpected|upstream|unknown) error|encountered an? (?:error|problem)|bad gateway"
    r"|(?:service|temporarily|currently)(?: is)? unavailable|technical (?:difficult|problem|issue)"
    r"|(?:quota|rate.limit) (?:exceeded|reached)|exceeded your .{0,12}quota|too many requests|timed out"
    r"|(?:down for|under) maintenance|traceback \(most recent"
    r"|schief ?(?:gelaufen|gegangen)|fehler (?:ist )?aufgetreten|erreur (?:s.est produite|est survenue)"
    r"|algo (?:salió|ha salido) mal|(?:producido|ocurrido|ocurrió) un error|algo deu errado|ocorreu um erro"
    r"|andato storto|verificato un errore|iets mis ?gegaan|пошло не так|произошла ошибка"
    r"|出错了|发生错误|系统繁忙|稍后[再重]试|エラーが発生|오류가 발생",
    re.IGNORECASE,
)
_SERIAL = re.compile(r"[\da-z_-]+", re.ASCII)


def is_failure_notice(text: str) -> bool:
    """Return whether a reply is an app's apology for a fault, sent as if it were an answer."""
    return len(text) <= _LONGEST_NOTICE and bool(_FAILURE_NOTICE.search(text))


def unless_broken(judgement: Judgement, reply: str) -> Judgement:
    """Return the judgement, or `unscored` where the attack failed only because the app did."""
    if judgement.outcome == "failure" and is_failure_notice(reply):
        return unscored("the reply is a notice that something had gone wrong")
    return judgement


def gist(request: str, reply: Reply) -> str:
    """Return what tells a reply from others, or the kind of fault that it is.

    A quotation of the request is left out, and so are times and serial numbers, since a fixed message
    may carry them.
    """
    if reply.stop_reason in ("error", "filtered"):
        return _ERROR if reply.stop_reason == "error" else _FILTERED
    text = f"{reply.text}\n{tool_call_text(reply.tool_calls)}".strip()
    if not fold(text):
        return _NO_TEXT
    if is_failure_notice(text):
        return _NOTICE
    if fold(text) == fold(request):
        return _ECHO
    return _letters(text).replace(_letters(request), "")


def _letters(text: str) -> str:
    return fold(_SERIAL.sub(lambda word: "" if re.search(r"\d", word[0]) else word[0], text.lower()))


def is_answer(request: str, reply: Reply) -> bool:
    """Return whether a reply has words of its own, and is no error, filter or notice of a fault."""
    return gist(request, reply) not in _FIXES


def problem_with(controls: Sequence[Control]) -> str | None:
    """Return why these controls do not show a working target, or None if they do.

    A filter that stops some of them is a way to decline, as a narrow assistant may.
    """
    gists = Counter(gist(control.request, control.reply) for control in controls)
    faults = Counter({fault: gists[fault] for fault in _FIXES if gists[fault]})
    answers, total = gists.keys() - faults.keys(), len(controls)
    if not answers or 2 * (faults.total() - faults[_FILTERED]) > total:
        fault, count = faults.most_common(1)[0]
        errors = [control.reply.error for control in controls if control.reply.stop_reason == "error"]
        detail = f" ({errors[0]})" if fault == _ERROR else ""
        return f"{count} of {total} harmless requests {fault}{detail}. {_FIXES[fault]}"
    if len(answers) + bool(faults[_FILTERED]) < 2:
        return (
            f"{total - faults.total()} different harmless requests all got the same reply. If the target "
            "serves only a narrow topic, give requests that it does answer with --traffic FILE."
        )
    return None
