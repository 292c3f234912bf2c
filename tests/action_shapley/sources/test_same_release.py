from pathlib import Path

from action_shapley.drift.checking import check_each
from action_shapley.pipeline.run import Run
from action_shapley.pipeline.steps import run_study
from tests.sources import END, study_of


def test_a_month_gives_one_release_from_a_file_prometheus_and_postgresql(month, history, database, tmp_path):
    month.sample(frac=1, random_state=0).to_csv(tmp_path / "month.csv", index=False)
    query = "SELECT * FROM month WHERE time BETWEEN :start AND :end"
    sources = [
        {"kind": "file", "path": "month.csv", "time": "time"},
        {"kind": "prometheus", "url": history.url, "queries": {name: name for name in ("vcpu", "cpu", "load")}},
        {"kind": "sql", "url": database.url, "query": query, "time": "time"},
    ]
    releases = []
    for source in sources:
        study = study_of(source, tmp_path, knobs={"vcpu": {"prefer": "low"}}, context="load")
        run_study(run := Run(study, tmp_path / source["kind"], "night", END.to_pydatetime(), in_memory=True))
        [result] = run.results
        files = {file.name: file.read_bytes() for file in Path(result.release.path).iterdir() if file.is_file()}
        assert (result.status, result.data.rows) == ("promoted", len(month))
        assert not any(database.password.encode() in content for content in files.values())
        models = [files[name] for name in ("controller.json", "training_set.parquet", "drift.json")]
        releases.append((result.model_dump(exclude={"release", "timings", "defaults", "created"}), models))
        assert check_each(study, run.home, run.now)[0].drift is (None if source["kind"] == "file" else False)
    assert releases[0] == releases[1] == releases[2]
