"""The jobs' own decisions, in this process."""

import os
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from action_shapley import validation
from action_shapley.airflow.jobs import KEEP_VARIABLE, Jobs
from action_shapley.drift import checking as drift
from action_shapley.errors import BadInput, Failure
from action_shapley.pipeline.steps import STEPS
from action_shapley.registry.registry import Registry
from action_shapley.study.loading import parse_study
from telemetry.errors import SourceUnavailable
from telemetry.simulated.catalogue import PLANTS
from telemetry.simulated.recording import simulate
from tests.releases import a_result, a_study, finish, night
from tests.servers import free_port

PLANT = PLANTS["database"]
NOW = datetime.now(UTC)
YESTERDAY = NOW - timedelta(days=1)


@pytest.fixture
def drifting(monkeypatch):
    monkeypatch.setattr(drift, "check_each", lambda *_: [drift.DriftCheck(drift=True, study="cooling", text="")])


def test_drift_asks_for_one_run_a_cooldown(tmp_path, drifting):
    night(tmp_path, created=YESTERDAY)
    jobs = Jobs(a_study(), tmp_path, "run", NOW)

    assert [jobs.check_drift(), jobs.check_drift()] == [["cooling"], []]


def test_drift_right_after_a_run_is_published_but_asks_for_none(tmp_path, drifting):
    night(tmp_path)
    jobs = Jobs(a_study(publish={"textfile_directory": str(tmp_path)}), tmp_path, "run", NOW)

    assert jobs.check_drift() == []
    assert 'action_shapley_drift{study="cooling"} 1' in next(tmp_path.glob("*.prom")).read_text()


def test_a_dead_pushgateway_does_not_stop_drift_from_asking(tmp_path, drifting):
    night(tmp_path, created=YESTERDAY)
    study = a_study(publish={"pushgateway": f"http://127.0.0.1:{free_port()}"})

    assert Jobs(study, tmp_path, "run", NOW).check_drift() == ["cooling"]


def test_with_the_source_down_drift_is_unknown_and_the_metrics_are_published(tmp_path, drifting, monkeypatch):
    def down(*_):
        raise SourceUnavailable("no answer")

    night(tmp_path)
    jobs = Jobs(a_study(publish={"textfile_directory": str(tmp_path)}), tmp_path, "run", NOW)
    jobs.check_drift()
    monkeypatch.setattr(drift, "check_each", down)
    with pytest.raises(SourceUnavailable):
        jobs.check_drift()
    published = next(tmp_path.glob("*.prom")).read_text()

    assert "action_shapley_release_info{" in published
    assert "action_shapley_drift{" not in published


def test_a_failure_is_recorded_once(tmp_path):
    jobs = Jobs(a_study(), tmp_path, "run", NOW)
    jobs.record_failure("value", "it was killed")
    jobs.record_failure("value", "see the task")

    assert [event.reason for event in Registry(tmp_path).events("cooling")] == ["run run, step value: it was killed"]


def test_approval_covers_this_runs_releases_of_a_fleet_and_no_other(tmp_path):
    fleet = a_study(for_each="rack", promotion={"approval": True})
    for rack, run in {"a": "tonight", "b": "tonight", "c": "last night"}.items():
        finish(tmp_path, a_result(f"cooling/{rack}"), fleet.one_of(rack), run)
    jobs = Jobs(fleet, tmp_path, "tonight", NOW)

    assert len(jobs.awaiting_approval()) == 2
    jobs.approve("admin", "read the reports")
    assert list(jobs.promoted()) == ["cooling/a", "cooling/b"]
    assert jobs.awaiting_approval() == []


def test_a_late_approval_replaces_no_newer_release_and_still_promotes_the_rest(tmp_path):
    fleet = a_study(for_each="rack", promotion={"approval": True})
    for rack in "ab":
        finish(tmp_path, a_result(f"cooling/{rack}", created=YESTERDAY), fleet.one_of(rack), "yesterday")
    newer = night(tmp_path, a_study(name="cooling/a")).release

    with pytest.raises(BadInput, match=r"cooling/a: .* a newer one has been promoted"):
        Jobs(fleet, tmp_path, "yesterday", YESTERDAY).approve("admin", "late")
    assert Registry(tmp_path).promoted("cooling/a").id == newer.id
    assert Registry(tmp_path).promoted("cooling/b")


def fleet_jobs(folder, **rows_by_service):
    pd.concat(rows.assign(service=name) for name, rows in rows_by_service.items()).to_csv(folder / "rows.csv")
    keys = {"source": {"path": "rows.csv", "time": "timestamp"}, "for_each": "service"}
    return Jobs(parse_study(PLANT.study() | keys, folder / "study.yaml"), folder, "run", NOW)


def test_in_a_fleet_one_failure_fails_the_run_and_stops_no_other_study(tmp_path):
    rows = simulate(PLANT, rows=360)
    jobs = fleet_jobs(tmp_path, web=rows, empty=rows.assign(cpu_pct=None))
    jobs.record_failure("value", "an earlier task was killed")

    jobs.step("pull")
    (tmp_path / "rows.csv").unlink()  # A retry must not need the source again.
    *_, released = [jobs.step(step) for step in STEPS[:-1]]
    for _ in ("the task", "its retry"):
        with pytest.raises(Failure, match="database/empty"):
            jobs.step("publish")

    assert [result["study"] for result in released] == ["database/web"]
    assert Registry(tmp_path).state("database").failure is None


def test_in_a_fleet_a_retry_mends_a_passing_failure_and_repeats_nothing_else(tmp_path, monkeypatch):
    rows = simulate(PLANT, rows=360)
    jobs, validated, validate = fleet_jobs(tmp_path, api=rows, web=rows), [], validation.validate_mdp

    def fails_once(study, telemetry):
        validated.append(study.name)
        if len(validated) == 1:
            raise OSError("stale file handle")
        return validate(study, telemetry)

    monkeypatch.setattr(validation, "validate_mdp", fails_once)
    for step in STEPS[:-1]:
        jobs.step(step)
    with pytest.raises(Failure, match="database/api: stale file handle"):
        jobs.step("publish")
    assert Registry(tmp_path).state("database/web").latest
    jobs.step("publish")
    mended = Registry(tmp_path).state("database/api")

    assert mended.latest and not mended.failure
    assert validated == ["database/api", "database/web", "database/api"]


def pull(home, run_id):
    Jobs(a_study(**PLANT.study() | {"name": "cooling"}), home, run_id, NOW).step("pull")


@pytest.mark.parametrize(("keep", "left"), [("", 4), ("3", 3), ("0", 2)])
def test_a_run_removes_releases_only_on_request(tmp_path, monkeypatch, keep, left):
    monkeypatch.setenv(KEEP_VARIABLE, keep)
    for _ in range(4):
        night(tmp_path)
    pull(tmp_path, "run")

    assert len(Registry(tmp_path).history("cooling")) == len(list(tmp_path.glob("releases/cooling*/*"))) == left


@pytest.mark.parametrize("keep", ["30d", "-1"])
def test_what_to_keep_must_be_a_count(tmp_path, monkeypatch, keep):
    monkeypatch.setenv(KEEP_VARIABLE, keep)
    with pytest.raises(BadInput, match=KEEP_VARIABLE):
        pull(tmp_path, "run")


def test_a_run_removes_the_work_that_old_runs_left_and_their_tasks_say_so(tmp_path):
    pull(tmp_path, "last week")
    for path in tmp_path.glob("runs/**/*"):
        os.utime(path, (0, (NOW - timedelta(days=7)).timestamp()))
    for run_id in ("yesterday", "tonight"):
        pull(tmp_path, run_id)

    assert sorted(folder.name.partition("-")[0] for folder in tmp_path.glob("runs/*/*")) == ["tonight", "yesterday"]
    with pytest.raises(BadInput, match="trigger a new one"):
        Jobs(a_study(), tmp_path, "last week", NOW).step("clean")
