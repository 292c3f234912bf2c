"""A visit is one stay of one plant at one setting. A gap in the data does not end it."""

from collections import defaultdict, deque
from dataclasses import dataclass, replace

import numpy as np

from valuation.arrays import Bools, Floats, Ints
from valuation.groups import numbered
from valuation.mdp.log import Log, gather

FEWEST_ROWS = 3


@dataclass(frozen=True)
class Visits:
    """Each plant's visits are together and in order."""

    number: Ints
    setting: Floats
    """[visits, knobs]"""
    rows: Ints
    first_row: Ints
    follows: Bools
    """Whether it comes after the visit before it, on the same plant."""
    skipped: Ints
    """The rows just before it in which no setting lasted, as on a ramp."""
    side_by_side: bool
    """Whether several plants ran at once."""
    pieces: Ints
    """[pieces, 3]: the visit's number, the first row and the row after the last, of each unbroken run of rows."""

    def __len__(self) -> int:
        return len(self.number)

    def __getitem__(self, chosen: Bools | Ints) -> "Visits":
        own = "number", "setting", "rows", "first_row", "follows", "skipped"
        return replace(self, **{name: getattr(self, name)[chosen] for name in own})

    def own_pieces(self) -> Ints:
        return self.pieces[np.isin(self.pieces[:, 0], self.number)]


def find_visits(log: Log) -> Visits:
    new_series, new_setting = log.changes()
    ends_series = np.r_[new_series[1:], True]
    # A piece that a gap cut short is kept, since it may be part of a long visit.
    lasts = ~new_setting[1:-1] & ~new_setting[2:]
    kept = new_setting & (np.r_[lasts, True, True][: len(log)] | new_series | ends_series)
    kept[:-1] |= new_setting[:-1] & ends_series[1:]
    edges = np.flatnonzero(np.r_[new_setting, True])
    start = np.flatnonzero(kept)
    stop = edges[np.searchsorted(edges, start, side="right")]
    setting = gather(log.knobs, start)
    identity = numbered(*setting.T) if log.plant is None else numbered(*setting.T, log.plant[start])
    begin, end = log.clock(start), log.clock(stop - 1)
    skipped = start - np.r_[0, stop[:-1]]
    side_by_side = _overlap(log.clock(np.flatnonzero(new_series)), log.clock(np.flatnonzero(ends_series)))
    if side_by_side:
        first = _resumed(identity, begin, end, new_series[start], ends_series[stop - 1])
    else:
        fresh = np.r_[True, identity[1:] != identity[:-1]] | (skipped >= FEWEST_ROWS)
        first = np.maximum.accumulate(np.where(fresh, np.arange(len(start)), 0))
    first, number = np.unique(first, return_inverse=True)
    follows = ~new_series[start[first]] if side_by_side else first > 0
    rows = np.bincount(number, stop - start).astype(int)
    pieces = np.c_[number, start, stop][np.argsort(number, kind="stable")]
    visits = Visits(
        np.arange(len(first)), setting[first], rows, start[first], follows, skipped[first], side_by_side, pieces
    )
    return visits[rows >= FEWEST_ROWS]


def is_regular(rows: Ints) -> bool:
    """Whether visits of these lengths keep to a timetable."""
    return bool(np.mean(np.abs(rows / np.median(rows) - 1) <= 0.2) >= 0.7)


def _overlap(begin: Floats, end: Floats) -> bool:
    """Whether the series add up to clearly more time than they cover."""
    order = np.argsort(begin, kind="stable")
    begin, end = begin[order], end[order]
    covered_until = np.r_[begin[0], np.maximum.accumulate(end)[:-1]]
    covered = np.maximum(end - np.maximum(begin, covered_until), 0).sum()
    return bool((end - begin).sum() > 1.05 * covered)


def _resumed(identity: Ints, begin: Floats, end: Floats, opens: Bools, closes: Bools) -> Ints:
    """Each piece's visit, as its first piece: a series that starts takes up one that stopped at the same setting."""
    first = np.arange(len(identity))
    waiting: defaultdict[int, deque[int]] = defaultdict(deque)
    at_gaps = np.flatnonzero(opens | closes)
    starts, stops = at_gaps[opens[at_gaps]], at_gaps[closes[at_gaps]]
    events = np.argsort(np.r_[begin[starts], end[stops]], kind="stable")
    for piece, stopping in zip(np.r_[starts, stops][events].tolist(), (events >= len(starts)).tolist(), strict=True):
        stopped = waiting[int(identity[piece])]
        if stopping:
            stopped.append(piece)
        elif stopped:
            first[piece] = first[stopped.pop()]
    return first
