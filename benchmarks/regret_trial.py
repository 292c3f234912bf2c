"""One trial of the regret benchmark: the product's own steps on a recording, and then the truth."""

import tempfile
from pathlib import Path

import numpy as np

from action_shapley.pipeline.selecting import select
from action_shapley.pipeline.valuing import value
from action_shapley.pulling import pull_rows
from action_shapley.study.loading import load_study
from action_shapley.tidying import tidy
from benchmarks.trial_plan import TRAINING_SEEDS, can_vouch
from benchmarks.truth import Truth
from telemetry.simulated.simulation import START
from valuation import search
from valuation.game import REWARD, Game
from valuation.selection import fresh_seeds

RANDOM_SETS = 25


def measure(trial):
    with tempfile.TemporaryDirectory() as folder:
        study = load_study(trial.write(Path(folder)))
        telemetry = tidy(study, pull_rows(study, Path(folder), START))
        valued = value(study, telemetry, Path(folder), lambda text: None)
        selected = select(study, valued, telemetry.dataset_ids, None, Path(folder))
    options, rng = valued.options, np.random.default_rng(trial.seed)
    game, suspect = Game.of(options, "search", final=True), options.jury.suspect
    sets = {
        "ours": selected.chosen,
        "all": np.ones(game.n, dtype=bool),
        "paper": selected.paper,
        "leave_one_out": _leave_one_out(valued.game),
        "random_search": _random_search(valued, game, rng),
        "no_suspects": ~suspect,
    }
    worlds = game.worlds(np.vstack([*sets.values(), rng.permuted(np.tile(selected.chosen, (RANDOM_SETS, 1)), axis=1)]))
    truth = Truth(trial.plant, telemetry, options, game)
    rewards = truth.rewards(
        np.stack([search.train(game.arena, worlds, game.probes, seed, game.rounds) for seed in TRAINING_SEEDS])
    )
    best = truth.oracle(TRAINING_SEEDS)
    gap = best - truth.untouched()
    regrets = (best - rewards.mean(0)) / gap
    faulty = np.isin(telemetry.dataset_ids, trial.faulty_ids)
    figures = {
        "plant": trial.plant.name,
        "seed": trial.seed,
        "has_faults": bool(trial.faults),
        "vouches": can_vouch(trial.plant),
        "gap": gap,
        **dict(zip(sets, regrets.tolist(), strict=False)),
        "beaten": float((regrets[len(sets) :] < regrets[0] - 0.02).mean()),
        "is_everything": bool(selected.chosen.all()),
        # Cleaning leaves some faults out before they become data sets.
        "faulty": len(trial.faults),
        "faulty_kept": int((faulty & selected.chosen).sum()),
        "faulty_vouched_for": int((faulty & options.jury.corroborated).sum()),
        "clean": int((~faulty).sum()),
        "clean_suspect": int((~faulty & suspect).sum()),
        "corroborated": float(options.jury.corroborated.mean()),
    }
    if advised := selected.recommendation:
        real = float(truth.statistic(advised.setting[None])[0])
        low, high = advised.interval
        figures |= {"meets": float(study.goal.is_met(real)), "covers": float(low <= real <= high)}
    return figures


def _leave_one_out(game):
    """Drops each data set without which the controller scores better."""
    rewards = game.evaluate(~np.eye(game.n + 1, game.n, dtype=bool), 0)[:, REWARD]
    kept = rewards[:-1] <= rewards[-1]
    return kept if kept.any() else ~kept


def _random_search(valued, final, rng):
    """The best of as many random sets as the valuation evaluated, after the same re-test as ours."""
    finalists, budget = valued.values.best_seen, valued.values.evaluated
    if not valued.values.shapley.exact:
        sets = rng.random((budget, final.n)) < rng.random((budget, 1))
        sets = sets[sets.any(1)]
        finalists = sets[np.argsort(-valued.game.evaluate(sets, 0)[:, REWARD])[: len(finalists)]]
    if not len(finalists):
        return np.ones(final.n, dtype=bool)
    return finalists[
        np.mean([final.evaluate(finalists, seed)[:, REWARD] for seed in fresh_seeds(final, 0)], 0).argmax()
    ]
