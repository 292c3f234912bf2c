"""Installs into a new environment outside the checkout: the wheel alone, then it and the repository with Airflow."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.browser import chromium
from tests.servers import program
from tests.servers.airflow import environment

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]
DEMO = ROOT / re.search(r"^DEMO := (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    shutil.copytree(DEMO.parent, folder / "demo")
    shutil.copytree(ROOT / "dags", folder / "dags")
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    return folder


def run(folder, name, *arguments):
    variables = environment(folder / "airflow", folder / "dags") | {"ACTION_SHAPLEY_STUDIES": str(folder / "demo")}
    command = [folder / "venv" / "bin" / name, *arguments]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def install(folder, requirement):
    run(folder, "pip", "uninstall", "--yes", "action-shapley")
    # Compiling only what is imported is quicker than pip's compiling everything.
    run(folder, "pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", requirement)


def check_the_demo_runs_and_its_report_renders(folder, home):
    printed = run(folder, "action-shapley", "run", folder / "demo" / DEMO.name, "--home", home, "--json")
    result = json.loads(printed)
    assert result["status"] == "promoted"
    with chromium() as visit:
        seen = visit(Path(result["release"]["path"]) / "report.html")

        assert result["study"] in seen.page.inner_text("body")
        assert seen.page.locator("svg").count()
        assert (seen.errors, seen.outside_requests) == ([], [])


def check_airflow_finds_the_plugin_and_the_demo(folder):
    plugins = json.loads(run(folder, "airflow", "plugins", "--output", "json").splitlines()[-1])
    dags = run(folder, "python", "-c", "import runpy; print(*runpy.run_path('dags/action_shapley_studies.py'))")

    assert "action_shapley" in {plugin["name"] for plugin in plugins}
    assert f"action_shapley.{yaml.safe_load(DEMO.read_bytes())['name']}" in dags.split()
    assert list((folder / "venv").glob("lib/*/site-packages/action_shapley/airflow/pages/templates/studies.html"))


@pytest.fixture(scope="module")
def wheel(folder):
    run(folder, "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
    return next((folder / "dist").glob("*.whl"))


def test_the_wheel_works_without_airflow(folder, wheel):
    install(folder, wheel)

    assert "airflow" not in run(folder, "pip", "list")
    check_the_demo_runs_and_its_report_renders(folder, "from-wheel")


def test_airflow_finds_what_was_installed_from_the_wheel(folder, wheel):
    install(folder, f"{wheel}[airflow]")

    check_airflow_finds_the_plugin_and_the_demo(folder)


def test_everything_works_from_a_git_url(folder):
    program("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    # The pip that comes with Python 3.11 refuses a URL without a host.
    install(folder, f"action-shapley[airflow] @ git+{ROOT.as_uri().replace('://', '://localhost')}")

    check_the_demo_runs_and_its_report_renders(folder, "from-git")
    check_airflow_finds_the_plugin_and_the_demo(folder)
