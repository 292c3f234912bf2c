from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from action_shapley.errors import BadInput
from action_shapley.study.json_schema import json_schema, json_schema_text
from action_shapley.study.loading import parse_study
from docs.study_reference import PAGE, SCHEMA, page_text
from tests.manual import blocks

EXAMPLES = sorted((Path(__file__).parents[3] / "examples").rglob("study.yaml"))
DOCUMENTED = yaml.safe_load(blocks("docs/study-file.md", "yaml")[0])


@pytest.fixture(scope="module")
def editor():
    Draft202012Validator.check_schema(json_schema())
    return Draft202012Validator(json_schema())


def test_the_page_and_the_shipped_schema_are_current():
    assert PAGE.read_text(encoding="utf-8") == page_text(), "run python -m docs.study_reference"
    assert SCHEMA.read_text(encoding="utf-8") == json_schema_text(), "run python -m docs.study_reference"


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.parent.name)
def test_an_editor_accepts_every_example(editor, file):
    class Yaml12(yaml.SafeLoader):
        """As in editors, times are text."""

    Yaml12.add_constructor("tag:yaml.org,2002:timestamp", Yaml12.construct_scalar)
    editor.validate(yaml.load(file.read_bytes(), Yaml12))


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"knobs": ["setpoint_c"]},
        {"knobs": {"setpoint_c": None}},
        {"context": "it_load_kw", "guards": {"metric": "dew_c", "below": 15}},
        {"source": {"kind": "prometheus", "url": "${PROMETHEUS}", "preset": "vm"}},
        {"source": {"path": "telemetry.csv"}},
    ],
)
def test_an_editor_accepts_the_short_forms_that_load(editor, change):
    parse_study(DOCUMENTED | change)
    editor.validate(DOCUMENTED | change)


def test_only_a_preset_lets_knobs_and_metric_be_left_out(editor):
    bare = {key: DOCUMENTED[key] for key in ("name", "source", "goal")}
    assert not editor.is_valid(bare)
    editor.validate(bare | {"source": {"kind": "prometheus", "url": "${PROMETHEUS}", "preset": "vm"}})


@pytest.mark.parametrize(
    "change", [{"contxt": []}, {"knobs": {"a": {"prefer": "cheap"}}}, {"source": {"kind": "sql"}}, {"metric": None}]
)
def test_an_editor_marks_what_does_not_load(editor, change):
    with pytest.raises(BadInput):
        parse_study(DOCUMENTED | change)
    assert not editor.is_valid(DOCUMENTED | change)
