"""The trials on which the selection is judged against the true plant, fixed before any of them was measured.

Every plant is recorded once for each seed, and that recording is tried twice: clean, and with one or two faulty
data sets. A test pins the list, so that it cannot drift towards the results.
"""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.unseen_plants import UNSEEN_PLANTS
from telemetry.simulated.faults import KINDS, Fault, Kind, shift
from telemetry.simulated.paper import PAPER_PLANTS
from telemetry.simulated.plant import Plant
from telemetry.simulated.recording import dataset_ids, simulate
from telemetry.simulated.saving import file_study, save

TRIAL_PLANTS = PAPER_PLANTS + UNSEEN_PLANTS
SEEDS = range(1000, 1020)
"""Develop on other seeds, and on the paper's plants alone."""
REPEATS = 3
"""The runs in which each configuration's day is recorded."""
TRAINING_SEEDS = range(2000, 2010)
"""The fresh seeds over which regret is averaged."""
FAULT_SIZES = (-3, -2, -1.5, 1.5, 2, 3)
"""In spreads, each as likely as the others: a fault flatters a setting as often as it slanders one."""
LEAST_SHIFT = 1
"""In spreads. A wrong label that moves the statistic by less does no harm that could be measured, and is not drawn."""


@dataclass(frozen=True)
class Trial:
    plant: Plant
    seed: int
    faults: tuple[Fault, ...] = ()

    @property
    def faulty_ids(self) -> list[str]:
        ids = dataset_ids(self.plant)
        return [ids[fault.dataset] for fault in self.faults]

    def rows(self) -> pd.DataFrame:
        return simulate(self.plant, seed=self.seed, repeats=REPEATS, faults=self.faults)

    def study(self) -> dict[str, Any]:
        """The mapping of the study file that `write` writes."""
        return file_study(self.plant)

    def write(self, folder: Path) -> Path:
        """Writes the rows, and returns the study file."""
        return save(self.plant, [self.rows()], folder)

    def __str__(self) -> str:
        faults = ", ".join(f"data set {fault.dataset} {fault.kind} by {fault.size:+g}" for fault in self.faults)
        return f"{self.plant.name}, seed {self.seed}: {faults or 'clean'}"


def trials(plants: Iterable[Plant] = TRIAL_PLANTS, seeds: Iterable[int] = SEEDS) -> Iterator[Trial]:
    """For each plant and seed, the clean trial and then the faulty one."""
    seeds = list(seeds)
    for plant in plants:
        for seed in seeds:
            yield Trial(plant, seed)
            yield Trial(plant, seed, planned_faults(plant, seed))


def planned_faults(plant: Plant, seed: int) -> tuple[Fault, ...]:
    """One fault on even seeds and two on odd ones. The kinds take turns; data sets and sizes are drawn evenly."""
    # Python promises the same stream from `random()` in every version, which numpy's generators do not.
    rng = random.Random(f"{plant.name} {seed}")
    faults: list[Fault] = []
    for index in range(1 + seed % 2):
        candidates = _candidates(plant, KINDS[(seed + index) % len(KINDS)], {fault.dataset for fault in faults})
        faults.append(candidates[int(rng.random() * len(candidates))])
    return tuple(faults)


def can_vouch(plant: Plant) -> bool:
    """Whether the grid lets data sets vouch for each other. The rule reads the configurations, never the response.

    There must be at least twice as many data sets as a plane through the knobs has coefficients, and at least two
    thirds of them must have two others that lie within half the measured range on every knob.
    """
    count, knobs = plant.configurations.shape
    positions = plant.configurations / np.ptp(plant.configurations, axis=0)
    neighbours = (np.abs(positions[:, None] - positions).max(axis=2) <= 0.5 + 1e-9).sum(axis=1) - 1
    return bool(count >= 2 * (knobs + 1) and 3 * np.count_nonzero(neighbours >= 2) >= 2 * count)


def _candidates(plant: Plant, kind: Kind, taken: set[int]) -> list[Fault]:
    free = [dataset for dataset in range(len(plant.configurations)) if dataset not in taken]
    faults = [Fault(kind, dataset, size) for dataset in free for size in FAULT_SIZES]
    return [fault for fault in faults if np.sign(fault.size) * shift(plant, fault) >= LEAST_SHIFT]


if __name__ == "__main__":
    for each in TRIAL_PLANTS:
        print(f"{each.name}: its data sets {'can' if can_vouch(each) else 'cannot'} vouch for each other")
    print(*trials(), sep="\n")
