"""The first trials, before there is enough data for a jury: each knob once, and on its own."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from valuation.arrays import Floats, Ints
from valuation.planning.reach import Reach

FEWEST_SETTINGS = 3
_TIGHT, _ROOMY = 0.07, 0.3
"""Room to the nearest limit, as a share of that limit."""

Purpose = Literal[
    "anchor", "cheaper", "safer", "probe", "contrast", "doubt", "confirm", "witness", "recover", "suspect"
]


@dataclass(frozen=True)
class Proposal:
    setting: Floats
    purpose: Purpose
    goal_probability: float | None = None


def opening(reach: Reach, anchor: Floats, room: float | None, measured: Floats, cheap_end: Ints) -> list[Proposal]:
    """`room` is the anchor's: below zero if it misses a goal, and None if it was never measured.

    `cheap_end` is 1 for a knob whose high end is cheap, -1 for its low end, and 0 where that is not known.
    """
    misses, is_tight = room is not None and room < 0, room is not None and room < _TIGHT
    stride = 1 if is_tight or (room is not None and room > _ROOMY) else 0.5
    alone = np.eye(len(anchor))
    moves: list[tuple[Floats, Purpose]] = []
    for knob in np.flatnonzero((measured == anchor).all(0)):
        if not cheap_end[knob]:
            moves += [(way * (1 if misses else 0.5) * alone[knob], "probe") for way in (-1, 1)]
        elif is_tight and (reach.turned(anchor, -alone[[knob]] * cheap_end) != anchor).any():
            moves.append((-alone[knob] * cheap_end, "safer"))
        elif not misses:
            moves.append((min(stride, 0.5 if is_tight else 1) * alone[knob] * cheap_end, "cheaper"))
    moves.append((-1.0 * cheap_end, "safer"))
    wanted = len(moves)
    # Only if those are too few: at the end of a range, or where the settings that exist are sparse.
    for size in (0.5, 1):
        for turn in (*-alone, *alone):
            way = turn @ cheap_end
            if way <= 0 or not misses:
                moves.append((size * turn, "cheaper" if way > 0 else "safer" if way < 0 else "probe"))

    proposals = [] if misses else [Proposal(reach.allowed(anchor), "anchor")]
    known = {tuple(setting) for setting in (*measured, anchor, reach.allowed(anchor))}
    settings = reach.turned(anchor, np.array([turn for turn, _ in moves]))
    for index, (setting, (_, purpose)) in enumerate(zip(settings, moves, strict=True)):
        is_needed = index < wanted or len(known) < FEWEST_SETTINGS or len(proposals) < 2
        if is_needed and tuple(setting) not in known:
            known.add(tuple(setting))
            proposals.append(Proposal(setting, purpose))
    return proposals
