"""What an operator does with the live plant: record it by following `plan`, run the study, and let it be controlled."""

import json
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from action_shapley.pulling import pull_recent
from action_shapley.study.loading import parse_study
from examples.postgres.cpu_group import cpu_group
from examples.postgres.plant import Plant
from telemetry.table import TIME
from tests.servers import wait_for

MOST_ROUNDS = 8


@dataclass(frozen=True)
class Recording:
    study: dict[str, Any]
    """The live study, with its `end` at the end of the recording."""
    rows: pd.DataFrame
    spoilt: dict[str, float] | None
    rounds: int


def action_shapley(command: str, study: Mapping[str, Any], folder: Path, *options: str) -> list[dict[str, Any]]:
    """The objects that the command prints."""
    file = folder / f"{study['name']}.yaml"
    file.write_text(yaml.safe_dump(study, sort_keys=False))
    words = [
        sys.executable,
        "-m",
        "action_shapley",
        command,
        str(file),
        f"--home={folder / 'home'}",
        "--json",
        *options,
    ]
    with cpu_group("operator", 50) as group:
        done = subprocess.run(group.wrap(words), capture_output=True, text=True, timeout=600)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def measured(plant: Plant, start: datetime, end: datetime | None = None) -> pd.DataFrame:
    """What Prometheus holds, as the example's recording has it."""
    study, end = parse_study(plant.study()), end or datetime.now(UTC)
    rows = pull_recent(study, Path(), end, end - start).rename(columns={TIME: "timestamp"})
    return rows.sort_values("timestamp")[["timestamp", *study.signals]].round({study.metric: 3})


def follow_plan(plant: Plant, start: dict[str, float], folder: Path, seed: int) -> Recording:
    """A noisy neighbour spoils the first setting with both knobs moved, whenever it is measured.

    No trial is aborted: nobody depends on this database, and cleaning would drop a data set that was cut short.
    """
    study, began = plant.study() | {"valuation": {"seed": seed}}, datetime.now(UTC)
    plant.set(start)
    wait_for(lambda: len(measured(plant, began)) >= 20, "the first rows", interval=1)
    spoilt, rounds = None, 0
    while rounds < MOST_ROUNDS and (plan := action_shapley("plan", study, folder)[0])["trials"]:
        rounds += 1
        for trial in (plan["trials"][index] for index in plan["order"]):
            if not spoilt and all(trial["knobs"][name] != value for name, value in start.items()):
                spoilt = trial["knobs"]
            # First the setting, or the neighbour would spoil the last rows of the one before.
            plant.set(trial["knobs"])
            with plant.noisy_neighbour() if trial["knobs"] == spoilt else nullcontext():
                time.sleep(trial["duration_seconds"])
        plant.set(start)
    end = datetime.now(UTC)
    ended = study | {"source": study["source"] | {"end": end.isoformat()}}
    return Recording(ended, measured(plant, began, end), spoilt, rounds)


def control(plant: Plant, study: Mapping[str, Any], folder: Path, windows: int) -> pd.DataFrame:
    """From the study's `start`, which overloads the database. Gives the telemetry from the first step on."""
    plant.set({name: knob["start"] for name, knob in study["knobs"].items()})
    time.sleep(2)
    steps = action_shapley("control", study, folder, f"--steps={windows + 1}", "--port=0")
    return measured(plant, *(datetime.fromisoformat(steps[index]["at"]) for index in (0, -1)))
