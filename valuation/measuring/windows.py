"""What one window of the controller shows of a level, learnt from the cells near the goal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from valuation.arrays import Floats
from valuation.gauge import Gauge
from valuation.law import MARGIN_IN_DEVIATIONS
from valuation.measuring.levels import Level

LEAST_NOISE = 0.005
"""In spreads: even a metric with no noise keeps this margin."""
_MOST_WINDOWS = 200
_NOISIER = 1.5


@dataclass(frozen=True)
class Windows:
    tail: float
    """See `Gauge.tail`."""
    shortfall: float
    """What a window still lacks of the level after that, on the scale."""
    noise: float
    """In spreads."""
    persistence: float


def measure_windows(gauge: Gauge, levels: Sequence[Level], excess: Floats, nearness: Floats, size: int) -> Windows:
    """`excess` is each cell's level, and `nearness` its weight."""
    long = [cell for cell, level in enumerate(levels) if len(level.plain) >= 3 * size]
    if not long or nearness[long].sum() < 0.1 * nearness.sum():
        errors = np.array([level.sampling_error * np.sqrt(len(level.plain) / size) for level in levels])
        return Windows(0, 0, max(_weighted_median(errors, nearness) / gauge.spread, LEAST_NOISE), 0.3)
    weight = nearness[long]
    windows = [
        levels[cell].plain[: size * min(len(levels[cell].plain) // size, _MOST_WINDOWS)].reshape(-1, size)
        for cell in long
    ]
    pooled = np.array([gauge.statistic(levels[cell].plain) for cell in long])

    def lacking(seen: Sequence[Floats]) -> Floats:
        return pooled - [each.mean() for each in seen]

    widths = np.array([gauge.tail_width(each).mean() for each in windows])
    ratios = np.divide(lacking([gauge.statistic(each) for each in windows]), widths, where=widths != 0, out=0 * widths)
    tail = float(np.average(np.clip(ratios, -1, 3), weights=weight).clip(0))
    seen = [gauge.statistic(each, tail) for each in windows]
    deviations = np.array([each.std(ddof=1) for each in seen]) / gauge.spread
    usual = _weighted_median(deviations, weight)
    centred = [each - each.mean() for each in seen]
    persistence = np.average([each[1:] @ each[:-1] / (each @ each + 1e-30) for each in centred], weights=weight)
    return Windows(
        tail=tail,
        shortfall=_weighted_median(lacking(seen), weight),
        noise=max(usual, _noise_at_a_knee(excess[long], deviations, usual), LEAST_NOISE),
        persistence=float(np.clip(persistence, 0, 0.9)),
    )


def _noise_at_a_knee(excess: Floats, deviations: Floats, usual: float) -> float:
    """Enough for the margin to reach past settings that pass, but so noisily that their windows often do not.

    A queue is far noisier near its limit than elsewhere, and the many calm settings would outvote the one that matters.
    """
    is_steady = excess + MARGIN_IN_DEVIATIONS * deviations < 0
    if not is_steady.any():
        return 0
    steady = excess[is_steady].max()
    is_knee = (excess > steady) & (excess < 0) & (deviations > _NOISIER * usual)
    halfway = -(excess[is_knee] + steady) / 2
    return float(np.minimum(deviations[is_knee], halfway / MARGIN_IN_DEVIATIONS).max(initial=0))


def _weighted_median(values: Floats, weight: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weight, method="inverted_cdf"))
