"""Joins the series of several queries into rows.

The first signal decides what the plants are: one for each of its label sets. Another signal's series belongs to
a plant when they agree on the labels that both queries have, so a hall's set point reaches every server in it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from telemetry.cleaning.splitting import plainly
from telemetry.errors import BadTelemetry
from telemetry.reading.columns import Wanted, not_found, positions
from telemetry.reading.limits import refuse_too_many_rows
from telemetry.sources.matrix import Series
from telemetry.sources.replicas import replica_labels_of
from telemetry.sources.staleness import LOOKBACK, without_echoes
from telemetry.table import ORIGIN, TIME

_CHANGED_BY_A_RESTART = ("id", "uid", "name", "container_id", "image_id")
_HANDOVER = 2 * LOOKBACK


@dataclass(frozen=True)
class Joining:
    on: Sequence[str] | None = None
    """The only labels that tell plants apart."""
    replica_labels: Collection[str] | None = None
    """By default, those that the first signal shows to be such."""
    queried_labels: Collection[str] = ()
    """Wanted labels that have a query of their own."""
    step: int | None = None
    end: int | None = None
    """Both in microseconds. By default, what the first signal shows."""


def join(series_of: Callable[[str], list[Series]], wanted: Wanted, how: Joining = Joining()) -> pd.DataFrame:
    """`series_of` is asked for one signal at a time, so that only one is ever in memory twice."""
    first, *others = wanted.signals
    plants = series_of(first)
    pauses = np.diff(max(plants, key=lambda series: len(series.times)).times)
    step = how.step or (int(np.median(pauses)) if len(pauses) else LOOKBACK)
    how = replace(how, step=step, end=how.end or max(int(series.times[-1]) for series in plants))
    if how.replica_labels is None:
        how = replace(how, replica_labels=replica_labels_of(plants, step))
    plants = _distinct(plants, wanted, how)
    plants = [
        _merged(first, group) for group in _grouped(plants, lambda labels: _identity(labels, wanted, how)).values()
    ]
    sizes = [len(plant.times) for plant in plants]
    refuse_too_many_rows(sum(sizes))
    columns: dict[str, object] = {first: np.concatenate([plant.values for plant in plants])}

    def take_labels(found: list[Series], names: Iterable[str]) -> None:
        for name in names:
            if name not in columns and (key := _label_key(found, wanted.written(name))):
                texts = [series.labels.get(key, "") for series in found]
                columns[name] = _label_column(name, plants, found, texts, wanted, how)

    unqueried = [name for name in wanted.pure_labels if name not in how.queried_labels]
    for name in unqueried:
        if key := _label_key(plants, wanted.written(name)):
            columns[name] = pd.Categorical([plant.labels.get(key) for plant in plants]).repeat(sizes)
    seen = {key for plant in plants for key in plant.labels}
    for name in (*others, *how.queried_labels):
        found = _distinct(series_of(name), wanted, how)
        seen.update(key for series in found for key in series.labels)
        take_labels(found, unqueried + [name] * (name in how.queried_labels))
        if name not in columns:
            values = _spread(name, plants, found, wanted, how)
            columns[name] = pd.Categorical(values).rename_categories(plainly) if name in how.queried_labels else values
    if absent := [name for name in unqueried if name not in columns]:
        raise not_found(absent[0], wanted, sorted(seen), "label")
    origins = [repr(_identity(plant.labels, wanted, how)) for plant in plants]
    columns[ORIGIN] = pd.Categorical(origins).repeat(sizes)
    columns[TIME] = pd.DatetimeIndex(np.concatenate([plant.times for plant in plants]).view("M8[us]"), tz="UTC")
    return pd.DataFrame(columns, copy=False)


def _distinct(found: list[Series], wanted: Wanted, how: Joining) -> list[Series]:
    """Without echoes, and with HA replicas as one: the first of them, with its gaps filled from the others."""
    assert how.step and how.end
    ignored = {"__name__", *(how.replica_labels or ())} - {*wanted.labels, *(how.on or ())}
    found = sorted(found, key=lambda series: sorted(series.labels.items()))
    live = [without_echoes(series, how.step, how.end) for series in found]
    distinct = []
    for labels, group in _grouped(live, lambda labels: _without(labels, ignored)).items():
        times, values = group[0].times, group[0].values
        if len(group) > 1:
            times, firsts = np.unique(np.concatenate([series.times for series in group]), return_index=True)
            values = np.concatenate([series.values for series in group])[firsts]
        distinct.append(Series(dict(labels), times, values))
    return distinct


def _identity(labels: Mapping[str, str], wanted: Wanted, how: Joining) -> tuple:
    named = {
        key for name in (*wanted.labels, *(how.on or ())) for key in labels if positions([key], wanted.written(name))
    }
    passing = set(labels) if how.on is not None else set(_CHANGED_BY_A_RESTART if "pod" in labels else ())
    return _without(labels, passing - named)


def _without(labels: Mapping[str, str], keys: Collection[str]) -> tuple:
    return tuple(sorted(pair for pair in labels.items() if pair[0] not in keys))


def _grouped(found: Iterable[Series], key: Callable[[Mapping[str, str]], tuple]) -> dict[tuple, list[Series]]:
    groups = defaultdict(list)
    for series in found:
        groups[key(series.labels)].append(series)
    return groups


def _merged(name: str, group: list[Series]) -> Series:
    """After a restart the newer series takes over. Where several go on disagreeing, there is no value."""
    if len(group) == 1:
        return group[0]
    group = sorted(group, key=lambda series: (series.times[0], series.times[-1]), reverse=True)
    starts, ends = (np.array([series.times[at] for series in group]) for at in (0, -1))
    owner = np.repeat(np.arange(len(group)), [len(series.times) for series in group])
    every_time, every_value = (
        np.concatenate(parts) for parts in zip(*((s.times, s.values) for s in group), strict=True)
    )
    times, winners, slot = np.unique(every_time, return_index=True, return_inverse=True)
    values, winner = every_value[winners], owner[winners][slot]
    handing_over = (every_time - starts[winner] <= _HANDOVER) & (ends[owner] < ends[winner])
    disputed = np.unique(slot[(every_value != values[slot]) & ~np.isnan(every_value) & ~handing_over])
    if len(disputed) > len(times) / 2:
        differing = sorted({key for key, _ in set(group[0].labels.items()) ^ set(group[1].labels.items())})
        raise BadTelemetry(
            f"`{name}` has {len(group)} series for one row of the metric, which differ in {', '.join(differing)}; "
            "reduce them to one with sum, avg or max, or keep those labels in the metric's query too",
            column=name,
        )
    values[disputed] = np.nan
    return Series(group[0].labels, times, values)


def _spread(name: str, plants: list[Series], found: list[Series], wanted: Wanted, how: Joining) -> np.ndarray:
    """The signal's value at each row of each plant."""
    key = _shared_key(plants, found, wanted, how)
    groups, merged = _grouped(found, key), {}
    parts = []
    for plant in plants:
        if (own := key(plant.labels)) in groups:
            merged[own] = _merged(name, groups.pop(own))
        parts.append(_at(merged[own], plant.times, how) if own in merged else np.full(len(plant.times), np.nan))
    if not merged:
        raise BadTelemetry(
            f"no series of `{name}` has the labels of one of the metric's, such as {dict(plants[0].labels)}; "
            "name the labels to match on in `source.join`",
            column=name,
        )
    return np.concatenate(parts)


def _shared_key(plants: list[Series], found: list[Series], wanted: Wanted, how: Joining) -> Callable[..., tuple]:
    """A label on which the two queries never agree, such as `job`, says nothing of what belongs together."""
    readers: dict[str, Callable[[str], str]] = {}
    ours, theirs = ([dict(_identity(series.labels, wanted, how)) for series in side] for side in (plants, found))
    for key in sorted(set().union(*ours) & set().union(*theirs)):
        for reader in (str, _without_port):
            left, right = ({reader(labels[key]) for labels in side if key in labels} for side in (ours, theirs))
            if left & right or (reader is _without_port and key in (how.on or ())):
                readers[key] = reader
                break
    return lambda labels: tuple(reader(labels.get(key, "")) for key, reader in readers.items())


def _without_port(value: str) -> str:
    return re.sub(r":\d+$", "", value)


def _at(series: Series, times: np.ndarray, how: Joining) -> np.ndarray:
    if np.array_equal(series.times, times):
        return series.values
    reach = (how.step or 0) // 2
    nearest = np.minimum(np.searchsorted(series.times, times - reach), len(series.times) - 1)
    return np.where(np.abs(series.times[nearest] - times) <= reach, series.values[nearest], np.nan)


def _label_key(found: list[Series], name: str) -> str | None:
    keys = sorted({key for series in found for key in series.labels})
    return next((keys[index] for index in positions(keys, name)), None)


def _label_column(
    name: str, plants: list[Series], found: list[Series], texts: list[str], wanted: Wanted, how: Joining
) -> pd.Categorical:
    labels = pd.Categorical([text or None for text in texts])
    coded = [
        replace(series, values=np.full(len(series.times), float(code)))
        for series, code in zip(found, labels.codes, strict=True)
    ]
    codes = np.nan_to_num(_spread(name, plants, coded, wanted, how), nan=-1).astype(np.int32)
    return pd.Categorical.from_codes(codes, labels.categories)
