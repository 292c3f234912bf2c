"""The game: a coalition's world model trains an agent, and the jury scores it."""

import hashlib
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from valuation import search
from valuation.arrays import Bools, Floats
from valuation.episode import Outcome, play, window_noise
from valuation.law import POLICY_ROWS, Knobs, network_gains
from valuation.options import Options
from valuation.problem import Agent
from valuation.rbf import Plants, squared_distances
from valuation.recommendation import ASSURANCE
from valuation.referee.jurors import draw_jurors
from valuation.stepping import Arena, Window
from valuation.world_model import LEVEL_ERROR, NormalEquations, knob_basis

JURORS, FINAL_JURORS = 16, 64
_EXTRA_ROUNDS = 6
"""A shortlist can afford a longer search than every coalition can."""
REWARD, MISSED = range(2)
"""The columns of an evaluation."""
_MOST_BARS = 24
"""Training steps only among the mildest bars: a controller has no reason to go near the others."""
_MOST_WEIGHT = 4
"""Of one data set, in well-measured cells."""
_CAUTION, _CAUTION_BEYOND_DATA = 0.1, 10
"""The excess that the search's first guess adds for each unit of distance from the data, and outside it."""
_COALITIONS_AT_ONCE = 2**15


@dataclass(frozen=True)
class Game:
    agent: Agent
    arena: Arena
    equations: NormalEquations
    cost_weights: Floats
    """The cost, as a surface on the world model's basis."""
    probes: search.Probes
    jurors: Plants
    rounds: int
    """Of the `search` agent."""

    @classmethod
    def of(cls, options: Options, agent: Agent, *, final: bool = False) -> "Game":
        """While data sets are valued, the world models and the jury see different blocks of each.

        The `final` game is the published controller's: on all the rows, before jurors that no value has seen.
        """
        survey = options.jury.survey
        basis, cells = knob_basis(len(options.start)), survey.cells
        targets = np.array([metric.level if final else metric.training for metric in survey.metrics]).T
        weight = 1 / (1 + (survey.metrics[0].error / LEVEL_ERROR) ** 2)
        weight *= np.minimum(1, _MOST_WEIGHT / np.bincount(cells.dataset, weight))[cells.dataset]
        settings = options.cover(128 if len(options.start) == 1 else 256 if len(options.start) == 2 else 1024)
        position = survey.space.position(settings)
        caution = _CAUTION * np.sqrt(squared_distances(position, cells.position).min(1)) + options.is_barred(settings)
        near_cliff = options.clear_of_cliffs(position) < ASSURANCE
        caution += _CAUTION_BEYOND_DATA * options.beyond_data(position) + near_cliff
        probes = (position.T, basis.features(position).T, options.merit(settings), caution)
        judges = options if final else replace(options, jury=options.jury.on_held_out_blocks())
        rng = np.random.default_rng([survey.problem.seed, 6 if final else 4])
        return cls(
            agent=agent,
            arena=_arena(options),
            equations=NormalEquations.of(basis, cells.position, targets, weight, cells.dataset),
            cost_weights=basis.through(position, options.cost.share(settings)),
            probes=search.Probes(*(np.ascontiguousarray(each, np.float32) for each in probes)),
            jurors=draw_jurors(judges, FINAL_JURORS if final else JURORS, rng, fine=final),
            rounds=max(2, len(options.start)) + _EXTRA_ROUNDS * final,
        )

    @property
    def n(self) -> int:
        return len(self.equations.terms)

    def worlds(self, coalitions: Bools) -> Plants:
        goals = self.equations.solve(coalitions)
        cost = np.broadcast_to(self.cost_weights, (len(goals), 1, goals.shape[2]))
        return Plants(self.equations.basis, np.concatenate([goals, cost], axis=1, dtype=np.float32))

    def train(self, world: Plants, seed: int) -> tuple[Floats, ...]:
        """A policy for one world, as `valuation.law.policy_gains` reads it."""
        if self.agent == "search":
            return (search.train(self.arena, world, self.probes, seed, self.rounds)[0],)
        from valuation.deep_agents import train_network

        return tuple(train_network(self.agent, self.arena, world, seed, self.probes))

    def score(self, policy: tuple[Floats, ...] | None, seed: int) -> Outcome:
        """One policy before each juror. None leaves the knobs alone, as a `search` policy with no rates does."""
        layers = policy or (np.zeros((POLICY_ROWS, len(self.arena.start)), np.float32),)
        if len(layers) == 1:
            return Outcome(search.score(self.arena, self.jurors, self.noise(seed), layers[0][None]).totals[:, 0])

        def steer(window: Window, knobs: Knobs) -> None:
            network_gains(layers, window.error, knobs)

        return play(self.arena, self.jurors, steer, self.noise(seed))

    def noise(self, seed: int) -> Floats:
        return window_noise(self.arena, np.random.default_rng([seed, 5]), len(self.jurors))

    def evaluate(self, coalitions: Bools, seed: int) -> Floats:
        """[coalitions, 2]: the mean reward before the jury, and the share of it before whom the goal was missed."""
        evaluations = np.zeros((len(coalitions), 2))
        size = _COALITIONS_AT_ONCE if self.agent == "search" else 1
        for first in range(0, len(coalitions), size):
            outcome = self.outcomes(coalitions[first : first + size], seed)
            evaluations[first : first + size] = np.stack([outcome.reward.mean(-1), 1 - outcome.met_goal.mean(-1)], -1)
        return evaluations

    def outcomes(self, coalitions: Bools, seed: int) -> Outcome:
        """Before each juror. SAC and PPO take one coalition at a time."""
        worlds = self.worlds(coalitions)
        if self.agent != "search":
            return self.score(self.train(worlds, seed), seed)
        policies = search.train(self.arena, worlds, self.probes, seed, self.rounds)
        return search.score(self.arena, self.jurors, self.noise(seed), policies)

    def fingerprint(self) -> str:
        """Equal for games that give every coalition the same evaluation."""
        digest = hashlib.sha256(f"{self.agent} {self.rounds}".encode())
        parts: tuple[Any, ...] = (*self.arena.law, *self.arena[1:], self.equations.terms, self.cost_weights)
        for array in (*parts, *self.probes, self.jurors.basis.centres, self.jurors.weights):
            digest.update(repr(array.shape).encode() + array.tobytes())
        return digest.hexdigest()


def pace(options: Options) -> int:
    """The windows that one step of training stands for: more than one where the plant is slow to follow."""
    survey = options.jury.survey
    return max(1, int(np.ceil(max(metric.lag_rows for metric in survey.metrics) / (1.5 * survey.problem.window))))


def _arena(options: Options) -> Arena:
    survey, law = options.jury.survey, options.law
    rows = pace(options) * survey.problem.window
    dynamics = [
        (metric.windows.noise, metric.windows.persistence, np.exp(-rows / metric.lag_rows) if metric.lag_rows else 0)
        for metric in survey.metrics
    ]
    # A continuous knob walks round a bar at no cost that an episode could show, and checking is a third of a step.
    is_discrete = len(law.menu) or all(axis.is_discrete for axis in compress(survey.space.axes, ~options.still))
    bars = slice(_MOST_BARS if is_discrete else 0)
    return Arena(
        law._replace(barred=law.barred[bars], barred_error=law.barred_error[bars]),
        survey.space.position(options.start).astype(np.float32),
        *np.ascontiguousarray(np.array(dynamics).T, np.float32),
    )
