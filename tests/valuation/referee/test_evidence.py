from itertools import product

import numpy as np
import pytest

from tests.sweeps import GRID, grid_levels, latency, options_of, sweep
from valuation.game import Game
from valuation.problem import Knob
from valuation.recommendation import recommend
from valuation.values import value_datasets


def suspects(options, settings):
    return [setting for setting, is_suspect in zip(sorted(settings), options.jury.suspect, strict=True) if is_suspect]


def test_a_clean_grid_vouches_for_itself_and_the_interval_covers_the_truth():
    options = options_of(sweep(grid_levels()), 100)
    advised = recommend(options)

    assert not options.jury.suspect.any() and options.jury.corroborated.sum() >= 9
    assert advised.interval[0] < latency(*advised.setting) < min(advised.interval[1], 100)
    assert latency(*advised.setting) > 93


@pytest.mark.parametrize(("setting", "factor"), [((4, 2), 0.5), ((6, 2), 1.6), ((8, 3), 1.8), ((2, 1), 0.4)])
def test_a_biased_data_set_is_suspect_and_does_not_sway_the_recommendation(setting, factor):
    options = options_of(sweep(grid_levels({setting: factor * latency(*setting)})), 100)

    assert suspects(options, GRID) == [setting]
    assert 90 < latency(*recommend(options).setting) < 100


def test_a_cliff_is_believed_and_barred():
    settings = list(product((2, 3, 4, 6, 8), (1, 2, 3, 4)))
    overloaded = [(2, 2), (2, 3), (2, 4)]
    levels = {each: 4000 + 900 * each[1] if each in overloaded else latency(*each) for each in settings}
    options = options_of(sweep(levels), 190)

    assert suspects(options, settings) == []
    assert options.is_barred(np.array(overloaded, dtype=float)).all()
    assert options.jury.goal_probability(options.jury.survey.space.position(np.array(overloaded))).max() < 0.01


def test_a_lone_failure_at_the_cheapest_end_is_believed():
    levels = {(1,): 3000} | {(cpu,): 100 - 4 * cpu for cpu in range(2, 9)}
    options = options_of(sweep(levels, names=["cpu"]), 120, knobs=[Knob("cpu", 1, 8, step=1, cheap_end="low")])

    assert not options.jury.suspect.any() and not options.jury.corroborated[0]
    assert recommend(options).setting.tolist() == [2]


def test_a_failure_at_the_frontier_is_believed_until_a_cheaper_setting_reads_far_better():
    alone = {(8, 3): 20, (6, 3): 21, (8, 2): 20, (6, 2): 21, (8, 1): 21, (6, 1): 23, (4, 2): 2000}
    contradicted = alone | {(4, 1): 150}

    assert suspects(options_of(sweep(alone), 100), alone) == []
    assert suspects(options_of(sweep(contradicted), 100), contradicted) == [(4, 2)]


def test_a_setting_that_is_dearer_in_one_knob_cannot_contradict_a_failure_at_the_frontier():
    levels = {(8, 3): 20, (6, 3): 21, (8, 2): 20, (6, 1): 23, (4, 2): 2000}
    options = options_of(sweep(levels), 100)

    assert not options.jury.suspect.any() and options.is_barred(np.array([[4.0, 2]])).all()


def test_a_failure_at_the_dear_end_is_no_bump():
    levels = {(threads,): 40 + threads for threads in range(1, 8)} | {(8,): 3000, (7,): 200}
    options = options_of(sweep(levels, names=["threads"]), 100)

    assert not options.jury.suspect.any() and options.is_barred(np.array([[8.0]])).all()


def test_lone_good_news_is_indispensable_and_uncorroborated():
    medians = {(2, 2): 94.7, (2, 4): 95.4, (2, 8): 99.6, (4, 16): 99.9, (8, 32): 71.2}
    knobs = [Knob("cpu", 2, 8, start=6, cheap_end="low"), Knob("memory", 2, 32, start=14, cheap_end="low")]
    options = options_of(sweep(medians), 90, knobs=knobs)
    game = Game.of(options, "search")
    walk = value_datasets(game, game.evaluate, budget=32, epsilon=1, seed=0).walk

    assert not options.jury.suspect.any() and not options.jury.corroborated[-1]
    assert walk.indispensable[-1]
    assert (recommend(options).setting > [6, 16]).all()


def test_corners_do_not_accuse_each_other():
    corners = {(1, 2): 22, (1, 16): 61, (8, 2): 77, (8, 12): 95, (8, 16): 97}
    options = options_of(sweep(corners), 70)

    assert not options.jury.suspect.any() and not options.jury.corroborated[:3].any()


def test_a_knob_with_no_effect_stays_where_it_is():
    knobs = [Knob("cpu", 2, 8, start=8, cheap_end="low"), Knob("memory", 1, 3, start=2, cheap_end="low")]
    options = options_of(sweep({(cpu, memory): latency(cpu, 2) for cpu, memory in GRID}), 100, knobs=knobs)

    assert options.still.tolist() == [False, True]
    assert recommend(options).setting[1] == 2


def test_the_edge_of_a_cliff_may_be_anywhere_between_two_settings():
    levels = {(1,): 3200, (2,): 3100, (3,): 109, (4,): 105, (5,): 103, (6,): 102}

    assert 2.9 <= recommend(options_of(sweep(levels, names=["cpu"]), 1000)).setting[0] <= 3
