"""Which visits were planned, and which did a controller choose?

Only planned ones may be permuted: a controller picks its setting because of how the plant is doing, so its settings
and the metric go together even when the knob does nothing.
"""

import numpy as np
from scipy.special import stdtr

from valuation.arrays import Bools, Floats, Ints
from valuation.groups import numbered
from valuation.mdp.log import Log, gather
from valuation.mdp.regression import residuals
from valuation.mdp.rounds import in_rounds
from valuation.mdp.scales import compressed, ranked, repeat_numbers, standardised
from valuation.mdp.visits import Visits, is_regular

SHORTEST_LOOP = 8
SHORTEST_SWEEP = 5
SMALL_MOVE = 0.15
"""As a share of the knob's measured range."""
MOST_REPEATS = 6
_REACTION_LEVEL = 0.01
_REACTION_VISITS = 2000


def planned_visits(log: Log, visits: Visits) -> Visits:
    if not len(visits) or _is_design(visits):
        return visits
    planned, rounds = _unsteered(log, visits), in_rounds(visits)
    return visits[rounds | np.isin(visits.number, planned.number)]


def _unsteered(log: Log, visits: Visits) -> Visits:
    steered = _steered(visits)
    planned = visits[_sweeps(visits, steered)] if steered.any() else visits
    if planned.follows.sum() >= SHORTEST_LOOP and not _is_design(planned) and _reacts(log, planned):
        return _opening_sweep(visits)
    return planned if len(planned) else _opening_sweep(visits)


def _opening_sweep(visits: Visits) -> Visits:
    """A timetable of new settings at the very start, before a loop that roams as widely but keeps other hours."""
    is_new = repeat_numbers(numbered(*visits.setting.T)) == 0
    on_plan = is_new & (visits.skipped <= visits.rows / 20)
    on_plan &= np.abs(visits.rows / np.median(visits.rows[:3]) - 1) <= 0.2
    count = int(np.argmin(on_plan))
    if count >= SHORTEST_SWEEP:
        opening, rest = visits[np.arange(count)], visits.rows[count:]
        other_hours = not is_regular(rest) or visits.rows[0] >= 2 * np.median(rest)
        if other_hours and (_is_design(opening) or is_new[count:].mean() < 0.1):
            return opening
    return visits[np.arange(0)]


def _is_design(visits: Visits) -> bool:
    """A grid or a one-way walk, with each setting visited once, or equally often and equally long."""
    counts = np.bincount(numbered(*visits.setting.T))
    on_grid = all(len(np.unique(knob)) <= (len(visits) + 3) / 2 for knob in visits.setting.T)
    if counts.max() == 1:
        return on_grid or _turns(_moves(visits.setting, visits)).sum() <= 1
    balanced = np.mean(np.abs(counts - np.median(counts)) <= 1) >= 0.8 and counts.max() <= 2 * np.median(counts) + 1
    return bool(on_grid and balanced and is_regular(visits.rows))


def _steered(visits: Visits) -> Bools:
    """Long runs of small moves, of returns to the same few settings, or of settings that do not last."""
    codes = numbered(*visits.setting.T)
    counts = np.bincount(codes)
    repeats = np.quantile(counts, 0.2, method="lower")
    crowded = counts[codes] > max(MOST_REPEATS, 2 * repeats)
    position = compressed(visits.setting)
    move = _moves(position, visits)
    levels = np.array([len(np.unique(knob)) for knob in position.T])
    reach = np.ptp(position, axis=0) * np.where(levels >= 5, np.maximum(SMALL_MOVE, 1.01 / (levels - 1 + 1e-9)), 0)
    small = visits.follows & (np.abs(move) <= np.maximum(reach, SMALL_MOVE * np.ptp(position, axis=0))).all(axis=1)
    hurried = visits.skipped > visits.rows / 20
    marked = (crowded & visits.follows) | small | hurried
    # No plan explains these, so a loop starts at the first of them, and a sweep that leads into it stays whole.
    telling = marked & ((crowded & (repeat_numbers(codes) >= repeats)) | hurried | _turns(move * small[:, None], small))
    steered = np.zeros(len(visits), bool)
    for run in _runs(np.flatnonzero(marked), gap=3):
        if telling[run].sum() >= 3:
            span = slice(run[telling[run]][0], run[-1] + 1)
            steered[span] = len(run) + visits.skipped[run].sum() >= SHORTEST_LOOP and marked[span].mean() >= 0.6
    return steered


def _sweeps(visits: Visits, steered: Bools) -> Bools:
    """What a loop leaves over is a sweep only if it stands apart: it reaches further, or keeps to a timetable."""
    loop = visits[steered]
    usual = np.ptp(np.quantile(loop.setting, [0.05, 0.95], axis=0), axis=0)
    usual_rows, loop_is_regular = np.median(loop.rows), is_regular(loop.rows)
    size = np.abs(_moves(standardised(compressed(visits.setting)), visits)).max(axis=1)
    roamed = (np.abs(visits.setting - np.median(loop.setting, axis=0)) <= usual).all(axis=1)
    chosen = np.zeros(len(visits), bool)
    for run in _runs(np.flatnonzero(~steered), gap=1):
        if len(run) >= SHORTEST_SWEEP:
            # The controller's first moves may all go one way. They are smaller than the sweep's, and where it roams.
            kept = (size[run[1:]] >= np.median(size[run[1:6]]) / 2) | ~roamed[run[1:]]
            run = run[: 2 + np.flatnonzero(kept)[-1]]
        if len(run) < SHORTEST_SWEEP:
            continue
        own = visits[run]
        wider = (np.ptp(own.setting, axis=0) > 1.5 * usual).any()
        longer = np.median(own.rows) >= 2 * usual_rows
        if is_regular(own.rows):
            chosen[run] = wider or longer or (run[0] == 0 and not loop_is_regular)
        else:
            chosen[run] = wider and run[0] == 0
    return chosen


def _reacts(log: Log, visits: Visits) -> bool:
    """Whether the settings hunt among neighbours, trail the one before, or answer the metric."""
    visits = visits[np.arange(min(len(visits), _REACTION_VISITS))]
    now = np.flatnonzero(visits.follows[1:]) + 1
    if len(now) < SHORTEST_LOOP:
        return False
    level = np.transpose([np.unique(knob, return_inverse=True)[1] for knob in visits.setting.T])
    to_neighbour = (np.abs(level[now] - level[now - 1]) <= 1).all(axis=1).mean() >= 0.85
    short, long = np.quantile(visits.rows, [0.2, 0.8])
    if to_neighbour and long > 1.6 * short and len(visits) >= 2.5 * (numbered(*visits.setting.T).max() + 1):
        return True
    first_piece = visits.pieces[np.searchsorted(visits.pieces[:, 0], visits.number)]
    samples = np.linspace(first_piece[:, 1], first_piece[:, 2] - 1, 32, axis=1).astype(int)
    metric, position = ranked(np.median(gather(log.metrics, samples), axis=1)), ranked(visits.setting)
    before = position[now - 1]
    trailing = (standardised(position[now]) * standardised(before)).mean(axis=0).max()
    move, reading = (standardised(residuals(before, each)) for each in (position[now], metric[now - 1]))
    answering = np.abs(move.T @ reading / len(now))
    chances = _chance(trailing, len(now)) * len(log.knobs), _chance(answering.max(), len(now)) * 2 * answering.size
    return min(chances) < _REACTION_LEVEL


def _chance(correlation: float, count: int) -> float:
    return float(stdtr(count - 3, -correlation * np.sqrt((count - 3) / max(1 - correlation**2, 1e-12))))


def _moves(position: Floats, visits: Visits) -> Floats:
    return np.diff(position, axis=0, prepend=position[:1]) * visits.follows[:, None]


def _turns(move: Floats, unbroken: Bools | None = None) -> Bools:
    """Whether some knob moves against its last move. A visit that is not `unbroken` wipes that memory."""
    remembered = move != 0 if unbroken is None else (move != 0) | ~unbroken[:, None]
    last = np.maximum.accumulate(np.where(remembered, np.arange(len(move))[:, None], 0))
    return np.r_[False, (move[1:] * np.take_along_axis(move, last[:-1], axis=0) < 0).any(axis=1)]


def _runs(indices: Ints, gap: int) -> list[Ints]:
    return np.split(indices, np.flatnonzero(np.diff(indices) > gap) + 1)
