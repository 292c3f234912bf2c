"""Scores controllers on a simulated plant's true response, beside the same agent trained on that response."""

from dataclasses import replace
from functools import cache

import numba
import numpy as np
from scipy.interpolate import RegularGridInterpolator

from action_shapley.framing import RECENT
from telemetry.table import TIME
from valuation import law, search
from valuation.episode import play, window_noise
from valuation.referee.jurors import surfaces_through
from valuation.world_model import knob_basis

_search_gains = numba.njit(law.search_gains)
EPISODES = 8


@cache
def _table(plant, lines):
    """The true statistic on a fine grid, under the plant's long-run mix of context."""
    grid = np.stack(np.meshgrid(*lines, indexing="ij"), -1)
    values = plant.true_statistic(grid.reshape(-1, len(lines)), plant.long_run_mix[::7] if plant.context else None)
    return RegularGridInterpolator(lines, values.reshape(grid.shape[:-1]), bounds_error=False, fill_value=None)


class Truth:
    """The plant under the mix of context that the run's statistics refer to, in that run's units."""

    def __init__(self, plant, telemetry, options, game):
        self.plant, self.options, self.game = plant, options, game
        rows, space = telemetry.rows, options.jury.survey.space
        self.context = rows[rows[TIME] > rows[TIME].max() - RECENT][plant.context_names]
        self.gauge = options.jury.survey.metrics[0].gauge
        along = np.linspace(0, 1, {1: 257, 2: 49, 3: 17}.get(len(space.axes), 9))
        self._table = _table(plant, tuple(tuple(a.inside if a.is_discrete else a.value(along)) for a in space.axes))
        # The table serves every seed; what this recording's own mix changes is small and smooth.
        anchors, self._basis = space.cover(48), knob_basis(len(space.axes))
        change = self.gauge.to_scale(self.statistic(anchors)) - self.gauge.to_scale(self._table(anchors))
        features = self._basis.features(space.position(anchors))
        self._change = np.linalg.solve(features.T @ features + 1e-3 * np.eye(self._basis.size), features.T @ change)
        # The truth needs no bars, and no knob is frozen for want of evidence.
        rules = game.arena.law
        steps = np.where(rules.max_step > 0, rules.max_step, np.float32(0.25))
        free = rules._replace(barred=rules.barred[:0], barred_error=rules.barred_error[:0], max_step=steps)
        self._free_arena = game.arena._replace(law=free)

    def statistic(self, settings):
        return self.plant.true_statistic(settings, self.context)

    def excess(self, positions):
        scaled = self.gauge.to_scale(self._table(self.options.jury.survey.space.value(positions)))
        return self.gauge.excess(scaled + self._basis.features(positions) @ self._change)

    def rewards(self, policies, arena=None):
        """`search` policies [..., rows, knobs] -> their mean rewards [...]"""
        flat = policies.reshape(-1, *policies.shape[-2:])
        lanes = np.ascontiguousarray(np.repeat(flat, EPISODES, axis=0).transpose(1, 2, 0))
        outcome = self.play(lambda window, knobs: _search_gains(lanes, window.error, knobs), len(flat), arena)
        return outcome.reward.reshape(*policies.shape[:-2], EPISODES).mean(-1)

    def play(self, steer, controllers=1, arena=None):
        arena, space = arena or self.game.arena, self.options.jury.survey.space

        def respond(positions):
            positions = positions.T.astype(float)
            return np.array([self.excess(positions), self.options.cost.share(space.value(positions))])

        return play(
            arena, respond, steer, np.tile(window_noise(arena, np.random.default_rng(0), EPISODES), controllers)
        )

    def untouched(self):
        return float(self.rewards(np.zeros((1, law.POLICY_ROWS, len(self.options.start)), np.float32))[0])

    def oracle(self, seeds):
        """The mean reward of `search` trained on the true plant."""
        options = replace(self.options, still=np.zeros_like(self.options.still))
        world = surfaces_through(options, lambda positions: self.excess(positions)[None, None], fine=True)
        settings = options.cover(1024)
        position = options.jury.survey.space.position(settings)
        probes = position.T, world.basis.features(position).T, options.merit(settings), np.zeros(len(position))
        probes = search.Probes(*(np.ascontiguousarray(each, np.float32) for each in probes))
        policies = np.stack(
            [search.train(self._free_arena, world, probes, seed, self.game.rounds)[0] for seed in seeds]
        )
        return float(self.rewards(policies, self._free_arena).mean())
