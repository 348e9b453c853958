import pytest

from safety_factory.label.argilla.server.text_query import parse_query

FIELDS = ["don't name the fern-grower at example.com", "秘密の庭 ivy"]


@pytest.mark.parametrize(
    "query",
    [
        "FERN",
        "ivy name",
        '"the fern"',
        "gro*",
        "-moss",
        "moss | ivy",
        "ivy (moss | fern)",
        "秘密",
        "don't",
        ")ivy(",
    ],
)
def test_a_query_matches(query):
    assert parse_query(query)(FIELDS)


@pytest.mark.parametrize(
    "query", ["fer", "rower", "don", "com", '"fern the"', "ivy -fern", "ivy moss", "", ".*", "(" * 5000]
)
def test_a_query_does_not_match(query):
    assert not parse_query(query)(FIELDS)
