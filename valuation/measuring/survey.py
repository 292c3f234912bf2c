"""Everything that the rows say, in a size that does not grow with them."""

from dataclasses import dataclass

import numpy as np

from valuation.arrays import Bools, Floats
from valuation.measuring.cells import Cells, split_into_cells
from valuation.measuring.context_fit import ContextSample
from valuation.measuring.lag import Runs
from valuation.measuring.metric import Layout, Metric, measure_metric
from valuation.measuring.seasons import out_of_season
from valuation.problem import Goal, Problem, Rows
from valuation.space import Space


@dataclass(frozen=True)
class Survey:
    problem: Problem
    space: Space
    cells: Cells
    metrics: tuple[Metric, ...]
    """One for each goal."""
    cost: Metric | None
    context: Floats
    """[101, signals]: the percentiles of each signal in the reference mix."""
    latest: Floats
    """[knobs]: the newest setting."""
    never_suspect: Bools
    out_of_season: Bools
    """[cells]"""

    @property
    def worst_level(self) -> Floats:
        """[cells]: the excess of the tightest goal."""
        return np.max([metric.level for metric in self.metrics], axis=0)


def survey(problem: Problem, rows: Rows) -> Survey:
    space = Space.of(problem, rows)
    cells, members = split_into_cells(space, rows)
    changes = (np.diff(axis.position(column)) for axis, column in zip(space.axes, rows.knobs, strict=True))
    sample = ContextSample(rows.context, members, problem.seed)
    layout = Layout(rows, cells, members, Runs.of(changes, rows.series), sample, problem.window)
    metrics = tuple(
        measure_metric(layout, values, goal, is_guard=index > 0)
        for index, (values, goal) in enumerate(zip(rows.metrics, problem.goals, strict=True))
    )
    recent = slice(None) if rows.recent is None else rows.recent
    percentiles = [np.quantile(column[recent], np.linspace(0, 1, 101)) for column in rows.context]
    n = int(cells.dataset.max()) + 1
    return Survey(
        problem=problem,
        space=space,
        cells=cells,
        metrics=metrics,
        # A cost has no threshold; -1 for the sign keeps its zeros.
        cost=None if rows.cost is None else measure_metric(layout, rows.cost, Goal(None, rows.cost.mean(), -1)),
        context=np.array(percentiles).reshape(-1, 101).T,
        latest=np.array([column[rows.latest] for column in rows.knobs]),
        never_suspect=np.zeros(n, dtype=bool) if rows.never_suspect is None else rows.never_suspect,
        out_of_season=out_of_season(rows, members, metrics),
    )
