"""A column with a host's name may only say where each sample happened to be taken, as a batch job's `pod` does."""

from functools import reduce

import numpy as np
import pandas as pd

from telemetry.cleaning.ordering import evenness
from telemetry.table import ORIGIN, TIME

_FEWEST_ROWS = 10
_JUDGED_ROWS = 50_000


def without_false_hosts(rows: pd.DataFrame) -> pd.DataFrame:
    """ORIGIN holds the host columns with `/` between them. Takes out those that only cut a series to pieces."""
    if ORIGIN not in rows or len(names := rows[ORIGIN].cat.categories) < 2:
        return rows
    parts = pd.Series(names, dtype="str").str.split("/", n=7, expand=True)
    # The last row is for the code -1: no host.
    numbers = {part: np.r_[pd.factorize(parts[part])[0], -1] for part in parts}
    codes, first = rows[ORIGIN].cat.codes.to_numpy(), _first_rows(rows)
    judged = pd.DataFrame({part: own[codes[first]] for part, own in numbers.items()})
    if TIME in rows:
        judged[TIME] = pd.DatetimeIndex(rows[TIME].iloc[first]).asi8
    for part in sorted(parts, key=lambda part: -judged[part].nunique()):
        if _is_false(judged, part):
            del judged[part], parts[part]
    if len(parts.columns) == len(numbers):
        return rows
    if parts.columns.empty:
        return rows.drop(columns=ORIGIN)
    kept, labels = pd.factorize(
        reduce(lambda left, right: left + "/" + right, (parts[part].fillna("") for part in parts))
    )
    return rows.assign(**{ORIGIN: pd.Categorical.from_codes(np.r_[kept, -1][codes], labels)})


def _first_rows(rows: pd.DataFrame) -> np.ndarray:
    if TIME not in rows:
        return np.arange(min(len(rows), _JUDGED_ROWS))
    times = pd.DatetimeIndex(rows[TIME]).asi8
    known = times != pd.NaT.value
    last = min(len(times), int(np.count_nonzero(~known)) + _JUDGED_ROWS) - 1
    return np.flatnonzero(known & (times <= np.partition(times, last)[last])) if known.any() else np.zeros(0, int)


def _is_false(judged: pd.DataFrame, part: int) -> bool:
    """Most of its series have one row; or its values take turns, at no steady pace, in one steady series."""
    others = judged.drop(columns=part)
    if TIME not in judged:
        return len(judged) >= _FEWEST_ROWS and judged[part].nunique() > 0.75 * len(judged)
    (apart, samples), (together, moments) = _pauses(judged), _pauses(others)
    if len(together) < _FEWEST_ROWS:
        return False
    return len(apart) < len(together) / 4 or (samples == moments and evenness(apart) < 0.5 and evenness(together) > 0.9)


def _pauses(judged: pd.DataFrame) -> tuple[np.ndarray, int]:
    """Between the moments of each host, and how many of those moments there are."""
    table = judged.to_numpy(np.int64)
    steps = np.diff(table[np.lexsort(table.T[::-1])], axis=0)
    return steps[~steps[:, :-1].any(axis=1) & (steps[:, -1] > 0), -1], int(steps.any(axis=1).sum()) + 1
