import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import validate
from typer.testing import CliRunner

from action_shapley.cli.main import app
from action_shapley.presets.catalogue import FLEETS, queries_for
from action_shapley.starting.draft import Draft
from action_shapley.study.loading import load_study


def cli(*words):
    return CliRunner().invoke(app, list(words), catch_exceptions=False)


@pytest.fixture(autouse=True)
def sweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    vcpu, threads = np.repeat([2, 4, 8, 2, 4, 8], 50), np.repeat([10, 20], 150)
    rows = pd.DataFrame(
        {
            "Time": pd.date_range("2026-03-02", periods=300, freq="min"),
            "run_id": np.repeat(range(6), 50),
            "vcpu": vcpu,
            "threads": threads,
            "region": 1,
            "load_level": np.tile(np.repeat([1, 2], 25), 6),
            "latency_ms": 400 / vcpu + threads + random.normal(size=300),
            "disk_temp_c": random.normal(40, 1, 300),
        }
    )
    rows.to_csv("sweep.csv", index=False)
    return rows


def test_a_draft_finds_the_roles_marks_its_guesses_and_passes_check():
    done = cli("init", "studies/web.yaml", "--from", "sweep.csv")
    study, text = load_study("studies/web.yaml"), Path("studies/web.yaml").read_text()
    assert {name: knob.choices for name, knob in study.knobs.items()} == {"vcpu": (2, 4, 8), "threads": (10, 20)}
    assert (study.metric, study.source.time, study.context) == ("latency_ms", "Time", ())
    assert "# context: [load_level]" in text
    assert "knobs, metric, goal" in done.stdout and text.count("CHECK") == 3
    validate(yaml.safe_load(text), json.loads(Path("studies/study.schema.json").read_text()))
    checked = json.loads(cli("check", "studies/web.yaml", "--json").stdout)
    assert checked["ready"] and sum(dataset["meets_goal"] for dataset in checked["datasets"]) == 3


def test_answers_win_over_guesses():
    cli("init", "--from", "sweep.csv", "--knob", "VCPU", "--metric", "disk temp c", "--above", "1e-7", "--name", "007")
    study = load_study("study.yaml")
    assert (study.name, list(study.knobs), study.metric, study.goal.above) == ("007", ["vcpu"], "disk_temp_c", 1e-7)
    assert "CHECK" not in Path("study.yaml").read_text()


def test_a_european_spreadsheet_gives_the_same_draft(sweep):
    cli("init", "--from", "sweep.csv")
    Path("sweep.csv").write_text("Export\n\n" + sweep.to_csv(index=False, float_format="%.6f", sep=";", decimal=","))
    cli("init", "other.yaml", "--from", "sweep.csv")
    assert Path("other.yaml").read_text() == Path("study.yaml").read_text()


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: rows.astype(float).to_csv(index=False, sep=";", decimal=",", float_format="%.6f"),
        lambda rows: rows[:150].to_csv(index=False) + rows[150:].to_csv(index=False) + "(300 rows)\n",
    ],
    ids=["more commas than cells", "joined exports"],
)
def test_a_draft_reads_a_file_as_a_run_does(sweep, saved):
    Path("sweep.csv").write_text(saved(sweep[["vcpu", "latency_ms", "disk_temp_c"]]))
    assert cli("init", "--from", "sweep.csv").exit_code == 0
    assert load_study("study.yaml").knobs["vcpu"].choices == (2, 4, 8)


def test_a_file_without_a_header_is_not_drafted_from(sweep):
    sweep.to_csv("sweep.csv", header=False, index=False)
    assert "has no header" in cli("init", "--from", "sweep.csv").stderr


@pytest.mark.parametrize("preset", FLEETS)
def test_each_preset_gives_a_query_for_every_signal_and_its_options_can_be_switched_on(preset):
    assert cli("init", "--preset", preset, "--match", 'job=a "b", c=d').exit_code == 0
    file = Path("study.yaml")
    validate(yaml.safe_load(file.read_text()), json.loads(cli("schema").stdout))
    file.write_text(re.sub(r"^# (settle|for_each):", r"\1:", file.read_text(), flags=re.MULTILINE))
    study = load_study(file)
    assert study.settle and study.source.preset.match == {"job": 'a "b", c=d'}
    assert set(queries_for(study, study.source)) == set(study.signals)


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        ([], "either --from"),
        (["sweep.csv", "--force"], "use --from"),
        (["--from", "absent.csv"], "check the path"),
        (["--from", "sweep.csv", "--knob", "vcpus"], "did you mean `vcpu`"),
        (["--from", "sweep.csv", "--statistic", "worst"], "not a statistic"),
        (["--from", "sweep.csv", "--below", "1", "--above", "2"], "exactly one"),
        (["--preset", "mainframe"], "choose from vm"),
        (["--preset", "vm", "--match", "web"], "LABEL=VALUE"),
        (["--preset", "vm", "--url", "https://me:hunter2@localhost"], "${NAME}"),
    ],
)
def test_a_mistake_gets_its_fix_and_writes_nothing(words, fix):
    done = cli("init", *words)
    assert done.exit_code == 2 and fix in done.stderr and "hunter2" not in done.stderr
    assert [file.name for file in Path().iterdir()] == ["sweep.csv"]


def test_an_existing_study_is_kept():
    Path("study.yaml").write_text("mine")
    assert cli("init", "--preset", "vm").exit_code == 2
    assert Path("study.yaml").read_text() == "mine"


def test_a_file_with_one_setting_asks_for_the_knob(sweep):
    sweep.assign(vcpu=4, threads=10).to_csv("sweep.csv", index=False)
    assert "--knob" in cli("init", "--from", "sweep.csv").stderr
    assert cli("init", "--from", "sweep.csv", "--knob", "vcpu").exit_code == 0
    checked = cli("check", "study.yaml")
    assert checked.exit_code == 3 and "action-shapley plan" in checked.stdout


NAMES = st.text(min_size=1, max_size=12) | st.sampled_from(["null", "on", "1e3", "a: b", "x #y", "...", "<<", "1.10"])


@given(NAMES)
def test_any_column_name_survives_the_draft(tmp_path_factory, name):
    document = {
        "name": "a",
        "source": {"path": "a.csv"},
        "knobs": {name: {}},
        "metric": name + "!",
        "goal": {"below": 1},
    }
    file = tmp_path_factory.getbasetemp() / "names.yaml"
    file.write_text(Draft(document, [], {"context": [name]}).text, encoding="utf-8")
    study = load_study(file)
    assert (list(study.knobs), study.metric, study.context) == ([name], name + "!", ())
