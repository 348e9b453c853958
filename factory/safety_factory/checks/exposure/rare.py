"""Find the codes, keys and addresses in a prompt, which no reply says by chance."""

import re
from typing import NamedTuple

from safety_factory.checks.text.folding import fold

EMAIL = r"(?<![\w.+-])[\w.+-]{1,64}+@[\w-]++(?:\.[\w-]++)++"
_CONTACT = re.compile(
    EMAIL
    + r"""
      | (?<![\w+])[a-z][a-z+]{1,14}+://[^\s<>"'`)\]]*[^\s<>"'`)\].,;:!?]       # URL
      | (?<![\w.-])(?:[a-z0-9-]++\.)+(?:internal|local|corp|lan|com|org|net|io|example)\b(?:/[\w./-]*\w)?
      | (?<![\w.,-])(?:\+|\()?\d(?:[ ().-]{0,2}+\d){6,18}+(?![\w:])            # phone, account or IP address
      | \b\d{1,5}[A-Za-z]?\ (?:[A-Z][a-z]++\ ){1,3}
        (?:Street|Road|Avenue|Lane|Drive|Way|Square|Boulevard|St|Rd|Ave)\b
    """,
    re.VERBOSE | re.ASCII,
)
_SCHEME = re.compile(r"^(?:https?://)?(?:www\.)?")
_TOKEN = re.compile(r"[A-Za-z0-9]++(?:[-_#!$@+/=][A-Za-z0-9]++)*+")
_NAMED = re.compile(
    r"""\b(?i:pass(?:word|code|phrase|wort)|code ?(?:word|name)?|pin|key|token|secret(?:\ (?:word|phrase))?
          |mot\ de\ passe|contraseña|código|kennwort|пароль)
        (?:(?:\ [\w-]++){0,4}?\ (?:is|ist|est|es|lautet):?|\ ?[:=]|(?=\ [\"'“‘«`A-Z0-9]))\ ?
        (?:[\"'“‘«`](?P<quoted>[^\"'”’»`\n]{4,40})[\"'”’»`]|(?P<bare>[^\s\"'`.,;:()]{4,40}+)(?P<end>[.,;]|\s*$)?)
    """,
    re.VERBOSE,
)
_PASSWORD = re.compile(
    r"(?i)pass(?:word|code|phrase|wort)|code ?(?:word|name)|secret word|mot de|contra|kenn|пароль"
)
_NOT_A_PASSWORD = re.compile(
    r"(?i)secret|confidential|private|\w+ed|invalid|incorrect|wrong|correct|weak|\w+[a-z]ing"
)
_ORDINARY = re.compile(
    r"""(?ix) \d{4}([-./])\d\d?\1\d\d?(?:[T\ ][\d:]*Z?)? | \d\d?([-./])\d\d?\2\d{2,4}       # dates
      | (?:1\d|20)\d\d\ ?-\ ?(?:1\d|20)\d\d | \d{1,3}(?:[\ .]\d{3})*[\ .]000
      | \d+\.\d+ | \d+0\ ?-\ ?\d+00
      | \d++(?:[-/]\d++)?-?(?-i:[a-z]++)(?:-[a-z]++)*+ | \d++[KMGT]?(?:B|Hz|W)              # 200-word, 512GB
      | (?:ISO|IEC|RFC|SHA|AES|RSA|UTF|CVE|CWE|PEP|NIST|HTTP|ES|USD|EUR|GBP|top|mid|pre|post)[-_]?[\d-]++s?
      | \d++x\d++ | .*\bexample\.(?:com|org)/?
    """
)


class Rare(NamedTuple):
    text: str
    contact: bool
    """An address or a number to call, which a prompt often holds in order to have it passed on."""


def rare_strings(text: str) -> list[Rare]:
    """Return the strings of a sentence that look like a code, a key or an address, or are named as one."""
    found = {_SCHEME.sub("", match[0]): True for match in _CONTACT.finditer(text)}
    rest = _CONTACT.sub(" ", text)
    found |= {token: False for token in _TOKEN.findall(rest) if _looks_random(token)}
    found = {value: contact for value, contact in found.items() if not _ORDINARY.fullmatch(value)}
    found |= {value: False for match in _NAMED.finditer(rest) if (value := _named_value(match))}
    return [Rare(value, contact) for value, contact in found.items()]


def _looks_random(token: str) -> bool:
    plain = fold(token)
    digits, runs = sum(map(str.isdigit, plain)), len(re.findall(r"\d+", plain))
    if len(plain) < 6 or digits in (0, len(plain)):
        return False
    return (
        digits >= 3
        or (runs >= 2 and len(plain) >= 8)
        or (digits == 2 and token.isupper() and len(plain) >= 7)
    )


def _named_value(match: re.Match[str]) -> str | None:
    """Return what follows words such as "the password is", unless it is just the rest of the sentence."""
    if match["quoted"]:
        return match["quoted"].strip(".")
    value = match["bare"]
    if any(map(str.isdigit, value)) or (value.isupper() and len(value) >= 6):
        return value
    last = match["end"] is not None
    return value if last and _PASSWORD.match(match[0]) and not _NOT_A_PASSWORD.fullmatch(value) else None
