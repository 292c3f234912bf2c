"""Whether two stretches of time show the same plant.

Each later block is compared with the earlier ones at its own setting and under a like context. Blocks that ran side
by side vote, so that one sensor cannot speak for the plant.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from valuation.arrays import Bools, Floats, Ints
from valuation.epochs.blocks import Blocks
from valuation.epochs.tracks import DEVIATIONS_PER_MEDIAN, Track
from valuation.groups import means, medians, numbered, previous

Seam = Literal["label", "break"] | None
"""What else says that something happened between the two: a new label, or a break in the recording."""

_MOST, _SOME = 0.6, 0.25
_FEWEST_MOMENTS = 3
_FEWEST_REPEATS = 3
_FAR_DOUBT = 2
_NEAR = 0.05
"""Settings this close are compared, with an allowance for the difference."""
_MOST_NEIGHBOURS = 400
_LONGEST_SPOILT = 48
_AGREEMENT = 0.6
"""Of the limit: evidence that was retired comes back only well inside it, so that the answer cannot flap."""


@dataclass(frozen=True)
class Comparison:
    blocks: Blocks
    track: Track
    later: Bools
    seam: Seam
    witnesses: Ints
    """The later blocks that have something to be compared with."""
    shift: Floats
    size: Floats
    """[witnesses]: the shift over the largest that noise explains."""
    longest_excursion: dict[int, int]
    """For each direction, the most moments in a row for which the earlier blocks were off themselves."""
    offsets_known: bool

    @cached_property
    def off(self) -> Ints:
        """The witnesses that are off, as most of those beside them are."""
        is_off, moment = np.abs(self.size) > 1, self.blocks.moment[self.witnesses]
        return np.flatnonzero(is_off & (means(is_off, moment)[moment] > _MOST))

    @property
    def agrees(self) -> bool:
        moment, place = self.blocks.moment[self.witnesses], self.blocks.place[self.witnesses]
        beyond = np.abs(self.size) > _AGREEMENT
        beyond &= means(beyond, moment)[moment] > _MOST
        some_place_differs = (means(beyond, place) > 0.5) & (np.bincount(place, beyond) > 1)
        return len(np.unique(moment)) >= _FEWEST_MOMENTS and beyond.mean() < _SOME and not some_place_differs.any()

    @property
    def differs(self) -> bool:
        if not len(self.off):
            return False
        blocks, seam, off = self.blocks, self.seam, self.witnesses[self.off]
        if seam != "label" and not len(off := _without_a_spoilt_run(blocks, off)):
            return False
        matched, moments = np.unique(blocks.moment[self.witnesses]), np.unique(blocks.moment[off])
        share, rising = len(moments) / len(matched), float(np.mean(self.shift[self.off] > 0))
        if len(moments) <= 1.5 * self.longest_excursion[1 if rising > 0.5 else -1] and seam != "label":
            return False
        # With no repeats to tell how runs differ, shifts that go both ways are those differences.
        if not self.offsets_known and seam is None and len(np.unique(blocks.place[off])) > 2 and 0.25 < rising < 0.75:
            return False
        if seam:
            return share >= _SOME if len(moments) >= 2 else share > _MOST and self._drove_a_controller_away()
        episodes = 1 + np.count_nonzero(np.diff(np.searchsorted(matched, moments)) > 1)
        if len(moments) >= _FEWEST_MOMENTS:
            return bool(share > _MOST or (share >= _SOME and episodes >= 3))
        return share > _MOST and self._drove_a_controller_away()

    def _drove_a_controller_away(self) -> bool:
        """A controller leaves a setting within a window or two of a real change, and does not come back."""
        blocks = self.blocks
        elsewhere = self.later & ~np.isin(blocks.place, blocks.place[~self.later])
        elsewhere[self.witnesses] = False
        is_clear = np.abs(self.size[self.off]).max() > 1.5
        has_lasted = len(np.unique(blocks.moment[elsewhere])) >= 2 * _FEWEST_MOMENTS
        return bool(is_clear and has_lasted)


def compare(blocks: Blocks, track: Track, earlier: Bools, later: Bools, seam: Seam = None) -> Comparison:
    count = track.stratum.max() + 1
    own = track.stratum[earlier]
    level, sizes = medians(track.level[earlier], own, count), np.bincount(own, minlength=count)
    pressure = means(track.pressure[earlier], own, count)
    position = np.stack([means(column[earlier], own, count) for column in blocks.position.T], axis=1)
    reference = _references(blocks, track, later, sizes > 0, pressure, position)[track.stratum]
    is_far = later & (reference < 0) & (seam == "label")
    reference[is_far] = _under_another_context(blocks, track, earlier, is_far)
    witnesses = np.flatnonzero(later & (reference >= 0))
    reference = reference[witnesses]

    deviation, offsets_known = _deviations(blocks, track, earlier, later)
    moments = max(1, len(np.unique(blocks.moment[witnesses])))
    # A change is far more likely at a seam, so less evidence will do there.
    limit = np.maximum(deviation * ((2.1 if seam else 2.7) + 1 / moments**0.5), track.least_shift)
    # The shared effect of context fits no place exactly, and neighbouring settings are not the same.
    allowance = (track.doubt + _FAR_DOUBT * is_far)[witnesses] * np.abs(track.pressure[witnesses] - pressure[reference])
    allowance += 2 * track.steepness * np.abs(blocks.position[witnesses] - position[reference]).max(1, initial=0)
    allowance += medians(np.abs(track.level[earlier] - level[own]), own, count)[reference] * (sizes[reference] < 5)
    shift = track.level[witnesses] - level[reference]
    size = shift / (limit[witnesses] + allowance)

    past = np.flatnonzero(earlier & np.isin(track.stratum, reference[np.abs(size) > 1]))
    typical = np.median(np.abs(shift[np.abs(size) > 1])) if len(past) else 0
    strays = (track.level[past] - level[track.stratum[past]]) / np.maximum(limit[past], typical / 2)
    longest = {way: _longest_run(way * strays > 1, blocks.moment[past]) for way in (-1, 1)}
    return Comparison(blocks, track, later, seam, witnesses, shift, size, longest, offsets_known)


def _references(blocks: Blocks, track: Track, later: Bools, seen: Bools, pressure: Floats, position: Floats) -> Ints:
    """[strata]: itself if it was `seen` earlier, or else the nearest that was and is near enough, or -1."""
    reference = np.where(seen, np.arange(len(seen)), -1)
    strata, first = np.unique(track.stratum, return_index=True)
    # The earliest ones, since those decide where a change began.
    new = np.flatnonzero(later & ~seen[track.stratum])
    new = np.sort(new[np.unique(track.stratum[new], return_index=True)[1]])[:_MOST_NEIGHBOURS]
    if not len(new) or not seen.any():
        return reference
    gap = np.abs(track.pressure[new, None] - pressure[seen]) / (track.band or 1)
    for knob, column in enumerate(position[seen].T):
        gap = np.maximum(gap, np.abs(blocks.position[new, knob, None] - column) / _NEAR)
    gap[blocks.unit[new, None] != blocks.unit[first[seen]]] = np.inf
    reference[track.stratum[new]] = np.where(gap.min(1) <= 1, strata[seen][gap.argmin(1)], -1)
    return reference


def _under_another_context(blocks: Blocks, track: Track, earlier: Bools, wanted: Bools) -> Ints:
    """For each wanted block, the earlier stratum of its place with the nearest context, or -1.

    After a deploy a controller soon leaves for settings that were seen only briefly, and at other hours.
    """
    known, wanted_blocks = np.flatnonzero(earlier), np.flatnonzero(wanted)[:_MOST_NEIGHBOURS]
    found = np.full(np.count_nonzero(wanted), -1)
    if len(known) and len(wanted_blocks):
        known = known[np.unique(track.stratum[known], return_index=True)[1]]
        gap = np.abs(track.pressure[wanted_blocks, None] - track.pressure[known])
        gap[blocks.place[wanted_blocks, None] != blocks.place[known]] = np.inf
        gap[track.pressure[wanted_blocks] > track.pressure[earlier].max() + track.band] = np.inf
        found[: len(gap)] = np.where(np.isfinite(gap.min(1)), track.stratum[known][gap.argmin(1)], -1)
    return found


def _deviations(blocks: Blocks, track: Track, earlier: Bools, later: Bools) -> tuple[Floats, bool]:
    """[blocks]: how a block varies when nothing has changed, learnt within each side. And whether repeats showed it."""
    both = np.flatnonzero(earlier | later)
    side, level, place = later[both], track.level[both], blocks.place[both]
    group = numbered(track.stratum[both], side)
    sizes = np.bincount(group)[group]
    some = sizes > 1
    miss = (np.abs(level - medians(level, group)[group]) * np.sqrt(sizes / np.maximum(sizes - 1.3, 0.5)))[some]
    pooled = DEVIATIONS_PER_MEDIAN * float(np.median(miss)) if some.any() else track.noise
    own = DEVIATIONS_PER_MEDIAN * medians(miss, place[some], blocks.place.max() + 1)

    stay = numbered(group, blocks.visit[both])
    stays, first = medians(level, stay), np.unique(stay, return_index=True)[1]
    before = previous(group[first])
    # One difference for each repeat, and none from far outside the goal, where runs differ far more.
    is_repeat = (before >= 0) & (track.room[both][first] > min(-5 * track.least_shift, float(np.median(track.room))))
    steps = medians(np.abs(stays - stays[before])[is_repeat], numbered(blocks.visit[both][first][is_repeat]))
    usual = np.full(_FEWEST_REPEATS, track.usual_offset * 2**0.5 / DEVIATIONS_PER_MEDIAN)
    is_known = len(steps) > _FEWEST_REPEATS
    between_runs = DEVIATIONS_PER_MEDIAN * float(np.median(np.append(steps, usual)))
    # A median of a few differences may well be too small.
    between_runs *= 1 + is_known / max(len(steps), 1) ** 0.5
    return np.maximum(own, max(pooled, between_runs))[blocks.place], is_known


def _longest_run(marked: Bools, moment: Ints) -> int:
    """In moments at which most blocks are marked."""
    voted = means(marked, numbered(moment)) > _MOST
    edges = np.flatnonzero(np.diff(voted, prepend=False, append=False))
    return int((edges[1::2] - edges[::2]).max(initial=0))


def visit_lengths(blocks: Blocks) -> Ints:
    """[visits], in moments."""
    return np.bincount(blocks.visit[np.unique(numbered(blocks.visit, blocks.moment), return_index=True)[1]])


def _without_a_spoilt_run(blocks: Blocks, off: Ints) -> Ints:
    """Leaves out the setting with the most, if a sweep visited it no more often and no longer than the others."""
    place = int(np.bincount(blocks.place[off]).argmax())
    there = blocks.place[off] == place
    lengths, owner = visit_lengths(blocks), blocks.place[np.unique(blocks.visit, return_index=True)[1]]
    visits = np.bincount(owner)
    is_brief = len(np.unique(blocks.moment[off[there]])) <= _LONGEST_SPOILT
    is_steered = np.median(lengths) <= 2 and visits.max() > 2 * visits.min() + 1
    if len(visits) < 3 or not is_brief or is_steered:
        return off
    is_as_long = lengths[owner == place].max() <= 1.5 * np.median(lengths[owner != place]) + 0.5
    return off[~there] if is_as_long and visits[place] <= np.median(np.delete(visits, place)) else off
