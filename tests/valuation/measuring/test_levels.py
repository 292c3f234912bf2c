import numpy as np
import pandas as pd
import pytest

from tests.sweeps import options_of, sweep
from valuation.gauge import Gauge
from valuation.law import MARGIN_IN_DEVIATIONS
from valuation.problem import Goal
from valuation.recommendation import recommend

LEVELS = {(cpu,): 40 + 240 / cpu for cpu in (2, 3, 4, 6, 8)}


def measured(frame, **keys):
    return options_of(frame, 110, **keys).jury.survey.metrics[0]


def test_every_level_refers_to_the_same_mix_of_load():
    frame = sweep(LEVELS, names=["cpu"], rows=600, repeats=1)
    frame["load"] = 100 + 10 * np.sin(np.arange(len(frame)) / 9) + 6 * frame["cpu"]
    frame["latency"] *= frame["load"] / 100
    wanted = np.array(list(LEVELS.values())) * frame["load"].quantile(0.9) / 100

    assert frame.groupby("cpu")["latency"].quantile(0.9).to_numpy() != pytest.approx(wanted, rel=0.1)
    assert measured(frame, quantile=0.9, context=["load"]).statistics == pytest.approx(wanted, rel=0.03)


def test_the_margin_reaches_past_a_noisy_knee_but_not_past_the_calm_settings():
    frame = sweep({(cpu,): 5000 if cpu < 4 else 70 if cpu == 4 else 25 for cpu in range(1, 12)}, ["cpu"], rows=600)
    at_knee = frame["cpu"] == 4
    frame.loc[at_knee, "latency"] *= np.exp(np.random.default_rng(0).normal(0, 0.5, 30).repeat(20))
    metric = measured(frame)

    assert metric.level[4] < -MARGIN_IN_DEVIATIONS * metric.windows.noise < metric.level[3] < 0


def test_a_signal_that_does_not_matter_is_dropped():
    frame = sweep(LEVELS, names=["cpu"], rows=600, repeats=1).assign(disk=lambda rows: np.arange(len(rows)) * 1.0)

    assert measured(frame, context=["disk"]).effect.kind == "none"


@pytest.mark.parametrize(("signals", "power", "kind"), [(80, 2, "autoencoder"), (80, 1, "linear"), (3, 2, "rbf")])
def test_the_autoencoder_is_used_only_where_many_noisy_signals_share_a_cause_that_bends(signals, power, kind):
    rng, frame = np.random.default_rng(0), sweep(LEVELS, names=["cpu"], rows=300)
    cause, names = rng.uniform(-1, 1, len(frame)), [f"signal_{index}" for index in range(signals)]
    frame[names] = cause[:, None] * rng.uniform(0.7, 1.3, signals) + rng.normal(0, 0.6, (len(frame), signals))
    frame["latency"] += (30 if power > 1 else 10) * cause**power

    assert measured(frame, context=names).effect.kind == kind


def test_the_valid_range_ends_where_the_goal_stops_holding():
    frame = sweep(LEVELS, names=["cpu"], rows=600)
    frame["load"] = 100 + 20 * np.sin(np.arange(len(frame)) / 9)
    frame["latency"] *= frame["load"] / 100
    advised = recommend(options_of(frame, 110, context=["load"]))
    ((low, high),) = advised.valid_for

    assert low == pytest.approx(80, abs=0.1) and 95 < high < 119
    assert (40 + 240 / advised.setting[0]) * high / 100 < 110


@pytest.mark.parametrize(("rows", "settles"), [(600, True), (120, False)])
def test_a_lag_is_found_and_the_levels_are_where_the_runs_were_heading(rows, settles):
    frame = sweep(LEVELS, names=["cpu"], rows=rows, noise=0)
    noise = np.random.default_rng(0).normal(0, 0.3, len(frame))
    frame["latency"] = pd.Series(frame["latency"]).ewm(alpha=1 - np.exp(-1 / 20), adjust=False).mean() + noise
    metric = measured(frame)

    assert metric.lag_rows == pytest.approx(20, rel=0.2) and metric.settles == settles
    assert metric.statistics == pytest.approx(list(LEVELS.values()), rel=0.04)


def test_autocorrelated_noise_is_no_lag():
    frame = sweep(LEVELS, names=["cpu"], rows=600, noise=0)
    frame["latency"] += pd.Series(np.random.default_rng(0).normal(0, 20, len(frame))).ewm(alpha=0.05).mean()

    assert measured(frame).lag_rows == 0


def test_a_setting_that_answers_with_zeros_is_not_good_news():
    frame = sweep(LEVELS, names=["cpu"])
    frame.loc[frame["cpu"] == 2, "latency"] = 0

    assert measured(frame).statistics[0] > 110


@pytest.mark.parametrize("quantile", [0.999, 0.001])
def test_a_far_percentile_is_not_judged_by_the_extreme_of_sixty_samples(quantile):
    windows = np.random.default_rng(0).standard_normal((500, 60))
    estimate = Gauge(Goal(quantile, 0, 1), floor=0).statistic(windows).mean()

    assert np.abs(windows.max(1)).mean() < 2.4
    assert estimate == pytest.approx(np.sign(quantile - 0.5) * 3.09, abs=0.15)


def test_a_backlog_that_is_cleared_at_the_largest_setting_really_is_zero():
    frame = sweep(LEVELS, names=["cpu"])
    frame.loc[frame["cpu"] == 8, "latency"] = 0

    assert measured(frame).statistics[-1] == 0


@pytest.mark.parametrize("rows", [210, 600, 1500])
def test_a_far_percentile_of_a_short_data_set_does_not_read_too_mild(rows):
    levels = {(cpu,): 100 for cpu in range(1, 25)}
    statistics = measured(sweep(levels, names=["cpu"], rows=rows, noise=0.3), quantile=0.999).statistics

    assert statistics.mean() == pytest.approx(100 * np.exp(3.09 * 0.3), rel=0.07)
