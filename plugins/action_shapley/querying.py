"""Pulls a period from Prometheus or PostgreSQL, through the store where there is one."""

import json
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

from action_shapley.connections import Access, access_to
from action_shapley.presets.catalogue import FLEETS, queries_for
from action_shapley.study.schema import Study
from action_shapley.study.source import PrometheusSource, SqlSource
from telemetry.errors import BadTelemetry, NothingFound, SourceUnavailable
from telemetry.reading.columns import Wanted
from telemetry.reading.hosts import without_false_hosts
from telemetry.reading.staggered import align
from telemetry.sources.joining import Joining, join
from telemetry.sources.matrix import Series
from telemetry.sources.prometheus import Endpoint, connect
from telemetry.store import Store
from telemetry.table import TIME

Period = tuple[pd.Timestamp, pd.Timestamp]


def pull_prometheus(
    study: Study, source: PrometheusSource, wanted: Wanted, period: Period, store: Store | None
) -> pd.DataFrame:
    queries, access = queries_for(study, source), access_to(study, source)
    store = _for_account(store, access)
    step = round(source.step / timedelta(milliseconds=1)) * 1000
    with access.kept_secret(), connect(_endpoint(study, source, access)) as server:

        def series_of(name: str) -> list[Series]:
            def fetch(start: pd.Timestamp, end: pd.Timestamp) -> list[Series]:
                return server.query_range(queries[name], start.value // 1000, end.value // 1000, step)

            try:
                what = [access.identity, queries[name].split(), step]
                found = (
                    _as_series(store.pull(what, lambda *at: _as_rows(fetch(*at)), *period)) if store else fetch(*period)
                )
            except BadTelemetry as error:
                raise BadTelemetry(f"`{name}`: {error}", field=error.field or f"source.queries.{name}") from None
            except SourceUnavailable as error:
                raise SourceUnavailable(f"{study.file}: pulling `{name}`: {error}") from None
            if not found:
                raise _nothing_found(source, name, queries[name], period)
            return found

        queried = [name for name in wanted.pure_labels if name in queries]
        end = period[1].value // 1000 // step * step
        return join(series_of, wanted, Joining(source.join, source.replica_labels, queried, step, end))


def pull_sql(study: Study, source: SqlSource, wanted: Wanted, period: Period, store: Store | None) -> pd.DataFrame:
    import sqlalchemy

    from telemetry.sources.sql import read_sql

    access = access_to(study, source)
    store = _for_account(store, access)
    try:
        url = sqlalchemy.make_url(access.url)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        url = None
    if not url or url.get_backend_name() not in ("postgres", "postgresql"):
        raise study.bad("source.url", "is not PostgreSQL's; write it as postgresql://user@host:5432/database")
    url = url.set(username=access.username, password=access.password, query=access.params)

    def fetch(start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
        since, until = start.to_pydatetime(), end.to_pydatetime()
        return read_sql(url, source.query, wanted, since, until, timeout=source.timeout, timezone=source.timezone)

    what = [
        access.identity,
        source.query.split(),
        source.timezone,
        source.time,
        sorted([*wanted.signals, *wanted.labels]),
    ]
    with access.kept_secret():
        rows = store.pull(what, fetch, *period) if store else fetch(*period)
    if len(rows) and not (inside := rows[TIME].between(*period)).all():
        rows = rows[inside].reset_index(drop=True)
    if rows.empty:
        said = f"`{' '.join(source.query.split())[:300]}` finds no rows {_during(period)}"
        raise NothingFound(f"{said}; check the query, `lookback` and `end`", field="source.query")
    return without_false_hosts(align(rows, wanted))


def _for_account(store: Store | None, access: Access) -> Store | None:
    return store and replace(store, account=access.username or "")


def _nothing_found(source: PrometheusSource, name: str, query: str, period: Period) -> NothingFound:
    fix, field = "check the metric's name and labels, `lookback` and `end`", f"source.queries.{name}"
    if source.preset and name not in source.queries and (signal := FLEETS[source.preset.name].signals.get(name)):
        exporters = FLEETS[source.preset.name].exporters
        fix, field = f"it is {signal.meaning}; check `match`, and that these are scraped: {exporters}", "source.preset"
    return NothingFound(f"the query for `{name}`, {query}, finds nothing {_during(period)}; {fix}", field=field)


def _during(period: Period) -> str:
    return f"from {period[0]:%Y-%m-%dT%H:%M:%SZ} to {period[1]:%Y-%m-%dT%H:%M:%SZ}"


def _endpoint(study: Study, source: PrometheusSource, access: Access) -> Endpoint:
    try:
        url = httpx.URL(access.url)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise study.bad("source.url", "is not a web address; write one such as https://prometheus.example.com")
    names = access.token_file, access.tls.ca_file, access.tls.cert_file, access.tls.key_file
    token, ca, cert, key = (study.file.parent / Path(name).expanduser() if name else None for name in names)
    basic = (access.username or "", access.password or "") if access.username or access.password else None
    return Endpoint(
        access.url, access.headers, access.params, basic, token, ca, cert, key, source.timeout.total_seconds()
    )


def _as_rows(found: list[Series]) -> pd.DataFrame:
    """A query's samples as the store keeps them: before the join, so that editing one query loses no other's past."""
    if not found:
        return pd.DataFrame()
    labels = pd.Categorical([json.dumps(series.labels, sort_keys=True) for series in found])
    columns = {
        TIME: pd.DatetimeIndex(np.concatenate([series.times for series in found]).view("M8[us]"), tz="UTC"),
        "series": labels.repeat([len(series.times) for series in found]),
        "value": np.concatenate([series.values for series in found]),
    }
    return pd.DataFrame(columns, copy=False)


def _as_series(rows: pd.DataFrame) -> list[Series]:
    if rows.empty:
        return []
    times, values = pd.DatetimeIndex(rows[TIME]).as_unit("us").asi8, rows["value"].to_numpy()
    members = rows.groupby("series", observed=True).indices
    return [Series(json.loads(labels), times[own], values[own]) for labels, own in members.items()]
