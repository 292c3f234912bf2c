"""Which scales, and which data sets being off, explain the levels: sequential Monte Carlo over both."""

from dataclasses import dataclass, replace

import numpy as np

from valuation.arrays import Bools, Floats
from valuation.measuring.cells import Cells
from valuation.referee.covariance import QUIRK_SHARE, Pairs, Scales

OFF_PRIOR = 0.08
OFFSET_VARIANCE = 1.0
"""Of a data set that is off, in spreads."""
_STAGES = 24
_SETTLED_STAGES = 8
_MOVES = 3


@dataclass(frozen=True)
class Posterior:
    normal: Floats
    """[particles, ...]: see `Scales`."""
    off: Bools
    """[particles, data sets]"""
    off_probability: Floats
    """[data sets], like the next two."""
    offset: Floats
    """How far each is from what the others predict."""
    offset_error: Floats

    def given_off(self, datasets: Bools) -> "Posterior":
        """Only the particles in which all of these are off, repeated to the same number."""
        agree = np.flatnonzero(self.off[:, datasets].all(1))
        kept = np.resize(agree, len(self.off)) if len(agree) else slice(None)
        return replace(self, normal=self.normal[kept], off=self.off[kept] | datasets)


def measurement_covariance(cells: Cells, pairs: Pairs, errors: Floats, scales: Scales, off: Bools) -> Floats:
    """[particles, cells, cells]. `pairs` are those of the cells with each other."""
    covariance, (row, column) = scales.between(pairs), np.nonzero(cells.dataset[:, None] == cells.dataset)
    luck = (1 - QUIRK_SHARE) * scales.roughness[:, None] ** 2 * np.where(row == column, 1, 0.5)
    own = np.where(row == column, errors[row] ** 2 + 1e-6, 0)
    covariance[:, row, column] += own + luck + OFFSET_VARIANCE * off[:, cells.dataset[row]]
    return covariance


def sample_posterior(cells: Cells, levels: Floats, errors: Floats, rng: np.random.Generator) -> Posterior:
    """`levels` are centred on zero. The likelihood is turned on in stages, so that rival explanations all get a try."""
    count = int(np.clip(2 ** np.round(np.log2(1600 / len(levels))), 8, 128))
    normal = rng.standard_normal((count, Scales.count(cells.position.shape[1])))
    off = rng.random((count, cells.dataset.max() + 1)) < OFF_PRIOR
    pairs = Pairs(cells.position, cells.position)
    covariance = measurement_covariance(cells, pairs, errors, Scales.of(normal), off)
    likelihood = _log_likelihood(covariance, levels)
    stride, heat, findings = 0.7, 0.0, []
    for next_heat in [*np.linspace(0, 1, _STAGES + 1)[1:] ** 2.5, *[1.0] * _SETTLED_STAGES]:
        chosen = _resample((next_heat - heat) * likelihood, rng)
        heat, normal, off, likelihood = next_heat, normal[chosen], off[chosen], likelihood[chosen]
        covariance = covariance[chosen]
        for _ in range(_MOVES):
            # This proposal leaves the standard normal prior as it is, so only the likelihood decides.
            step = stride * (rng.random(normal.shape) < 0.4) * rng.random((count, 1)) ** 0.5
            proposal = np.sqrt(1 - step**2) * normal + step * rng.standard_normal(normal.shape)
            proposed = measurement_covariance(cells, pairs, errors, Scales.of(proposal), off)
            new = _log_likelihood(proposed, levels)
            taken = np.log(rng.random(count)) < heat * (new - likelihood)
            normal[taken], likelihood[taken], covariance[taken] = proposal[taken], new[taken], proposed[taken]
            stride = float(np.clip(stride * np.exp(taken.mean() - 0.35), 0.05, 1))
        before = off.copy()
        findings.append(_redraw_off(cells, covariance, levels, off, likelihood, heat, rng))
        change = (off.astype(float) - before)[:, cells.dataset, None]
        covariance += OFFSET_VARIANCE * change * (cells.dataset[:, None] == cells.dataset)
    chance, offset, variance = np.concatenate(findings[-_SETTLED_STAGES:], axis=1)
    return Posterior(normal, off, chance.mean(0), offset.mean(0), np.sqrt(variance.mean(0) + offset.var(0)))


def _log_likelihood(covariance: Floats, levels: Floats) -> Floats:
    # With the levels as a last row, the Cholesky factor holds their whitened values: numpy has no batched back-solve.
    bordered = np.empty((len(covariance), len(levels) + 1, len(levels) + 1))
    bordered[:, :-1, :-1], bordered[:, -1, :-1], bordered[:, :-1, -1], bordered[:, -1, -1] = (
        covariance,
        levels,
        levels,
        1e15,
    )
    factor = np.linalg.cholesky(bordered)
    return -0.5 * (factor[:, -1, :-1] ** 2).sum(1) - np.log(np.diagonal(factor, axis1=1, axis2=2)[:, :-1]).sum(1)


def _resample(log_weight: Floats, rng: np.random.Generator) -> np.ndarray:
    share = np.cumsum(np.exp(log_weight - log_weight.max()))
    return np.searchsorted(share / share[-1], (np.arange(len(share)) + rng.random()) / len(share))


def _redraw_off(
    cells: Cells,
    covariance: Floats,
    levels: Floats,
    off: Bools,
    likelihood: Floats,
    heat: float,
    rng: np.random.Generator,
) -> Floats:
    """One Gibbs sweep, which updates `off` and `likelihood` in place.

    Returns [3, particles, data sets]: each one's chance of being off, its offset, and that offset's variance.
    """
    membership = cells.membership
    solved = np.linalg.solve(covariance, np.broadcast_to(membership, (len(off), *membership.shape)))
    precision, pull = membership.T @ solved, levels @ solved
    findings = np.empty((3, *off.shape))
    for dataset in rng.permutation(off.shape[1]):
        was_off, own, own_pull = off[:, dataset], precision[:, dataset, dataset], pull[:, dataset]
        change = np.where(was_off, -OFFSET_VARIANCE, OFFSET_VARIANCE)
        ratio = np.maximum(1 + change * own, 1e-12)
        gain = 0.5 * (change * own_pull**2 / ratio - np.log(ratio))
        log_odds = np.log(OFF_PRIOR / (1 - OFF_PRIOR)) + heat * np.where(was_off, -gain, gain)
        chance = 0.5 + 0.5 * np.tanh(log_odds / 2)
        findings[:, :, dataset] = chance, own_pull / own, np.maximum(1 / own - OFFSET_VARIANCE * was_off, 0)
        flip = np.flatnonzero((rng.random(len(off)) < chance) != was_off)
        if len(flip):
            column = precision[flip, dataset]
            scaled = column * (change / ratio)[flip, None]
            pull[flip] -= scaled * own_pull[flip, None]
            precision[flip] -= scaled[:, :, None] * column[:, None, :]
            likelihood[flip] += gain[flip]
            off[flip, dataset] ^= True
    return findings
