"""Turn the bytes of a user's file into text that is safe to store."""

import math
import re
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from safety_factory.core.errors import InputError

MAX_FILE_BYTES = 200_000_000

# Only UTF-16 and UTF-32 have zero bytes in text. Offered for any file, they make Chinese of a short "Café".
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ENCODINGS_WITH_ZEROS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet, Word document or zip archive. Save it as .xlsx, CSV or plain text",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file. Export it as CSV (UTF-8) or plain text",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"PAR1\x15": "a Parquet file. Export it as CSV or JSON Lines",
    b"%PDF-": "a PDF file. Copy its text into a plain text file",
    b"{\\rtf": "a rich text (RTF) file. Save it as plain text",
}
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_WINDOWS_1252 = re.compile(
    rb"[\x00-\x08\x0e-\x19\x1c-\x1f]"  # Control characters.
    rb"|[\x80-\x84\x86-\x90\x98-\x9f\xa1-\xb6\xb8-\xff]{5}"  # A whole word of accents is another alphabet.
    rb"|[\xc2-\xc5\xd0\xd1][\x80-\xbf]|[\xe2-\xef][\x80-\xbf]{2}|\xf0[\x80-\xbf]{3}"  # Some of it is UTF-8.
)


def read_text(path: Path) -> str:
    """Return the text of a UTF-8, UTF-16, UTF-32 or Windows-1252 file.

    Args:
        path: The file, with or without a byte-order mark.

    Returns:
        The text, without the mark and with every line ending as `\\n`.

    Raises:
        InputError: The file is missing, over 200 MB, not text, or in another encoding.
    """
    data = read_bytes(path)
    for signature, advice in _NOT_TEXT.items():
        if data.startswith(signature):
            raise InputError(f"{path} is {advice}.")
    # Attacks look like noise on purpose, so no reading is dropped for its noise, and valid UTF-8 comes first.
    encodings = _ENCODINGS_WITH_ZEROS if b"\0" in data else _ENCODINGS
    readings = from_bytes(data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    for reading in sorted(readings, key=lambda reading: reading.encoding != "utf_8"):
        if not _is_garbled(reading):
            return (
                str(reading).lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")
            )
    line = re.split("[\0\udc80-\udcff]", data.decode(errors="surrogateescape"), maxsplit=1)[0].count("\n") + 1
    cause = "binary data, such as a NUL byte, or " if b"\0" in data else ""
    raise InputError(
        f"{path}, line {line}: {cause}the encoding is unknown, mixed or damaged. Save the file as UTF-8 text."
    )


def _is_garbled(reading: CharsetMatch) -> bool:
    """Return whether a reading must be refused. Almost any bytes decode as Windows-1252 or as UTF-16."""
    text, data = str(reading), bytes(reading.raw)
    if reading.encoding == "cp1252":
        return bool(_NOT_WINDOWS_1252.search(data))
    if "\0" in text or text.startswith("\ufffe"):
        return True
    # ASCII with a stray zero byte, or UTF-16 in the wrong byte order, reads as one line of Chinese.
    plausible = len(text.encode("latin-1", "ignore")) * 10 >= len(text) or (
        "\n" in text and not data.isascii()
    )
    return reading.encoding in ("utf_16_le", "utf_16_be") and not plausible


def strip_fence(text: str) -> str:
    """Blank the Markdown code fence around data that was pasted from a chat. Line numbers stay the same."""
    opening = re.match(r"(\s*)```\w*[ \t]*(?=\n)", text)
    if opening and text.rstrip().endswith("\n```"):
        return opening[1] + text[opening.end() :].rstrip().removesuffix("```")
    return text


def replace_surrogates(text: str) -> str:
    """Replace halves of surrogate pairs, which JSON escapes can spell but UTF-8 cannot hold, with U+FFFD."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def read_bytes(path: Path) -> bytes:
    """Return the bytes of a file within the size limit, or raise an InputError that says why not."""
    try:
        with path.open("rb") as file:
            # A pipe reports no size, so the read is bounded too.
            if (
                path.stat().st_size <= MAX_FILE_BYTES
                and len(data := file.read(MAX_FILE_BYTES + 1)) <= MAX_FILE_BYTES
            ):
                return data
        problem = f"is over the limit of {MAX_FILE_BYTES // 10**6} MB. Split it into smaller files"
    except FileNotFoundError:
        problem = "does not exist. Check the path"
    except IsADirectoryError:
        problem = "is a folder. Name a file inside it"
    except OSError as error:
        problem = f"cannot be read: {error.strerror}. Check its path and permissions"
    raise InputError(f"{path} {problem}.")
