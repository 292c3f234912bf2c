"""A study's clean rows along time, as `valuation.epochs` reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from action_shapley.framing import as_goals
from action_shapley.study.schema import Study
from telemetry.table import DATASET, SERIES, SETTLING, TIME, Telemetry
from valuation.arrays import Floats, Ints
from valuation.epochs.blocks import Stream, cut_into_blocks
from valuation.epochs.history import History, read_history
from valuation.epochs.tracks import Outcome, follow
from valuation.problem import Goal

_SAME_SETTING = 0.1
"""Of each knob's measured range."""


@dataclass(frozen=True)
class Timeline:
    study: Study
    telemetry: Telemetry
    stream: Stream

    @classmethod
    def of(cls, study: Study, telemetry: Telemetry, raw_clock: Floats | None = None) -> "Timeline":
        """Without timestamps, `raw_clock` has an entry for each of the rows that were tidied."""
        rows = telemetry.rows
        clock = seconds(rows[TIME]) if raw_clock is None else raw_clock[telemetry.position]
        version = pd.factorize(rows[study.epoch])[0] if study.epoch else np.zeros(len(rows), np.int8)
        knobs = [rows[name].to_numpy() for name in study.knobs]
        unit = _units(study, rows, clock, version)
        return cls(
            study, telemetry, Stream(knobs, rows[SERIES].to_numpy(), clock, rows[SETTLING].to_numpy(), unit, version)
        )

    @property
    def window(self) -> int:
        return self.study.window_rows(self.telemetry.step_seconds)

    @property
    def outcome_names(self) -> list[str]:
        return [goal.metric for goal in self.study.goals] + [name for name in [self.study.cost_column] if name]

    def history(self, known: Sequence[float] = (), recommended: Mapping[str, float] | None = None) -> History:
        study, rows, stream = self.study, self.telemetry.rows, self.stream
        outcomes = [
            Outcome(rows[name].to_numpy(), goal, "guard" if index else "goal")
            for index, (name, goal) in enumerate(zip(self.outcome_names, as_goals(study), strict=False))
        ]
        if study.cost_column:
            cost = rows[study.cost_column].to_numpy()
            outcomes.append(Outcome(cost, Goal(None, float(cost.mean()), 1), "cost"))
        blocks = cut_into_blocks(stream, self.window)
        trusted = np.full(len(blocks), recommended is not None)
        for name, column in zip(study.knobs, stream.knobs, strict=True):
            gap = np.abs(column[blocks.rows[:, 0]] - (recommended or {}).get(name, np.inf))
            trusted &= gap <= _SAME_SETTING * np.ptp(column)
        with threadpool_limits(1):
            tracks = follow(blocks, outcomes, [rows[name].to_numpy() for name in study.context])
            history = read_history(blocks, tracks, known, trusted)
        # One bad day among sound ones is a data set for the jury to doubt, and no epoch.
        is_one_fault = len(history.retired) == 1 and not study.epoch and self._is_one_dataset(*history.retired[0])
        return replace(history, retired=[], shift=None) if is_one_fault else history

    def _is_one_dataset(self, start: float, end: float) -> bool:
        dataset, clock = self.telemetry.rows[DATASET].cat.codes.to_numpy(), self.stream.clock
        inside = (clock >= start) & (clock < end)
        own = dataset == np.bincount(dataset[inside], minlength=1).argmax()
        return bool(np.isfinite(start) and (inside & own).sum() >= 0.8 * (inside | own).sum())


def seconds(times: pd.Series) -> Floats:
    """Since 1970. A missing time is far in the past."""
    return times.to_numpy("datetime64[us]").view(np.int64) / 1e6


def _units(study: Study, rows: pd.DataFrame, clock: Floats, version: Ints) -> Ints:
    """Data sets that a label names are compared with themselves alone, unless deploys replace them, like pods."""
    dataset = rows[DATASET].cat.codes.to_numpy()
    is_latest = version == version[clock.argmax()]
    outlive_deploys = is_latest.all() or np.isin(np.unique(dataset[is_latest]), dataset[~is_latest]).mean() > 0.5
    return dataset if study.datasets.by in study.labels and outlive_deploys else np.zeros(len(rows), np.int8)
