"""Every page's examples work, and what it names exists."""

import pkgutil
import re
import shlex
import subprocess
from importlib.util import find_spec

import pytest
import typer
import yaml
from jsonschema import Draft202012Validator
from typer.testing import CliRunner

from action_shapley.cli.main import app
from action_shapley.control.step import LastSteps
from action_shapley.publishing.text import HELP, PREFIX
from action_shapley.registry.registry import Registry
from action_shapley.result import Data, DatasetResult, Epoch, Method, Recommendation, Result, Score
from action_shapley.study.json_schema import json_schema, json_schema_text
from action_shapley.study.schema import Study
from telemetry.simulated.paper import COOLING
from telemetry.simulated.recording import simulate
from tests.manual import PAGES, ROOT, blocks, shell_lines, spans, text
from tests.releases import a_study

COMMANDS = typer.main.get_command(app).commands
SOURCE = {
    file: file.read_text(encoding="utf-8") for folder in ("plugins", "dags") for file in (ROOT / folder).rglob("*.py")
}
RUN_ELSEWHERE = ("docs/airflow.md", "docs/controller.md")
"""Their Python runs among the tests of the DAGs and of the controller."""
CODE = [(page, code) for page in PAGES for code in (*spans(page), *shell_lines(page), *blocks(page, ""))]


def mentioned(pattern):
    """Each match in any page's code, with that page."""
    found = {match: page for page, code in CODE for match in re.findall(pattern, code, re.MULTILINE)}
    assert found
    return found.items()


def examples(language, leaving_out=()):
    return [
        pytest.param(block, id=f"{page}-{number}")
        for page in PAGES
        if page not in leaving_out
        for number, block in enumerate(blocks(page, language), 1)
    ]


def invoke(line):
    done = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
    assert done.exit_code == 0, done.output


@pytest.mark.parametrize("example", examples("yaml"))
def test_yaml_is_a_study_or_part_of_one(example):
    a_study(**yaml.safe_load(example))


@pytest.mark.parametrize("example", examples("python", leaving_out=RUN_ELSEWHERE))
def test_python_runs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(example, {})


@pytest.mark.parametrize("example", examples("sh"))
def test_shell_is_well_formed_and_our_commands_parse(example):
    subprocess.run(["sh", "-n"], input=example, text=True, check=True)
    for line in re.findall(r"^action-shapley ([^|\n]*)", example, re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        COMMANDS[name].make_context(name, arguments)


def test_the_readmes_commands_promote_its_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (study,) = blocks("README.md", "yaml")
    (tmp_path / "study.yaml").write_text(study)
    simulate(COOLING).to_csv(yaml.safe_load(study)["source"]["path"], index=False)
    for line in shell_lines("README.md"):
        if line.startswith("action-shapley "):
            invoke(line)
    knobs = Registry(".action-shapley").promoted("cooling").result.recommendation.knobs

    assert COOLING.true_statistic([*knobs.values()]) == pytest.approx(64.5, abs=1)


@pytest.mark.parametrize("line", [line for line, _ in mentioned(r"^action-shapley run examples/\S+$")])
def test_an_example_study_is_promoted(line, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("ACTION_SHAPLEY_HOME", str(tmp_path))
    invoke(line)

    assert {bool(state.promoted) for state in Registry(tmp_path).states()} == {True}


def test_commands_and_their_options_exist():
    options = {name: {"--help", *(opt for each in own.params for opt in each.opts)} for name, own in COMMANDS.items()}
    for name, page in mentioned(r"(?:^| )action-shapley ([a-z]+)"):
        assert name in COMMANDS, page
    for (name, rest), page in mentioned(rf"^(?:action-shapley )?({'|'.join(COMMANDS)}) (.*)"):
        assert set(re.findall(r"--[a-z-]+", rest)) <= options[name], page
    for option, page in mentioned(r"^(--[a-z-]+)(?: |$)"):
        assert any(option in own for own in options.values()), page


def test_study_keys_and_python_names_exist():
    editor, schema = Draft202012Validator(json_schema()), json_schema_text()
    for span, page in mentioned(rf"^(?:{'|'.join(Study.model_fields)}): (?!.*\.\.\.).+\Z"):
        assert [error.message for error in editor.iter_errors(yaml.safe_load(span)) if error.path] == [], page
    sections = "|".join([*Study.model_fields, "action_shapley", "telemetry"])
    for name, page in mentioned(rf"^((?:{sections})(?:\.[a-z]\w*)(?:\.\w+)*)(?:$|[(:])"):
        is_file = name.endswith((".yaml", ".csv", ".py"))
        assert is_file or f'"{name.split(".")[1]}":' in schema or pkgutil.resolve_name(name), page


def test_files_modules_and_make_targets_exist():
    folders = r"\.ci|action_shapley|benchmarks|dags|deploy|docs|examples|telemetry|tests|valuation"
    for path, page in mentioned(rf"(?:^|(?<!exec -it) )((?:{folders})/[\w./*-]*)"):
        assert [*ROOT.glob(path), *ROOT.glob(f"plugins/{path}")], (page, path)
    for module, page in mentioned(r"python -m ([\w.]+)"):
        assert find_spec(module), (page, module)
    for target, page in mentioned(r"^make ([\w-]+)"):
        assert f"\n{target}:" in text("Makefile"), page


def test_variables_exist_and_each_is_documented():
    pattern = r"ACTION_SHAPLEY_[A-Z_]+"
    read = {name for source in (*SOURCE.values(), text("tests/conftest.py")) for name in re.findall(pattern, source)}

    assert {name for name, _ in mentioned(pattern)} == read


def test_metrics_exist():
    published = {PREFIX + name for name in HELP} | {family.name for family in LastSteps().collect()}
    jobs = {"action_shapley_release", "action_shapley_status", "action_shapley_studies"}
    first_column = " ".join(re.findall(r"^\| (`\w+`(?:, `\w+`)*) \|", text("docs/metrics.md"), re.MULTILINE))

    assert {name for name, _ in mentioned(r"\baction_shapley_\w*[a-z]\b")} - jobs <= published
    assert set(re.findall(r"\w+", first_column)) == set(HELP)


def test_every_reason_of_a_run_or_a_controller_is_explained():
    sources = (source for file, source in SOURCE.items() if file.parent.name != "starting")
    codes = {code for source in sources for code in re.findall(r'Reason\(\s*code="(\w+)"', source)}

    assert codes and codes <= {code for _, code in CODE}


@pytest.mark.parametrize("record", [Result, DatasetResult, Recommendation, Score, Data, Epoch, Method])
def test_every_field_of_a_result_is_explained(record):
    assert set(record.model_fields) <= set(spans("docs/results.md"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", text(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text(page)):
        file = (ROOT / page).parent / target if target else ROOT / page
        assert file.exists(), target
        assert not anchor or anchor in anchors(file), f"{target}#{anchor}"
