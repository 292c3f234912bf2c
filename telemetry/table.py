"""The tidy table that every source ends in."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

TIME = "_time"
"""UTC timestamps. Absent when the rows are simply in order."""

ORIGIN = "_origin"
"""In raw rows only, and optional. Categorical: the host, pod or file that a row came from."""

DATASET = "_dataset"
"""Categorical: the id of the row's data set. The categories are the data sets, in display order."""

SERIES = "_series"
"""Integer: neighbouring rows with one value are consecutive samples of one plant, across knob changes too."""

SETTLING = "_settling"
"""Boolean: the row follows a knob change too closely to show the setting's level."""

MAX_ROWS = 50_000_000
MAX_DATASETS = 200


@dataclass(frozen=True)
class LeftOut:
    """A data set with too few usable rows to be a player. It still bars its setting if it missed a goal."""

    id: str
    knobs: dict[str, float] | None
    rows: int
    reason: str
    missed_goal: bool


@dataclass(frozen=True)
class Telemetry:
    """Clean rows, sorted by series and then by time, with the series numbered in order of their start.

    `rows` has the columns above, each modelled signal as finite float64 under the study's name for it,
    and the labels that the study names.
    """

    rows: pd.DataFrame
    step_seconds: float | None
    removed: dict[str, int] = field(default_factory=dict)
    left_out: tuple[LeftOut, ...] = ()
    position: np.ndarray | None = None
    """Where there are no timestamps, each row's place among the raw rows."""

    @property
    def dataset_ids(self) -> list[str]:
        return list(self.rows[DATASET].cat.categories)
