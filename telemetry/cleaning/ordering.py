"""Puts rows in an order that depends on their content alone, and finds out which plant each one is from.

Times are integer nanoseconds. `origin` numbers what the source knows of a row's host; where several hosts
share one origin, they are told apart by their settings.
"""

import heapq
from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

GAP = 1.75
"""A pause of this many steps is a gap: a late sample stays under it, and a lost one does not."""


def changed(*columns: np.ndarray) -> np.ndarray:
    """Marks the first row, and each that differs from the one before it."""
    marks = np.zeros(len(columns[0]), bool)
    marks[:1] = True
    for column in columns:
        marks[1:] |= column[1:] != column[:-1]
    return marks


def combined(columns: Iterable[np.ndarray], length: int) -> np.ndarray:
    """Numbers the distinct combinations of values, in sorted order."""
    codes = np.zeros(length, np.int32)
    for column in columns:
        own, distinct = pd.factorize(column, sort=True, use_na_sentinel=False)
        if codes.any():
            own += codes * np.int64(len(distinct))
            own = _ranks(own)
        codes = own.astype(np.int32)
        del own
    return codes


def _ranks(numbers: np.ndarray) -> np.ndarray:
    if numbers.max() > len(numbers):
        return pd.factorize(numbers, sort=True)[0]
    # A table of the numbers that occur needs a quarter of the memory.
    return (np.cumsum(np.bincount(numbers) > 0, dtype=np.int32) - 1)[numbers]


def canonical_order(origin: np.ndarray, time: np.ndarray, content: Sequence[np.ndarray]) -> np.ndarray:
    """Row numbers by origin, time and content, without rows that repeat another in all three."""
    order = np.lexsort((time, origin))
    repeats = ~changed(origin[order], time[order])
    if not repeats.any():
        return order
    tied = np.flatnonzero(repeats | np.roll(repeats, -1))
    moment = np.cumsum(~repeats)[tied]
    rows = order[tied]
    rank = np.zeros(len(rows), np.int32)
    for column in content:
        rank = combined([rank, column[rows]], len(rows))
        if rank.max() == len(rows) - 1:
            break
    within = np.lexsort((rank, moment))
    order[tied] = rows[within]
    return np.delete(order, tied[~changed(moment, rank[within])])


def find_plants(origin: np.ndarray, time: np.ndarray, setting: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For rows in canonical order: each one's plant, and whether it is only a guess that it follows the row before."""
    plant, guessed = np.empty(len(time), np.int32), np.zeros(len(time), bool)
    edges = np.r_[np.flatnonzero(changed(origin)), len(time)]
    plants = 0
    for rows in map(slice, edges[:-1], edges[1:]):
        plant[rows] = plants
        if _is_crowded(time[rows], setting[rows]):
            lanes, guessed[rows] = _lanes(time[rows], setting[rows])
            plant[rows] += lanes
        plants = plant[rows].max() + 1
    return plant, guessed


def _is_crowded(time: np.ndarray, setting: np.ndarray) -> bool:
    """Timestamps repeat, or settings alternate and are sampled more evenly apart than together."""
    pauses = np.diff(time)
    if not pauses.all():
        return True
    if len(time) < 3 or changed(setting).mean() < 0.25:
        return False
    order = np.argsort(setting, kind="stable")
    apart = np.diff(time[order])[~changed(setting[order])[1:]]
    return len(apart) > len(time) / 2 and evenness(apart) > evenness(pauses) + 0.05


def evenness(pauses: np.ndarray) -> float:
    return float(np.mean(np.abs(pauses / np.median(pauses) - 1) < 0.1))


def _lanes(time: np.ndarray, setting: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cuts each setting's rows into unbroken stretches, and chains stretches that follow one another."""
    track = setting
    order = np.argsort(track, kind="stable")
    firsts = changed(track[order], time[order])
    if not firsts.all():
        twin = np.empty(len(time), np.int32)
        twin[order] = np.arange(len(time)) - np.maximum.accumulate(np.where(firsts, np.arange(len(time)), 0))
        track = combined([twin, setting], len(time))
        order = np.argsort(track, kind="stable")
    time, track = time[order], track[order]
    starts, pauses = changed(track), np.diff(time)
    reach = GAP * np.median(pauses[~starts[1:]]) if not starts.all() else 0
    starts[1:] |= pauses > reach
    first = np.flatnonzero(starts)
    lengths = np.diff(first, append=len(time))
    lane, unsure = _chain(time[first], time[first + lengths - 1], track[first], reach)
    lanes, guessed = np.empty(len(time), np.int32), np.zeros(len(time), bool)
    lanes[order] = np.repeat(lane, lengths)
    guessed[order[first]] = unsure
    return lanes, guessed


def _chain(start: np.ndarray, end: np.ndarray, track: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """A stretch resumes the idle lane that last had its setting, or else takes the one that fell idle last."""
    lane, unsure = np.zeros(len(start), np.int32), np.zeros(len(start), bool)
    busy: list[tuple[int, int, int]] = []
    idle: dict[int, tuple[int, int]] = {}
    lanes = 0
    for moment, stretches in groupby(np.argsort(start, kind="stable").tolist(), start.__getitem__):
        while busy and busy[0][0] < moment:
            ended, was, number = heapq.heappop(busy)
            idle[was] = ended, number
        waiting = sorted(stretches, key=lambda stretch: track[stretch] not in idle)
        newcomers = sum(track[stretch] not in idle for stretch in waiting)
        for stretch in waiting:
            if track[stretch] in idle:
                lane[stretch] = idle.pop(track[stretch])[1]
            elif idle:
                lane[stretch] = idle.popitem()[1][1]
                unsure[stretch] = newcomers > 1 or (bool(idle) and moment - next(reversed(idle.values()))[0] <= reach)
            else:
                lane[stretch], lanes = lanes, lanes + 1
            heapq.heappush(busy, (end[stretch], track[stretch], lane[stretch]))
    return lane, unsure
