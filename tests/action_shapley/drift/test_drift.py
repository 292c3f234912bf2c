import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from action_shapley import load_study
from action_shapley.cli.main import app
from action_shapley.drift.checking import check_each, check_rows
from action_shapley.errors import BadInput
from action_shapley.pipeline.run import Run
from action_shapley.pipeline.steps import run_study
from action_shapley.registry.registry import Registry
from benchmarks.drift import released
from tests.sources import END, sweep

ROWS = sweep(5 * 1440)
KNOWN, FRESH = ROWS[:-240], ROWS[-180:]
STUDY = {
    "name": "web",
    "source": {"kind": "file", "path": "rows.csv", "time": "time"},
    "knobs": {"vcpu": {"prefer": "low"}},
    "metric": "cpu",
    "context": ["load"],
    "goal": {"below": 70},
}


def trained(folder, rows, document=STUDY):
    rows.to_csv(folder / "rows.csv")
    (folder / "study.yaml").write_text(yaml.safe_dump(document))
    run_study(Run(load_study(folder / "study.yaml"), folder, "night", END.to_pydatetime(), in_memory=True))
    return folder


def check(home, fresh):
    fresh.to_csv(home / "fresh.csv")
    return check_each(load_study(home / "study.yaml"), home, END, home / "fresh.csv")[0]


def command(home, *options):
    done = CliRunner().invoke(app, ["drift", str(home / "study.yaml"), "--home", str(home), "--json", *options])
    assert done.exit_code == 0, done.output
    return [json.loads(line) for line in done.stdout.splitlines()]


def drifted(found):
    [signal] = [signal for signal in found.signals if signal.drift]
    assert found.drift and signal.text in found.text
    return signal


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("drift"), KNOWN)


@pytest.mark.parametrize("vcpu", [4, 8, 5])
def test_a_knob_change_that_the_model_predicts_is_not_drift(home, vcpu):
    moved = np.where(np.arange(180) < 30, 4, vcpu)
    assert check(home, FRESH.assign(vcpu=moved, cpu=FRESH["cpu"] - 8 * (moved - 4))).drift is False


def test_a_changed_response_is_named_with_its_size(home):
    signal = drifted(check(home, FRESH.assign(cpu=FRESH["cpu"] + 3)))
    assert (signal.name, signal.kind) == ("cpu", "response")
    assert (signal.shift, signal.observed - signal.expected) == pytest.approx((2, 3), rel=0.2)


def test_context_beyond_the_trained_range_is_named_with_its_size(home):
    signal = drifted(check(home, FRESH.assign(load=FRESH["load"] + 100)))
    assert (signal.name, signal.kind) == ("load", "context")
    assert signal.shift == pytest.approx(FRESH["load"].median() + 100 - KNOWN["load"].max(), abs=4)


@pytest.mark.parametrize("fresh", [FRESH.assign(cpu=np.nan), FRESH[:3]], ids=["all NaN", "three rows"])
def test_unusable_rows_cannot_tell(home, fresh):
    assert check(home, fresh).drift is None


def test_a_short_reference_or_no_release_cannot_tell(tmp_path):
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(STUDY))
    assert [line["drift"] for line in command(tmp_path)] == [None]
    found = check(trained(tmp_path, KNOWN[::8][:300].assign(time=KNOWN["time"][:300].array)), FRESH.assign(cpu=99.0))
    assert (found.drift, bool(found.release)) == (None, True)
    assert "too little telemetry" in found.text


def test_half_a_day_of_reference_shows_only_a_gross_move_of_the_context(tmp_path):
    rows = KNOWN[::4][:720].assign(time=KNOWN["time"][:720].array)
    home = trained(tmp_path, rows)
    assert check(home, FRESH.assign(load=rows["load"].max() + 5)).drift is None
    assert drifted(check(home, FRESH.assign(load=FRESH["load"] + 200))).kind == "context"


def test_a_fresh_file_that_is_not_there_is_not_blamed_on_the_study(home):
    with pytest.raises(BadInput, match=r"^typo\.csv: there is no such file"):
        check_each(load_study(home / "study.yaml"), home, END, Path("typo.csv"))


def test_the_command_checks_new_rows_of_each_study_and_records_only_those(tmp_path):
    def fleet(rows, shift):
        return pd.concat([rows.assign(service="a"), rows.assign(service="b", cpu=rows["cpu"] + shift)])

    home = trained(tmp_path, fleet(KNOWN, 0), STUDY | {"for_each": "service"})
    fleet(FRESH, 5).to_csv(home / "fresh.csv")
    assert [line["drift"] for line in command(home, "--fresh", str(home / "fresh.csv"))] == [False, True]
    assert Registry(home).state("web/b").drift is None
    pd.concat([fleet(KNOWN, 0), fleet(FRESH, 5)]).to_csv(home / "rows.csv")
    assert [(line["study"], line["drift"]) for line in command(home)] == [("web/a", False), ("web/b", True)]
    assert Registry(home).state("web/b").drift.drift is True


def test_the_mesh_drifts_after_its_change_and_not_before(public_data):
    mesh = public_data / "k8s-kth-mesh"
    before = pd.read_csv(mesh / "tidy.csv")
    held = before.index % 5 == 4
    document = yaml.safe_load((mesh / "study.yaml").read_text()) | {"source": {"path": "rows.parquet"}}
    study, *release = released(document, before[~held])
    assert check_rows(study, before[held], *release).drift is False
    assert check_rows(study, pd.read_csv(mesh / "tidy_after_change.csv"), *release).drift is True
