"""Joins samples that were taken at about one time, but written on rows of their own."""

import numpy as np
import pandas as pd

from telemetry.errors import BadTelemetry
from telemetry.reading.columns import Wanted
from telemetry.reading.hosts import without_false_hosts
from telemetry.table import ORIGIN, TIME

SIGNAL, VALUE = "_signal", "_value"
"""Where a row holds one sample: the signal's name, and its value. A column for each would be nearly all empty."""


def align(rows: pd.DataFrame, wanted: Wanted, *, is_all: bool = True) -> pd.DataFrame:
    """Rows at the times of the signal with the most samples. A table of mostly whole rows is left as it is.

    Unless it `is_all` of the source, its hosts are taken as they are: a snapshot has one row for each.
    """
    sampled = [name for name in wanted.signals if name not in wanted.carried]
    if TIME not in rows or len(sampled) < 2 or _is_mostly_whole(rows, sampled):
        return widened(rows)
    rows = without_false_hosts(rows) if is_all else rows
    keys = [name for name in (ORIGIN, *wanted.pure_labels) if name in rows]
    rows = rows[rows[TIME].notna()].sort_values(TIME, kind="stable")
    samples = {name: _samples(rows, name, keys) for name in wanted.signals}
    anchor = min(sampled, key=lambda name: (-len(samples[name]), samples[name][TIME].min()))
    aligned = samples[anchor]
    pauses = aligned.groupby(keys or np.zeros(len(aligned)), observed=True, dropna=False)[TIME].diff()
    reach = (pauses.median() / 2 if pauses.notna().any() else pd.Timedelta(0)).as_unit("us")
    for name in sampled:
        if name != anchor:
            # A signal that names no host, such as the weather, holds for all of them.
            by = [key for key in keys if samples[name][key].notna().any()]
            own = samples[name][[TIME, name, *by]]
            aligned = pd.merge_asof(aligned, own, on=TIME, by=by or None, direction="nearest", tolerance=reach)
    return pd.concat([aligned, *(samples[name] for name in wanted.carried if name in samples)], ignore_index=True)


def widened(rows: pd.DataFrame) -> pd.DataFrame:
    """With a column for each signal, in the place of SIGNAL and VALUE."""
    if SIGNAL not in rows:
        return rows
    columns = {name: _values(rows, name) for name in rows[SIGNAL].cat.categories}
    return pd.DataFrame(columns | dict(rows.drop(columns=[SIGNAL, VALUE]).items()), copy=False)


def _values(rows: pd.DataFrame, name: str) -> pd.Series:
    return rows[name] if name in rows else rows[VALUE].where(rows[SIGNAL] == name)


def _is_mostly_whole(rows: pd.DataFrame, names: list[str]) -> bool:
    whole, fewest = np.ones(len(rows), bool), len(rows)
    for name in names:
        present = ~np.isnan(_values(rows, name).to_numpy())
        whole &= present
        fewest = min(fewest, int(np.count_nonzero(present)))
    return bool(np.count_nonzero(whole) >= fewest / 2)


def _samples(rows: pd.DataFrame, name: str, keys: list[str]) -> pd.DataFrame:
    values = _values(rows, name)
    samples = rows.loc[values.notna(), [TIME, *keys]]
    samples[name] = values.dropna().to_numpy()
    samples = samples.drop_duplicates()
    if (twice := samples.duplicated([TIME, *keys])).any():
        raise BadTelemetry(
            f"has two values of `{name}` at {samples[TIME][twice].iloc[0]}, on rows that lack the other signals; "
            "add a column `host` that says which belong together",
            column=name,
        )
    return samples
