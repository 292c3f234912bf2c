from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from action_shapley.study.loading import load_study, parse_study
from benchmarks.unseen_plants import UNSEEN_PLANTS
from telemetry.simulated.catalogue import PLANTS
from telemetry.simulated.paper import COOLING, PAPER_PLANTS
from telemetry.simulated.saving import file_study
from telemetry.simulated.simulation import Simulation

every_plant = pytest.mark.parametrize("plant", PAPER_PLANTS + UNSEEN_PLANTS, ids=lambda plant: plant.name)


@every_plant
def test_the_true_statistic_is_what_a_long_run_measures(plant):
    goal = parse_study(file_study(plant)).goal
    for setting in (plant.start, plant.configurations[-1]):
        rows = Simulation(plant, seed=1).advance(setting, 300_000)
        readings = rows[plant.metric]
        measured = readings.mean() if goal.quantile is None else readings.quantile(goal.quantile)
        assert plant.true_statistic(setting, rows) == pytest.approx(measured, rel=0.015)
        assert plant.true_statistic(setting) == pytest.approx(measured, rel=0.03)


@every_plant
def test_the_goal_binds_and_a_controller_has_something_to_gain(plant):
    study = parse_study(file_study(plant))
    met = np.array([study.goal.is_met(statistic) for statistic in plant.statistics])
    towards_dear = [{"low": 1, "high": -1, None: 0}[knob.prefer] * knob.weight for knob in study.knobs.values()]
    price = towards_dear / np.ptp(plant.configurations, axis=0)
    cheapest_passing = (plant.configurations[met] @ price).min()

    assert (plant.configurations @ price).min() < cheapest_passing
    assert not study.goal.is_met(plant.true_statistic(plant.start)[0]) or plant.start @ price > cheapest_passing


def test_the_catalogue_has_the_papers_cases_and_no_held_out_plant():
    sizes = {name: len(plant.configurations) for name, plant in PLANTS.items()}
    assert sizes == {"vm": 5, "load_balancing": 5, "database": 6, "kubernetes": 15, "cooling": 12}


def test_the_example_is_the_cooling_plants_own_study():
    example = load_study(Path(__file__).parents[3] / "examples" / "cooling" / "study.yaml")
    assert example.model_dump() == parse_study(COOLING.study()).model_dump()


def test_how_time_is_cut_into_calls_changes_nothing():
    settings = np.repeat(COOLING.configurations[[0, 11]], 50, axis=0)
    stepped = Simulation(COOLING, seed=2)
    parts = [stepped.advance(settings[first : first + 25], 25) for first in range(0, 100, 25)]
    whole = Simulation(COOLING, seed=2).advance(settings, 100)
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), whole)


def test_a_knob_change_settles_with_the_plants_lag():
    moved, already_there = Simulation(COOLING, seed=3), Simulation(COOLING, seed=3)
    moved.advance([29, 4]), already_there.advance([17, 4])
    gap = moved.advance([17, 4]).cpu_temp_c - already_there.advance([17, 4]).cpu_temp_c
    whole_change = np.diff(COOLING.true_statistic([[17, 4], [29, 4]]))
    assert gap.to_numpy() == pytest.approx(whole_change * np.exp(-np.arange(1, 61) / COOLING.lag_minutes), abs=1e-4)


def test_a_setting_of_the_wrong_shape_names_the_knobs():
    with pytest.raises(ValueError, match="setpoint_c, pump_psi"):
        COOLING.true_statistic([1, 2, 3])
