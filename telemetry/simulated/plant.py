"""A simulated plant: a known response to knobs and context, and the study that describes it."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from telemetry.simulated.context import Floats, Signal, long_run_mix
from telemetry.simulated.pooling import pooled_statistic

_CELLS_AT_ONCE = 2**17  # settings × context rows; small enough to stay in the CPU's cache


def soft_minimum(value: Floats, limit: Floats | float) -> Floats:
    """The smaller of two positive numbers, with the corner rounded off."""
    return value / (1 + (value / limit) ** 8) ** (1 / 8)


@dataclass(frozen=True, eq=False)
class Plant:
    """One sample is `response`, disturbed by noise and then saturated at `ceiling`.

    Noise, offsets and lag act on the *level*: the logarithm of the response, or the response itself if `additive`.
    """

    name: str
    knobs: Mapping[str, Mapping[str, Any]]
    """As in a study file."""
    metric: str
    goal: Mapping[str, Any]
    """As in a study file."""
    configurations: Floats
    """[data sets, knobs]"""
    context: tuple[Signal, ...]
    response: Callable[..., Floats]
    """Takes every knob and context signal by name, as arrays that broadcast."""
    noise: float
    """The standard deviation of the level from sample to sample."""
    run_offset: float
    """The standard deviation of the offset that each recorded run has."""
    autocorrelation: float = 0.7
    additive: bool = False
    ceiling: float | None = None
    lag_minutes: float = 0
    """The time constant with which the level follows a knob change."""
    settle: str | None = None
    """As in a study file."""
    hosts: tuple[str, ...] = ()
    """One for each configuration, where the data sets are hosts that run side by side."""

    @property
    def context_names(self) -> list[str]:
        return [signal.name for signal in self.context]

    @property
    def start(self) -> Floats:
        return np.array([knob["start"] for knob in self.knobs.values()], dtype=float)

    def study(self) -> dict[str, Any]:
        """The mapping of a study file."""
        study = {
            "name": self.name,
            "source": {"kind": "simulated", "plant": self.name},
            "knobs": self.knobs,
            "metric": self.metric,
            "context": self.context_names,
            "goal": self.goal,
            "settle": self.settle,
            "datasets": {"by": "host"} if self.hosts else None,
        }
        return deepcopy({key: value for key, value in study.items() if value})

    def true_statistic(self, settings: ArrayLike, context: pd.DataFrame | ArrayLike | None = None) -> Floats:
        """The goal's pooled statistic once each setting has settled, with no run offset or fault: [m, knobs] -> [m].

        `context` is [rows, signals], or a frame with the signals' names. By default it is the long-run mix.
        """
        points = self.as_settings(settings)
        mix = self.long_run_mix if context is None or not self.context else self._as_context(context)
        size = max(1, _CELLS_AT_ONCE // len(mix))
        levels = (self.level(points[first : first + size, None], mix) for first in range(0, len(points), size))
        return pooled_statistic(levels, self.noise, self.goal["statistic"], self.reading)

    def level(self, settings: Floats, context: Floats) -> Floats:
        """[..., knobs], [..., signals] -> [...]"""
        columns = [*np.moveaxis(settings, -1, 0), *np.moveaxis(context, -1, 0)]
        response = self.response(**dict(zip([*self.knobs, *self.context_names], columns, strict=True)))
        shape = np.broadcast_shapes(settings.shape[:-1], context.shape[:-1])
        return np.broadcast_to(response if self.additive else np.log(response), shape)

    def reading(self, level: Floats) -> Floats:
        """What a sound sensor shows at this level."""
        value = level if self.additive else np.exp(level)
        return value if self.ceiling is None else soft_minimum(value, self.ceiling)

    def as_settings(self, settings: ArrayLike) -> Floats:
        points = np.atleast_2d(np.asarray(settings, dtype=float))
        if points.ndim != 2 or points.shape[1] != len(self.knobs):
            raise ValueError(f"settings have shape {points.shape}; give a column for each of {', '.join(self.knobs)}")
        return points

    @cached_property
    def statistics(self) -> Floats:
        """The true statistic of each configuration."""
        return self.true_statistic(self.configurations)

    @cached_property
    def long_run_mix(self) -> Floats:
        return long_run_mix(self.context)

    def _as_context(self, context: pd.DataFrame | ArrayLike) -> Floats:
        named = context[self.context_names] if isinstance(context, pd.DataFrame) else context
        rows = np.asfortranarray(np.atleast_2d(np.asarray(named, dtype=float)))
        if rows.ndim != 2 or not len(rows) or rows.shape[1] != len(self.context):
            raise ValueError(f"context has shape {rows.shape}; give rows of {', '.join(self.context_names)}")
        return rows
