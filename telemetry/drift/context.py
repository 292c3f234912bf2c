"""Whether a context signal has moved, for hours, beyond the range that the models were trained on."""

from dataclasses import dataclass

import numpy as np

from telemetry.drift.rhythm import daily_profile, daily_waves, independent_share


@dataclass(frozen=True)
class ContextRange:
    low: float
    high: float
    margin: float
    """How far beyond the range an unchanged signal may still go."""

    def covers(self, values: np.ndarray) -> np.ndarray:
        """Where the model is not asked to extrapolate far."""
        slack = min(self.margin, 0.1 * (self.high - self.low) or self.margin)
        return (values >= self.low - slack) & (values <= self.high + slack)


def context_ranges(signals: np.ndarray, seconds: np.ndarray | None) -> list[ContextRange]:
    """`signals` is [signals, rows], in order. The fewer independent samples, the less of the true range has shown.

    Each signal that is watched has its own chance of a false alarm.
    """
    lows, medians, highs = np.quantile(signals, [0.001, 0.5, 0.999], axis=1, keepdims=True)
    wanders = np.clip(signals, lows, highs) - medians
    if seconds is not None:
        profiles = daily_profile(wanders.T - wanders.mean(1), seconds, np.zeros(len(seconds), int))
        wanders -= profiles.T @ daily_waves(seconds).T
    moments, ranges = signals.shape[1] if seconds is None else len(np.unique(seconds)), []
    for low, high, wander in zip(lows[:, 0].tolist(), highs[:, 0].tolist(), wanders, strict=True):
        independent = max(moments * independent_share(wander), 1)
        margin = wander.std() * (0.25 + (5 + np.log(len(signals))) / np.sqrt(independent))
        ranges.append(ContextRange(low, high, max(float(margin), 0.05 * (high - low) or 0.01 * abs(high))))
    return ranges


def furthest_level(known: ContextRange, values: np.ndarray, block: np.ndarray) -> tuple[float, float]:
    """Of the blocks' medians, the one furthest outside the range, and by how much; 0 where it is inside."""
    counts = np.bincount(block)
    levels = np.array([np.median(values[block == number]) for number in np.flatnonzero(counts >= counts.max() / 2)])
    beyond = levels - np.clip(levels, known.low, known.high)
    worst = np.abs(beyond).argmax()
    return float(levels[worst]), float(beyond[worst])
