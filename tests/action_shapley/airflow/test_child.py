"""Jobs in real child processes, without a scheduler."""

import json
import socket
import subprocess
import sys
from datetime import UTC, datetime

import psutil
import pytest
from airflow.sdk.exceptions import AirflowFailException

from action_shapley.airflow.child import JOBS, run_job
from action_shapley.errors import Failure
from tests.releases import night
from tests.servers import wait_for
from tests.servers.process import HOST, has_ended


def request(file, job, **arguments):
    return {
        "job": job,
        "arguments": arguments,
        "study_file": str(file),
        "publish": {},
        "home": str(file.parent / "home"),
        "run_id": "run",
        "now": datetime.now(UTC).isoformat(),
    }


@pytest.fixture
def silent_server():
    with socket.create_server((HOST, 0)) as server:
        server.settimeout(120)
        yield server


def pulling_from(server, write_study):
    queries = {"setpoint_c": "setpoint", "cpu_temp_c": "temperature"}
    source = {"kind": "prometheus", "url": f"http://{HOST}:{server.getsockname()[1]}", "queries": queries}
    return request(write_study(source=source), "step", step="pull")


def test_a_job_answers(write_study, tmp_path):
    release = night(tmp_path / "home").release

    assert run_job(request(write_study(), "promoted"), {}, print) == {
        "cooling": {"id": release.id, "uri": release.path}
    }


def test_bad_input_is_final(write_study):
    with pytest.raises(AirflowFailException, match=r"telemetry\.csv"):
        run_job(request(write_study(), "step", step="pull"), {}, print)


def test_a_killed_job_is_a_failure_to_retry_and_never_saw_airflows_variables(write_study, silent_server, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CORE__FERNET_KEY", "secret")
    seen = {}

    def kill_the_job(line):
        (job,) = [child for child in psutil.Process().children() if JOBS in child.cmdline()]
        seen.update(job.environ())
        job.kill()

    with pytest.raises(Failure, match="it was killed"):
        run_job(pulling_from(silent_server, write_study), {"GIVEN": "yes"}, kill_the_job)

    assert seen["GIVEN"] == "yes"
    assert not [name for name in seen if name.startswith("AIRFLOW")]


def test_a_job_ends_when_its_task_is_killed(write_study, silent_server):
    task = (
        "import json, sys; from action_shapley.airflow.child import run_job; run_job(json.load(sys.stdin), {}, print)"
    )
    with subprocess.Popen([sys.executable, "-c", task], stdin=subprocess.PIPE, text=True) as parent:
        parent.stdin.write(json.dumps(pulling_from(silent_server, write_study)))
        parent.stdin.close()
        connection, _ = silent_server.accept()
        (job,) = psutil.Process(parent.pid).children()
        parent.kill()

    with connection:
        assert wait_for(lambda: has_ended(job.pid), "the job to end")
