"""What one metric may be at any setting, given the levels and whom to believe."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from valuation.arrays import Bools, Floats
from valuation.measuring.cells import Cells
from valuation.rbf import spread_out
from valuation.referee.covariance import Pairs, Scales
from valuation.referee.posterior import OFFSET_VARIANCE, Posterior, measurement_covariance

MOST_PARTICLES = 32
_MOST_DRAWN_POINTS = 48
_SHARED_ERROR = 0.6


@dataclass(frozen=True)
class Belief:
    """A mixture of Gaussian processes, one a particle.

    Where a particle thinks that a believed data set is off, the offset is part of the plant: a cliff that ends
    somewhere between that setting and its neighbours.
    """

    cells: Cells
    level: Floats
    error: Floats
    centre: float
    posterior: Posterior
    believed: Bools
    cliff_reach: Floats
    """[particles, data sets]: a factor on a cliff's pull."""

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The means and the deviations, each [particles, points]."""
        means, variances = [], []
        for scales, cliffs, mean, explained in self._conditioned(points):
            means.append(mean)
            variances.append(scales.at(points)[0] + (cliffs**2).sum(1) - (explained**2).sum(0) + self._shared_variance)
        return np.array(means), np.sqrt(np.maximum(variances, 1e-8))

    def mean(self, points: Floats) -> Floats:
        """[points], from a few particles."""
        return np.mean([mean for _, _, mean, _ in self._conditioned(points, 4)], axis=0)

    def draw(self, points: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Plausible plants, [count, points], in mirrored pairs so that a small jury leans neither way."""
        # The random part is drawn at a few points and carried to the rest, which spares a large factorisation.
        few = spread_out(points, _MOST_DRAWN_POINTS)
        drawn, draws = slice(len(few)), []
        everywhere = np.vstack([few, points])
        pairs = Pairs(few, everywhere)
        each = -(-count // 2 // len(self._particles(count // 2)))
        for scales, cliffs, mean, explained in self._conditioned(everywhere, count // 2):
            covariance = scales.between(pairs)[0] + cliffs[drawn] @ cliffs.T
            covariance += self._shared_variance - explained[:, drawn].T @ explained
            factor = np.linalg.cholesky(covariance[:, drawn] + 1e-6 * np.eye(len(few)))
            noise = np.linalg.solve(factor.T, rng.standard_normal((len(few), each))).T @ covariance
            draws.append(np.stack([mean + noise, mean - noise], axis=1))
        return np.stack(draws, axis=1).reshape(-1, len(everywhere))[:count, len(few) :]

    @property
    def _shared_variance(self) -> float:
        """All levels rest on one estimate of the context's effect and of the tail, so no number of them removes it."""
        return float(_SHARED_ERROR * np.median(self.error)) ** 2

    @cached_property
    def _whitening(self) -> Floats:
        """[particles, cells, cells]"""
        cells, scales = self.cells, Scales.of(self.posterior.normal)
        pairs = Pairs(cells.position, cells.position)
        covariance = measurement_covariance(cells, pairs, self.error, scales, self.posterior.off)
        return np.linalg.inv(np.linalg.cholesky(covariance))

    def _particles(self, most: int) -> range:
        count = len(self.posterior.off)
        return range(0, count, max(1, count // min(most, MOST_PARTICLES)))

    def _conditioned(
        self, points: Floats, most: int = MOST_PARTICLES
    ) -> Iterator[tuple[Scales, Floats, Floats, Floats]]:
        cells, pairs = self.cells, Pairs(self.cells.position, points)
        closeness = 1 / (pairs.squared_gaps.sum(0).T + 1e-8) ** 3 @ cells.membership
        for particle in self._particles(most):
            scales, off = Scales.of(self.posterior.normal[[particle]]), self.posterior.off[particle]
            is_cliff = off & self.believed
            pull = closeness * np.where(is_cliff, self.cliff_reach[particle], 1)
            cliffs = OFFSET_VARIANCE**0.5 * pull[:, is_cliff] / pull.sum(1, keepdims=True)
            cross = scales.between(pairs)[0]
            cross += OFFSET_VARIANCE**0.5 * cells.membership[:, is_cliff] @ cliffs.T
            whiten = self._whitening[particle]
            explained = whiten @ cross
            yield scales, cliffs, self.centre + whiten @ (self.level - self.centre) @ explained, explained
