import os

import numpy as np
import pandas as pd
import pytest

from action_shapley.evidence import setting_aside
from action_shapley.evidence.gathering import gather_evidence
from action_shapley.pulling import pull_rows
from benchmarks.changed_mesh import Mesh
from tests.production import on_hosts, then
from tests.sweeps import grid_levels, latency, sweep

SWEEP = sweep(grid_levels())


@pytest.mark.parametrize("factor", [0.7, 1.3])
@pytest.mark.parametrize("is_timed", [True, False])
def test_a_shift_at_an_unchanged_setting_retires_the_older_rows(gather, is_timed, factor):
    evidence = gather(then(SWEEP if is_timed else SWEEP.drop(columns="timestamp"), (6, 2), factor=factor))

    assert evidence.dataset_ids == ["cpu=6,memory=2"] and evidence.epoch.retired_rows == len(SWEEP)
    assert (evidence.epoch.first_row is None) == is_timed
    assert f"% {'higher' if factor > 1 else 'lower'}" in evidence.epoch.text


@pytest.mark.parametrize("is_timed", [True, False])
def test_rows_that_wait_on_disk_give_the_same_evidence(gather, monkeypatch, tmp_path, is_timed):
    rows = then(SWEEP if is_timed else SWEEP.drop(columns="timestamp"), (6, 2), factor=1.3)
    rows["load"] = np.random.default_rng(0).normal(100, 5, len(rows))
    in_memory = gather(rows, context=["load"], name="in memory")
    monkeypatch.setattr(setting_aside, "MOST_BYTES_IN_MEMORY", 0)
    on_disk = gather(rows, context=["load"], name="on disk")

    pd.testing.assert_frame_equal(on_disk.rows, in_memory.rows)
    assert on_disk.epoch == in_memory.epoch and on_disk.epoch.retired_rows == len(SWEEP)
    assert on_disk.rows["load"].tolist() == pytest.approx(rows["load"][len(SWEEP) :].tolist())
    assert not [file for file in (tmp_path / "home").iterdir() if file.is_file()]


def test_a_harmless_deploy_keeps_the_old_evidence(gather):
    rows = then(SWEEP.assign(version="1"), (6, 2), factor=1.01, version="2")
    evidence = gather(rows, epoch="version")

    assert evidence.epoch is None and len(evidence.rows) == len(rows)


def test_a_deploy_that_was_rolled_back_is_left_out_and_the_rest_is_pooled(gather):
    rows = then(then(SWEEP.assign(version="1"), (6, 2), factor=1.4, version="2"), (6, 2), version="1")
    evidence = gather(rows, epoch="version")

    assert len(evidence.dataset_ids) == 12 and set(evidence.rows["version"]) == {"1"}


def test_evidence_that_an_incident_retired_comes_back(gather):
    during = then(then(SWEEP, (6, 2)), (6, 2), 100, factor=1.4)
    assert len(gather(during).dataset_ids) == 1

    after = gather(then(during, (6, 2)))
    assert len(after.dataset_ids) == 12 and after.epoch.retired_rows == 100


@pytest.mark.parametrize("run", [0, 17, 35])
def test_one_spoilt_repeat_is_no_change(gather, run):
    rows = sweep(grid_levels(), rows=240)
    rows.loc[80 * run : 80 * run + 79, "latency"] *= 1.6

    assert gather(rows).epoch is None


def test_runs_with_large_offsets_are_no_change(gather):
    rows = sweep(grid_levels(), rows=240)
    rows["latency"] *= np.repeat(np.random.default_rng(0).lognormal(0, 0.1, 36), 80)

    assert gather(then(rows, (6, 2), factor=1.15)).epoch is None


def test_a_shift_that_the_context_explains_is_no_change(gather):
    rows = then(SWEEP, (6, 2), 400)
    rows["load"] = 1 + 0.1 * np.sin(rows.index / 30) + 0.5 * (rows.index >= len(SWEEP))
    rows["latency"] *= rows["load"]

    assert gather(rows, context=["load"]).epoch is None
    assert gather(rows).epoch is not None


def test_a_nightly_batch_job_is_no_change(gather):
    rows = then(SWEEP, (6, 2), 4 * 1440)
    rows.loc[(rows.index >= len(SWEEP)) & ((len(rows) - 1 - rows.index) % 1440 < 100), "latency"] *= 1.5

    assert gather(rows).epoch is None


@pytest.mark.parametrize("hosts", ["ab", "abcd"])
@pytest.mark.parametrize("by", ["configuration", "host"])
def test_one_sensor_going_bad_is_no_change(gather, by, hosts):
    rows = on_hosts(then(SWEEP, (6, 2)), hosts)
    rows.loc[(rows["host"] == "b") & (rows["timestamp"] > SWEEP["timestamp"].max()), "latency"] *= 0.5
    evidence = gather(rows, datasets={"by": by})

    assert evidence.epoch is None
    if by == "host":
        assert [note.code for note in evidence.notes] == ["dataset_shifted"]
        assert (evidence.rows["host"] == "b").sum() == 200


def test_a_change_is_seen_though_the_controller_left_the_setting_at_once(gather):
    rng, rows = np.random.default_rng(0), SWEEP
    for cpu in rng.normal(5, 0.1, 40):
        rows = then(rows, (round(cpu, 3), 2), 20)
    changed = len(rows)
    for cpu in [5, *rng.normal(7.2, 0.1, 12)]:
        rows = then(rows, (round(cpu, 3), 2), 20, factor=1.4)

    assert gather(rows[:changed]).epoch is None
    assert gather(rows).epoch.start == rows["timestamp"][changed]


def test_a_guard_that_shifts_starts_an_epoch(gather):
    rows = then(SWEEP, (6, 2))
    rows["used"] = 80 / rows["memory"] * rows["latency"] / latency(rows["cpu"], rows["memory"])
    rows.loc[len(SWEEP) :, "used"] *= 1.5

    assert "used is" in gather(rows, guards=[{"metric": "used", "below": 90}]).epoch.text


def test_files_whose_order_is_in_doubt_are_not_guessed_at(gather, tmp_path):
    old = SWEEP.drop(columns="timestamp")
    old.to_csv(tmp_path / "part-old.csv", index=False)
    then(old, (6, 2), factor=1.4)[len(old) :].to_csv(tmp_path / "part-new.csv", index=False)
    os.utime(tmp_path / "part-old.csv", (0, 0))
    evidence = gather(old, source={"path": "part-*.csv"})

    assert evidence.is_in_doubt and "oldest first" in evidence.epoch.text


def test_any_one_setting_of_the_changed_mesh_retires_the_old_rows(public_data, tmp_path):
    mesh = Mesh(public_data)

    def evidence_with(fresh):
        study = mesh.study("one file", fresh, tmp_path)
        return gather_evidence(study, pull_rows(study, tmp_path, None), tmp_path, remember=False)

    assert evidence_with(pd.DataFrame()).epoch is None
    assert [len(evidence_with(fresh).dataset_ids) for fresh in mesh.settings] == [1] * 30
    assert len(evidence_with(mesh.new).rows) == len(mesh.new)


def test_one_bad_day_is_left_to_the_jury(gather):
    rows = sweep(grid_levels(), rows=720, repeats=36)
    rows.loc[rows["timestamp"].dt.day == 4, "latency"] *= 0.6
    evidence = gather(rows, datasets={"by": "day"})

    assert evidence.epoch is None and len(evidence.rows) == len(rows)
