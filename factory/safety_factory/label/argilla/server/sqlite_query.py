"""Turn Argilla's filters and orders into SQL over `records r`. Each value from a request is bound."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from argilla_server import search_engine as base
from argilla_server.errors.future import UnprocessableEntityError

_RECORD_COLUMNS = {name: f"r.{name}" for name in ("id", "external_id", "status", "inserted_at", "updated_at")}
_SUGGESTION_VALUES = {
    "value": "json_each(s.value)",
    "score": "json_each(s.score)",
    "agent": "json_each(json_array(s.agent))",
    "type": "json_each(json_array(s.type))",
}
_PRIME = 2**31 - 1


class Query:
    """A WHERE clause under construction, with its bound values."""

    def __init__(self, dataset: UUID) -> None:
        self.values: dict[str, Any] = {}
        self.where = f"r.dataset_id = {self.bind(dataset.hex)}"

    def bind(self, value: Any) -> str:
        name = f"v{len(self.values)}"
        self.values[name] = value
        return f":{name}"

    def only(self, numbers: Sequence[int]) -> None:
        self.where += f" AND r.rowid IN {self._list(numbers)}"

    def narrow(self, wanted: Any) -> None:
        """Add one of Argilla's filters to the clause."""
        if isinstance(wanted, base.AndFilter):
            for part in wanted.filters:
                self.narrow(part)
            return
        value, tables, condition = self.source(wanted.scope)
        if isinstance(wanted, base.RangeFilter):
            limits = {">=": wanted.ge, "<=": wanted.le}
            test = " AND ".join(
                f"{value} {sign} {self.bind(_stored(value, limit))}"
                for sign, limit in limits.items()
                if limit is not None
            )
        else:
            terms = [_stored(value, term) for term in wanted.values]
            test = f"{value} IN {self._list(terms + _numbers(terms))}"
        if tables:
            any_row = f"SELECT 1 FROM {tables} WHERE {condition}"
            test = f"EXISTS ({any_row} AND {test})"
            if value == "x.status" and "pending" in getattr(wanted, "values", ()):  # It has no response.
                test += f" OR NOT EXISTS ({any_row})"
        self.where += f" AND ({test})"

    def order(self, sort: Sequence[Any], user: UUID | None) -> str:
        """Return the ORDER BY terms. Unsorted, each annotator gets an order of their own, to spread out."""
        keys = []
        for item in sort:
            value, tables, condition = self.source(item.scope)
            direction, pick = ("ASC", "min") if item.order == "asc" else ("DESC", "max")
            if isinstance(item.scope, base.ResponseFilterScope):
                pick = "avg"
            key = f"(SELECT {pick}({value}) FROM {tables} WHERE {condition})" if tables else value
            keys.append(f"{key} {direction} NULLS LAST")
        if user and not keys:
            keys.append(f"(r.rowid * {self.bind(user.int % (_PRIME - 1) + 1)}) % {_PRIME}")
        return ", ".join([*keys, "r.rowid"])

    def source(self, scope: Any) -> tuple[str, str, str]:
        """Return a scope's value, the further tables that hold it, and their join. A list is many rows."""
        if isinstance(scope, base.RecordFilterScope):
            return _RECORD_COLUMNS[scope.property], "", ""
        if isinstance(scope, base.MetadataFilterScope):
            listed = "CASE m.type WHEN 'array' THEN m.value ELSE json_array(m.value) END"
            tables = f"json_each(r.metadata) m, json_each({listed}) j"
            return "j.value", tables, f"m.key = {self.bind(scope.metadata_property)}"
        if isinstance(scope, base.SuggestionFilterScope):
            tables = f"suggestions s, questions q, {_SUGGESTION_VALUES[scope.property]} j"
            condition = (
                f"s.record_id = r.id AND q.id = s.question_id AND q.name = {self.bind(scope.question)}"
            )
            return "j.value", tables, condition
        condition = "x.record_id = r.id"
        if scope.user:
            condition += f" AND x.user_id = {self.bind(scope.user.id.hex)}"
        if not scope.question:
            return "x.status", "responses x", condition
        tables = """responses x, json_each(x."values") q, json_each(q.value, '$.value') j"""
        return "j.value", tables, f"{condition} AND q.key = {self.bind(scope.question)}"

    def _list(self, values: Sequence[Any]) -> str:
        return f"(SELECT value FROM json_each({self.bind(json.dumps(values))}))"


def _stored(column: str, value: Any) -> Any:
    """Return a value from a request as the column spells it."""
    if column == "r.id":
        return str(value).replace("-", "")
    if column not in ("r.inserted_at", "r.updated_at"):
        return value
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        raise UnprocessableEntityError("Write a time as in 2025-01-31T12:00:00.") from None
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(" ", "microseconds")


def _numbers(terms: Sequence[str]) -> list[float]:
    """Terms always arrive as text, but ratings and some metadata are stored as numbers."""
    return [float(term) for term in terms if len(term) < 20 and _is_number(term)]


def _is_number(term: str) -> bool:
    return term.removeprefix("-").replace(".", "", 1).isdecimal()
