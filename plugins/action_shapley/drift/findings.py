"""Each signal's drift test on clean rows, and its finding in words."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from action_shapley.controller import Controller
from action_shapley.drift.reference import Reference, errors_of, seconds_of
from action_shapley.result import Record
from telemetry.drift.context import furthest_level
from telemetry.drift.response import SHORTEST_BLOCK, Baseline, Comparison, Residuals, compare

METRIC_ALARMS, _GUARD_ALARMS = 7e-4, 2e-4
"""The chances of a false alarm in one check. Thirty days of hourly checks may have one in 720."""
_A_DAY, _FEWEST_HOURS = 23, 6
"""Hours of reference. Under a day it has not seen the daily cycle, and only a gross shift counts."""
_GROSS = 3


class SignalCheck(Record):
    name: str
    kind: Literal["context", "response"]
    drift: bool | None
    text: str
    shift: float | None = None
    limit: float | None = None
    """For context, the distance beyond the trained range, in its units. For a response, in residual deviations."""
    observed: float | None = None
    expected: float | None = None
    """Typical values, in the signal's units."""


def context_checks(rows: pd.DataFrame, reference: Reference) -> Iterator[SignalCheck]:
    age, hours = _age(rows, reference), _hours(reference)
    can_tell = hours >= _FEWEST_HOURS and len(np.unique(age)) >= SHORTEST_BLOCK
    can_tell &= any(response.baseline for response in reference.responses.values())
    for name, known in reference.context.items() if can_tell else ():
        level, beyond = furthest_level(known, rows[name].to_numpy(), age.astype(int))
        limit = known.margin if hours >= _A_DAY else max(_GROSS * known.margin, known.high - known.low)
        if hours < _A_DAY and abs(beyond) <= limit:
            continue
        place = f"{abs(beyond):.4g} {'above' if beyond > 0 else 'below'}" if beyond else "within"
        yield SignalCheck(
            name=name,
            kind="context",
            drift=abs(beyond) > limit,
            text=f"{name} is at {level:.4g}, {place} the trained range of {known.low:.4g} to {known.high:.4g}",
            shift=beyond,
            limit=limit,
            observed=level,
        )


def response_checks(
    rows: pd.DataFrame, judged: np.ndarray, reference: Reference, controller: Controller
) -> Iterator[SignalCheck]:
    """Only under context that the model was trained on: elsewhere its errors say nothing about the plant."""
    familiar = judged.copy()
    for name, known in reference.context.items():
        familiar &= known.covers(rows[name].to_numpy())
    age, hours = _age(rows, reference), _hours(reference)
    for index, (metric, errors) in enumerate(errors_of(rows, reference, controller).items()):
        response = reference.responses[metric]
        alarms = _GUARD_ALARMS / (len(reference.responses) - 1) if index else METRIC_ALARMS
        why = "the promoted release has too little telemetry to show how much it varies; a day or more is needed"
        if response.baseline and hours >= _FEWEST_HOURS:
            found = _comparisons(response.baseline, errors.after_lag(response.lag), familiar, age, alarms)
            if not found:
                why = "too few fresh rows are usable" + (" and within the trained context" * bool(reference.context))
            elif hours >= _A_DAY or abs(found[0][0].shift) > _GROSS * found[0][0].limit:
                yield _finding(metric, *found[0], rows[metric].to_numpy(), controller)
                continue
        yield SignalCheck(name=metric, kind="response", drift=None, text=why)


def _comparisons(
    baseline: Baseline, residuals: Residuals, usable: np.ndarray, age: np.ndarray, alarms: float
) -> list[tuple[Comparison, np.ndarray]]:
    """The last window, all the rows, and each setting alone; with their rows, and the most alarming first."""
    recent, settings = usable & (age < 1), np.unique(residuals.setting[usable])
    stretches = [(recent, alarms, 1.0)] + [(usable, alarms / 10, 1.0)] * bool((usable != recent).any())
    if len(settings) > 1:
        # One setting among many has few rows and a tail of its own, so it must stand far out.
        stretches += [(usable & (residuals.setting == each), alarms / 10 / len(settings), 2.0) for each in settings]
    compared = ((compare(baseline, residuals[rows], chance, caution), rows) for rows, chance, caution in stretches)
    found = [(comparison, rows) for comparison, rows in compared if comparison]
    return sorted(
        found, key=lambda each: (-(each[0].has_shifted or each[0].has_spread), -abs(each[0].shift) / each[0].limit)
    )


def _finding(
    metric: str, found: Comparison, rows: np.ndarray, values: np.ndarray, controller: Controller
) -> SignalCheck:
    observed = float(np.median(values[rows]))
    expected = float(controller.from_scale(metric, controller.to_scale(metric, observed) - found.size))
    side = "above" if found.shift > 0 else "below"
    text = f"{metric} is {abs(found.shift):.1f} deviations {side} the model ({observed:.4g} against {expected:.4g})"
    if found.has_spread and not found.has_shifted:
        text = f"{metric} strays {found.spread_ratio:.1f} times as far from the model as it did"
    else:
        text += f", and {found.limit:.1f} is the limit"
    return SignalCheck(
        name=metric,
        kind="response",
        drift=found.has_shifted or found.has_spread,
        text=text,
        shift=found.shift,
        limit=found.limit,
        observed=observed,
        expected=expected,
    )


def _hours(reference: Reference) -> float:
    """Without timestamps there is no daily cycle to wait for."""
    return np.inf if reference.hours is None else reference.hours


def _age(rows: pd.DataFrame, reference: Reference) -> np.ndarray:
    """How many windows before the last row each one is."""
    seconds = seconds_of(rows)
    if seconds is None or not reference.step_seconds:
        return np.arange(len(rows))[::-1] / reference.window_rows
    return (seconds.max() - seconds) / (reference.window_rows * reference.step_seconds)
