from dataclasses import replace

import numpy as np
import pytest

from tests.sweeps import GRID, grid_levels, options_of, sweep
from valuation.coalitions import every_coalition
from valuation.episode import play
from valuation.game import MISSED, REWARD, Game
from valuation.law import policy_gains
from valuation.problem import Knob
from valuation.selection import best_selection, paper_selection
from valuation.values import value_datasets

KNOBS = [Knob("cpu", 2, 8, start=2, cheap_end="low"), Knob("memory", 1, 3, start=1, cheap_end="low")]


@pytest.fixture(scope="module")
def options():
    return options_of(sweep(grid_levels()), 100, knobs=KNOBS)


def test_a_coalitions_evaluation_depends_on_neither_its_batch_nor_its_place(options):
    game, coalitions = Game.of(options, "search"), every_coalition(12)[1:]
    whole = game.evaluate(coalitions, 0)
    some = np.random.default_rng(0).permutation(len(coalitions))[:37]

    np.testing.assert_array_equal(game.evaluate(coalitions[some], 0), whole[some])
    np.testing.assert_array_equal(game.evaluate(coalitions[[5]], 0), whole[[5]])
    assert not np.array_equal(game.evaluate(coalitions[some], 1), whole[some])


def test_the_agent_reaches_the_goal_and_scores_alike_in_the_kernel_and_stepped_from_python(options):
    game, everything = Game.of(options, "search"), np.ones((1, 12), dtype=bool)
    (evaluation,) = game.evaluate(everything, 0)

    assert evaluation[MISSED] == 0
    assert evaluation[REWARD] > game.score(None, 0).reward.mean() + 10
    policy = game.train(game.worlds(everything), 0)
    stepped = play(game.arena, game.jurors, lambda at, knobs: policy_gains(policy, at.error, knobs), game.noise(0))
    assert stepped.reward.mean() == pytest.approx(evaluation[REWARD], 1e-3)


def test_a_data_set_that_breaks_the_full_set_is_left_out_and_is_not_indispensable():
    faulty = GRID.index((2, 2))
    options = options_of(sweep(grid_levels({(2, 2): 30})), 100, knobs=KNOBS)
    game, final = Game.of(options, "search"), Game.of(options, "search", final=True)
    values = value_datasets(game, game.evaluate, budget=4096, epsilon=1, seed=0)
    chosen = best_selection(final, final.evaluate, values, options.jury, None)

    assert game.evaluate(np.ones((1, 12), dtype=bool), 0)[0, MISSED] > 0.5
    assert not values.walk.indispensable[faulty] and not values.walk.start[faulty]
    assert values.shapley.values.argmin() == faulty
    assert not chosen[faulty] and not paper_selection(values.walk)[faulty]
    assert final.evaluate(chosen[None], 0)[0, MISSED] < 0.1


def test_the_selection_finds_a_harmful_data_set_that_nobody_suspects():
    options = options_of(sweep(grid_levels({(2, 2): 30})), 100, knobs=KNOBS)
    game, final = Game.of(options, "search"), Game.of(options, "search", final=True)
    values = value_datasets(game, game.evaluate, budget=4096, epsilon=1, seed=0)

    chosen = best_selection(final, final.evaluate, values, replace(options.jury, suspect=np.zeros(12, bool)), None)

    assert not chosen[GRID.index((2, 2))] and chosen.sum() >= 9


def test_a_budget_is_kept_and_the_values_are_then_estimates(options):
    game = Game.of(options, "search")
    exact = value_datasets(game, game.evaluate, budget=4096, epsilon=1, seed=0)
    sampled = value_datasets(game, game.evaluate, budget=1000, epsilon=1, seed=0)

    assert exact.shapley.exact and exact.evaluated == 4095
    assert not sampled.shapley.exact and sampled.evaluated <= 1000
    assert (np.abs(sampled.shapley.values - exact.shapley.values) < 4 * sampled.shapley.stderr).all()
