"""CSV, Parquet and Prometheus JSON, from a path, a glob or an fsspec URL."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import BinaryIO

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from telemetry.errors import BadTelemetry, NothingFound
from telemetry.reading.collecting import Batch, Collector, stack
from telemetry.reading.columns import Layout, Wanted, find_layout
from telemetry.reading.delimited import read_delimited
from telemetry.reading.hosts import without_false_hosts
from telemetry.reading.limits import refuse_too_many_rows
from telemetry.reading.spelling import Spelling
from telemetry.reading.staggered import align
from telemetry.sources.opening import file_name, matching, naming, opened, stem
from telemetry.table import MAX_ROWS, ORIGIN, TIME

FILE = "file"
"""The label that holds a row's file name, without its folder and ending, unless a column has that name."""


@dataclass(frozen=True)
class Files:
    pattern: str = field(repr=False)
    shown: str
    """The pattern for messages, without any credentials."""
    knobs: Mapping[str, float] = field(default_factory=dict)
    """Values that hold throughout these files, which then need no column for them."""


def read_files(groups: Sequence[Files], wanted: Wanted, spelling: Spelling) -> pd.DataFrame:
    collector, tables = Collector(wanted), []
    for group in groups:
        own = replace(
            wanted,
            signals=[name for name in wanted.signals if name not in group.knobs],
            labels=[name for name in wanted.labels if name not in group.knobs],
            optional=[FILE],
        )
        for path, table in _tables(group, own, spelling, collector):
            named = {FILE: _constant(stem(path), len(table))} if FILE in set(wanted.labels) - set(table) else {}
            if len(table):
                tables.append(table.assign(**{name: float(value) for name, value in group.knobs.items()}, **named))
    if not tables:
        raise NothingFound(f"{groups[0].shown}: has no rows; export it again", field="source.path")
    sizes, overlap = [len(table) for table in tables], _overlap(tables)
    rows = without_false_hosts(stack(tables))
    if len(sizes) > 1 and ORIGIN not in rows and (TIME not in rows or (overlap and not _are_copies(rows))):
        numbers = np.arange(len(sizes))
        rows[ORIGIN] = pd.Categorical.from_codes(np.repeat(numbers, sizes), [f"file {n:05}" for n in numbers])
    return collector.in_final_units(rows)


def _tables(
    group: Files, wanted: Wanted, spelling: Spelling, collector: Collector
) -> Iterator[tuple[str, pd.DataFrame]]:
    with naming(group.shown):
        system, paths = matching(group.pattern)
    replies, is_counted = [], len(paths) == 1
    for index, path in enumerate(paths):
        shown = path if "://" not in group.pattern else f"{group.shown} ({file_name(path)})"
        with naming(shown), opened(system, path) as file:
            count = file.rows()
            refuse_too_many_rows(collector.rows + count)
            if not is_counted and collector.rows + count * (len(paths) - index) > MAX_ROWS:
                _refuse_too_many_together(system, paths[index + 1 :], collector.rows + count)
                is_counted = True
            if (form := file.form) == "json":
                from telemetry.sources import saved_replies  # Slow to load, and seldom needed.

                replies.append((stem(path), saved_replies.saved_series(file.reply())))
            else:
                cells = (_read_parquet if form == "parquet" else read_delimited)(file.content, wanted, spelling)
                yield path, align(collector.read(*cells, wanted, count), wanted, is_all=len(paths) == 1)
    if replies:
        with naming(group.shown):
            yield paths[0], saved_replies.read_replies(replies, wanted)


def _refuse_too_many_together(system: fsspec.AbstractFileSystem, paths: list[str], count: int) -> None:
    for path in paths:
        # A file that cannot be counted is named when its turn comes.
        with suppress(BadTelemetry), naming(path), opened(system, path) as file:
            count += file.rows()
        # The count of a CSV file is an estimate.
        if count > 1.1 * MAX_ROWS:
            refuse_too_many_rows(count, "with the other files, has")


def _read_parquet(file: BinaryIO, wanted: Wanted, spelling: Spelling) -> tuple[Iterator[Batch], Layout, Spelling]:
    parquet = pq.ParquetFile(file, pre_buffer=False, buffer_size=2**18)
    schema = parquet.schema_arrow
    header = schema.names
    layout = find_layout(header, wanted)
    layout = replace(
        layout, hosts=[index for index in layout.hosts if not pa.types.is_nested(schema.field(index).type)]
    )
    batches = parquet.iter_batches(2**17, columns=[header[index] for index in layout.used])
    cells = ({index: batch[header[index]] for index in layout.used} for batch in batches)
    return cells, layout, replace(spelling, decimal=spelling.decimal or ".")


def _overlap(tables: list[pd.DataFrame]) -> bool:
    timed = [TIME in table for table in tables]
    if any(timed) != all(timed):
        raise BadTelemetry("only some of the files have timestamps; name their column", column=TIME)
    periods = sorted((table[TIME].min(), table[TIME].max()) for table in tables if TIME in table)
    return any(later[0] < earlier[1] for earlier, later in pairwise(periods))


def _are_copies(rows: pd.DataFrame) -> bool:
    """Files that overlap in time are repeated exports of one host, or else the files of several."""
    shared = rows[rows[TIME].duplicated(keep=False)].nsmallest(100_000, TIME, keep="all")
    return shared.duplicated().sum() > shared[TIME].duplicated().sum() / 2


def _constant(label: str, count: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(count, np.int8), [label])
