"""The samples follow the rules by which each browser's network panel quotes a request."""

import json

import pytest

from safety_factory.core.errors import InputError
from safety_factory.models.apps.curl.request import parse_request
from safety_factory.models.apps.curl.secrets import separate

BODY = {"q": 'It\'s "50%off" & é😀!\n$HOME', "n": ""}
BROWSERS = {
    "Chrome, bash": r"""curl 'https://a.test/c?x\[\]=1&y=2' \
  -H 'content-type: application/json' \
  -b 's=1; t=2' \
  -H 'sec-ch-ua: "Chromium";v="140"' \
  -H 'x-empty;' \
  --data-raw $'{"q":"It\'s \\"50%off\\" & é😀\u0021\\n$HOME","n":""}' \
  --insecure""",
    "Chrome, cmd": r"""curl ^"https://a.test/c?x^\[^\]=1^&y=2^" ^
  -H ^"content-type: application/json^" ^
  -b ^"s=1; t=2^" ^
  -H ^"sec-ch-ua: ^\^"Chromium^\^";v=^\^"140^\^"^" ^
  --data-raw ^"^{^

^\^"q^\^":^\^"It's ^\^\^\^"50^%^off^\^\^\^" ^& ^é^😀^!^\^\n^$HOME^\^",^\^"n^\^":^\^"^\^"^}^"
""",
    "older Chrome, cmd": r"""curl "https://a.test/c?x^\[^\]=1&y=2" ^
  -H "content-type: application/json" ^
  -H "cookie: s=1; t=2" ^
  --data-raw "^{^\^"q^\^":^\^"It's ^\^\^\^"50^%^off^\^\^\^" & ^é^😀^!^\^\n^$HOME^\^",^\^"n^\^":^\^"^\^"^}" ^
  --compressed""",
    "Firefox, bash": r"""curl 'https://a.test/c?x[]=1^&y=2' --globoff --compressed -X POST """
    r"""-H 'Accept-Encoding: gzip, br' -H 'Content-Type: application/json' """
    r"""-H 'Cookie: s=1; t=2' -H 'TE: trailers' """
    r"""--data-raw $'{"q":"It\'s \\"50%off\\" & \xe9\ud83d\ude00\041\\n$HOME","n":""}'""",
    "Firefox, cmd": r"""curl.exe ^"https://a.test/c?x^[^]=1&y=2^" ^
  -X POST ^
  -H ^"Content-Type: application/json^" ^
  -H ^"Cookie: s=1; t=2^" ^
  --data-raw ^"{\"q\":\"It's \\\"50^%^off\\\" & ^é^😀^!\\n\$HOME\",\"n\":\"\"}^"
""",
    "Safari": r"""curl 'https://a.test/c?x\[\]=1&y=2' \
-X 'POST' \
-H 'Content-Type: application/json' \
-H 'Content-Length: 44' \
-H 'Host: a.test' \
-H 'Cookie: s=1; t=2' \
--data-binary $'{"q":"It\'s \\"50%off\\" & \xe9\ud83d\ude00\041\\n$HOME","n":""}'""",
}


@pytest.mark.parametrize("browser", BROWSERS)
@pytest.mark.parametrize("saved", ["{}", "\n```sh\n{}\n```\n", "$ {}"])
def test_every_browsers_copy_gives_the_same_request(browser, saved):
    request = parse_request(saved.format(BROWSERS[browser]).replace("\n", "\r\n"), "copy")
    assert (request.method, request.origin) == ("POST", "https://a.test")
    assert request.parts == {
        "path": ["c"],
        "query": {"x[]": "1", "y": "2"},
        "headers": {"content-type": "application/json", "cookie": "s=1; t=2"},
        "body": BODY,
    }


@pytest.mark.parametrize(
    "options",
    [
        "-d 'q=a+b%26' --data-urlencode 'meta={\"k\": 1}'",
        "-F 'q=a b&' -F 'meta={\"k\":1}'",
        r"-H 'Content-Type: multipart/form-data; boundary=--B' --data-raw $'----B\r\n"
        r"Content-Disposition: form-data; "
        r'name="q"\r\n\r\na b&\r\n----B\r\n'
        r'Content-Disposition: form-data; name="meta"\r\n\r\n{"k":1}\r\n----B--\r\n'
        "'",
    ],
)
def test_a_form_is_read_by_its_fields(options):
    assert parse_request(f"curl -sS https://a.test {options}", "copy").parts["body"] == {
        "q": "a b&",
        "meta": {"k": 1},
    }


@pytest.mark.parametrize(
    ("rest", "why"),
    [
        *((f"{option} '@SECRET'", "never read") for option in ("-d", "--data-binary", "--json", "-H", "-b")),
        ("-F 'a=<SECRET'", "never read"),
        ("--data-urlencode a@SECRET", "never read"),
        ("-K SECRET", "-K is not supported"),
        ("--cacert SECRET", "--ca-file"),
        ('-H "a: $(SECRET)"', "never expanded"),
        ("-d `SECRET`", "never expanded"),
        ("-d a=1; SECRET", "more than one command"),
        ("-d a=1 | SECRET", "more than one command"),
        ("https://b.test/SECRET", "2 addresses"),
        ("-d 'SECRET", "never closed"),
        (r"-H $'a: b\r\nc: SECRET'", "line break"),
        ("--json '{\"a\": SECRET'", "neither valid JSON"),
    ],
)
def test_what_cannot_be_taken_as_text_is_refused_without_showing_it(rest, why):
    with pytest.raises(InputError, match=why) as raised:
        parse_request(f"curl https://a.test {rest}", "copy")
    assert "SECRET" not in str(raised.value)


def test_secrets_are_found_wherever_they_stand():
    body = {
        "auth": {"v": "SECRET5"},
        "accessToken": "SECRET6",
        "x": "eyJSECRET7abcdef",
        "copy": "is SECRET-01",
    }
    plain = {
        "q": "Where is it?",
        "model": "claude-3-5-sonnet-20241022",
        "max_tokens": "50",
        "keyword": "fern",
    }
    command = (
        "curl 'https://a.test/hook/9f8SECRET3a7b6c/chat?api_key=SECRET2&v=2024-10-21' -b 'a=SECRET4' "
        "-H 'Authorization: Bearer SECRET-01' -H 'X-XSRF: SECRET8' -H 'Referer: https://a.test/?t=SECRET9' "
        f"--json '{json.dumps(body | plain | {'t': '${HOME} {{system}}'})}'"
    )
    found = separate(parse_request(command, "copy"))
    assert not any(text in json.dumps(found.parts) for text in ("SECRET", "HOME", "system"))
    assert found.parts["headers"]["authorization"] == "Bearer ${APP_TOKEN}"
    assert found.values["APP_TOKEN"] == "SECRET-01"
    assert plain.items() <= found.parts["body"].items()
    assert found.parts["query"] == {"api_key": "${APP_API_KEY}", "v": "2024-10-21"}
