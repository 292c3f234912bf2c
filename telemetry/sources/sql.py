"""The user's query against PostgreSQL: bound parameters, a read-only transaction, and a server-side cursor."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import pandas as pd
import psycopg2.extensions
import pyarrow as pa
import sqlalchemy
from sqlalchemy.exc import DBAPIError, StatementError

from telemetry.errors import BadTelemetry, SourceUnavailable
from telemetry.reading.collecting import Batch, Collector
from telemetry.reading.columns import Wanted, find_layout
from telemetry.reading.spelling import Spelling
from telemetry.reading.staggered import widened
from telemetry.sources.statement import one_statement

_ROWS_A_FETCH = 50_000
_NUMERIC_AS_FLOAT = psycopg2.extensions.new_type(
    psycopg2.extensions.DECIMAL.values, "NUMERIC_AS_FLOAT", lambda text, _: text and float(text)
)
_TIMES_AS_TEXT = psycopg2.extensions.new_type((1114, 1184), "TIMES_AS_TEXT", lambda text, _: text)
"""Arrow reads them many times faster than Python builds datetimes."""
_USERS_FAULT = ("0A", "22", "25", "28", "3D", "3F", "42")
"""The classes of SQLSTATE that no retry changes."""


def read_sql(
    url: sqlalchemy.URL,
    query: str,
    wanted: Wanted,
    start: datetime,
    end: datetime,
    *,
    timeout: timedelta,
    timezone: str,
) -> pd.DataFrame:
    engine = sqlalchemy.create_engine(
        url.set(drivername="postgresql+psycopg2"),
        poolclass=sqlalchemy.NullPool,
        connect_args={"connect_timeout": 10, "application_name": "action-shapley"},
        use_native_hstore=False,
    )
    statement = sqlalchemy.text(one_statement(query))
    settings = {"TimeZone": timezone, "DateStyle": "ISO", "statement_timeout": str(int(timeout.total_seconds() * 1000))}
    try:
        with engine.connect().execution_options(postgresql_readonly=True) as connection:
            for name, value in settings.items():
                connection.execute(sqlalchemy.select(sqlalchemy.func.set_config(name, value, True)))
            for kind in (_NUMERIC_AS_FLOAT, _TIMES_AS_TEXT):
                psycopg2.extensions.register_type(kind, connection.connection.dbapi_connection)
            result = connection.execute(
                statement, {"start": start, "end": end}, execution_options={"stream_results": True}
            )
            layout = find_layout(list(result.keys()), wanted)
            collector = Collector(wanted)
            batches = _batches(result.partitions(_ROWS_A_FETCH), layout.used)
            rows = collector.read(batches, layout, Spelling(decimal=".", timezone=timezone), wanted)
    except DBAPIError as error:
        said, code = (
            " ".join(str(error.orig).split("\nLINE")[0].split())[:300],
            getattr(error.orig, "pgcode", None) or "",
        )
        if code.startswith(_USERS_FAULT):
            raise BadTelemetry(f"PostgreSQL says: {said}; correct the query", field="source.query") from None
        if any(words in said for words in ("authentication failed", "does not exist", "no password", "invalid dsn")):
            raise BadTelemetry(
                f"PostgreSQL says: {said}; check the URL and the credentials", field="source.url"
            ) from None
        raise SourceUnavailable(f"no answer from PostgreSQL: {said}") from None
    except StatementError as error:
        said = str(error.orig).split(" (Background")[0]
        raise BadTelemetry(
            f"{said}; only :start and :end are bound, so write \\: for a colon", field="source.query"
        ) from None
    return collector.in_final_units(widened(rows))


def _batches(partitions: Iterator[Sequence[Sequence[object]]], used: list[int]) -> Iterator[Batch]:
    for rows in partitions:
        columns = list(zip(*rows, strict=True))
        yield {index: _array(columns[index]) for index in used}


def _array(cells: Sequence[object]) -> pa.Array:
    sample = next((cell for cell in cells if cell is not None), None)
    if isinstance(sample, int | float | str | timedelta | None):
        return pa.array(cells)
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
