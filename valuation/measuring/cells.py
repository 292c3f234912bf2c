"""Cells: the rows of one data set at one setting. Everything after this sees cells, not rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from valuation.arrays import Floats, Ints
from valuation.problem import Rows
from valuation.space import Space

MOST_CELLS = 400
_FEWEST_ROWS = 8
_COVERED = 0.8


@dataclass(frozen=True)
class Cells:
    position: Floats
    """[cells, knobs]"""
    dataset: Ints

    @cached_property
    def membership(self) -> Floats:
        """[cells, data sets]"""
        return np.eye(self.dataset.max() + 1)[self.dataset]


def split_into_cells(space: Space, rows: Rows) -> tuple[Cells, list[Ints]]:
    """The cells, and each one's settled rows in order."""
    order = np.argsort(rows.dataset, kind="stable").astype(np.int32)
    datasets = [
        own[settled] if (settled := ~rows.settling[own]).any() else own
        for own in np.split(order, np.cumsum(np.bincount(rows.dataset))[:-1])
    ]
    varies = [any(np.ptp(column[own]) > 0 for column in rows.knobs) for own in datasets]
    quota = max(2, (MOST_CELLS - varies.count(False)) // max(1, varies.count(True)))
    positions, owners = [], []
    members: list[Ints] = []
    for dataset, own in enumerate(datasets):
        seen = own if varies[dataset] else own[:1]
        position = space.position(np.stack([column[seen] for column in rows.knobs], axis=1))
        for part in _binned(position, quota) if varies[dataset] else [slice(None)]:
            positions.append(position[part].mean(0))
            owners.append(dataset)
            members.append(own[part])
    return Cells(np.array(positions), np.array(owners)), members


def _binned(position: Floats, quota: int) -> Sequence[Ints | slice]:
    """The finest bins of which `quota` hold most of the rows."""
    for bins in (256, 32, 16, 8, 4, 2, 1):
        key = np.clip(np.rint(position * bins) + 256, 0, 1023).astype(np.int64) @ 1024 ** np.arange(position.shape[1])
        keys, counts = np.unique(key, return_counts=True)
        fullest = np.argsort(-counts, kind="stable")[:quota]
        kept = np.sort(fullest[counts[fullest] >= _FEWEST_ROWS])
        if counts[kept].sum() >= _COVERED * len(key):
            return [np.flatnonzero(key == each) for each in keys[kept]]
    return [slice(None)]
