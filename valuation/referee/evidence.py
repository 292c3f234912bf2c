"""Whom to believe. The posterior finds data sets that do not fit; not every one of those is a fault."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from valuation.arrays import Bools, Floats
from valuation.measuring.survey import Survey
from valuation.rbf import squared_distances
from valuation.referee.posterior import Posterior

SUSPECT_PROBABILITY = 0.6
_DOUBTFUL_PROBABILITY = 0.4
_HOPELESS_ERROR = 0.35
"""In spreads: the others then know too little even to doubt a data set."""
_ODD_PROBABILITY = 0.25
_LEAST_DEVIATIONS = 2.3
"""Where the others can hardly predict a data set, its misfit is no evidence against it."""
_LEAST_FAULT = 0.15
"""In spreads: a smaller misfit is roughness."""
_LARGEST_UNSEEN_FAULT = 0.2
"""A data set is corroborated if the others predict it to within this many spreads."""


@dataclass(frozen=True)
class Evidence:
    """Each is [data sets]."""

    suspect: Bools
    corroborated: Bools
    believed: Bools
    """Does not fit the others, and is still taken as the truth at its own setting: a cliff, or lone good news."""
    doubtful: Bools
    """Probably off and not believed, but not clearly enough to be suspect."""
    lone_good_news: Bools
    """Says nothing of the settings around it."""


@dataclass(frozen=True)
class _Layout:
    """Each is [data sets], in excess."""

    position: Floats
    cheapness: Floats
    """The position, turned so that higher is cheaper. Zero for a knob that is free."""
    own: Floats
    offset: Floats
    odd: Bools

    @cached_property
    def distances(self) -> Floats:
        return squared_distances(self.position, self.position)

    @cached_property
    def expected(self) -> Floats:
        return np.where(self.odd, self.own - self.offset, self.own)


def weigh(survey: Survey, level: Floats, posterior: Posterior, never_suspect: Bools) -> Evidence:
    """`level` is each cell's excess."""
    cells = survey.cells
    sizes = np.bincount(cells.dataset)
    position, own = cells.membership.T @ cells.position / sizes[:, None], np.bincount(cells.dataset, level) / sizes
    offset, chance = posterior.offset, posterior.off_probability
    odd = (chance > _ODD_PROBABILITY) & (np.abs(offset) > _LEAST_FAULT)
    is_unpredictable = posterior.offset_error >= _LARGEST_UNSEEN_FAULT
    passes, at_one_setting = np.bincount(cells.dataset, level < 0) > 0, sizes == 1
    layout = _Layout(position, position * survey.problem.cheaper, own, offset, odd)

    cliff, agreed, bump = _weigh_bad_news(layout, odd & (offset > 0) & at_one_setting)
    is_clear = (chance > SUSPECT_PROBABILITY) & (bump | (np.abs(offset) > _LEAST_DEVIATIONS * posterior.offset_error))
    believed, lone = cliff | (never_suspect & odd), np.zeros(len(own), dtype=bool)
    for dataset in np.flatnonzero((own < 0) & at_one_setting & (odd | is_unpredictable)).tolist():
        if len(own) < 2 or _is_between(position, dataset):
            continue
        lone[dataset] = len(own) > 2 and not np.delete(passes & ~(odd & is_clear), dataset).any()
        if odd[dataset] and offset[dataset] < 0:
            # The flat foot of a steep slope reads better than the slope predicts.
            beside, expected = _neighbours(layout.distances, dataset), layout.expected
            believed[dataset] |= not (passes & ~odd & beside).any() and (expected[beside] > expected[dataset]).all()
    believed |= lone

    suspect = odd & is_clear & ~believed & ~never_suspect
    corroborated = agreed | (~odd & ~believed & ~is_unpredictable)
    is_odd_enough = (chance > _DOUBTFUL_PROBABILITY) & (is_clear | (posterior.offset_error < _HOPELESS_ERROR))
    doubtful = odd & is_odd_enough & ~(suspect | believed | never_suspect)
    return Evidence(suspect, corroborated & ~suspect, believed, doubtful, lone)


def _weigh_bad_news(layout: _Layout, bad_news: Bools) -> tuple[Bools, Bools, Bools]:
    """What is believed as a cliff, what a neighbour shares, and what cannot be a cliff."""
    own, offset, expected = layout.own, layout.offset, layout.expected
    believed, agreed, bumps = np.zeros((3, len(own)), dtype=bool)
    for dataset in sorted(np.flatnonzero(bad_news).tolist(), key=lambda each: -offset[each]):
        beside, is_as_bad = _neighbours(layout.distances, dataset), own > own[dataset] - offset[dataset] / 2
        allies = beside & ~bumps & (offset > _LEAST_FAULT) & (bad_news | is_as_bad)
        bumps[dataset] = not (allies & is_as_bad).any() and _is_a_bump(layout, dataset, ~is_as_bad)
        if bumps[dataset]:
            continue
        agreed[dataset] = allies.any() and max(own[dataset], own[allies].max()) > 0
        # Only a setting that should be no easier, and is fine, can contradict a failure.
        contradicted = beside & ~bad_news & (expected > expected[dataset] - 0.02) & (own < own[dataset])
        # Beyond the cheapest settings that were measured, the others' trend says nothing of where a cliff begins.
        is_frontier = (layout.cheapness >= layout.cheapness[dataset] - 1e-6).all(1).sum() == 1
        believed[dataset] = agreed[dataset] or (own[dataset] > 0 and (is_frontier or not contradicted.any()))
    return believed, agreed, bumps


def _is_a_bump(layout: _Layout, dataset: int, is_far_better: Bools) -> bool:
    """Whether a dearer setting reads far better, and so does the next cheaper one along a knob. A cliff goes on."""
    saving = layout.cheapness - layout.cheapness[dataset]
    turned = np.abs(layout.position - layout.position[dataset]) > 1e-6
    is_dearer = turned.any(1) & ((saving < 0) == turned).all(1)
    along = np.where(turned & (saving > 0) & (turned.sum(1, keepdims=True) == 1), saving, np.inf)
    is_next = (np.isfinite(along) & (along == along.min(0))).any(1)
    return bool((is_dearer & is_far_better).any() and (is_next & is_far_better).any())


def _neighbours(distances: Floats, dataset: int) -> Bools:
    """Those with no third data set between. A grid's diagonals do not count."""
    own = distances[dataset]
    third = (own[:, None] > 1e-6) & (distances > 1e-6)
    hidden = (third & (own[:, None] + distances <= own + 1e-9)).any(0)
    return ~hidden & (np.arange(len(own)) != dataset)


def _is_between(position: Floats, dataset: int) -> bool:
    """Whether two others lie on about opposite sides of it, or one lies on it."""
    ways = np.delete(position, dataset, axis=0) - position[dataset]
    lengths = np.linalg.norm(ways, axis=1, keepdims=True)
    return bool(lengths.min() < 1e-3 or ((ways / lengths) @ (ways / lengths).T).min() < -0.7)
