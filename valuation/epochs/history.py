"""Which stretches of time are evidence for the plant as it is now."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from valuation.arrays import Bools, Floats
from valuation.epochs.blocks import Blocks
from valuation.epochs.comparing import Comparison, Seam, compare, visit_lengths
from valuation.epochs.cuts import find_changes, find_seams, split_gain
from valuation.epochs.tracks import OVERLOAD, Track
from valuation.groups import means, medians

_FEWEST_PLACES = 3
_MOST_STRAYS = 3


@dataclass(frozen=True)
class Shift:
    outcome: int
    size: float
    is_ratio: bool
    row: int
    """One of those that showed it."""

    @classmethod
    def of(cls, found: Comparison) -> "Shift":
        off = found.witnesses[found.off]
        fullest = found.blocks.place[off] == np.bincount(found.blocks.place[off]).argmax()
        size = float(np.quantile(found.shift[found.off][fullest], 0.5, method="higher"))
        row = int(found.blocks.rows[off[fullest][0], 0])
        return cls(found.track.outcome, float(np.exp(size)) if found.track.is_log else size, found.track.is_log, row)


@dataclass(frozen=True)
class History:
    """Times are on the stream's clock."""

    retired: list[tuple[float, float]]
    """From the newest. Each holds its start, and not its end."""
    shift: Shift | None
    """What ended the newest of them, if the data still shows it."""
    is_blind: bool
    """Whether they are retired only because what came since could not have shown a change."""
    fresh_from: float | None
    """The last change of label, or the start of a long stay at the last setting."""
    strays: dict[int, tuple[float, Shift]]
    """Units that shifted while those beside them did not, and when."""


def read_history(blocks: Blocks, tracks: Sequence[Track], known: Sequence[float], trusted: Bools) -> History:
    """`known` are changes found before, and `trusted` marks the blocks at a setting that is already recommended."""
    known = [cut for cut in sorted(known) if blocks.start[0] < cut <= blocks.start[-1]]
    changes: dict[float, Comparison | None] = dict.fromkeys(known)
    for period in pairwise([-np.inf, *known, np.inf]):
        changes |= find_changes(blocks, tracks, _within(blocks, *period))
    latest = max(changes, default=-np.inf)
    seams = {cut: seam for cut, seam in find_seams(blocks, tracks[0]).items() if cut > latest}

    *periods, newest = pairwise([-np.inf, *sorted({*changes, *seams}), np.inf])
    current, shift, is_cut_off = _within(blocks, *newest), None, False
    retired: list[tuple[float, float]] = []
    for start, end in reversed(periods):
        earlier = _within(blocks, start, end)
        compared = [compare(blocks, track, earlier, current, seams.get(end)) for track in tracks]
        differing = next((each for each in compared if each.differs), None)
        if not (differing or is_cut_off) and seams.get(end) == "label" and start > latest:
            # The version before may have run at other settings than this one; older ones may not have.
            wider = (compare(blocks, track, _within(blocks, latest, end), current, "label") for track in tracks)
            if not all(each.agrees for each in compared):
                differing = next((each for each in wider if each.differs), None)
        if is_cut_off or end in changes:
            is_cut_off = not all(each.agrees for each in compared)
        if is_cut_off := is_cut_off or differing is not None:
            if not retired and (
                found := differing or changes.get(end) or next((c for c in compared if len(c.off)), None)
            ):
                shift = Shift.of(found)
            retired.append((start, end))
        else:
            current |= earlier

    last_seam = max(seams, default=None)
    fresh = _within(blocks, last_seam or 0, np.inf)
    if (
        last_seam is not None
        and not retired
        and not (trusted & fresh).any()
        and _is_blind(blocks, tracks, current & ~fresh, fresh)
    ):
        return History([(-np.inf, last_seam)], None, True, last_seam, {})
    return History(retired, shift, False, _fresh_from(blocks, seams), _strays(blocks, tracks, current))


def _within(blocks: Blocks, start: float, end: float) -> Bools:
    return (blocks.start >= start) & (blocks.start < end)


def _is_blind(blocks: Blocks, tracks: Sequence[Track], earlier: Bools, fresh: Bools) -> bool:
    """A loss of capacity hides at a setting that was overloaded anyway, and off-peak at one that load does not move."""
    track, place = tracks[0], blocks.place
    at_fresh = earlier & np.isin(place, place[fresh])
    if len(np.unique(blocks.position[fresh], axis=0)) >= _FEWEST_PLACES or not at_fresh.any():
        return False
    if track.is_log and np.mean(track.room[at_fresh] < -0.99 * OVERLOAD) >= 0.25 and (track.room[earlier] > 0).any():
        return True
    harm = track.sign * track.pressure
    if harm[fresh].max() >= np.quantile(harm[earlier], 0.9) - track.band:
        return False
    rooms = medians(track.room[earlier], place[earlier], place.max() + 1)
    own = rooms[place[at_fresh]].min()
    if own < rooms.max() / 2 or np.count_nonzero((rooms > 0) & (rooms < own)) < _FEWEST_PLACES:
        return False
    pressure = _centred(track.pressure, blocks, at_fresh)
    follows = -track.sign * pressure @ _centred(track.room, blocks, at_fresh) / (pressure @ pressure or 1)
    return bool(follows < 0.5)


def _centred(values: Floats, blocks: Blocks, among: Bools) -> Floats:
    return values[among] - means(values[among], blocks.place[among])[blocks.place[among]]


def _fresh_from(blocks: Blocks, seams: dict[float, Seam]) -> float | None:
    if labels := [cut for cut, seam in seams.items() if seam == "label"]:
        return max(labels)
    lengths, last = visit_lengths(blocks), blocks.visit[-1]
    if len(lengths) > 1 and lengths[last] >= 3 * np.quantile(np.delete(lengths, last), 0.9):
        return float(blocks.start[blocks.visit == last][0])
    return None


def _strays(blocks: Blocks, tracks: Sequence[Track], current: Bools) -> dict[int, tuple[float, Shift]]:
    units = np.unique(blocks.unit[current])
    if len(units) < 2 or np.count_nonzero(current) < 1.5 * len(np.unique(blocks.moment[current])):
        return {}
    gains = [
        max(split_gain(blocks, track, current & (blocks.unit == unit)).max() for track in tracks) for unit in units
    ]
    strays = {}
    for unit in units[np.argsort(gains)[::-1][:_MOST_STRAYS]].tolist():
        if changes := find_changes(blocks, tracks, current & (blocks.unit == unit), depth=2):
            strays[unit] = max(changes), Shift.of(changes[max(changes)])
    return strays
