"""Thanos calls the copies of an HA pair `replica`, and so do databases their servers. Only copies may be merged."""

from collections import defaultdict

import numpy as np

from telemetry.sources.matrix import Series
from telemetry.sources.staleness import LOOKBACK

_ALWAYS = ("prometheus_replica", "__replica__")
_EITHER = "replica"


def replica_labels_of(found: list[Series], step: int) -> tuple[str, ...]:
    twins = defaultdict(list)
    for series in found:
        if _EITHER in series.labels:
            twins[frozenset(pair for pair in series.labels.items() if pair[0] != _EITHER)].append(series)
    lag = max(1, LOOKBACK // step)
    differ = any(_differ(first, other, lag) for first, *others in twins.values() for other in others)
    return _ALWAYS if differ else (*_ALWAYS, _EITHER)


def _differ(one: Series, other: Series, lag: int) -> bool:
    """Copies are scraped seconds apart, so they lie no further apart than one of them moves in five minutes."""
    _, ours, theirs = np.intersect1d(one.times, other.times, return_indices=True)
    pairs = np.stack([one.values[ours], other.values[theirs]])
    pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
    if pairs.shape[1] < 2 * lag + 5:
        return False
    return bool(np.abs(pairs[0] - pairs[1]).mean() > 2 * np.abs(pairs[:, lag:] - pairs[:, :-lag]).mean())
