"""An Argilla search engine that reads Argilla's own SQLite tables, so it has no index to fall out of step."""

import asyncio
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, Self
from uuid import UUID

from argilla_server import search_engine as base
from argilla_server.errors.future import UnprocessableEntityError
from argilla_server.jobs import dataset_jobs
from argilla_server.settings import settings
from sqlite_query import Query
from text_query import parse_query

_RECOUNT = """UPDATE records SET status = CASE WHEN
    (SELECT count(*) FROM responses WHERE record_id = records.id AND status = 'submitted')
    >= (SELECT json_extract(distribution, '$.min_submitted') FROM datasets WHERE id = :dataset)
    THEN 'completed' ELSE 'pending' END WHERE dataset_id = :dataset"""


def install() -> None:
    """Register the engine with Argilla, and replace the one job that it would queue in Redis."""
    base.SearchEngine.register("sqlite")(SQLiteEngine)
    # Readers and the writer do not block each other, and a search reads no record's text.
    _execute("PRAGMA journal_mode = WAL", {})
    _execute("CREATE INDEX IF NOT EXISTS search_records ON records (dataset_id, status, id)", {})
    _execute("CREATE INDEX IF NOT EXISTS search_responses ON responses (user_id, record_id, status)", {})

    def recount(dataset_id: UUID) -> None:
        """What Argilla queues in Redis when a dataset's overlap changes."""
        asyncio.get_running_loop().run_in_executor(None, _execute, _RECOUNT, {"dataset": dataset_id.hex})

    dataset_jobs.update_dataset_records_status_job.delay = recount


def _execute(sql: str, values: dict[str, Any]) -> list[Any]:
    file = Path(settings.home_path) / "argilla.db"
    with closing(sqlite3.connect(file, timeout=settings.database_sqlite_timeout)) as database, database:
        return database.execute(sql, values).fetchall()


async def _rows(sql: str, query: Query) -> list[Any]:
    return await asyncio.to_thread(_execute, sql, query.values)


async def _counts(sql: str, query: Query) -> dict[str, int]:
    counts = dict(await _rows(sql, query))
    return {"total": sum(counts.values()), **counts}


def _matching(dataset: Any, text: str, field: str | None) -> list[int]:
    """Return the row numbers of the records whose text fits a search."""
    matches = parse_query(text)
    # As one value, because a thread that fetches row by row waits for the interpreter's lock at each.
    sql = "SELECT json_group_array(json_array(rowid, json(fields))) FROM records WHERE dataset_id = :dataset"
    [(records,)] = _execute(sql, {"dataset": dataset.id.hex})
    return [
        number
        for number, fields in json.loads(records)
        if matches([str(value).lower() for name, value in fields.items() if value and field in (None, name)])
    ]


class SQLiteEngine(base.SearchEngine):  # type: ignore[misc]
    """Answers Argilla's searches and counts with SQL."""

    @classmethod
    async def new_instance(cls) -> Self:
        return cls()

    async def ping(self) -> bool:
        return True

    async def info(self) -> dict[str, Any]:
        return {"name": "sqlite", "version": {"number": sqlite3.sqlite_version}}

    async def _nothing(self, *_: Any, **__: Any) -> None:
        """Argilla has already written the change to the tables."""

    close = create_index = delete_index = configure_metadata_property = _nothing
    index_records = partial_record_update = delete_records = _nothing
    update_record_response = delete_record_response = _nothing
    update_record_suggestion = delete_record_suggestion = _nothing

    async def get_dataset_progress(self, dataset: Any) -> dict[str, int]:
        query = Query(dataset.id)
        return await _counts(
            f"SELECT r.status, count(*) FROM records r WHERE {query.where} GROUP BY 1", query
        )

    async def get_dataset_user_progress(self, dataset: Any, user: Any) -> dict[str, int]:
        """As on OpenSearch, a row that the user has touched counts under each status that anyone gave it."""
        query = Query(dataset.id)
        sql = (
            "SELECT x.status, count(DISTINCT r.id) FROM responses own "
            "CROSS JOIN records r ON r.id = own.record_id CROSS JOIN responses x ON x.record_id = r.id "
            f"WHERE {query.where} AND own.user_id = {query.bind(user.id.hex)} GROUP BY 1"
        )
        return await _counts(sql, query)

    async def search(
        self,
        dataset: Any,
        query: Any = None,
        filter: Any = None,
        sort: Any = None,
        offset: int = 0,
        limit: int = 100,
        user_id: UUID | None = None,
    ) -> Any:
        """Return one page of the records that fit a text query and a filter, with their total."""
        built = Query(dataset.id)
        if query is not None:
            text, field = (query, None) if isinstance(query, str) else (query.q, query.field)
            built.only(await asyncio.to_thread(_matching, dataset, text, field))
        if filter:
            built.narrow(filter)
        found = f"FROM records r WHERE {built.where}"
        page = f"{built.order(sort or (), user_id)} LIMIT {built.bind(limit)} OFFSET {built.bind(offset)}"
        [(total, ids)] = await _rows(
            f"SELECT (SELECT count(*) {found}), "
            f"(SELECT json_group_array(id) FROM (SELECT r.id {found} ORDER BY {page}))",
            built,
        )
        items = [base.SearchResponseItem(record_id=UUID(record)) for record in json.loads(ids)]
        return base.SearchResponses(items=items, total=total)

    async def compute_metrics_for(self, metadata_property: Any) -> Any:
        """Return a metadata property's terms with their counts, or its range."""
        query = Query(metadata_property.dataset_id)
        value, tables, condition = query.source(base.MetadataFilterScope(metadata_property.name))
        found = f"FROM records r, {tables} WHERE {query.where} AND {condition} AND {value} IS NOT NULL"
        if metadata_property.is_terms:
            sql = f"SELECT CAST({value} AS TEXT), count(DISTINCT r.id) {found} GROUP BY 1 ORDER BY 2 DESC, 1"
            terms = [{"term": term, "count": count} for term, count in await _rows(sql, query)]
            return base.TermsMetrics(total=sum(term["count"] for term in terms), values=terms)
        [(low, high)] = await _rows(f"SELECT min({value}), max({value}) {found}", query)
        kind = base.IntegerMetadataMetrics if metadata_property.is_integer else base.FloatMetadataMetrics
        return kind(min=low, max=high)

    async def similarity_search(self, *_: Any, **__: Any) -> Any:
        raise UnprocessableEntityError("This server has no vector search. That needs Argilla on OpenSearch.")
