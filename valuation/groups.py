"""Statistics of numbered groups, without a loop over them."""

import numpy as np

from valuation.arrays import Floats, Ints


def numbered(*keys: np.ndarray) -> Ints:
    """From 0, for each distinct combination, in sorted order."""
    codes = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        own = np.unique(key, return_inverse=True)[1]
        codes = np.unique(codes * (own.max(initial=0) + 1) + own, return_inverse=True)[1]
    return codes


def means(values: np.ndarray, group: Ints, count: int = 0) -> Floats:
    return np.bincount(group, values, count) / np.maximum(np.bincount(group, minlength=count), 1)


def medians(values: Floats, group: Ints, count: int = 0) -> Floats:
    """Zero for an empty group."""
    sizes = np.bincount(group, minlength=count)
    ordered, first = np.append(values[np.lexsort((values, group))], 0), np.cumsum(sizes) - sizes
    return np.where(sizes > 0, (ordered[first + (sizes - 1) // 2] + ordered[first + sizes // 2]) / 2, 0)


def running_sums(values: np.ndarray, group: Ints) -> Floats:
    """Each entry's sum with those before it in its group."""
    order, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    total = np.cumsum(values[order], dtype=float)
    sums = np.empty(len(values))
    sums[order] = total - np.repeat(np.append(0, total)[np.cumsum(sizes) - sizes], sizes)
    return sums


def previous(group: Ints) -> Ints:
    """The index of the entry before each in its group, or -1."""
    order = np.argsort(group, kind="stable")
    before = np.full(len(group), -1)
    before[order[1:]] = np.where(np.diff(group[order]) == 0, order[:-1], -1)
    return before
