"""Transforms that keep one wild value, or one wide range, from deciding a test."""

import numpy as np

from valuation.arrays import Floats, Ints


def column_means(values: Floats) -> Floats:
    """Several times faster than `mean` on a tall, narrow array."""
    return np.ones(len(values)) @ values / len(values)


def standardised(values: Floats) -> Floats:
    """Along the first axis. A column that varies by rounding error alone becomes zero."""
    mean = column_means(values)
    centred = values - mean
    spread = np.sqrt(np.einsum("i...,i...->...", centred, centred) / len(values))
    centred /= np.where(spread > 1e-10 * np.abs(mean), spread, np.inf)
    return centred


def ranked(values: Floats) -> Floats:
    """Standardised mid-ranks of each column of [rows, columns]."""
    ranks = np.empty(values.shape)
    for index, column in enumerate(values.T):
        _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, index] = (counts.cumsum() - counts / 2)[inverse]
    return standardised(ranks)


def compressed(values: Floats) -> Floats:
    """Logarithms for each column of [rows, columns] that is never negative and spans a factor of ten."""
    result = values.astype(float)
    for column in result.T:
        if column.min() >= 0 and column.max() > 0:
            low, high = np.quantile(column[column > 0], [0.02, 0.999])
            if high > 10 * low:
                column[:] = np.log(np.maximum(column, low / 2))
    return result


def clipped(values: Floats, reach: float = 1.0) -> Floats:
    """Each column held to within `reach` times the width of its central 80%, on either side of it."""
    low, high = np.quantile(values, [0.1, 0.9], axis=0)
    margin = np.where(high > low, reach * (high - low), np.inf)
    return np.clip(values, low - margin, high + margin)


def repeat_numbers(codes: Ints) -> Ints:
    """How many earlier entries have the same code."""
    order = np.argsort(codes, kind="stable")
    repeat = np.empty_like(order)
    repeat[order] = np.arange(len(order)) - np.searchsorted(codes[order], codes[order])
    return repeat
