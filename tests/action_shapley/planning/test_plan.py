import json
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import action_shapley
from action_shapley.cli.main import app
from action_shapley.planning.protocol import interleaved
from action_shapley.planning.rounds import next_round
from action_shapley.pulling import pull_rows
from action_shapley.study.loading import load_study, parse_study
from action_shapley.tidying import tidy
from action_shapley.validation import validate_mdp
from benchmarks.running import example
from tests.production import then
from tests.sweeps import grid_levels, invoke, latency, sweep, write_study


def plan_for(folder, *settings, **keys):
    rows = sweep({setting: latency(*setting) for setting in settings})
    (plan,) = action_shapley.plan(write_study(folder, rows, **keys), folder / "home")
    return plan


def settings(plan):
    return [tuple(trial.knobs.values()) for trial in plan.trials]


def test_one_setting_leads_outwards_with_repeats_durations_and_aborts(tmp_path):
    plan = plan_for(tmp_path, (8, 3))

    assert settings(plan) == [(8, 3), (7, 3), (8, 2)]
    assert Counter(plan.order) == {0: 3, 1: 3, 2: 3} and all(a != b for a, b in pairwise(plan.order))
    assert all(trial.duration_seconds == 2 * 20 * 60 for trial in plan.trials)
    assert [(rule.metric, rule.side, rule.threshold) for rule in plan.trials[1].abort] == [("latency", "above", 110)]


def test_from_a_failing_setting_it_only_goes_to_the_safe_side(tmp_path):
    plan = plan_for(tmp_path, (3, 1))

    assert len(plan.trials) >= 2 and all(latency(*setting) < latency(3, 1) for setting in settings(plan))
    assert plan.trials[0].abort[0].threshold > latency(3, 1)


def test_later_rounds_go_beyond_what_was_measured_and_stay_safe(tmp_path):
    plan = plan_for(tmp_path, (8, 3), (7, 3), (8, 2))

    assert any(cpu < 7 or memory < 2 for cpu, memory in settings(plan))
    assert all(latency(*setting) < 110 and setting[0] >= 5.5 for setting in settings(plan))


def test_before_it_stops_it_looks_behind_a_failure_that_nothing_confirms(tmp_path):
    knobs = {"cpu": {"choices": [2, 4, 6, 8], "prefer": "low"}, "memory": {"choices": [1, 2, 3], "prefer": "low"}}
    levels = {(8, 3): 20, (6, 3): 21, (8, 2): 22, (4, 3): 24, (2, 3): 900, (6, 2): 2000, (2, 2): 1500}

    def witnesses(folder, levels):
        (plan,) = action_shapley.plan(write_study(folder, sweep(levels), knobs=knobs), folder / "home")
        return [tuple(trial.knobs.values()) for trial in plan.trials if "nothing confirms" in trial.why]

    assert witnesses(tmp_path / "lone", levels) in ([(4, 2)], [(6, 1)])
    assert witnesses(tmp_path / "confirmed", levels | {(4, 2): 2500, (6, 1): 2600}) == []


def test_it_stops_when_the_cheapest_setting_is_known_to_work(tmp_path):
    plan = plan_for(tmp_path, *grid_levels(), goal={"below": 400, "window": 20})

    assert plan.trials == [] and "Nothing is worth measuring" in plan.text


def test_with_no_data_it_starts_from_the_study_and_says_what_it_did_not_find(tmp_path):
    study = write_study(tmp_path, sweep(grid_levels()))
    (tmp_path / "rows.csv").unlink()
    finished = CliRunner().invoke(app, ["plan", str(study), "--home", str(tmp_path / "home"), "--json"])
    plan = json.loads(finished.stdout)

    assert finished.exit_code == 0 and "rows.csv" in plan["text"]
    assert plan["trials"][0]["knobs"] == {"cpu": 8, "memory": 3} and len(plan["trials"]) >= 3


def test_with_no_data_and_no_start_it_asks_for_one(tmp_path):
    study = write_study(tmp_path, sweep(grid_levels())[:0], knobs=["cpu", "memory"])
    finished = CliRunner().invoke(app, ["plan", str(study), "--home", str(tmp_path / "home")])

    assert finished.exit_code == 2 and "`start`" in finished.stderr


def test_run_prints_the_plan_when_it_has_one_data_set(tmp_path):
    finished = invoke(write_study(tmp_path, sweep({(8, 3): 80})), tmp_path / "home")

    assert finished.exit_code == 3
    assert "cpu=7, memory=3" in finished.stdout and "p90 of latency is above 110" in finished.stdout


@pytest.mark.parametrize("start", example("vm-fleet")["settings"], ids=lambda setting: setting["name"])
def test_only_settings_that_exist_are_proposed(start):
    knobs = {name: {"start": start[name]} for name in ("vcpu", "memory_gb")}
    plan = next_round(parse_study(example("vm-fleet") | {"knobs": knobs}, Path("study.yaml")), None)

    assert plan.trials[0].name == start["name"] and len(plan.trials) >= 3 and all(trial.name for trial in plan.trials)


@st.composite
def knobs(draw):
    low, steps = draw(st.sampled_from([-5, 0, 0.25, 1, 1000])), draw(st.integers(2, 40))
    step = draw(st.sampled_from([0.05, 1, 250]))
    knob = {"min": low, "max": low + steps * step, "start": low + draw(st.integers(0, steps)) * step}
    optional = {"step": st.just(step), "max_step": st.just(2 * step), "prefer": st.sampled_from(["low", "high"])}
    return knob | draw(st.fixed_dictionaries({}, optional=optional))


@given(st.lists(knobs(), min_size=1, max_size=6))
def test_every_trial_is_allowed_and_one_step_from_the_start(drawn):
    mapping = {"name": "x", "source": {"path": "x"}, "metric": "m", "goal": {"below": 1}}
    study = parse_study(mapping | {"knobs": {f"k{index}": knob for index, knob in enumerate(drawn)}})
    proposed = np.array(settings(next_round(study, None)))

    assert len(np.unique(proposed, axis=0)) == len(proposed) >= 2
    for knob, values in zip(study.knobs.values(), proposed.T, strict=True):
        assert knob.min - 1e-9 <= values.min() and values.max() <= knob.max + 1e-9
        assert (
            np.abs(values - knob.start).max()
            <= (knob.max_step or max((knob.max - knob.min) / 4, knob.step or 1)) + 1e-9
        )
        if knob.step:
            assert np.allclose((values - knob.min) / knob.step, np.round((values - knob.min) / knob.step))


def test_many_rounds_with_one_anchor_are_not_taken_for_a_controller(tmp_path):
    rounds = [[(6, 2), (6 + step / 4, 2), (6 - step / 4, 3 - step % 3)] for step in range(1, 7)]
    rows = sweep({(6, 2): latency(6, 2)})
    for seed, trials in enumerate(rounds):
        for index in interleaved(len(trials), seed):
            rows = then(rows, trials[index], 40)
    study = load_study(write_study(tmp_path, rows))
    mdp = validate_mdp(study, tidy(study, pull_rows(study, tmp_path, None)))

    assert (mdp.verdict, mdp.collection) == ("valid", "one configuration a series")
