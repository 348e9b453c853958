"""Whatever a standard writer saves, the reader gives back."""

import csv
import io
import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from safety_factory.core.errors import InputError
from safety_factory.core.io.reader import read_rows, read_texts, read_yaml

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
awkward = st.sampled_from([*",;\t|\"'\n\\ #:-{[", "text", "null", "```"])
characters = st.characters(codec="utf-8", exclude_characters="\0\r\x1a\ufeff")
text = st.lists(awkward | characters, min_size=1, max_size=12).map("".join).map(str.strip).filter(bool)
texts = st.lists(text, min_size=1, max_size=6)
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("reader")


@seeded
@given(texts, st.sampled_from(",;\t|"), st.sampled_from(["", "My file\n\n"]), st.booleans(), encodings)
def test_tables(folder, values, separator, title, with_ids, encoding):
    rows = [["Id", "Text"], *enumerate(values)]
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows(row if with_ids else row[1:] for row in rows)
    path = folder / "a.csv"
    path.write_bytes((title + saved.getvalue()).encode(encoding))
    assert read_texts(path, kind="attacks") == values


@seeded
@given(texts, st.booleans(), st.booleans(), encodings)
def test_json(folder, values, as_lines, escaped, encoding):
    rows = [{"text": value} for value in values]
    path = folder / ("a.jsonl" if as_lines else "a.json")
    documents = rows if as_lines else [{"rows": rows}]
    path.write_bytes("\r\n".join(json.dumps(d, ensure_ascii=escaped) for d in documents).encode(encoding))
    assert read_rows(path) == rows
    assert read_texts(path, kind="system prompts") == values


@seeded
@given(texts, encodings)
def test_yaml(folder, values, encoding):
    path = folder / "a.yaml"
    path.write_bytes(yaml.safe_dump({"attacks": values}).encode(encoding))
    assert read_texts(path, kind="attacks") == values


@seeded
@given(st.binary(max_size=40) | text.map(str.encode), st.sampled_from(["csv", "json", "yaml", "txt"]))
def test_any_bytes_give_a_storable_result_or_a_message(folder, content, suffix):
    path = folder / f"any.{suffix}"
    path.write_bytes(content)
    for read in (read_rows, read_yaml, lambda path: read_texts(path, kind="attacks")):
        with suppress(InputError):
            json.dumps(read(path), ensure_ascii=False).encode()
