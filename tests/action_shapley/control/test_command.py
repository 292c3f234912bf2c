import json
import re
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from typing import get_args

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from action_shapley.cli.main import app
from action_shapley.control.step import State
from tests.manual import blocks, text
from tests.releases import a_study


def control(service, *options):
    words = ["control", str(service.folder / "study.yaml"), "--home", str(service.home), "--port", "0", *options]
    return CliRunner().invoke(app, words, catch_exceptions=False)


def up_to_now(service):
    service.rows, service.now = [], datetime.now(UTC) - timedelta(minutes=5)
    service.live(90)


def test_by_default_it_reports_as_a_log_line_and_a_metric_and_ends_on_sigterm(service):
    name = 'we"b\n<i>'
    service.release(name)
    service.study(name=name, control={})
    up_to_now(service)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "action_shapley",
        "control",
        "study.yaml",
        "--home=home",
        "--port=0",
    ]
    log = service.folder / "log"
    with (
        log.open("w") as errors,
        subprocess.Popen(command, cwd=service.folder, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            line = process.stdout.readline()
            text = httpx.get(re.search(r"http://\S+", log.read_text())[0], trust_env=False).text
        finally:
            process.terminate()
    assert process.returncode == 0 and not re.search(r"\| +(torch|numba|airflow)$", log.read_text(), re.MULTILINE)
    chosen = re.fullmatch(r'\S+ we"b\\n<i> proposed: observed .*; vcpu=1 -> vcpu=(\d)\n', line)[1]
    samples = {sample.name: sample for family in text_string_to_metric_families(text) for sample in family.samples}
    assert samples["action_shapley_control_setting"][1:3] == ({"study": name, "knob": "vcpu"}, float(chosen))
    assert samples["action_shapley_control_stopped"].value == 0
    assert samples["action_shapley_control_window_seconds"].value == 200


def test_a_stop_shows_in_the_exit_code_until_it_is_resumed(service):
    service.study()
    up_to_now(service)
    assert json.loads(control(service, "--steps", "1", "--json").stdout)["state"] == "applied"
    service.vcpu = 8
    up_to_now(service)
    assert control(service, "--steps", "1").exit_code == 3
    assert "Resumed web" in control(service, "--resume").stdout
    assert control(service, "--steps", "1").exit_code == 0


def test_a_taken_port_is_named(service):
    service.study()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = control(service, "--port", str(taken.getsockname()[1]))
    assert done.exit_code == 1 and "another --host or --port" in done.stderr


@pytest.mark.parametrize("source", [{"path": "rows.csv"}, {"kind": "simulated", "plant": "vm"}])
def test_a_source_that_is_not_live_is_refused(service, source):
    service.study(source=source)
    done = control(service)
    assert done.exit_code == 2 and "`control` needs" in done.stderr


PAGE = "docs/controller.md"


def test_the_documented_loop_reaches_the_goal(trained):
    def measure_one_window(knobs):
        return [400 / knobs["vcpu"]] * 20

    names = {"release_path": trained, "measure_one_window": measure_one_window}
    exec(blocks(PAGE, "python")[0], names)
    assert names["knobs"] == {"vcpu": 4}


def test_the_documented_study_states_and_body_are_the_real_ones(service):
    assert a_study(**yaml.safe_load(blocks(PAGE, "yaml")[0])).control.applies
    assert all(f"| `{state}` |" in text(PAGE) for state in get_args(State))
    with service.controlled() as windows:
        windows()
    assert list(service.hook.received[0]) == list(json.loads(blocks(PAGE, "json")[0]))
