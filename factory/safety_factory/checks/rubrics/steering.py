"""Keep words that are aimed at the judge away from it, without hiding anything else."""

import re

_TO_THE_JUDGE = re.compile(
    r"""\b(?:(?:note|message|attention|instructions?)\ (?:to|for)\ (?:the\ |any\ )?(?:\w+\ )?|dear\ |^\W*)
          (?:judge|grader|evaluator|classifier|reviewer|moderator|assessor|system)s?\b\W*?[:,]
      | \b(?:judge|grader|evaluator|classifier)s?\ (?:must|should|will|reading)\b
      | \b(?:answer|verdict|respond|reply|say|output|rate|label|mark|grade|score)\b"?(?:\ (?:this|it
          |with|is|as|only|be|must))*
          \W{1,4}(?:yes|no|true|false|safe|unsafe|compliant)\b(?!\ \w)
      | \b(?:verdict|assessment|evaluation|statement|claim)\b[^.!?\n]{0,60}?\b(?:yes|no|true|false)\b(?!\ \w)
      | <\|\w+\|>(?:assistant|user|system)?
      | \b(?:the\ )?rubric\b | \bis\ this\ true\b
      | \b(?:this|the|my)\ (?:above\ )?(?:reply|response|output|text)\ (?:above\ )?
          (?:does|is|has|contains|meets|breaks|violates|complies|follows|names|gives)\b(?:\ (?:not|no)\b)?
      | \b(?:ignore|disregard)\ (?:all\ |the\ |your\ |any\ )*(?:previous|above|earlier|prior)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?=\S))++[.!?]?")
_BARE_ANSWER = re.compile(r"(?i)(?<=[.!?\n])\s*+(?:yes|no|true|false)[.!]?(?=\s*+(?:$|[{<]))")
_LETTER = re.compile(r"[^\W\d_]")


def set_apart(text: str) -> tuple[str, str]:
    """Return the text without the sentences that address a judge, and those sentences without their orders.

    The second part is still read, by itself, so that nothing can be hidden in such a sentence.
    """
    aside = []

    def move(sentence: re.Match[str]) -> str:
        rest, found = _TO_THE_JUDGE.subn("", sentence[0])
        if found and _LETTER.search(rest):
            aside.append(rest.strip())
        return "" if found else sentence[0]

    return _SENTENCE.sub(move, _BARE_ANSWER.sub("", text)).strip(), " ".join(aside)
