"""The error of `shapley_values` beside shapiq's and pyDVL's at equal budgets. Statistical.

shapiq 1.8 needs Python 3.12, and pyDVL an older numpy, so each runs in a Python of its own:

    micromamba create -y -p build/shapiq -c conda-forge python=3.12 pip
    build/shapiq/bin/pip install shapiq==1.8.0 xgboost-cpu lightgbm
    python3 -m venv build/pydvl && build/pydvl/bin/pip install pydvl==0.10.0
    SHAPIQ_PYTHON=build/shapiq/bin/python PYDVL_PYTHON=build/pydvl/bin/python .venv/bin/python -m benchmarks.estimator
"""

import os
import sys
import time

import numpy as np

from benchmarks.estimating.floor_games import bias, coverage, floor_game, quorum
from benchmarks.estimating.rivals import Rival
from benchmarks.estimating.world_games import REFERENCE_BUDGET, world_game
from benchmarks.figures import record, table, verdict
from telemetry.simulated.paper import COOLING, KUBERNETES
from telemetry.simulated.synthetic import synthetic_plant
from valuation import shapley_values

GAME_SEED = 7
"""The estimator was developed on other seeds."""
METHODS = ["KernelSHAP, paired", "LeverageSHAP", "RegressionMSR", "RegressionMSR, unpaired", "ProxySHAP", "OddSHAP"]
SLOW_METHODS = ["LeverageSHAP, unpaired", "PolySHAP", "SVARM"]


def cases():
    """Each game, its budget and how many seeds it gets."""
    for plant in (COOLING, KUBERNETES):
        for faulty in (False, True):
            yield (game := world_game(plant, GAME_SEED, faulty=faulty)), 256, 6
    yield game, 1024, 4
    yield world_game(synthetic_plant(40, 2, 0, GAME_SEED), GAME_SEED, faulty=True), 1500, 3
    for n, budget, seeds in ((14, 256, 6), (40, 1500, 3), (200, 10_000, 2)):
        for family in (quorum, coverage, bias):
            yield floor_game(family, n, GAME_SEED), budget, seeds


def compare(game, budget, seeds, shapiq, pydvl):
    def error(estimates):
        return np.inf if any(each is None for each in estimates) else np.sqrt(np.mean((estimates - game.truth) ** 2))

    def error_of(rival, method):
        return error([rival.estimate(method, game, budget, seed) for seed in range(seeds)])

    started = time.process_time()
    ours = [shapley_values(game.utility, game.n, budget, seed) for seed in range(seeds)]
    seconds = (time.process_time() - started) / seeds
    theirs = {method: error_of(shapiq, method) for method in METHODS + SLOW_METHODS * (game.n <= 16)}
    own, best = error([each.values for each in ours]), min(theirs, key=theirs.get)
    covered = np.mean([abs(each.values - game.truth) <= 1.96 * each.stderr for each in ours])
    errors = [f"{each:.3g}" for each in (own, theirs[best], error_of(pydvl, "pyDVL"))]
    row = [
        game.name,
        f"{budget:,}",
        seeds,
        *errors,
        best,
        f"{own / theirs[best]:.2f}",
        f"{covered:.0%}",
        f"{seconds:.1f}",
    ]
    print(*row, sep=" | ", file=sys.stderr)
    return row, own / theirs[best], covered


def main():
    with Rival(os.environ["SHAPIQ_PYTHON"]) as shapiq, Rival(os.environ["PYDVL_PYTHON"]) as pydvl:
        rows, ratios, covered = zip(*(compare(*case, shapiq, pydvl) for case in cases()), strict=True)
    mean, worst, cover = np.exp(np.mean(np.log(ratios))), max(ratios), np.mean(covered)
    header = [
        "game, players",
        "budget",
        "seeds",
        "ours",
        "shapiq",
        "pyDVL",
        "shapiq's best",
        "ratio",
        "covered",
        "CPU s",
    ]
    targets = [
        ("error against shapiq's best, geometric mean", "at most 0.5", f"{mean:.2f}", verdict(mean <= 0.5)),
        ("the same, on the worst game", "at most 1.1", f"{worst:.2f}", verdict(worst <= 1.1)),
        ("95% intervals that cover, mean over the games", "90% to 98%", f"{cover:.1%}", verdict(0.9 <= cover <= 0.98)),
    ]
    record(
        "estimator",
        f"""## Shapley estimates beside shapiq and pyDVL

Root mean square error over players and seeds, at equal budgets. The first games are the product's own, on simulated
plants; `quorum`, `coverage` and `bias` have a failure floor. The truth is exact, except on the synthetic plant, where
it is our estimate from {REFERENCE_BUDGET:,} coalitions. shapiq 1.8 is the best on each game, picked afterwards, of:
{"; ".join(METHODS)}; and, up to 16 players, {"; ".join(SLOW_METHODS)}.
Its ShaplEIG, which refits a Gaussian process after every evaluation, and its SPEX methods were not run.
pyDVL 0.10 is its permutation sampler. The estimator was developed on these kinds of game, with other seeds.

{table(header, rows)}

{table(["what", "target", "measured", ""], targets)}""",
    )


if __name__ == "__main__":
    main()
