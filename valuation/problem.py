"""What the valuation is handed: a control problem, and rows of telemetry as plain columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from valuation.arrays import Bools, Floats, Ints

Agent = Literal["search", "ppo", "sac"]


class Unmeasured(ValueError):
    """The data and the problem have no setting in common."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(problem)
        self.field = field


@dataclass(frozen=True)
class Knob:
    name: str
    low: float
    high: float
    """The allowed range; infinite where it is left to the data."""
    step: float | None = None
    choices: Sequence[float] = ()
    start: float | None = None
    cheap_end: Literal["low", "high"] | None = None
    weight: float = 1
    max_step: float | None = None


@dataclass(frozen=True)
class Goal:
    quantile: float | None
    """From 0 to 1; None for the mean."""
    threshold: float
    sign: int
    """1 where higher is worse, -1 where lower is."""


@dataclass(frozen=True)
class Problem:
    knobs: Sequence[Knob]
    goals: Sequence[Goal]
    """The goal, then the guards."""
    window: int
    """The rows of one controller step."""
    menu: Floats | None = None
    """[settings, knobs]: the only settings that exist."""
    prices: Floats | None = None
    """[settings]"""
    cost_factors: Sequence[int] = ()
    """The knobs whose product is the cost."""
    failed_trials: Floats | None = None
    """[trials, knobs]: settings that missed a goal in too few rows to be data sets."""
    seed: int = 0

    @property
    def cheaper(self) -> list[int]:
        """For each knob, the way that makes it cheaper: 1 for up, -1 for down, and 0 where that is not known."""
        return [self._cheaper(index) for index in range(len(self.knobs))]

    def _cheaper(self, knob: int) -> int:
        if end := self.knobs[knob].cheap_end:
            return 1 if end == "high" else -1
        if self.prices is not None and self.menu is not None:
            return -int(np.sign(np.cov(self.menu[:, knob], self.prices, bias=True)[0, 1]))
        return -(knob in self.cost_factors)


@dataclass(frozen=True)
class Rows:
    """Each column has one entry a row. Rows are in order of series, and then of time."""

    knobs: Sequence[Floats]
    metrics: Sequence[Floats]
    """One column for each goal."""
    dataset: Ints
    """From 0, with none skipped."""
    series: Ints
    settling: Bools
    latest: int
    """The newest row."""
    context: Sequence[Floats] = ()
    cost: Floats | None = None
    recent: Bools | None = None
    """The rows whose mix of context every statistic refers to; by default, all."""
    never_suspect: Bools | None = None
    """[data sets]"""
