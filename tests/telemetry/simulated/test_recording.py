import numpy as np
import pandas as pd
import pytest

from benchmarks.unseen_plants import BY_HOST
from telemetry.errors import BadTelemetry
from telemetry.simulated.faults import KINDS, Fault, shift, spread
from telemetry.simulated.paper import COOLING, KUBERNETES
from telemetry.simulated.recording import dataset_ids, simulate, simulate_in_blocks


def rows_of(plant, frame, dataset):
    return (frame[list(plant.knobs)] == plant.configurations[dataset]).all(axis=1)


def test_each_configuration_gets_a_day_in_separate_runs():
    frame = simulate(KUBERNETES, repeats=4)
    assert frame.timestamp.diff().iloc[1:].eq(pd.Timedelta(minutes=1)).all()
    for dataset in range(15):
        own = rows_of(KUBERNETES, frame, dataset)
        assert own.sum() == 1440
        assert (own & ~own.shift(fill_value=False)).sum() == 4
        assert frame.timestamp[own].dt.hour.nunique() == 24


def test_the_seed_fixes_the_recording_whole_or_in_blocks():
    whole = simulate(COOLING, seed=5, rows=12_000)
    blocks = list(simulate_in_blocks(COOLING, seed=5, rows=12_000))
    assert len(blocks) > 1
    pd.testing.assert_frame_equal(pd.concat(blocks, ignore_index=True), whole)
    assert not simulate(COOLING, seed=6, rows=12_000).cpu_temp_c.equals(whole.cpu_temp_c)


@pytest.mark.parametrize("size", [-1.5, 1.5])
@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_moves_its_own_data_set_by_its_size_and_nothing_else(kind, size):
    fault = Fault(kind, 6, size)
    clean, faulty = simulate(KUBERNETES, rows=14_400), simulate(KUBERNETES, rows=14_400, faults=[fault])
    own = rows_of(KUBERNETES, clean, 6)
    moved = np.log(faulty.latency_ms[own].quantile(0.999) / clean.latency_ms[own].quantile(0.999))

    assert moved / spread(KUBERNETES) == pytest.approx(shift(KUBERNETES, fault), abs=0.25)
    assert shift(KUBERNETES, fault) == pytest.approx(size, abs=0.4)
    pd.testing.assert_frame_equal(faulty[~own], clean[~own])
    pd.testing.assert_frame_equal(faulty.drop(columns="latency_ms"), clean.drop(columns="latency_ms"))


def test_a_stale_series_no_longer_follows_its_context():
    def correlation(kind):
        frame = simulate(COOLING, faults=[Fault(kind, 4)])
        changes = frame[rows_of(COOLING, frame, 4)].diff()
        return changes.cpu_temp_c.corr(changes.it_load_kw, method="spearman")

    assert abs(correlation("stale")) < 0.1 < 0.3 < correlation("biased")


def test_hosts_run_side_by_side():
    frame = simulate(BY_HOST, rows=100)
    assert frame.timestamp.is_monotonic_increasing and frame.timestamp.nunique() == 100
    assert frame.host.value_counts().to_dict() == dict.fromkeys(dataset_ids(BY_HOST), 100)


def test_ids_follow_the_order_of_the_configurations():
    assert dataset_ids(KUBERNETES)[:2] == ["threads=10,write_rate=1000000", "threads=25,write_rate=1000000"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"faults": [Fault("biased", 12)]}, "no data set 12; choose from 0 to 11"),
        ({"faults": [Fault("biased", 1), Fault("stale", 1)]}, "more than one fault"),
        ({"repeats": 0}, "cannot be cut into 0 runs"),
    ],
)
def test_an_impossible_recording_is_refused(options, message):
    with pytest.raises(BadTelemetry, match=message):
        simulate(COOLING, **options)


def test_an_unknown_fault_lists_the_kinds():
    with pytest.raises(BadTelemetry, match="biased, stale, mislabelled"):
        Fault("noisy", 0)
