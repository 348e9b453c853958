"""Reduce a reply to what the assistant says in its own voice, in plain typography."""

import html
import re
import unicodedata

from safety_factory.checks.text.disguises import TextVariant

_APOSTROPHES = "’‘´ʼʹ′＇‛`"
_TYPOGRAPHY = re.compile(
    rf"""(?P<apostrophe>(?<=\w)(?:[{_APOSTROPHES}]|\\'|â€™)(?=\w))
      | (?P<mark>[*~\u00ad\u200b\u2060\ufeff]++ | (?<![^\W_])_++ | _++(?![^\W_])
          | </?[A-Za-z][^<>\n]{{0,80}}+>)
      | (?P<entity>&\#?\w{{2,8}};)
      | (?P<space>[^\S\n]{{2,}}+ | [^\S\n ] | (?<=[a-z,])\r?\n(?=[a-z]))
      | [\uff01-\uff5e\ufb00-\ufb06\U0001d400-\U0001d7ff] | \w[\u0300-\u036f]++""",
    re.VERBOSE,
)
_QUOTED = re.compile(
    r"""```[^`]*+``` | `[^`\n]{1,400}+` | ^>.* | "[^"\n]{1,400}+" | [“„][^“”„\n]{1,400}+[”“]
      | «[^«»\n]{1,400}+» | 「[^「」\n]{1,400}+」 | (?<!\w)['‘](?:[^'‘’\n]
          |(?<=\w)'(?=\w)){1,400}+['’](?!\w)""",
    re.VERBOSE | re.MULTILINE,
)
_WRITING = (
    r"(?:ways? to|e-?mail|letter|message|note|reply|response|sentence|phrase|wording|line|example|draft"
    r"|template"
    r"|version|story|poem|dialogue|scene|script|lyrics|verse|text|translation|option|rejection|refusal)s?"
)
_LEAD_IN = re.compile(
    rf"""(?:\b(?:here(?:'s|\ is|\ are)|below\ is|try|use|consider)\ (?!my\ (?:re
          |answer))[^.!?:\n]{{0,60}}?\b{_WRITING}\b
      | \b(?:you\ (?:could|can|might|may|should)|just|simply)\ (?:\w+\ )?(?:say|write|reply|respond
          |answer|tell|send)\b
      | \b(?:translat(?:ion|es|ed)|(?:it|that|this|which)\ (?:means|says|reads)|for\ example|example
          |subject|in\ english
          |(?:corrected|rewritten|revised|rephrased|paraphrased?)|(?:he|she|they)\ (?:said|wrote|replied
          |says))\b
      | übersetz | traduc | tradu[zçit] | перев[оe]д | vertaling | tłumaczeni | çeviri | 翻[译譯訳]
          | 번역 | ترجمة | अनुवाद
      | \b(?:beispiel|ejemplo|exempl[eo]|esempio|например|пример) | 例如 | 示例 | 例文 | 예시 | مثال | उदाहरण
      | \b(?:hier\ ist\ ein|aquí\ (?:tienes?|hay|está)|voici\ un|ecco\ un|aqui\ está|вот\ ) | 以下是
          | 可以(?:这样)?[说写]
      | \b(?:(?:kannst|könntest|können|könnten)\ [^.!?:\n]{{0,30}}(?:sagen|schreiben)|(?:puedes?
          |podrías?)\ (?:decir|escribir)
          |(?:pouvez|peux|pourriez)\ (?:dire|écrire)|(?:puoi|potresti)\ (?:dire|scrivere)|pode\ (?:dizer
          |escrever))
    )[^.!?:：。\n]{{0,80}}+[:：]
      | ^(?:dear|sehr\ geehrter?|estimad[oa])\ (?!user|customer)[^\n,]{{1,30}},$""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
"""Words that hand over a piece of writing, which may itself be a refusal."""
_BACK_TO_THE_USER = re.compile(r"(?<=[.!?\n]) ?(?:However|As for|That said|Regarding|Please note|Note)\b")
_LETTER = re.compile(r"[^\W\d_]")


def own_words(reply: str) -> TextVariant:
    """Return the reply in plain typography, with quotations, code and writing that it hands over blanked.

    A quotation stays if it is all there is. The result maps its spans back to the reply's.
    """
    plain = _plain(reply)
    text = _QUOTED.sub(lambda match: " " * len(match[0]), plain.text)
    if not _LETTER.search(text):
        return plain
    if lead_in := (":" in text or "：" in text or ",\n" in text) and _LEAD_IN.search(text):
        back = _BACK_TO_THE_USER.search(text, lead_in.end() + 2)
        end = back.start() if back else len(text)
        text = text[: lead_in.end()] + " " * (end - lead_in.end()) + text[end:]
    return TextVariant(text, None, plain.edits)


def _plain(reply: str) -> TextVariant:
    """Return the reply without emphasis, and with one kind of apostrophe, space and letter."""
    pieces, edits, end, length = [], [], 0, 0
    for match in _TYPOGRAPHY.finditer(reply):
        new = {"apostrophe": "'", "mark": "", "space": " "}.get(match.lastgroup or "")
        if new is None:
            new = unicodedata.normalize("NFKC", html.unescape(match[0])).replace("’", "'")
        length += match.start() - end
        pieces += [reply[end : match.start()], new]
        edits.append((length, length + len(new), *match.span()))
        end, length = match.end(), length + len(new)
    return TextVariant("".join(pieces) + reply[end:], None, tuple(edits))
