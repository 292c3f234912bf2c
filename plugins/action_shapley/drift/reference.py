"""What a release keeps of its telemetry for later drift checks: ranges and calibrated residuals, and no rows."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import ValidationError
from scipy.spatial import KDTree

from action_shapley.controller import Controller
from action_shapley.errors import Failure
from action_shapley.result import Record
from action_shapley.study.schema import Study
from telemetry.cleaning.ordering import changed, combined
from telemetry.drift.context import ContextRange, context_ranges
from telemetry.drift.lag import fit_lag, still_to_go
from telemetry.drift.response import SHORTEST_BLOCK, Baseline, Residuals, calibrate
from telemetry.drift.rhythm import hours_covered
from telemetry.table import SERIES, SETTLING, TIME, Telemetry

FORMAT = 1
REFERENCE = "drift.json"
WINDOW = timedelta(hours=3)
_UNTIMED_WINDOW = 180
_FEWEST_ROWS_A_SETTING = 20
_MOST_ROWS = 300_000
_SAME_SETTING = 0.01
"""As a share of each knob's measured range."""
_DOUBTED = 0.15
"""The share of a predicted change that the model may get wrong at a setting that it has not seen."""


class Response(Record):
    lag: float
    baseline: Baseline | None


class Reference(Record):
    format: int = FORMAT
    knobs: list[str]
    settings: list[list[float]]
    """Empty where the knobs move all the time."""
    last: datetime | None
    hours: float | None
    step_seconds: float | None
    window_rows: int
    context: dict[str, ContextRange]
    responses: dict[str, Response]


@dataclass(frozen=True)
class Errors:
    """One metric's rows, beside the world model."""

    residuals: Residuals
    expected: np.ndarray
    moved: np.ndarray
    starts: np.ndarray

    def after_lag(self, lag: float) -> Residuals:
        return replace(
            self.residuals, values=self.residuals.values + still_to_go(self.expected, self.moved, self.starts, lag)
        )


def save_reference(study: Study, telemetry: Telemetry, controller: Controller, folder: Path) -> None:
    step, knobs = telemetry.step_seconds, list(controller.knobs)
    window = max(round(WINDOW.total_seconds() / step), 2 * SHORTEST_BLOCK) if step else _UNTIMED_WINDOW
    rows = _thinned(telemetry.rows, knobs, window)
    settled, seconds = ~rows[SETTLING].to_numpy(), seconds_of(rows)
    counts = rows[settled].value_counts(knobs, sort=False).sort_index()
    lasting = counts[counts >= _FEWEST_ROWS_A_SETTING]
    signals = np.array([rows[name] for name in controller.context])
    reference = Reference(
        knobs=knobs,
        settings=lasting.index.to_frame().to_numpy().tolist() if lasting.sum() >= counts.sum() / 2 else [],
        last=telemetry.rows[TIME].max().floor("us").to_pydatetime() if seconds is not None else None,
        hours=None if seconds is None else hours_covered(seconds),
        step_seconds=step,
        window_rows=window,
        responses={},
        context=dict(zip(controller.context, context_ranges(signals, seconds) if len(signals) else [], strict=True)),
    )
    responses, thresholds = {}, {goal.metric: goal.threshold for goal in study.goals}
    for metric, errors in errors_of(rows, reference, controller).items():
        lag = fit_lag(errors.residuals.values, errors.expected, errors.moved, errors.starts)
        residuals = errors.after_lag(lag)
        known = settled if residuals.doubt is None else settled & (residuals.doubt == 0)
        threshold = thresholds[metric]
        resolution = float(np.ptp(controller.to_scale(metric, [threshold, 1.01 * threshold]))) or 0.01
        responses[metric] = Response(lag=lag, baseline=calibrate(residuals[known], window, resolution))
    (folder / REFERENCE).write_text(reference.model_copy(update={"responses": responses}).model_dump_json(), "utf-8")


def read_reference(folder: Path) -> Reference | None:
    """None for a release that has none, such as one with no controller."""
    file = folder / REFERENCE
    try:
        reference = Reference.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise Failure(f"{file} is damaged, or from a later version; upgrade, or run the study again") from None
    if reference.format > FORMAT:
        raise Failure(f"{file} was written by a later version of Action Shapley; upgrade")
    return reference


def errors_of(rows: pd.DataFrame, reference: Reference, controller: Controller) -> dict[str, Errors]:
    knobs, context = rows[reference.knobs].to_numpy(), {name: rows[name].to_numpy() for name in controller.context}
    expected = controller.expected(dict(zip(reference.knobs, knobs.T, strict=True)), context)
    setting, is_new, at_nearest = np.zeros(len(rows), int), np.zeros(len(rows), bool), expected
    if reference.settings:
        settings = np.array(reference.settings)
        span = np.where(np.ptp(settings, axis=0) > 0, np.ptp(settings, axis=0), 1)
        distance, setting = KDTree(settings / span).query(knobs / span)
        if (is_new := distance > _SAME_SETTING).any():
            at_nearest = controller.expected(dict(zip(reference.knobs, settings[setting].T, strict=True)), context)
    moved, starts, seconds = changed(*knobs.T), changed(rows[SERIES].to_numpy()), seconds_of(rows)
    errors = {}
    for metric, level in expected.items():
        baseline = reference.responses[metric].baseline if reference.responses else None
        misfit = (
            np.hypot(np.median(np.abs(baseline.offsets)), np.array(baseline.offsets)[setting] / 2) if baseline else 1
        )
        doubt = np.where(is_new, np.hypot(misfit, _DOUBTED * (level - at_nearest[metric])), 0)
        residuals = Residuals(controller.to_scale(metric, rows[metric].to_numpy()) - level, setting, seconds, doubt)
        errors[metric] = Errors(residuals, level, moved, starts)
    return errors


def seconds_of(rows: pd.DataFrame) -> np.ndarray | None:
    return pd.DatetimeIndex(rows[TIME]).as_unit("us").asi8 / 1e6 if TIME in rows else None


def _thinned(rows: pd.DataFrame, knobs: list[str], window: int) -> pd.DataFrame:
    """Long stretches, spread evenly over the table, and the first stretches of every setting."""
    if len(rows) <= _MOST_ROWS:
        return rows
    stretch = np.arange(len(rows)) // (8 * window)
    keep = stretch % -(-len(rows) // _MOST_ROWS) == 0
    setting = combined([rows[name].to_numpy() for name in knobs], len(rows))
    if (scarce := np.bincount(setting, keep) < 8 * window).sum() <= _MOST_ROWS / (8 * window):
        own = np.flatnonzero(scarce[setting])
        keep[own[pd.Series(own).groupby(setting[own]).cumcount() < 8 * window]] = True
    return rows[keep].assign(**{SERIES: np.cumsum(changed(rows[SERIES].to_numpy()[keep], np.cumsum(~keep)[keep]))})
