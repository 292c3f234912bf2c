"""One metric, measured in every cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from valuation.arrays import Bools, Floats, Ints
from valuation.context_effect import ContextEffect
from valuation.gauge import Gauge
from valuation.measuring import lag
from valuation.measuring.cells import Cells
from valuation.measuring.context_fit import ContextSample, Fitted
from valuation.measuring.levels import Level, measure_level
from valuation.measuring.windows import Windows, measure_windows
from valuation.problem import Goal, Rows
from valuation.rbf import squared_distances

_LOG_SPAN = 3
_UNSETTLED_ERROR = 0.4
"""Of the correction for a lag."""


@dataclass(frozen=True)
class Layout:
    """How the rows are arranged, whatever the metric."""

    rows: Rows
    cells: Cells
    members: Sequence[Ints]
    runs: lag.Runs
    sample: ContextSample
    window: int


@dataclass(frozen=True)
class Metric:
    """Arrays are [cells], in excess."""

    gauge: Gauge
    level: Floats
    error: Floats
    training: Floats
    held_out: Floats
    half_error: Floats
    statistics: Floats
    """[data sets], in the metric's own units."""
    windows: Windows
    effect: ContextEffect
    """As strong as it is in the cells near the goal."""
    reference_effect: float
    """The steady effect of context that gives the same statistic as the reference mix, on the scale."""
    row_offset: float
    """How far the level lies above a typical row with no effect of context, on the scale."""
    lag_rows: float
    settles: bool
    dead_zeros: int


def measure_metric(layout: Layout, values: Floats, goal: Goal, *, is_guard: bool = False) -> Metric:
    rows, members = layout.rows, layout.members
    gauge = _gauge(values, goal, members, layout.cells.position)
    unusable = (values == 0) & gauge.zero_is_missing
    scaled, dead_zeros = gauge.to_scale(values), int(unusable.sum())
    if dead_zeros:
        scaled = _with_zeros_replaced(scaled, unusable, members)
    fitted = layout.sample.fit(scaled)
    effect = fitted.effect.over(rows.context, len(values))
    tau = lag.time_constant(scaled - effect, layout.runs) if len(layout.runs.starts) else 0
    unsettled = np.zeros(len(members))
    if tau:
        held, early = lag.transient(scaled - effect, layout.runs, tau)
        scaled, unusable[early] = scaled - held, True
        unsettled = np.array([abs(held[_usable(own, unusable)].mean()) for own in members])
        fitted = layout.sample.fit(scaled)
        effect = fitted.effect.over(rows.context, len(values))

    reference = np.quantile(effect if rows.recent is None else effect[rows.recent], np.linspace(0, 1, 2001))
    kept = [_usable(own, unusable) for own in members]
    levels = [measure_level(gauge, scaled[own], effect[own], reference) for own in kept]
    whole, training, held_out, sampling, shift, wander = (
        np.array([getattr(each, name) for each in levels])
        for name in ("whole", "training", "held_out", "sampling_error", "shift_error", "wander")
    )
    unseen = _unseen_tail(goal, levels)
    whole, training, held_out = whole + unseen, training + unseen, held_out + unseen
    # One cell's thirds say little about its wander, so it is averaged with the others'.
    systematic = (wander**2 + np.median(wander) ** 2) / 2 + shift**2 + (_UNSETTLED_ERROR * unsettled) ** 2
    systematic += _variance_from_weights(fitted, layout)
    gauge = _centred(gauge, whole, np.sqrt(sampling**2 + systematic), is_guard)

    def in_excess(variance: Floats) -> Floats:
        return np.abs(gauge.excess(whole + variance**0.5) - gauge.excess(whole - variance**0.5)) / 2

    level = gauge.excess(whole)
    nearness = np.exp(-(((np.abs(level) - np.abs(level).min()) / 0.3) ** 2)) + 1e-6
    windows = measure_windows(gauge, levels, level, nearness, layout.window)
    slope = np.average([each.slope for each in levels], weights=nearness)
    return Metric(
        gauge=replace(gauge, tail=windows.tail),
        level=level,
        error=in_excess(sampling**2 + systematic),
        training=gauge.excess(training),
        held_out=gauge.excess(held_out),
        half_error=in_excess(2 * sampling**2 + systematic),
        statistics=gauge.from_scale(_dataset_statistics(gauge, levels, whole, layout.cells.dataset)),
        windows=windows,
        effect=replace(fitted.effect, weights=slope * fitted.effect.weights),
        reference_effect=float(np.average(whole - [gauge.statistic(each.plain) for each in levels], weights=nearness)),
        row_offset=float(np.average(whole - [each.plain.mean() for each in levels], weights=nearness)),
        lag_rows=tau,
        settles=not tau or bool(np.median(layout.runs.lengths) >= 3 * tau),
        dead_zeros=dead_zeros,
    )


def _gauge(values: Floats, goal: Goal, members: Sequence[Ints], position: Floats) -> Gauge:
    is_zero = values == 0
    positive = values[:: max(1, len(values) // 100_000)]
    positive = positive[positive > 0]
    if goal.threshold <= 0 or values.min() < 0 or not len(positive):
        return Gauge(goal, floor=0)
    least, low, middle, high = map(float, np.quantile(positive, [0, 0.01, 0.5, 0.99]))
    # Counts and ratios come down to zero by small steps, or stay there at many settings.
    zero_is_rare = is_zero.mean() < 0.25 and np.mean([is_zero[own].mean() > 0.5 for own in members]) < 0.25
    zero_is_missing = bool(goal.sign > 0 and low > 0.05 * middle and least != 1 and zero_is_rare)
    zero_is_missing = zero_is_missing and not (is_zero.any() and _falls_to_zero(values, members, position))
    is_wide = high >= _LOG_SPAN * low or (high >= 1.5 * low and _scatter_grows_with_level(values, members))
    is_log = is_wide and (zero_is_missing or not is_zero.any())
    return Gauge(goal, min(least, goal.threshold) / 10 if is_log else 0, zero_is_missing)


def _falls_to_zero(values: Floats, members: Sequence[Ints], position: Floats) -> bool:
    """Whether settings that mostly read zero lie beside the best of the others, as where a backlog is cleared."""
    medians = np.array([np.median(values[own]) for own in members])
    is_zero = medians == 0
    if not is_zero.any():
        return False
    nearest = squared_distances(position[is_zero], position[~is_zero]).argmin(1)
    return bool((medians[~is_zero][nearest] <= np.quantile(medians[~is_zero], 1 / 3)).all())


def _scatter_grows_with_level(values: Floats, members: Sequence[Ints]) -> bool:
    """From row to row, so that neither the context's swings nor a lag count."""
    early = [values[own[:2000]] for own in members if len(own) > 2]
    pairs = np.array([(np.median(each), np.median(np.abs(np.diff(each, 2)))) for each in early]).reshape(-1, 2)
    level, scatter = np.log(pairs[(pairs > 0).all(1)]).T
    return bool(len(level) > 2 and np.ptp(level) > 0.3 and np.polyfit(level, scatter, 1)[0] > 0.6)


def _with_zeros_replaced(scaled: Floats, is_zero: Bools, members: Sequence[Ints]) -> Floats:
    """A cell that mostly gave no answer counts as the worst reading of all. Other zeros are neutral, then dropped."""
    replaced = np.where(is_zero, np.median(scaled), scaled)
    for own in members:
        zeros = own[is_zero[own]]
        if 2 * len(zeros) > len(own):
            replaced[own] = scaled.max()
        elif len(zeros):
            replaced[zeros] = np.median(scaled[own])
    return replaced


def _usable(own: Ints, unusable: Bools) -> Ints:
    kept = own[~unusable[own]]
    return kept if len(kept) >= 3 else own


def _variance_from_weights(fitted: Fitted, layout: Layout) -> Floats:
    """What the uncertainty of the context's effect adds to each level, given how far its context is from the mix."""
    rows = layout.rows
    if not len(fitted.effect.weights):
        return np.zeros(len(layout.members))

    def mean_features(own: Ints) -> Floats:
        some = own[:: max(1, len(own) // 500)]
        return fitted.effect.features(np.array([column[some] for column in rows.context]).T).mean(0)

    reference = np.arange(len(rows.dataset)) if rows.recent is None else np.flatnonzero(rows.recent)
    distances = np.array([mean_features(own) for own in layout.members]) - mean_features(reference)
    return ((distances @ fitted.covariance) * distances).sum(1)


def _centred(gauge: Gauge, levels: Floats, errors: Floats, is_guard: bool) -> Gauge:
    low, lower, centre, upper, high = np.quantile(levels, [0.1, 0.25, 0.5, 0.75, 0.9])
    to_threshold = abs(float(gauge.to_scale(np.array(gauge.goal.threshold))) - centre)
    # What a guard does far from its limit decides nothing, and must not make a data set suspect.
    floors = [4 * np.median(errors), (0.25 if is_guard else 0.01) * to_threshold, (high - low) / 4]
    spread = max(min(high - low, 3 * (upper - lower)), *floors) or max(abs(centre), 1)
    return replace(gauge, centre=float(centre), spread=float(spread))


def _unseen_tail(goal: Goal, levels: Sequence[Level]) -> Floats:
    """A far percentile of a short, autocorrelated series reads too mild: by somewhat more than halving it shows."""
    losses = [each.halving_loss for each in levels if each.halving_loss is not None]
    if not losses or goal.quantile is None:
        return np.zeros(len(levels))
    beyond = min(goal.quantile, 1 - goal.quantile) * np.array([len(each.plain) for each in levels])
    return np.median(losses) * np.minimum(1.5, 0.3 + beyond) * [each.halving_loss is not None for each in levels]


def _dataset_statistics(gauge: Gauge, levels: Sequence[Level], whole: Floats, dataset: Ints) -> Floats:
    owned = (np.flatnonzero(dataset == each).tolist() for each in range(dataset.max() + 1))
    return np.array(
        [
            whole[own[0]] if len(own) == 1 else gauge.statistic(np.hstack([levels[cell].carried for cell in own]))
            for own in owned
        ]
    )
