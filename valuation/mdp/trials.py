"""The independent units of a sweep. A trial is one planned visit, however many rows it has."""

from dataclasses import dataclass

import numpy as np

from valuation.arrays import Floats, Ints
from valuation.groups import numbered
from valuation.mdp.log import DAY, Log
from valuation.mdp.scales import repeat_numbers
from valuation.mdp.visits import Visits

MAX_TRIALS = 240
MAX_BLOCKS = 12
MAX_SAMPLES = 60_000


@dataclass(frozen=True)
class Trials:
    setting: Floats
    """[trials, knobs]"""
    samples: Ints
    """[trials, blocks, samples]: row numbers, spread evenly over the settled part of each trial."""
    plant: Ints
    """Trials are permuted only among those with the same number. All 0, unless several plants each ran a sweep."""
    side_by_side: bool
    days: float
    """From the first trial's start to the last one's. Without timestamps, a row counts as a minute."""
    merged: bool
    """Whether hosts that share a setting count as one trial."""

    def __len__(self) -> int:
        return len(self.setting)


def find_trials(log: Log, visits: Visits, rng: np.random.Generator) -> Trials:
    plant = _plants_that_sweep(log, visits)
    codes = numbered(*visits.setting.T)
    # With no load to compare, hosts that share a setting for good may be one service, with one offset.
    merged = visits.side_by_side and not log.context and visits.follows.mean() < 0.25 and codes.max() + 1 < len(codes)
    shuffled = rng.permutation(len(visits))
    repeat = repeat_numbers(codes[shuffled])
    # Every setting's first repeat comes before any setting's second.
    chosen = np.sort(
        shuffled[np.argsort(repeat, kind="stable")[: min(MAX_TRIALS, codes.max() + 1 if merged else len(codes))]]
    )
    typical = int(min(np.median(visits.rows[chosen]), MAX_SAMPLES // len(chosen)))
    blocks = int(np.clip(typical // 3, 1, MAX_BLOCKS))
    pieces = visits.own_pieces()
    unit = (codes if merged else np.arange(len(visits)))[np.searchsorted(visits.number, pieces[:, 0])]
    order = np.argsort(unit, kind="stable")
    bounds = np.searchsorted(unit[order], np.add.outer(codes[chosen] if merged else chosen, [0, 1]))
    samples = [_spread(log, pieces[order[low:high]], typical // blocks * blocks) for low, high in bounds]
    shaped = np.reshape(samples, (len(chosen), blocks, -1))
    clock = log.clock(shaped[:, 0, 0])
    days = float(np.ptp(clock)) / (1440 if log.time is None else DAY)
    return Trials(visits.setting[chosen], shaped, plant[chosen] * (not merged), visits.side_by_side, days, bool(merged))


def _plants_that_sweep(log: Log, visits: Visits) -> Ints:
    """A plant's trials share its offset, so where each plant tried several settings it is compared with itself."""
    if visits.side_by_side or log.plant is not None:
        label = (log.series if log.plant is None else log.plant)[visits.first_row]
        plant = np.unique(label, return_inverse=True)[1]
        pairs = np.unique(numbered(plant, *visits.setting.T), return_index=True)[1]
        if np.mean(np.bincount(plant[pairs])[plant] > 1) >= 0.75:
            return plant
    return np.zeros(len(visits), int)


def _spread(log: Log, pieces: Ints, count: int) -> Ints:
    """The first tenth is left out: it may still carry the previous setting, which would look like drift."""
    _, start, stop = pieces.T
    ends = (stop - start).cumsum()
    total = ends[-1]
    skipped = total // 10
    if log.settling is not None:
        skipped = max(skipped, min(log.settling[start[0] : stop[0]].sum(), total - 1))
    position = skipped + ((np.arange(count) + 0.5) * (total - skipped) / count).astype(int)
    piece = np.searchsorted(ends, position, side="right")
    return stop[piece] - (ends[piece] - position)
