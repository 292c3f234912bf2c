"""One window of live telemetry: the setting in force, and the clean rows that were measured under it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from action_shapley.control import limits
from action_shapley.control.step import State
from action_shapley.errors import BadInput
from action_shapley.result import Knobs
from action_shapley.study.schema import Study
from action_shapley.tidying import cleaning_rules, misses_goal, tidy
from telemetry.cleaning.carrying import carry_forward
from telemetry.cleaning.splitting import in_datasets
from telemetry.table import ORIGIN, TIME

_HISTORY_ROWS = 240
"""Cleaning judges a reading by its neighbours, so it sees this many even where the window is shorter."""
_LEAST_COVERAGE = 0.5


class NoReading(Exception):
    """The telemetry does not allow a step."""

    def __init__(self, code: State, text: str) -> None:
        super().__init__(text)
        self.code = code


@dataclass(frozen=True)
class Pace:
    step: timedelta
    window: timedelta

    @classmethod
    def of(cls, study: Study, step_seconds: float) -> "Pace":
        step = timedelta(seconds=step_seconds)
        return cls(step, step * study.window_rows(step_seconds))

    def history(self, study: Study) -> timedelta:
        carried = max(study.cleaning.carry_forward.values(), default=timedelta(0))
        return max(2 * self.window + (study.settle or timedelta(0)) + carried, _HISTORY_ROWS * self.step)


@dataclass(frozen=True)
class InForce:
    at: datetime
    hosts: list[Knobs]
    """The distinct settings that hosts report: several during a rolling update."""


def setting_in_force(study: Study, rows: pd.DataFrame, pace: Pace, now: datetime) -> InForce:
    """From the raw rows, so that a change is seen even while the metric is missing."""
    if study.cleaning.carry_forward and len(rows):
        rows = carry_forward(rows, cleaning_rules(study))
    rows = rows[np.isfinite(rows[list(study.knobs)].astype(float)).all(axis=1)]
    if rows.empty or now - rows[TIME].max() > pace.window + 2 * pace.step:
        raise NoReading("missing_data", "the source has no reading of the knobs in the last window")
    at = rows[TIME].max()
    newest = rows[rows[TIME] == at]
    if ORIGIN in rows:
        newest = rows[rows[TIME] > at - pace.step].sort_values(TIME).drop_duplicates(ORIGIN, keep="last")
    hosts: list[Knobs] = []
    for values in newest[list(study.knobs)].drop_duplicates().itertuples(index=False):
        read = limits.as_set(study, dict(zip(study.knobs, map(float, values), strict=True)))
        if all(limits.differing(study, read, other) for other in hosts):
            hosts.append(read)
    return InForce(at, hosts)


def without_suspects(
    study: Study, rows: pd.DataFrame, suspects: Collection[str], since: datetime
) -> tuple[pd.DataFrame, bool]:
    """A host whose sensor must not train the controller must not steer it either, while any other reports.

    Also tells whether those left out have missed a goal `since`, which may be true all the same.
    """
    if not suspects or study.datasets.by not in study.labels:
        return rows, False
    is_suspect = in_datasets(rows[study.datasets.by], suspects)
    is_recent = rows[TIME] > since
    if rows[study.metric][is_recent & ~is_suspect].isna().all():
        return rows, False
    readings = {name: rows[name][is_recent & is_suspect].dropna().to_numpy() for name in study.outcomes}
    return rows[~is_suspect], misses_goal(study, readings)


def clean_history(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """Cleaned as for training, but with no data set too small to count."""
    whole = {
        "cleaning": study.cleaning.model_copy(update={"min_rows": 1}),
        "datasets": study.datasets.model_copy(update={"by": "configuration"}),
        "settle": None,
    }
    # Training leaves out a histogram's quantile that overflowed, but here it is the worst news that there is.
    overflows = rows[np.any([goal.sign * rows[goal.metric] == np.inf for goal in study.goals], axis=0)]
    try:
        clean = tidy(study.model_copy(update=whole), rows).rows
    except BadInput as error:
        if overflows.empty:
            raise NoReading("missing_data", str(error)) from None
        return overflows
    return pd.concat([clean, overflows]) if len(overflows) else clean


def last_window(
    study: Study, history: pd.DataFrame, setting: Knobs, pace: Pace, at: datetime, written_at: datetime | None
) -> pd.DataFrame:
    """The rows of the window that ends at `at`, without those that an earlier setting still shaped."""
    elsewhere = np.zeros(len(history), bool)
    for name, value in setting.items():
        elsewhere |= np.abs(history[name].to_numpy() - value) > limits.tolerance(study, name, value)
    window = history[(history[TIME] > at - pace.window) & (history[TIME] <= at)]
    needed = _LEAST_COVERAGE * (pace.window / pace.step)
    if (found := window[TIME].nunique()) < needed:
        raise NoReading("missing_data", f"{found} of the window's {round(pace.window / pace.step)} rows are usable")
    changes = [moment for moment in (history[TIME][elsewhere].max(), written_at) if moment and pd.notna(moment)]
    if changes:
        window = window[window[TIME] > max(changes) + (study.settle or timedelta(0))]
    if window[TIME].nunique() < needed:
        raise NoReading("settling", "less than half a window has been measured since the last change settled")
    return window


def is_stuck(study: Study, history: pd.DataFrame) -> bool:
    """Cleaning knows a frozen sensor by the noise around it, and so misses one that is frozen throughout."""
    if not study.cleaning.frozen_rows or len(history) < max(study.cleaning.frozen_rows, _HISTORY_ROWS / 2):
        return False
    values = history[study.metric]
    is_natural = values.iloc[0] in (0, 1, 100, np.inf, -np.inf) or study.metric in study.cleaning.carry_forward
    return values.nunique() == 1 and not is_natural
