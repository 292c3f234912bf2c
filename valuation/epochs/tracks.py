"""One statistic of one metric, block by block, with the context's effect taken out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from valuation.arrays import Floats, Ints
from valuation.epochs.blocks import Blocks
from valuation.groups import means, medians, numbered, previous, running_sums
from valuation.problem import Goal

Role = Literal["goal", "guard", "cost"]

DEVIATIONS_PER_MEDIAN = 1.4826
OVERLOAD = 1.1
"""Past the limit, on the log scale: a factor of three."""
_WITHIN = 0.85
_CHUNK = 24
"""The context's effect is learnt within this many moments of a place, so that it cannot swallow a shift."""
_SEASON = 20
"""In chunks."""
_BAND = 0.5
"""Contexts this close are alike, in deviations of their pressure."""
_LEAST_SHIFT = {"goal": 0.05, "guard": 0.05, "cost": 0.15}
_USUAL_OFFSET = 0.03
"""Both as a share of the level."""


@dataclass(frozen=True)
class Outcome:
    values: Floats
    goal: Goal
    role: Role


@dataclass(frozen=True)
class Track:
    """Arrays are [blocks], on a log scale where the metric allows."""

    outcome: int
    sign: int
    is_log: bool
    level: Floats
    pressure: Floats
    """One number for the context: what it adds to the level at a typical place."""
    doubt: Floats
    """How far off the level may be for each unit of pressure, since no place is quite typical."""
    stratum: Ints
    """A place under a like context."""
    band: float
    """The largest difference in pressure across which two blocks are compared."""
    noise: float
    """From one block to the next."""
    least_shift: float
    """A smaller one decides nothing."""
    usual_offset: float
    """Of one run against another, for data that has no repeats to show it."""
    steepness: float
    """The range of the places' levels."""
    room: Floats
    """How far inside its limit the block is."""


def follow(blocks: Blocks, outcomes: Sequence[Outcome], context: Sequence[Floats]) -> list[Track]:
    """Each outcome's own statistic and, if that is in a tail, its median too, which is steadier."""
    signals = np.array([_standard(column[blocks.rows]) for column in context]).reshape(-1, len(blocks)).T
    before = previous(blocks.place)
    age = running_sums((before < 0) | (blocks.moment != blocks.moment[before]), blocks.place) - 1
    chunk = numbered(blocks.place, age // _CHUNK)
    signals = np.hstack([signals, *(_bends(signal, chunk) for signal in signals.T)])
    return [
        _track(blocks, index, outcome, statistic, signals, chunk)
        for index, outcome in enumerate(outcomes)
        for statistic in _statistics(outcome.values[blocks.rows], outcome.goal.quantile)
    ]


def _bends(signal: Floats, chunk: Ints) -> Floats:
    """[blocks, bends]: a signal with seasons may do nothing in one of them, and a great deal in another."""
    if chunk.max() < _SEASON or means(signal, chunk)[chunk].var() < 0.5:
        return np.zeros((len(signal), 0))
    knots = np.quantile(signal, [0.05, 0.5, 0.75, 0.9, 0.97])
    return 3 * np.maximum((signal[:, None] - knots) * np.where(knots < knots[1], -1, 1), 0)


def _statistics(values: Floats, quantile: float | None) -> Iterator[Floats]:
    yield values.mean(1) if quantile is None else np.quantile(values, quantile, axis=1)
    if quantile is not None and abs(quantile - 0.5) > 0.25:
        yield np.median(values, axis=1)


def _standard(values: Floats) -> Floats:
    middle = np.median(values, axis=1)
    return (middle - middle.mean()) / (middle.std() or 1)


def _track(blocks: Blocks, index: int, outcome: Outcome, statistic: Floats, signals: Floats, chunk: Ints) -> Track:
    sign, threshold, positive = outcome.goal.sign, outcome.goal.threshold, statistic[statistic > 0]
    # A metric that is mostly near nothing, such as an error ratio, doubles without meaning anything.
    is_log = bool(threshold > 0 and len(positive) >= 0.9 * len(statistic) and np.median(positive) > 0.02 * threshold)
    level, limit = statistic, threshold
    if is_log:
        # Overloads differ wildly from each other, and a latency of nothing is one too.
        level, limit = (
            np.log(np.where(statistic > 0, statistic, positive.max() if sign > 0 else positive.min())),
            np.log(limit),
        )
        overload = max(sign * limit + OVERLOAD, np.quantile(sign * level, 0.5) + OVERLOAD / 2)
        level = sign * np.minimum(sign * level, overload)
    pressure, effect = _context_effects(level, signals, chunk, blocks.visit)
    plain, deviation = level - effect, float(pressure.std())
    stratum = numbered(blocks.place, np.rint(pressure / (_BAND * deviation or 1)))
    before = previous(stratum)
    steps = np.abs(plain - plain[before])[before >= 0]
    noise = DEVIATIONS_PER_MEDIAN * float(np.median(steps)) / 2**0.5 if len(steps) else 0

    at_places = medians(plain, blocks.place)
    unit = 1 if is_log else max(abs(threshold), abs(float(np.median(level))), float(level.std()))
    least, offset, steepness = _LEAST_SHIFT[outcome.role] * unit, _USUAL_OFFSET * unit, float(np.ptp(at_places))
    if outcome.role == "goal" and len(at_places) >= 3:
        # 5% of a temperature is a great deal, so the knobs' own effect sets the scale where that is smaller.
        least, offset = np.clip(0.08 * steepness, least / 5, least), np.clip(0.04 * steepness, offset / 5, offset)
    if outcome.role == "guard":
        rooms = sign * (limit - at_places)
        least = max(least, 0.25 * float(rooms[rooms > 0].min()) if (rooms > 0).any() else 0)
    room = sign * (limit - level)
    own = pressure - means(pressure, blocks.visit)[blocks.visit]
    slopes = np.bincount(blocks.place, own * plain) / (np.bincount(blocks.place, own**2) + 2 * deviation**2 + 1e-300)
    doubt, band = 0.5 + np.abs(slopes)[blocks.place], _BAND * deviation
    return Track(index, sign, is_log, plain, pressure, doubt, stratum, band, noise, least, offset, steepness, room)


def _context_effects(level: Floats, signals: Floats, chunk: Ints, visit: Ints) -> tuple[Floats, Floats]:
    """Over whole chunks, and mostly within visits, where a run's offset cannot pass for it."""
    centred = np.array([column - means(column, chunk)[chunk] for column in (level, *signals.T)])
    matters = np.array([_follows(centred[0], signal, chunk) for signal in centred[1:]], dtype=bool)
    stay = numbered(chunk, visit)

    def fitted(columns: Floats, ridge: float) -> Floats:
        used = columns[1:][matters]
        return signals[:, matters] @ np.linalg.solve(used @ used.T + ridge * np.eye(len(used)), used @ columns[0])

    return fitted(centred, 1), fitted(centred - [_WITHIN * means(column, stay)[stay] for column in centred], 0.05)


def _follows(response: Floats, signal: Floats, chunk: Ints) -> bool:
    """In many chunks, or closely in some, and whichever way. A signal that does not would only prevent matches."""
    spread = np.bincount(chunk, response**2)
    moves = np.bincount(chunk, signal**2)
    long = (np.bincount(chunk) > 3) & (spread > 1e-20) & (moves > 1e-20)
    share = np.bincount(chunk, signal * response) ** 2 / (spread * moves + 1e-300)
    return bool(not long.any() or (np.quantile(share[long], [0.6, 0.85]) > [0.1, 0.5]).any())
