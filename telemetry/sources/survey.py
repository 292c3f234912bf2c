"""Reads files that no study describes yet, to suggest one."""

import re
from contextlib import suppress
from dataclasses import dataclass

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from telemetry.errors import BadTelemetry
from telemetry.reading.columns import Wanted, long_form, plain
from telemetry.reading.delimited import read_delimited, read_head
from telemetry.reading.numbers import NumberColumn
from telemetry.reading.spelling import Spelling
from telemetry.sources.files import Files, read_files
from telemetry.sources.opening import Opened, matching, naming, opened, stem
from telemetry.sources.saved_replies import saved_series, series_by_name

MAX_COLUMNS = 1000
_SAMPLED_ROWS = 2000
_NAMES_A_TIME = r"_?(time|timestamp|datetime|date_time|date|ts)(_?\(?utc\)?)?"
_LOOKS_DATED = r"\s*(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[./-]\d\d?[./-]\d{4})"


@dataclass(frozen=True)
class Survey:
    rows: pd.DataFrame
    """As `read_files` gives them."""
    numbers: list[str]
    labels: list[str]
    time: str | None


def survey(pattern: str) -> Survey:
    """Every column, with its kind judged from the first rows of the first file."""
    time, labels = None, []
    with naming(pattern):
        system, paths = matching(pattern)
        with opened(system, paths[0]) as file:
            sample = None if file.form == "json" else _sample(file)
        if sample is None:
            numbers = _saved_names(system, paths)
    if sample is not None:
        time = next((name for name, cells in sample.items() if _is_time(name, cells)), None)
        numbers = [name for name, cells in sample.items() if name != time and _is_number(name, cells)]
        labels = [name for name in sample if name != time and name not in numbers]
        series, value = [list(sample)[index] for index in long_form(list(sample)) or ()] or ("", "")
        # InfluxDB numbers its series in `table`.
        if time and series in labels and set(numbers) <= {value, "table"}:
            labels = [name for name in labels if name not in (series, value)]
            names = read_files([Files(pattern, pattern)], Wanted([], [series]), Spelling())[series].cat.categories
            numbers = list({plain(name): name for name in reversed(names)}.values())[::-1]
    with naming(pattern):
        _refuse_too_many(len(numbers))
        if not numbers:
            raise BadTelemetry("has no column of numbers; give a table with a header and one row a sample")
    rows = read_files([Files(pattern, pattern)], Wanted(numbers, labels, time), Spelling())
    return Survey(rows, numbers, labels, time)


def _saved_names(system: fsspec.AbstractFileSystem, paths: list[str]) -> list[str]:
    names: list[str] = []
    for path in paths:
        with opened(system, path) as file:
            names += series_by_name([(stem(path), saved_series(file.reply()))], Wanted([]))
    return list(dict.fromkeys(names))


def _sample(file: Opened) -> dict[str, pa.Array]:
    if file.form == "parquet":
        parquet = pq.ParquetFile(file.content)
        _refuse_too_many(len(parquet.schema_arrow))
        batch = next(parquet.iter_batches(_SAMPLED_ROWS), pa.record_batch({}))
        return {name: batch[name] for name in batch.schema.names if not pa.types.is_nested(batch[name].type)}
    names = [name.strip() for name in read_head(file.content, Wanted([])).header if plain(name)]
    _refuse_too_many(len(names))
    if sum(bool(re.fullmatch(r"[-+\d.,]+", name)) for name in names) > len(names) / 2:
        raise BadTelemetry("has no header; put a line with the columns' names above its rows")
    if not names:
        return {}
    batches, layout, _ = read_delimited(file.content, Wanted([], names), Spelling())
    first = next(batches, {})
    return {name: first[layout.named[name]][:_SAMPLED_ROWS] for name in names if first}


def _refuse_too_many(count: int) -> None:
    if count > MAX_COLUMNS:
        raise BadTelemetry(
            f"has {count:,} columns or series, and a draft is made from at most {MAX_COLUMNS:,}; "
            "export fewer, or write the study yourself"
        )


def _is_time(name: str, cells: pa.Array) -> bool:
    first = next((str(cell) for cell in cells[:20].to_pylist() if cell), "")
    return bool(re.fullmatch(_NAMES_A_TIME, plain(name)) or re.match(_LOOKS_DATED, first))


def _is_number(name: str, cells: pa.Array) -> bool:
    with suppress(BadTelemetry):
        return bool(np.isfinite(NumberColumn(name).read(cells, Spelling(decimal="."))).any())
    return False
