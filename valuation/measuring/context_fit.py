"""Learns the context's effect from how the metric follows it *within* cells, where the knobs cannot be the cause."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from valuation.arrays import Floats, Ints
from valuation.context_effect import ContextEffect
from valuation.rbf import Basis, spread_out

FEWEST_SIGNALS_TO_ENCODE = 5
"""Fewer signals than this are their own code: an autoencoder then adds little."""
_SAMPLE = 30_000
_BLOCKS = 12
_CENTRES = 10
_LEAST_T = 3
_LEAST_IMPROVEMENT = 0.02


@dataclass(frozen=True)
class Fitted:
    effect: ContextEffect
    covariance: Floats
    """Of the effect's weights."""
    held_out_error: float


class ContextSample:
    """An equal share of each cell's rows, which serves the fit of every metric."""

    def __init__(self, context: Sequence[Floats], members: Sequence[Ints], seed: int) -> None:
        parts = [own[:: -(-len(own) * len(members) // _SAMPLE)] for own in members]
        self.rows, self._seed = np.concatenate(parts), seed
        self._sizes = np.array([len(part) for part in parts])
        self._block = np.concatenate(
            [cell * _BLOCKS + np.arange(size) * _BLOCKS // size for cell, size in enumerate(self._sizes)]
        )
        self.signals = np.array([column[self.rows] for column in context]).reshape(-1, len(self.rows)).T
        low, high = np.quantile(self.signals, [0.001, 0.999], axis=0).reshape(2, -1)
        span = np.where(high > low, high - low, np.maximum(abs(low), 1))
        self._nothing = ContextEffect(low, span, np.zeros(0, dtype=int), np.zeros(0, dtype=int), (), None, np.zeros(0))

    def fit(self, scaled: Floats) -> Fitted:
        """The simplest of no effect, trends, a network on the signals and one on their code that predicts as well."""
        response = self._centred(scaled[self.rows, None])[:, 0]
        best = straight = self._trends(response)
        trends, count = straight.effect.trends, self.signals.shape[1]
        if len(trends):
            best = self._curved_if_better(best, replace(straight.effect, inputs=trends), response)
        if len(trends) < count:  # A signal with a U-shaped effect has no trend.
            best = self._curved_if_better(best, replace(straight.effect, inputs=np.arange(count)), response)
        # Where nothing bends in the signals themselves, their code is not worth the import of torch.
        if count >= FEWEST_SIGNALS_TO_ENCODE and best is not straight:
            best = self._curved_if_better(best, replace(straight.effect, encoder=self._encoder), response)
        return best

    def _curved_if_better(self, best: Fitted, effect: ContextEffect, response: Floats) -> Fitted:
        code = effect.code(effect.positions(self.signals[:: max(1, len(self.rows) // 1000)]))
        basis = Basis(spread_out(code, _CENTRES), 0.3 * code.shape[1] ** 0.5)
        curved = self._ridge(replace(effect, basis=basis), response)
        return curved if curved.held_out_error < (1 - _LEAST_IMPROVEMENT) * best.held_out_error else best

    @cached_property
    def _encoder(self) -> tuple[Floats, ...]:
        from valuation.measuring.autoencoder import train_encoder

        return train_encoder(self._nothing.positions(self.signals), self._seed)

    def _trends(self, response: Floats) -> Fitted:
        """Drops the signals that explain no more than chance: carried to another mix, they would add only error."""
        kept = np.arange(self.signals.shape[1])
        while True:
            fitted = self._ridge(replace(self._nothing, trends=kept), response)
            t = np.abs(fitted.effect.weights) / np.sqrt(np.diag(fitted.covariance))
            if not len(kept) or t.min() >= _LEAST_T:
                return fitted
            kept = np.delete(kept, t.argmin())

    def _ridge(self, effect: ContextEffect, response: Floats) -> Fitted:
        variances = np.add.reduceat(response**2, self._starts) / self._sizes
        typical = float(np.median(variances)) or float(variances.mean()) or 1.0
        # An overloaded cell's noise would drown the others.
        root_weight = np.repeat(np.maximum(variances / typical, 1) ** -0.5, self._sizes)
        features = self._centred(effect.features(self.signals)) * root_weight[:, None]
        target = response * root_weight
        prior = np.where(np.arange(features.shape[1]) < len(effect.trends), 6.0, 3.0) ** 2 * typical
        halves = [(features[half], target[half]) for half in (self._block % 2 == 0, self._block % 2 == 1)]
        grams, moments = np.array([x.T @ x for x, _ in halves]), np.array([x.T @ y for x, y in halves])
        noise = typical
        for _ in range(2):
            covariance = np.linalg.inv(grams.sum(0) / noise + np.diag(1 / prior))
            weights = covariance @ moments.sum(0) / noise
            noise = max(long_run_variance(target - features @ weights, self._block), 1e-9 * typical)
        errors = [
            ((y - x @ np.linalg.solve(gram + np.diag(noise / prior), moment)) ** 2).sum()
            for (x, y), gram, moment in zip(halves, grams[::-1], moments[::-1], strict=True)
        ]
        return Fitted(replace(effect, weights=weights), covariance, float(sum(errors)))

    @property
    def _starts(self) -> Ints:
        return np.cumsum(self._sizes) - self._sizes

    def _centred(self, columns: Floats) -> Floats:
        means = np.add.reduceat(columns, self._starts) / self._sizes[:, None]
        return columns - np.repeat(means, self._sizes, axis=0)


def long_run_variance(residuals: Floats, block: Ints) -> float:
    """The variance that independent noise would need in order to move means as much as these residuals do."""
    return float(max((np.bincount(block, residuals) ** 2).sum(), (residuals**2).sum()) / len(residuals))
