"""Replies to Prometheus range queries that were saved as JSON files."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from telemetry.errors import BadTelemetry
from telemetry.reading.columns import Wanted, not_found, positions
from telemetry.sources.joining import join
from telemetry.sources.matrix import Series, decode, series_in

Replies = Sequence[tuple[str, list[Series]]]
"""Each file's name and series. The name stands for series that have lost their own in a function or a sum."""


def saved_series(content: bytes) -> list[Series]:
    if (reply := decode(content)) is None:
        raise BadTelemetry("is not the JSON of a Prometheus range query; save one whole reply of query_range a file")
    return series_in(reply)


def series_by_name(replies: Replies, wanted: Wanted) -> dict[str, list[Series]]:
    found: dict[str, list[Series]] = defaultdict(list)
    for file_name, reply in replies:
        is_wanted = positions([wanted.written(name) for name in wanted.signals], file_name)
        for series in reply:
            own_name = series.labels.get("__name__") or file_name
            found[own_name].append(series)
            if is_wanted and own_name != file_name and len(replies) > 1:
                found[file_name].append(series)
    return found


def read_replies(replies: Replies, wanted: Wanted) -> pd.DataFrame:
    found = series_by_name(replies, wanted)

    def series_of(name: str) -> list[Series]:
        names = list(found)
        if not (matches := positions(names, wanted.written(name))):
            raise not_found(name, wanted, names, "series")
        return [series for index in matches for series in found[names[index]]]

    return join(series_of, replace(wanted, labels=[name for name in wanted.labels if name not in wanted.optional]))
