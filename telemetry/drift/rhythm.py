"""What makes telemetry wander with nothing wrong: the time of day, and its own memory."""

import numpy as np

DAY = 86400
WAVES = 4
"""The numbers in a daily profile: a sine and a cosine of one day, and of half a day."""


def daily_waves(seconds: np.ndarray) -> np.ndarray:
    """[rows, WAVES]"""
    angle = 2 * np.pi * (seconds % DAY) / DAY
    return np.column_stack([np.sin(angle), np.cos(angle), np.sin(2 * angle), np.cos(2 * angle)])


def daily_profile(values: np.ndarray, seconds: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The weights of `daily_waves` for each column, from changes within each group. A cycle shows in three days."""
    if hours_covered(seconds) < 72:
        return np.zeros((WAVES, *values.shape[1:]))
    counts = np.maximum(np.bincount(group), 1)
    waves = np.column_stack([wave - (np.bincount(group, wave) / counts)[group] for wave in daily_waves(seconds).T])
    return np.linalg.solve(waves.T @ waves + 0.01 * len(values) * np.eye(WAVES), waves.T @ values)


def hours_covered(seconds: np.ndarray) -> float:
    """Not counting gaps."""
    pauses = np.diff(np.unique(seconds))
    return float(np.minimum(pauses, 3 * np.median(pauses)).sum() + np.median(pauses)) / 3600 if len(pauses) else 0.0


def independent_share(values: np.ndarray) -> float:
    """How many independent samples one row is worth, by the correlation of neighbours."""
    centred = values - values.mean()
    correlation = np.clip(centred[1:] @ centred[:-1] / max(centred @ centred, 1e-300), 0, 0.9999)
    return float((1 - correlation) / (1 + correlation))
