"""The examples in the pages on telemetry."""

import re

import numpy as np
import pandas as pd
import yaml
from typer.testing import CliRunner

from action_shapley.cli.main import app
from action_shapley.presets.catalogue import FLEETS
from tests.manual import blocks, text
from tests.sources import prometheus_holding, samples, study_of, sweep


def node(rows):
    """What node_exporter would have reported of a simulated VM."""
    times, labels = (
        rows["time"] + (pd.Timestamp.now("UTC").floor("min") - rows["time"].max()),
        {"job": "node", "instance": "a"},
    )
    for cpu in range(8):
        present = rows["vcpu"] > cpu
        idle = (60 - 0.6 * rows["cpu"]).cumsum()[present]
        yield samples("node_cpu_seconds_total", times[present], idle, cpu=cpu, mode="idle", **labels)
    yield samples("node_network_receive_bytes_total", times, (7.5e6 * rows["load"]).cumsum(), device="eth0", **labels)
    yield samples("node_memory_MemTotal_bytes", times, 8e9, **labels)
    yield samples(
        "node_memory_MemAvailable_bytes", times, np.random.default_rng(0).normal(4e9, 1e8, len(rows)), **labels
    )


def test_the_first_study_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "web.yaml").write_text(blocks("docs/first-study.md", "yaml")[0])
    with prometheus_holding(node(sweep(3 * 1440))) as server:
        monkeypatch.setenv("PROMETHEUS_URL", server.url)
        commands = re.findall("action-shapley (.*)", blocks("docs/first-study.md", "sh")[0])
        check, run, drift = (CliRunner().invoke(app, command.split()) for command in commands)
    assert [done.exit_code for done in (check, run, drift)] == [0, 0, 0], check.output + run.output + drift.output
    assert "vcpu=4" in check.output
    assert drift.output.startswith("web: No drift")


def test_every_source_on_the_page_is_valid_and_every_signal_is_listed():
    kinds = [study_of(yaml.safe_load(block)["source"]).source.kind for block in blocks("docs/telemetry.md", "yaml")]
    assert kinds == ["file", "file", "prometheus", "sql"]
    page = text("docs/telemetry.md")
    assert [name for fleet in FLEETS.values() for name in fleet.signals if f"`{name}`" not in page] == []
