"""The manual agrees with the code, and its links lead somewhere."""

import re
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from docs import generate

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FOLDERS = ("data", "docs", "eval", "examples", "factory", "recipes", "tests")
MARKDOWN = sorted([*ROOT.glob("*.md"), *(page for name in FOLDERS for page in (ROOT / name).rglob("*.md"))])
COMMANDS = dict(generate.commands())


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def tokens(page):
    for token in MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8")):
        yield token
        yield from token.children or ()


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    found = list(tokens(page))
    headings = [found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in filter(None, (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))):
        address = urlsplit(link)
        target = page.parent / unquote(address.path) if address.path else page
        if address.scheme:
            continue
        if not target.exists() or (address.fragment and address.fragment not in anchors(target)):
            broken.append(link)
    return broken


def command_lines(page):
    """The words of each `factory ...` line in a page's code."""
    for token in tokens(page):
        if token.type == "code_inline" or (token.type == "fence" and token.info in ("sh", "yaml")):
            code = token.content.replace("\\\n", " ")
            for line in re.findall(r"(?:(?<![\w/.-])|-m safety_)(factory [a-z][^&\n]*)", code):
                yield shlex.split(line, comments=True)


def unknown_words(words):
    name = next((name for name in COMMANDS if name.split() == words[: len(name.split())]), None)
    if name is None:
        is_group = any(name.startswith(" ".join(words) + " ") for name in COMMANDS)
        return [] if is_group else [" ".join(words)]
    flags = {flag for option in COMMANDS[name].params for flag in (*option.opts, *option.secondary_opts)}
    return [word for word in words if word.startswith("--") and word.split("=")[0] not in {*flags, "--help"}]


@pytest.mark.parametrize("file", generate.PAGES)
def test_generated_pages_are_current(file):
    written = (ROOT / "docs/reference" / file).read_text(encoding="utf-8")
    assert written == generate.PAGES[file](), "Run `make docs`."


@pytest.mark.parametrize("block", generate.BLOCKS)
def test_every_key_has_a_description(block):
    assert block.model_fields.keys() - generate.descriptions(block).keys() == set()


@pytest.mark.parametrize("page", MARKDOWN, ids=name_of)
def test_no_link_is_broken(page):
    assert broken_links(page) == []


@pytest.mark.parametrize("page", MANUAL, ids=name_of)
def test_commands_and_flags_exist(page):
    assert [word for words in command_lines(page) for word in unknown_words(words)] == []


def test_mistakes_in_a_page_are_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `title`\n\n[a](#a-title) [b](#other) ![c](gone.png) `factory label burn`\n\n"
        "```sh\nfactory eval --json && factory generate \\\n  --speed 2  # --comment\n```\n"
    )
    assert broken_links(page) == ["#other", "gone.png"]
    assert [unknown_words(words) for words in command_lines(page)] == [
        ["factory label burn"],
        [],
        ["--speed"],
    ]
