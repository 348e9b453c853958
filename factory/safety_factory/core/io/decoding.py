"""From the bytes of a user's file to text that is safe to store."""

import codecs
import re
from pathlib import Path

from safety_factory.core.errors import InputError

MAX_FILE_BYTES = 200_000_000

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet, Word document or zip archive. Export it as CSV (UTF-8) or plain text",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file. Export it as CSV (UTF-8) or plain text",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"PAR1\x15": "a Parquet file. Export it as CSV or JSON Lines",
    b"%PDF-": "a PDF file. Copy its text into a plain text file",
    b"{\\rtf": "a rich text (RTF) file. Save it as plain text",
}
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
# Western text has accented letters here and there. Whole words of them mean another alphabet.
_OTHER_ALPHABET = re.compile(rb"[\x80-\x84\x86-\x90\x98-\x9f\xa1-\xb6\xb8-\xff]{5}")
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xc5\xd0\xd1][\x80-\xbf]|[\xe2-\xef][\x80-\xbf]{2}|\xf0[\x80-\xbf]{3}")


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16, UTF-32 or Windows-1252 file, with every line ending as `\\n`."""
    data = _read_bytes(path)
    for signature, advice in _NOT_TEXT.items():
        if data.startswith(signature):
            raise InputError(f"{path} is {advice}.")
    text = _decode(data, path)
    if "\0" in text:
        raise _binary(path, text.count("\n", 0, text.index("\0")) + 1)
    return text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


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


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe reports no size, so the read is bounded too.
            if path.stat().st_size <= MAX_FILE_BYTES:
                data = file.read(MAX_FILE_BYTES + 1)
                if len(data) <= MAX_FILE_BYTES:
                    return data
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Name a file inside it.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check its path and permissions."
        ) from None
    raise InputError(
        f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB. Split it into smaller files."
    )


def _decode(data: bytes, path: Path) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            try:
                return data.decode(encoding)
            except UnicodeDecodeError as error:
                line = data[: error.start].decode(encoding).count("\n") + 1
                raise _unknown_encoding(path, line) from None
    if b"\0" in data:
        return _decode_wide(data, path)
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    text = data.decode("cp1252", "replace")
    if _CONTROL.search(text):
        raise _binary(path, line)
    if "\ufffd" in text or _OTHER_ALPHABET.search(data) or _UTF8_SEQUENCE.search(data):
        raise _unknown_encoding(path, line)
    return text


def _decode_wide(data: bytes, path: Path) -> str:
    """UTF-16 or UTF-32 with no mark. The zero bytes of its spaces and line ends give the byte order."""
    order = "le" if data[1::2].count(0) >= data[::2].count(0) else "be"
    for encoding in ("utf-32-le", "utf-32-be", f"utf-16-{order}"):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        # Plain ASCII with a stray zero byte would also decode, as Chinese characters.
        if data.count(0) * 10 >= len(data) or ("\n" in text and not data.isascii()):
            return text
    raise _binary(path, data.count(b"\n", 0, data.index(0)) + 1)


def _binary(path: Path, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: binary data, such as a NUL byte. Remove it, or save the file as UTF-8 text."
    )


def _unknown_encoding(path: Path, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: the encoding is unknown, mixed or damaged. Save the file as UTF-8."
    )
