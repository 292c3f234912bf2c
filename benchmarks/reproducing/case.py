"""One case of the Action Shapley paper: its values, and then its validation on the true simulated plant."""

from dataclasses import dataclass, replace
from math import comb

import numpy as np

from action_shapley.pipeline.selecting import select
from action_shapley.pipeline.valuing import Valued
from benchmarks.simulated_games import RECORDING_SEED, set_up, values_by
from benchmarks.trial_plan import Trial
from benchmarks.truth import Truth
from valuation import search
from valuation.game import Game
from valuation.selection import paper_selection

EPISODES = range(3000, 3025)
DEAR_BUDGET = 64


@dataclass(frozen=True)
class Published:
    """Table 6 and section 4 of the paper."""

    cutoff: int
    indispensable: int
    random_sets: int
    """In each episode."""
    beaten: str


PUBLISHED = {
    "vm": Published(4, 3, 4, "not given"),
    "load_balancing": Published(3, 0, 4, "5%"),
    "database": Published(4, 1, 4, "31%"),
    "kubernetes": Published(5, 0, 30, "17%"),
    "cooling": Published(6, 2, 10, "4%"),
}


@dataclass(frozen=True)
class Case:
    name: str
    ids: list
    values: dict
    """By agent."""
    rewards: dict
    """By training set: best, worst, all and ours, each [episodes]; and random, [episodes, sets]."""
    gap: float
    """From leaving the knobs alone to an agent trained on the true plant."""

    @property
    def beaten(self):
        """[episodes, random sets]: which scored above the best Action Shapley set."""
        return self.rewards["random"] > self.rewards["best"][:, None]


def choices(walk):
    """The sets of the cut-off's size that hold the indispensable data sets."""
    held = int(walk.indispensable.sum())
    return comb(int(walk.start.sum()) - held, walk.cutoff - held) if walk.cutoff else 0


def run_case(plant, home):
    made = set_up(Trial(plant, RECORDING_SEED))
    ids, budgets = made.telemetry.dataset_ids, {"search": 2**made.game.n, "sac": DEAR_BUDGET, "ppo": DEAR_BUDGET}
    values = {agent: values_by(agent, made.game, home, budget, [0])[0] for agent, budget in budgets.items()}
    walk, game = values["search"].walk, Game.of(made.options, "search", final=True)
    sets = {
        "best": paper_selection(walk),
        "worst": paper_selection(replace(walk, values=-walk.values)),
        "all": np.ones(game.n, dtype=bool),
        "ours": select(made.study, Valued(made.options, made.game, values["search"], 0), ids, None, home).chosen,
    }
    policies = []
    for episode in EPISODES:
        lots = np.random.default_rng(episode).random((PUBLISHED[plant.name].random_sets, game.n))
        worlds = game.worlds(np.vstack([*sets.values(), *(paper_selection(replace(walk, values=lot)) for lot in lots)]))
        policies.append(search.train(game.arena, worlds, game.probes, episode, game.rounds))
    truth = Truth(plant, made.telemetry, made.options, game)
    rewards = truth.rewards(np.stack(policies))
    by_set = dict(zip(sets, rewards.T, strict=False)) | {"random": rewards[:, len(sets) :]}
    return Case(plant.name, ids, values, by_set, truth.oracle(EPISODES) - truth.untouched())
