import pytest

from action_shapley.errors import Failure
from action_shapley.evidence.gathering import gather_evidence
from action_shapley.study.loading import load_study
from telemetry.table import TIME
from tests.production import then
from tests.sweeps import grid_levels, sweep, write_study

SWEEP = sweep(grid_levels())
MONTH = then(SWEEP, (6, 2), 600, pause="30D")[len(SWEEP) :]


def test_each_setting_outlives_the_source(gather):
    gather(SWEEP)

    for _ in range(2):
        evidence = gather(MONTH)
        assert len(evidence.dataset_ids) == 12 and evidence.kept_rows == len(SWEEP)


def test_another_server_starts_afresh_and_rows_that_name_none_go_to_the_first(tmp_path):
    def kept_rows(rows, url):
        source = {"kind": "prometheus", "url": url, "queries": {}}
        study = load_study(write_study(tmp_path, rows, source=source))
        return gather_evidence(study, rows.rename(columns={"timestamp": TIME}), tmp_path).kept_rows

    kept_rows(SWEEP, "http://staging")
    assert kept_rows(MONTH, "http://staging") == len(SWEEP)
    (file,) = tmp_path.glob("kept/*/*.parquet")
    file.rename(file.with_stem(file.stem.partition("-")[0]))

    found = [kept_rows(MONTH, f"http://{host}") for host in ("staging", "live", "staging")]
    assert found == [len(SWEEP), 0, len(SWEEP)]


def test_rows_that_someone_deleted_stay_deleted(gather):
    gather(SWEEP)
    first = SWEEP.iloc[0]

    assert len(gather(SWEEP[(SWEEP["cpu"] != first["cpu"]) | (SWEEP["memory"] != first["memory"])]).dataset_ids) == 11


def test_kept_rows_can_be_excluded(gather):
    gather(SWEEP)

    assert (
        gather(MONTH, exclude=[{"from": "2026-03-02T00:00Z", "to": "2026-03-02T01:00Z"}]).kept_rows == len(SWEEP) - 60
    )


def test_an_old_plant_stays_retired_after_its_change_has_left_the_window(gather):
    changed = then(SWEEP, (6, 2), factor=1.4)
    gather(changed)
    later = then(changed, (7, 3), pause="30D", factor=1.4)[len(changed) :]

    assert gather(later).dataset_ids == ["cpu=6,memory=2", "cpu=7,memory=3"]


def test_a_back_fill_forgets_nothing(gather):
    gather(SWEEP)
    gather(SWEEP[:100])

    assert gather(MONTH).kept_rows == len(SWEEP)


def test_without_timestamps_an_earlier_file_only_shows_a_change(gather):
    old = SWEEP.drop(columns="timestamp")
    gather(old)
    same, changed = (gather(then(old, (6, 2), factor=factor)[len(old) :]) for factor in (1, 1.4))

    assert same.dataset_ids == changed.dataset_ids == ["cpu=6,memory=2"]
    assert same.epoch is None and "higher" in changed.epoch.text


def test_a_damaged_file_is_named(gather, tmp_path):
    gather(SWEEP)
    (file,) = (tmp_path / "home" / "kept").glob("*/*.parquet")
    file.write_bytes(file.read_bytes()[:1000])

    with pytest.raises(Failure, match=file.name):
        gather(MONTH)
