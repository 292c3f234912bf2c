"""Where the plant changed, and where something else hints that it may have."""

from collections.abc import Iterator, Sequence

import numpy as np

from valuation.arrays import Bools, Floats
from valuation.epochs.blocks import Blocks
from valuation.epochs.comparing import Comparison, Seam, compare
from valuation.epochs.tracks import Track
from valuation.groups import means, medians, numbered, running_sums

_DEPTH = 3
_TRIES = 4
_LONG_PAUSE = 6
_MOST_LABELS = 16
_WILDEST = 4
"""In least shifts or three deviations: an overload counts for no more."""
_CONTEXT_JUMP = 2
"""In deviations of the context's pressure."""


def find_changes(blocks: Blocks, tracks: Sequence[Track], among: Bools, depth: int = _DEPTH) -> dict[float, Comparison]:
    """By the start of the first block of each new plant."""
    for track in tracks if depth else ():
        for cut in _candidates(blocks, track, among):
            found = _compare_at(blocks, track, among, cut)
            # Any cut between a setting's last old block and its first new one fits as well, and the last is meant.
            if len(found.off) and (first := _first_off(found)) > cut:
                found = _compare_at(blocks, track, among, first)
            if found.differs:
                start = _beginning(found, find_seams(blocks, tracks[0]))
                sides = (among & side for side in (blocks.start < start, blocks.start >= start))
                before, after = (find_changes(blocks, tracks, side, depth - 1) for side in sides)
                return before | {start: found} | after
    return {}


def _compare_at(blocks: Blocks, track: Track, among: Bools, cut: float) -> Comparison:
    return compare(blocks, track, among & (blocks.start < cut), among & (blocks.start >= cut))


def _first_off(found: Comparison) -> float:
    """When the blocks begin to be off, apart from stray ones long before the rest."""
    off = found.witnesses[found.off]
    moment = found.blocks.moment[off]
    while len(pauses := np.flatnonzero(np.diff(moment) > _LONG_PAUSE)) and moment[pauses[0]] - moment[0] < 2:
        off, moment = off[pauses[0] + 1 :], moment[pauses[0] + 1 :]
    return float(found.blocks.start[off[0]])


def _beginning(found: Comparison, seams: dict[float, Seam]) -> float:
    """A seam just before the shift shows, or before most of it, is where it began.

    Otherwise, blocks that nothing places on either side go with the old plant: losing them costs less than trust.
    """
    blocks, first = found.blocks, _first_off(found)
    latest = max(first, blocks.start[found.witnesses[found.off[len(found.off) // 3]]])
    return max((seam for seam in seams if first - _LONG_PAUSE * blocks.span <= seam <= latest), default=first)


def split_gain(blocks: Blocks, track: Track, among: Bools) -> Floats:
    """For a cut after each of these blocks: what a step in every stratum's level would explain."""
    stratum = numbered(track.stratum[among])
    level = track.level[among] / max(3 * track.noise, track.least_shift)
    level = np.clip(level - medians(level, stratum)[stratum], -_WILDEST, _WILDEST)
    level -= means(level, stratum)[stratum]
    total, seen, size = running_sums(level, stratum), running_sums(np.ones(len(level)), stratum), np.bincount(stratum)

    def explained(total: Floats, seen: Floats) -> Floats:
        return total**2 * size[stratum] / np.maximum(seen * (size[stratum] - seen), 1)

    return np.cumsum(explained(total, seen) - explained(total - level, seen - 1))


def _candidates(blocks: Blocks, track: Track, among: Bools) -> Iterator[float]:
    """The best cut, and the best ones ever nearer to the end, which an old incident would otherwise hide."""
    if np.count_nonzero(among) < 3:
        return
    gain, start, first = split_gain(blocks, track, among)[:-1], blocks.start[among][1:], 0
    gain[np.diff(blocks.moment[among]) == 0] = 0
    for _ in range(_TRIES):
        best = first + int(gain[first:].argmax())
        if gain[best] < 0.5:
            return
        yield float(start[best])
        first = max(best + 1, (first + 3 * len(gain)) // 4)
        if first >= len(gain):
            return


def find_seams(blocks: Blocks, track: Track) -> dict[float, Seam]:
    """The latest changes of label, and the last break: a pause in the recording, or a jump of the context."""
    first = np.unique(blocks.moment, return_index=True)[1]
    start = blocks.start[first]
    pause = np.diff(start) / blocks.span - 1
    pauses = pause[pause > 1]
    is_break = pause > max(3, 3 * np.median(pauses) if len(pauses) > 3 else 0)
    jump = np.abs(np.diff(means(track.pressure, blocks.moment)))
    usual_jump = float(np.quantile(jump, 0.9)) if len(jump) else 0
    is_break |= jump > max(_CONTEXT_JUMP * float(track.pressure.std()), 4 * usual_jump, 3 * track.noise, 1e-9)
    seams: dict[float, Seam] = dict.fromkeys(start[1:][is_break][-1:].tolist(), "break")

    # During a rollout, the label that most hosts have.
    pair = numbered(blocks.moment, blocks.version)
    order = np.lexsort((np.bincount(pair)[pair], blocks.moment))
    version = blocks.version[order][np.append(first[1:], len(blocks)) - 1]
    labels: dict[float, Seam] = dict.fromkeys(start[1:][np.diff(version) != 0][-_MOST_LABELS:].tolist(), "label")
    return seams | labels
