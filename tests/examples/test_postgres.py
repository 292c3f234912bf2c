import json

from typer.testing import CliRunner

from action_shapley.cli.main import app
from examples.postgres.plant import STUDY

SPOILT = {"cpu_quota_pct": 35, "offered_qps": 160}


def test_the_recording_is_promoted_without_the_spoilt_data_set(tmp_path):
    assert STUDY.with_name("recording.csv").stat().st_size < 1e6
    done = CliRunner().invoke(app, ["run", str(STUDY), "--home", str(tmp_path), "--json"], catch_exceptions=False)
    result = json.loads(done.stdout)
    assert (done.exit_code, result["status"]) == (0, "promoted")
    (spoilt,) = [dataset for dataset in result["datasets"] if dataset["knobs"] == SPOILT]
    assert (spoilt["evidence"], spoilt["selected"]) == ("suspect", False)
