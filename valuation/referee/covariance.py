"""The prior over plants: a Gaussian process whose scales are themselves uncertain.

A plant is a trend, a curve along each knob, and their interaction, in spreads. Its *scales* are a function of
standard normal numbers, so that the prior on them needs no code.
"""

from dataclasses import dataclass

import numpy as np

from valuation.arrays import Floats

QUIRK_SHARE = 0.65
_QUIRK_LENGTH = 0.08
_DEAD_BELOW = -1.2
"""A knob does nothing at all with a prior chance of 12%."""


class Pairs:
    """What `Scales.between` needs of two sets of points, whatever the scales are."""

    def __init__(self, points: Floats, others: Floats) -> None:
        self.squared_gaps = (points.T[:, :, None] - others.T[:, None, :]) ** 2
        self.quirks = QUIRK_SHARE * _matern(np.sqrt(self.squared_gaps.sum(0)) / _QUIRK_LENGTH)
        self.distinct = [
            (*np.unique(own, return_inverse=True), *np.unique(other, return_inverse=True))
            for own, other in zip(points.T, others.T, strict=True)
        ]
        """For each knob and each side: the values, and which each point has. Settings share most of theirs."""


@dataclass(frozen=True)
class Scales:
    """The first axis is the particles."""

    relevance: Floats
    length: Floats
    """[particles, knobs]"""
    trend: Floats
    curve: Floats
    interaction: Floats
    interaction_length: Floats
    roughness: Floats
    """What no smooth surface explains: partly the setting's own quirk, and partly luck that its rows do not show."""

    @staticmethod
    def count(knobs: int) -> int:
        return 2 * knobs + 5

    @classmethod
    def of(cls, normal: Floats) -> "Scales":
        knobs = (normal.shape[1] - 5) // 2
        relevance, length = normal[:, :knobs], normal[:, knobs:-5]
        trend, curve, interaction, interaction_length, roughness = normal[:, -5:].T
        return cls(
            relevance=np.where(relevance < _DEAD_BELOW, 0, np.exp(0.6 * relevance - 0.2)),
            length=1.1 * np.exp(0.6 * length),
            trend=1.1 / knobs**0.5 * np.exp(0.4 * trend),
            curve=0.45 / knobs**0.5 * np.exp(0.8 * curve),
            interaction=0.27 * np.exp(0.9 * interaction),
            interaction_length=(knobs / 2) ** 0.5 * 1.3 * np.exp(0.45 * interaction_length),
            roughness=0.015 * np.exp(1.1 * roughness),
        )

    def between(self, pairs: Pairs) -> Floats:
        """[particles, points, others]"""
        weight = self.relevance**2
        distance = np.sqrt(np.tensordot(weight / self.interaction_length[:, None] ** 2, pairs.squared_gaps, 1))
        total = _matern(distance)
        total *= self.interaction[:, None, None] ** 2
        total += 1 + self.roughness[:, None, None] ** 2 * pairs.quirks
        for knob, (own, row, other, column) in enumerate(pairs.distinct):
            curve = _matern(np.abs(own[:, None] - other) / self.length[:, knob, None, None])
            along = self.curve[:, None, None] ** 2 * curve
            along += self.trend[:, None, None] ** 2 * np.outer(own - 0.5, other - 0.5)
            total += (weight[:, knob, None, None] * along).take(column, axis=2).take(row, axis=1)
        return total

    def at(self, points: Floats) -> Floats:
        """The diagonal of `between`, [particles, points]."""
        weight = self.relevance**2
        level = 1 + QUIRK_SHARE * self.roughness**2 + self.interaction**2 + weight.sum(1) * self.curve**2
        return level[:, None] + (weight * self.trend[:, None] ** 2) @ ((points - 0.5) ** 2).T


def _matern(distance: Floats) -> Floats:
    """(1 + d + d² / 3) exp(-d) at d = √5 times the distance, in two arrays: a new one for each step takes longer."""
    falling = -(5**0.5) * distance
    value = falling / 3
    value -= 1
    value *= falling
    value += 1
    value *= np.exp(falling, out=falling)
    return value
