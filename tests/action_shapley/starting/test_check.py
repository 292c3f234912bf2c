import json

import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from action_shapley.cli.main import app
from tests.servers import free_port

STUDY = {
    "name": "web",
    "source": {"path": "rows.csv"},
    "knobs": {"vcpu": {"min": 1, "max": 8, "prefer": "low"}},
    "metric": "latency_ms",
    "goal": {"below": 150},
}


@pytest.fixture
def check(tmp_path):
    vcpu = np.repeat([2, 4, 8], 30)
    latency = 400 / vcpu + np.tile([-1.5, 0.5, 1], 30)
    rack = np.repeat(["[red]a", "b\x1b[2J", "c"], 30)
    rows = pd.DataFrame({"vcpu": vcpu, "latency_ms": latency, "mem_pct": vcpu * 12, "ram": 4, "rack": rack})
    rows.loc[:2, "latency_ms"] = np.nan
    rows.to_csv(tmp_path / "rows.csv", index=False)

    def check(*options, **keys):
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(STUDY | keys))
        words = ["check", str(tmp_path / "study.yaml"), "--home", str(tmp_path / "home"), *options]
        return CliRunner().invoke(app, words, catch_exceptions=False)

    return check


def test_it_measures_each_data_set_against_the_goal_and_the_guards(check, tmp_path):
    done = check("--json", guards={"metric": "mem_pct", "below": 90})
    found = json.loads(done.stdout)
    assert (done.exit_code, found["notes"], found["removed"]) == (0, [], {"missing": 3})
    assert [tuple(dataset.values()) for dataset in found["datasets"]] == [
        ("vcpu=2", 27, 200, False),
        ("vcpu=4", 30, 100, True),
        ("vcpu=8", 30, 50, False),
    ]
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({"goal": {"below": 0.15}}, "never_met"),
        ({"goal": {"below": 1500}}, "always_met"),
        ({"knobs": ["vcpu"]}, "no_cost"),
        ({"knobs": STUDY["knobs"] | {"ram": {}}}, "constant_knob"),
        ({"knobs": {"vcpu": {"min": 2000, "max": 8000, "prefer": "low"}}}, "outside_range"),
    ],
)
def test_signs_of_a_mistake_are_noted(check, keys, code):
    assert [note["code"] for note in json.loads(check("--json", **keys).stdout)["notes"]] == [code]


@pytest.mark.parametrize(
    ("keys", "field"),
    [
        ({"metric": "latency"}, "metric"),
        ({"goal": {"below": 1, "window": "1h"}}, "goal.window"),
        ({"control": {"command": ["true"]}}, "knobs.vcpu.safe"),
    ],
)
def test_what_would_fail_later_fails_now(check, keys, field):
    done = check(**keys)
    assert done.exit_code == 2 and f"study.yaml: {field}: " in done.stderr


def test_offline_leaves_the_source_alone(check):
    source = {
        "kind": "prometheus",
        "url": f"http://127.0.0.1:{free_port()}",
        "queries": {"vcpu": "a", "latency_ms": "b"},
    }
    assert check("--offline", source=source).exit_code == 0
    assert json.loads(check("--offline", "--json", source=source).stdout)["ready"] is None
    assert check("--offline", source=source, contxt="a").exit_code == 2


def test_labels_stay_text_in_the_terminal(check):
    shown = check(datasets={"by": "rack"}).stdout
    assert "[red]a" in shown and "\x1b[2J" not in shown


def test_under_for_each_every_study_is_reported(check):
    done = check("--json", for_each="rack", cleaning={"min_rows": 28})
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.exit_code == 3 and [each["problems"][0]["code"] for each in found] == [
        "bad_data",
        *["insufficient_data"] * 2,
    ]
    assert found[2]["study"] == "web/c"
