"""Split a copied command into its words, as bash or Windows' cmd would, without running any of it.

`shlex` knows neither bash's `$'...'` nor cmd's carets, and browsers write both.
"""

import re

_BASH = re.compile(
    r"""(?P<joined>\\[ \t]*\n) | (?P<space>\s+) | (?P<comment>(?<!\S)\#[^\n]*)
      | \$'(?P<ansi>(?:[^'\\]++|\\.)*+)' | '(?P<single>[^']*+)' | "(?P<double>(?:[^"\\]++|\\.)*+)"
      | \\(?P<escaped>.) | (?P<operator>[;|<>]|&(?=[\s&]|$)|(?<=\s)&) | (?P<plain>[^\s'"\\$`;|<>&]+|&)
      | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_ANSI = re.compile(
    r"(?:\\(?:x[0-9a-f]{1,2}|[0-7]{1,3}))+|\\(?-i:u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|.)", re.I | re.S
)
_LETTERS = dict(zip("abefnrtv\\'\"?", "\a\b\x1b\f\n\r\t\v\\'\"?", strict=True))
_CMD = re.compile(
    r"""(?P<joined>\^[ \t]*\n(?!\n)) | \^\n?(?P<escaped>.) | (?P<pair>\\[\\"]) | (?P<plain>[^^\\"\s&|]+|.)""",
    re.VERBOSE | re.DOTALL,
)
_WINDOWS = re.compile(
    r'\\(?P<escaped>[\\"`$])|(?P<twice>""(?!\s|$))|(?P<quote>")|(?P<space>\s)|[^\\"\s]+|.', re.S
)
_ONE_COMMAND = "it holds more than one command. Copy the one request that sends your message"
_EXPANSION = (
    "it holds a shell variable or command, which is never expanded. Copy the request from the browser"
)
_OPEN_QUOTE = "a quote is never closed, so the copy may be incomplete. Copy the request again"


def split(command: str) -> list[str]:
    """Return the words of one command. Raises a ValueError that quotes none of it, as it holds keys."""
    command = command.strip().removesuffix(";")
    is_cmd = re.match(r"""[^'"]*(?:\^"|"[^'\n]*" *\^[ \t]*\n|\^[ \t]*\n)""", command)
    # Firefox once wrote one line for cmd, with every quote inside a word doubled.
    is_cmd = is_cmd or re.match(r"""[^']*?[{\[]""\w""", command)
    return _cmd_words(command) if is_cmd else _bash_words(command)


def _bash_words(command: str) -> list[str]:
    words: list[list[str]] = [[]]
    for token in _BASH.finditer(command):
        kind = str(token.lastgroup)
        text = token[kind]
        if kind == "operator":
            raise ValueError(_ONE_COMMAND)
        if kind == "other":
            raise ValueError(
                _EXPANSION if text in "$`" and command[token.end() :][:1] != "'" else _OPEN_QUOTE
            )
        if kind == "space":
            words.append([])
        elif kind == "ansi":
            pairs = _ANSI.sub(_unescaped, text)  # A character past U+FFFF is written as two escapes.
            words[-1].append(pairs.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
        elif kind == "double":
            if re.search(r"\$[\w({]|`", re.sub(r"\\.", "", text)):
                raise ValueError(_EXPANSION)
            words[-1].append(re.sub(r'\\([\\"$`])|\\\n', r"\1", text))
        elif kind not in ("joined", "comment"):
            words[-1].append(text)
    return ["".join(pieces) for pieces in words if pieces]


def _unescaped(escape: re.Match[str]) -> str:
    """Return what an escape in `$'...'` stands for."""
    text = escape[0][1:]
    if text[0] in "uU" and text[1:]:
        return chr(min(int(text[1:], 16), 0x10FFFF))
    if not (text[0] in "01234567" or text[1:]):
        return _LETTERS.get(text, escape[0])
    data = bytes((int(code[1:], 16) if code[0] in "xX" else int(code, 8)) % 256 for code in text.split("\\"))
    try:
        return data.decode()
    except UnicodeDecodeError:  # Firefox and Safari write é as \xe9.
        return data.decode("latin-1")


def _cmd_words(command: str) -> list[str]:
    """Undo cmd's carets, and then the quoting of a Windows program's arguments."""
    line = "".join(token[str(token.lastgroup)] for token in _CMD.finditer(command) if not token["joined"])
    words: list[list[str]] = [[]]
    quoted = False
    for token in _WINDOWS.finditer(line):
        if token["quote"] or (token["twice"] and not quoted):
            quoted ^= bool(token["quote"])
            words[-1].append("")
        elif token["space"] and not quoted:
            words.append([])
        elif not quoted and token[0] in ("&", "&&", "|"):
            raise ValueError(_ONE_COMMAND)
        else:
            words[-1].append('"' if token["twice"] else token["escaped"] or token[0])
    if quoted:
        raise ValueError(_OPEN_QUOTE)
    return ["".join(pieces) for pieces in words if pieces]
