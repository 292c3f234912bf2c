"""Splits rows into data sets, and names them."""

from collections.abc import Callable, Collection, Mapping

import numpy as np
import pandas as pd

from telemetry.errors import BadTelemetry
from telemetry.table import MAX_DATASETS

Split = tuple[np.ndarray, Callable[[int], str]]
"""Each row's data set, numbered in display order, and the id of the data set that a row is in."""

_HOUR = 3600 * 10**9
_DAY = 24 * _HOUR
_FEWEST_PERIODS = 5


def plainly(value: object) -> str:
    """A label or a number as an id shows it: 1 and 0.2, never 1.0 or 2e-01."""
    return np.format_float_positional(value + 0.0, trim="-") if isinstance(value, float) else str(value)


def in_datasets(labels: pd.Series, ids: Collection[str]) -> pd.Series:
    """Which rows a split by these labels would put in one of these data sets."""
    return labels.astype("category").cat.rename_categories(plainly).isin(ids)


def configuration_id(knobs: Mapping[str, float]) -> str:
    return ",".join(f"{name}={plainly(float(knobs[name]))}" for name in sorted(knobs))


def holds_still(configuration: np.ndarray, min_rows: int) -> bool:
    """Whether the configurations can be the data sets. A few brief ones, as on a ramp, do not prevent it."""
    rows = np.bincount(configuration)
    lasting = rows[rows >= min_rows]
    share_needed = 0 if len(rows) <= 20 else 0.5 if len(rows) <= MAX_DATASETS else 0.9
    return len(lasting) <= MAX_DATASETS and lasting.sum() >= share_needed * len(configuration)


def by_label(name: str, codes: np.ndarray, labels: pd.Index) -> Split:
    _refuse_too_many(int(np.count_nonzero(np.bincount(codes))), f"`{name}`")
    return codes, lambda row: plainly(labels[codes[row]])


def by_day(time: np.ndarray) -> Split:
    split = _by_period(time, _DAY)
    _refuse_too_many(split[0].max() + 1, "`day`")
    return split


def by_any_period(time: np.ndarray, min_rows: int) -> Split:
    """Days where there are enough and not too many; otherwise the nearest length of period that suits."""
    for period in (_DAY, 6 * _HOUR, _HOUR, _HOUR // 6, _HOUR // 60):
        split = _by_period(time, period)
        if split[0].max() + 1 >= _FEWEST_PERIODS or len(time) < 6 * min_rows * (split[0].max() + 1):
            break
    while split[0].max() >= MAX_DATASETS:
        period *= 7
        split = _by_period(time, period)
    return split


def by_position(position: np.ndarray, min_rows: int) -> Split:
    """Twelve stretches of rows, for knobs that move all the time where there are no timestamps."""
    size = max(2 * min_rows, -(-(int(position.max()) + 1) // 12))
    codes = position // size
    return codes, lambda row: f"rows {codes[row] * size + 1}-{min((codes[row] + 1) * size, position.max() + 1)}"


def _by_period(time: np.ndarray, period: int) -> Split:
    codes, periods = pd.factorize(time // period, sort=True)
    form = "%Y-%m-%d" if period >= _DAY else "%Y-%m-%dT%H:%MZ"
    return codes, lambda row: pd.Timestamp(periods[codes[row]] * period).strftime(form)


def _refuse_too_many(count: int, by: str) -> None:
    if count > MAX_DATASETS:
        raise BadTelemetry(
            f"{by} gives {count:,} data sets, and the limit is {MAX_DATASETS}; "
            "split by a coarser label or by configuration, or use `for_each`",
            field="datasets.by",
        )
