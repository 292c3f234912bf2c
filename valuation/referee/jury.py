"""The jury: a belief about every metric, and a verdict on every data set."""

from dataclasses import dataclass, replace
from math import erfc

import numpy as np

from valuation.arrays import Bools, Floats
from valuation.measuring.metric import Metric
from valuation.measuring.survey import Survey
from valuation.referee.belief import Belief
from valuation.referee.evidence import Evidence, weigh
from valuation.referee.posterior import sample_posterior

_LONE_REACH = 0.02
"""Lone good news is believed of its own setting and of little more."""
_GRID = np.linspace(-8, 8, 1601)
_NORMAL_CDF = np.array([erfc(-each / 2**0.5) / 2 for each in _GRID])


@dataclass(frozen=True)
class Jury:
    survey: Survey
    beliefs: tuple[Belief, ...]
    """One for each goal."""
    cost: Belief | None
    suspect: Bools
    corroborated: Bools
    believed: Bools
    doubtful: Bools
    """[data sets]; see `Evidence`."""

    def on_held_out_blocks(self) -> "Jury":
        """The same jury, seeing only the rows that the world models do not."""
        beliefs = (
            replace(belief, level=metric.held_out, error=metric.half_error)
            for belief, metric in zip(self.beliefs, self.survey.metrics, strict=True)
        )
        return replace(self, beliefs=tuple(beliefs))

    def goal_probability(self, positions: Floats) -> Floats:
        """The share of the jury before whom each of these meets the goal and every guard."""
        return np.prod([share_below(0, *belief.predict(positions)) for belief in self.beliefs], axis=0)

    def excess_quantiles(self, positions: Floats, shares: list[float], goal: int = 0) -> Floats:
        """[shares, positions]"""
        mean, deviation = self.beliefs[goal].predict(positions)
        low, high = (
            np.tile(end, (len(shares), 1)) for end in ((mean - 5 * deviation).min(0), (mean + 5 * deviation).max(0))
        )
        for _ in range(16):
            middle = (low + high) / 2
            below = share_below(middle, mean[:, None], deviation[:, None]) < np.array(shares)[:, None]
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return (low + high) / 2


def share_below(limit: Floats | float, mean: Floats, deviation: Floats) -> Floats:
    """Of a mixture of normals along the first axis."""
    return np.interp((limit - mean) / deviation, _GRID, _NORMAL_CDF).mean(0)


def convene(survey: Survey) -> Jury:
    rng = np.random.default_rng([survey.problem.seed, 3])
    beliefs, verdicts = zip(*(_believe(survey, metric, rng) for metric in survey.metrics), strict=True)
    suspect = np.any([verdict.suspect for verdict in verdicts], axis=0)
    return Jury(
        survey=survey,
        beliefs=beliefs,
        cost=_believe(survey, survey.cost, rng)[0] if survey.cost else None,
        suspect=suspect,
        corroborated=verdicts[0].corroborated & ~suspect,
        believed=np.any([verdict.believed for verdict in verdicts], axis=0) & ~suspect,
        doubtful=np.any([verdict.doubtful for verdict in verdicts], axis=0) & ~suspect,
    )


def _believe(survey: Survey, metric: Metric, rng: np.random.Generator) -> tuple[Belief, Evidence]:
    centre = float(np.median(metric.level))
    posterior = sample_posterior(survey.cells, metric.level - centre, metric.error, rng)
    evidence = weigh(survey, metric.level, posterior, survey.never_suspect)
    posterior = posterior.given_off(evidence.lone_good_news)
    reach = np.exp(2 * rng.standard_normal((len(posterior.off), 1))) * np.where(evidence.lone_good_news, _LONE_REACH, 1)
    return Belief(survey.cells, metric.level, metric.error, centre, posterior, evidence.believed, reach), evidence
