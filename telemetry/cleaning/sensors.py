"""Tells a broken sensor from a plant in trouble. In doubt a reading stays: bad news must be believed."""

import re

import numpy as np

_TEMPERATURE = re.compile(r"(^|[\W_])(temp\d*|temperature|celsius|degc)($|[\W_])|[\W_]c$", re.IGNORECASE)
_DURATION = re.compile(r"latenc|duration|response.?time|[\W_](ms|us|ns|seconds)$", re.IGNORECASE)
_NO_READING = (-999, -999.9, -9999, -32768, 2**31 - 1, 2**32 - 1)
_SAMPLE = 200_000


def impossible(name: str, values: np.ndarray) -> np.ndarray:
    """Readings that no plant gives, judged by the signal's name and by its usual values."""
    usual = values[:: max(1, len(values) // _SAMPLE)]
    usual = usual[np.isfinite(usual)]
    if not len(usual):
        return np.zeros(len(values), bool)
    low, median, high = np.quantile(usual, [0.1, 0.5, 0.9])
    if _is_temperature(name, median):
        return (values < -100) | (values > 1000)
    largest = max(np.nanmax(values), -np.nanmin(values))
    codes = [code for code in _NO_READING if abs(code) <= largest]
    wrong = np.isin(values, [code for code in codes if abs(code) > 3 * max(abs(median), 1) and code * low < 0])
    if _DURATION.search(name):
        # A timeout can be a million times the usual latency, so size alone proves little here.
        return wrong | ((values < 0) & (low > 0)) | (values > 1e15) | np.isin(values, codes)
    scale = max(abs(low), abs(high))
    if not scale or largest <= (limit := max(1e6 - 1, 1e4 * scale)):
        return wrong
    size = np.abs(values)
    # A heavy tail has values on the way up; a broken register has none.
    return wrong if ((size > 100 * scale) & (size <= limit)).any() else wrong | (size > limit)


def frozen(name: str, values: np.ndarray, starts: np.ndarray, shortest: int, *, is_context: bool) -> np.ndarray:
    """Long runs of one value in a signal that is otherwise noisy. `starts` marks each plant's first row."""
    nothing = np.zeros(len(values), bool)
    changes = starts.copy()
    changes[1:] |= values[1:] != values[:-1]
    repeats, span = np.flatnonzero(~changes), max(shortest - 2, 0)
    if not (repeats[span:] - repeats[: max(len(repeats) - span, 0)] == span).any():
        return nothing
    lengths = np.diff(np.flatnonzero(changes), append=len(values))
    levels = values[changes]
    known = np.isfinite(levels)
    readings = levels[known]
    if len(readings) < shortest or not _is_noisy(readings):
        return nothing
    stuck = known & (lengths >= max(shortest, 10 * np.quantile(lengths[known], 0.9)))
    if not _is_temperature(name, float(np.median(readings))):
        whole = levels == np.round(levels)
        if whole[known].all():
            return nothing
        pinned = (levels == readings.min()) | (levels == readings.max()) | (levels == 0) | (levels == 100)
        stuck &= ~pinned & ~(whole & is_context)
    return np.repeat(stuck, lengths)


def _is_temperature(name: str, median: float) -> bool:
    return bool(_TEMPERATURE.search(name)) and -100 < median < 400


def _is_noisy(readings: np.ndarray) -> bool:
    """Noise turns round at about every other sample; a smooth signal that comes to rest does not."""
    rising = np.diff(readings) > 0
    return bool(np.mean(rising[1:] != rising[:-1]) > 0.25) and len(np.unique(readings[:_SAMPLE])) >= 5
