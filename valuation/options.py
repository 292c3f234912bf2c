"""Where the controller and the recommendation may go, whatever is selected: measured failures stay barred."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from valuation.arrays import Bools, Floats
from valuation.cost import Cost
from valuation.law import UNUSED, Law
from valuation.rbf import squared_distances
from valuation.referee.jury import Jury
from valuation.space import MOST_LEVELS, Axis

_DEFAULT_STEP = 0.25
_BARRED_RADIUS = 0.03
_FAILED_TRIAL_EXCESS = 1.0
_FAIR_STEP_OUT = 0.15
_CLIFF_FACTOR, _CLIFF_SPREADS = 5, 1.5
"""The least jump from a setting to its neighbour that is a cliff: on a log scale, and on a linear one."""
_TIE_BREAK = 1e-3
_LEAST_EFFECT = 0.03


@dataclass(frozen=True)
class Options:
    jury: Jury
    cost: Cost
    start: Floats
    """[knobs]: an allowed setting."""
    still: Bools
    """[knobs]: those with no visible effect, which stay where they start."""
    law: Law
    """With the mildest bar first."""

    @classmethod
    def of(cls, jury: Jury) -> "Options":
        survey, space = jury.survey, jury.survey.space
        given = [knob.start for knob in survey.problem.knobs]
        start = space.snap(
            np.array([[now if at is None else at for at, now in zip(given, survey.latest, strict=True)]])
        )
        still = _without_effect(jury) & (not len(space.menu))
        limits = zip(survey.problem.knobs, space.axes, strict=True)
        levels, max_step, reach, radius = zip(*(_moves(axis, knob.max_step) for knob, axis in limits), strict=True)
        menu = space.position(space.menu)
        barred, excess = _failures(jury)
        arrays = Law(
            max_step=np.where(still, 0, max_step),
            levels=np.array(
                [np.pad(own, (0, max(1, *map(len, levels)) - len(own)), constant_values=UNUSED) for own in levels]
            ),
            reach=np.array(reach),
            menu=menu,
            barred=barred,
            barred_error=-excess,
            barred_radius=np.full(len(radius), 1e-3) if len(menu) else np.array(radius),
        )
        return cls(jury, Cost(jury), start[0], still, Law(*(np.ascontiguousarray(each, np.float32) for each in arrays)))

    def settle(self, settings: Floats) -> Floats:
        """The distinct allowed settings nearest to these."""
        return np.unique(np.where(self.still, self.start, self.jury.survey.space.snap(settings)), axis=0)

    def cover(self, count: int) -> Floats:
        """About `count` allowed settings, and the measured ones and the start."""
        survey = self.jury.survey
        return self.settle(
            np.vstack([survey.space.cover(count), survey.space.value(survey.cells.position), self.start])
        )

    def is_barred(self, settings: Floats) -> Bools:
        survey = self.jury.survey
        position, failed = survey.space.position(settings), survey.problem.failed_trials
        barred = (np.abs(position[:, None] - self.law.barred) / self.law.barred_radius).max(2).min(1, initial=2) <= 1
        if failed is None:
            return barred
        # The jury never saw a trial that crashed, so all that lies nearer to it than to a data set is unproven.
        to_failed = squared_distances(position, survey.space.position(failed)).min(1)
        return barred | (to_failed < squared_distances(position, survey.cells.position).min(1))

    def beyond_data(self, positions: Floats) -> Floats:
        """About how far each lies outside the convex hull of the measured settings, less what is a fair step out.

        Large machines and small ones say nothing of many processors with little memory.
        """
        measured, knobs = self.jury.survey.cells.position, positions.shape[1]
        ways = np.vstack([np.random.default_rng(0).standard_normal((64 * knobs, knobs)), np.eye(knobs), -np.eye(knobs)])
        ways = (ways / np.linalg.norm(ways, axis=1, keepdims=True) * ~self.still).T
        return np.maximum((positions @ ways - (measured @ ways).max(0)).max(1) - _FAIR_STEP_OUT, 0)

    @cached_property
    def cliffs(self) -> dict[int, float]:
        """The cells that are overloaded, each with its distance from the nearest that passes."""
        survey = self.jury.survey
        trusted, measured, found = ~self.jury.suspect[survey.cells.dataset], survey.cells.position, {}
        # Good news that stands alone is no cliff's edge, and the jury already keeps it local.
        passing = np.flatnonzero(trusted & (survey.worst_level < 0) & ~self.jury.believed[survey.cells.dataset])
        for metric in survey.metrics if len(passing) else ():
            scaled, gauge = metric.gauge.scaled(metric.level), metric.gauge
            for cell in np.flatnonzero(trusted & (metric.level > 0)).tolist():
                gaps = np.linalg.norm(measured[passing] - measured[cell], axis=1)
                jump = abs(scaled[cell] - scaled[passing[gaps.argmin()]])
                if gaps.min() > 0 and jump > (np.log(_CLIFF_FACTOR) if gauge.floor else _CLIFF_SPREADS * gauge.spread):
                    found[cell] = float(gaps.min())
        return found

    def clear_of_cliffs(self, positions: Floats) -> Floats:
        """The chance that each lies on the good side. Between an overload and a pass, the edge may be anywhere."""
        overloaded = self.jury.survey.cells.position[list(self.cliffs)]
        distances = np.linalg.norm(positions[:, None] - overloaded, axis=2)
        return (distances / list(self.cliffs.values())).min(1, initial=1)

    def merit(self, settings: Floats) -> Floats:
        """The cost, with ties going to the setting nearest to the start."""
        space = self.jury.survey.space
        distance = np.abs(space.position(settings) - space.position(self.start)).mean(1)
        return self.cost.share(settings) + _TIE_BREAK * distance


def _moves(axis: Axis, max_step: float | None) -> tuple[Floats, float, float, float]:
    """A knob's levels, largest step, reach and barred radius, in positions."""
    largest = _DEFAULT_STEP if max_step is None else min(1, max_step / (axis.high - axis.low or max_step))
    if not axis.is_discrete:
        return np.zeros(0), largest, largest, _BARRED_RADIUS
    levels = axis.position(axis.levels)
    # Levels beyond the measured range let a controller that starts there walk in; the nearest few are enough.
    levels = np.sort(
        levels[np.argsort(np.abs(levels - 0.5), kind="stable")[: min(len(axis.inside) + 8, MOST_LEVELS + 8)]]
    )
    gaps = np.diff(levels) if len(levels) > 1 else np.ones(1)
    return levels, largest, max(largest, gaps.max()) + 1e-5, 0.4 * gaps.min()


def _failures(jury: Jury) -> tuple[Floats, Floats]:
    """Where data sets that are not suspect missed a goal, and by how much. Those at one setting share a vote."""
    survey = jury.survey
    trusted = ~jury.suspect[survey.cells.dataset]
    position, place = np.unique(survey.cells.position[trusted].round(6), axis=0, return_inverse=True)
    excess = np.array([np.median(survey.worst_level[trusted][place == each]) for each in range(len(position))])
    if survey.problem.failed_trials is not None:
        position = np.vstack([position, survey.space.position(survey.problem.failed_trials)])
        excess = np.append(excess, np.full(len(survey.problem.failed_trials), _FAILED_TRIAL_EXCESS))
    order = np.argsort(excess, kind="stable")
    order = order[excess[order] >= 0]
    return position[order], excess[order]


def _without_effect(jury: Jury) -> Bools:
    """A knob's effect is visible if turning it, from measured settings, moves some metric by more than its noise."""
    survey = jury.survey
    measured = survey.cells.position[:: -(-len(survey.cells.position) // 16)]
    knobs, turns = measured.shape[1], np.linspace(0, 1, 5)
    turned = np.where(np.eye(knobs, dtype=bool)[:, None, None], turns[:, None], measured[:, None])
    visible = np.zeros(knobs, dtype=bool)
    for belief in jury.beliefs:
        mean = belief.predict(turned.reshape(-1, knobs))[0].mean(0).reshape(turned.shape[:-1])
        visible |= np.ptp(mean, axis=2).max(1) > max(_LEAST_EFFECT, 1.5 * np.median(belief.error))
    return ~visible | [axis.low == axis.high for axis in survey.space.axes]
