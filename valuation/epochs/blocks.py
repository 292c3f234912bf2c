"""Rows in, blocks out: about one window of one plant at one setting. Nothing after this grows with the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from valuation.arrays import Bools, Floats, Ints
from valuation.groups import numbered, previous

_SHORTEST, _LONGEST = 10, 60
_BINS = 32
_LOG_SPAN = 8
_MOST_BLOCKS = 12_000


@dataclass(frozen=True)
class Stream:
    """Each column has one entry a row. Rows are in order of series, and then of time."""

    knobs: Sequence[Floats]
    series: Ints
    clock: Floats
    """Time, or a row's place in the file."""
    settling: Bools
    unit: Ints
    """Rows are compared only with rows of the same unit, such as a host."""
    version: Ints
    """The label whose change may mean a new plant."""


@dataclass(frozen=True)
class Blocks:
    """In order of time."""

    rows: Ints
    """[blocks, size]"""
    start: Floats
    span: float
    """Of one block, on the clock."""
    moment: Ints
    """Blocks that ran side by side share one."""
    position: Floats
    """[blocks, knobs]"""
    unit: Ints
    place: Ints
    """A unit at a setting. Settings within a hair of each other are one."""
    visit: Ints
    """An unbroken stay at a place."""
    version: Ints

    def __len__(self) -> int:
        return len(self.start)


def positions(knobs: Sequence[Floats], rows: Ints) -> Floats:
    """[rows, knobs], from 0 to 1 over what was measured."""
    columns = []
    for column in knobs:
        low, high = column.min(), column.max()
        scale = np.log if low > 0 and high >= _LOG_SPAN * low else np.asarray
        columns.append((scale(column[rows]) - scale(low)) / (scale(high) - scale(low) or 1))
    return np.stack(columns, axis=1)


def places(position: Floats, unit: Ints) -> Ints:
    return numbered(unit, *np.rint(position * _BINS).T)


def run_starts(stream: Stream) -> Ints:
    """The first row of each stretch in which nothing but the time changes."""
    starts = np.zeros(len(stream.clock), dtype=bool)
    starts[0] = True
    for column in (*stream.knobs, stream.series, stream.settling, stream.unit, stream.version):
        starts[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(starts)


def cut_into_blocks(stream: Stream, window: int) -> Blocks:
    """The stream has a settled row."""
    firsts = run_starts(stream)
    lengths = np.diff(firsts, append=len(stream.clock))
    firsts, lengths = firsts[~stream.settling[firsts]], lengths[~stream.settling[firsts]]
    most_are_longer = np.quantile(lengths, 0.25, weights=lengths, method="inverted_cdf")
    size = int(min(np.clip(window, _SHORTEST, _LONGEST), most_are_longer))
    counts = lengths // size
    run = np.repeat(np.arange(len(firsts)), counts)
    # Counted from each run's end, so that what is left over is the least settled.
    first = (firsts + lengths)[run] - size * (np.cumsum(counts)[run] - np.arange(len(run)))
    first = first[np.argsort(stream.clock[first], kind="stable")]
    pauses = np.diff(stream.clock[:100_000])[np.diff(stream.series[:100_000]) == 0]
    span = size * (float(np.median(pauses)) if len(pauses) else 1) or 1

    position = positions(stream.knobs, first)
    place = places(position, stream.unit[first])
    start, before = stream.clock[first], previous(place)
    opens = (before < 0) | (start - start[before] > 1.9 * span)
    order = np.argsort(place, kind="stable")
    visit = np.empty(len(first), np.int64)
    visit[order] = np.cumsum(opens[order]) - 1
    moment = np.floor((start - start[0]) / span + 0.5).astype(np.int64)
    kept = _sample(place, moment)
    first = first[kept]
    return Blocks(
        rows=first[:, None] + np.arange(size),
        start=start[kept],
        span=span,
        moment=numbered(moment[kept]),
        position=position[kept],
        unit=stream.unit[first],
        place=numbered(place[kept]),
        visit=numbered(visit[kept]),
        version=stream.version[first],
    )


def _sample(place: Ints, moment: Ints) -> Bools:
    """The newest blocks, and of the others whole moments at random, with most taken from the fullest places."""
    if len(place) <= _MOST_BLOCKS:
        return np.ones(len(place), dtype=bool)
    sizes, moment = np.bincount(place), numbered(moment)
    quotas = np.geomspace(0.01, sizes.max(), 64)
    quota = max((each for each in quotas if np.minimum(sizes, each).sum() <= _MOST_BLOCKS), default=quotas[0])
    lot = np.random.default_rng(0).random(moment.max() + 1)[moment]
    return (lot < quota / sizes[place]) | (np.arange(len(place)) >= len(place) - _MOST_BLOCKS // 4)
