"""The visits that followed `action-shapley plan`: a few settings, three times over, and then a few others.

Such trials take small steps and return to the same settings, as a controller does. But they keep to a timetable.
"""

import numpy as np

from valuation.arrays import Bools
from valuation.groups import numbered
from valuation.mdp.visits import Visits, is_regular

_SIZES = range(3, 15)
_MOST_VISITS = 5000
"""The first ones. A plan comes before the loop that it makes possible."""


def in_rounds(visits: Visits) -> Bools:
    """None, unless they are most of the visits or last longer than the rest: a controller makes a few by chance."""
    codes, marked, first = numbered(*visits.setting.T)[:_MOST_VISITS].tolist(), np.zeros(len(visits), bool), 0
    while first < len(codes):
        length = next((found for size in _SIZES if (found := _round(codes[first : first + 3 * size], size))), 0)
        rows = visits.rows[first : first + length]
        if length and is_regular(rows):
            marked[first : first + length] = True
            first += length - 2  # A round's last visit may run on into the next round's first.
        first += 1
    if not marked.any() or marked.mean() >= 0.7:
        return marked
    is_longer = np.median(visits.rows[marked]) >= 1.9 * np.median(visits.rows[~marked])
    return marked & bool(is_longer)


def _round(codes: list[int], size: int) -> int:
    """The visits that it takes, or none. One trial may have been aborted, and not repeated."""
    opening = set(codes[:size])
    for repeated in (size, size - 1) if len(opening) == size else ():
        second, third = (set(codes[size + turn * repeated :][:repeated]) for turn in range(2))
        if len(second) == repeated and second == third <= opening:
            return size + 2 * repeated
    return 0
