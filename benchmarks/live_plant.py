"""The whole product on a live PostgreSQL: record by `plan`, run the study, and let the controllers drive.

Needs root, for control groups, and takes five to twelve minutes a run.
"""

import argparse
import signal
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from action_shapley.study.loading import load_study
from benchmarks.figures import record, table, verdict
from examples.postgres import operating
from examples.postgres.plant import STEP_SECONDS, STUDY, Plant, live_plant
from tests.servers.process import scratch_folder

SETTLING_WINDOWS, SETTLED_WINDOWS = 5, 20
TARGET, RUNS = 0.9, 3
EXAMPLE = load_study(STUDY)
GENEROUS = {name: knob.safe for name, knob in EXAMPLE.knobs.items()}
ARMS = {"best": "our selection", "all": "all the data", "fixed": "most generous, fixed"}


@dataclass(frozen=True)
class Drive:
    windows_to_goal: int | None
    inside: float
    """The share of the settled windows that met the goal."""
    latency: float
    cost: float
    usual: str


@dataclass(frozen=True)
class Outcome:
    recording: operating.Recording
    results: dict[str, dict]
    drives: dict[str, Drive]

    @property
    def spoilt(self) -> dict | None:
        return next((each for each in self.results["best"]["datasets"] if each["knobs"] == self.recording.spoilt), None)


def score(rows: pd.DataFrame) -> Drive:
    """From Prometheus's rows, not from what the controller says that it saw."""
    goal, size = EXAMPLE.goal, EXAMPLE.window_rows(STEP_SECONDS)
    window = ((rows["timestamp"] - rows["timestamp"].iloc[0]).dt.total_seconds() / STEP_SECONDS).round() // size
    statistics = rows.dropna().groupby(window)[EXAMPLE.metric].agg(goal.measure)
    met = statistics.reindex(range(SETTLING_WINDOWS + SETTLED_WINDOWS)).map(goal.is_met).to_numpy()
    settled = rows[window.between(SETTLING_WINDOWS, len(met) - 1)].dropna()
    costs = [
        (settled[name] - (knob.min if knob.prefer == "low" else knob.max)).abs() / (knob.max - knob.min)
        for name, knob in EXAMPLE.knobs.items()
    ]
    return Drive(
        windows_to_goal=int(met.argmax()) if met.any() else None,
        inside=float(met[SETTLING_WINDOWS:].mean()),
        latency=goal.measure(settled[EXAMPLE.metric]),
        cost=float(np.mean(costs)),
        usual=setting(settled.value_counts(list(EXAMPLE.knobs)).index[0]),
    )


def setting(values) -> str:
    return "{:g}%, {:g}/s".format(*values)


def hold_generous(plant: Plant) -> pd.DataFrame:
    plant.set(GENEROUS)
    start = datetime.now(UTC)
    time.sleep((SETTLING_WINDOWS + SETTLED_WINDOWS) * EXAMPLE.goal.window.total_seconds() + STEP_SECONDS)
    return operating.measured(plant, start)


def one_run(number: int) -> Outcome:
    with live_plant() as plant, scratch_folder() as folder:
        recording = operating.follow_plan(plant, GENEROUS, folder, seed=number)
        plant.set(GENEROUS)
        studies = {arm: recording.study | {"name": arm, "selection": arm} for arm in ("best", "all")}
        results = {arm: operating.action_shapley("run", study, folder)[0] for arm, study in studies.items()}
        drives = {}
        for arm in np.roll(list(ARMS), number).tolist():
            if arm == "fixed":
                drives[arm] = score(hold_generous(plant))
            elif results[arm]["status"] == "promoted":
                drives[arm] = score(operating.control(plant, studies[arm], folder, SETTLING_WINDOWS + SETTLED_WINDOWS))
    return Outcome(recording, results, drives)


def selection_row(number: int, outcome: Outcome) -> list[object]:
    result, spoilt = outcome.results["best"], outcome.spoilt
    healthy = [each for each in result["datasets"] if each is not spoilt]
    reasons = ", ".join(reason["code"] for reason in result["reasons"] if result["status"] == "held")
    return [
        number,
        f"{len(result['datasets'])} in {outcome.recording.rounds} plans",
        f"{setting(spoilt['knobs'].values())}: {spoilt['statistic']:.0f} ms" if spoilt else "",
        f"{spoilt['evidence']}, {'kept' if spoilt['selected'] else 'left out'}" if spoilt else "never valued",
        sum(not each["selected"] for each in healthy),
        sum(each["evidence"] == "suspect" for each in healthy),
        f"{result['status']} {reasons}".strip(),
    ]


def drive_row(number: int, arm: str, drive: Drive | None) -> list[object]:
    if not drive:
        return [number, ARMS[arm], "held, so not driven", "", "", "", ""]
    figures = f"{1 - drive.inside:.0%}", f"{drive.latency:.1f}", f"{drive.cost:.2f}"
    return [number, ARMS[arm], "" if arm == "fixed" else drive.windows_to_goal, *figures, drive.usual]


def report(outcomes: list[Outcome]) -> str:
    runs = list(enumerate(outcomes, 1))
    left_out = sum(bool(outcome.spoilt and not outcome.spoilt["selected"]) for outcome in outcomes)
    kept = sum("best" in outcome.drives and outcome.drives["best"].inside >= TARGET for outcome in outcomes)
    overall = np.mean([each.drives["best"].inside if "best" in each.drives else 0 for each in outcomes])
    selections = table(
        ("run", "data sets", "the spoilt one", "its fate", "healthy ones left out", "healthy ones suspect", "status"),
        [selection_row(number, outcome) for number, outcome in runs],
    )
    drives = table(
        ("run", "controller", "windows to the goal", "violations", "p90, ms", "cost", "usual setting"),
        [drive_row(number, arm, outcome.drives.get(arm)) for number, outcome in runs for arm in ARMS],
    )
    return f"""## A live PostgreSQL

The [live plant](../examples/postgres/README.md) must keep the {EXAMPLE.goals[0]}, with the least CPU
quota and the most traffic. Each run starts a new database at its most generous setting, and follows up to
{operating.MOST_ROUNDS} rounds of `plan`, with no aborts. stress-ng runs inside the quota whenever one setting is
measured: the first that `plan` proposes with both knobs moved. `run` then trains on our selection and, with
`selection: all`, on everything. Each controller drives the database through `control`, without stress-ng, from the
cheapest setting, which overloads it. The figures are of the {SETTLED_WINDOWS} windows of 2 s that follow the first
{SETTLING_WINDOWS}, read from Prometheus. Cost runs from 0 to 1. The rules for telling a fault from an overload
were developed on earlier recordings of this plant.

{selections}

{drives}

- The spoilt data set is left out in each of three runs: \
{verdict(left_out == len(runs) >= RUNS)} ({left_out} of {len(runs)}).
- Our controller keeps {TARGET:.0%} of the settled windows inside the goal in each of three runs: \
{verdict(kept == len(runs) >= RUNS)} ({kept} of {len(runs)}).
  Over all the runs together it keeps {overall:.0%}.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=RUNS)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save each run's recording here")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    outcomes = []
    for number in range(options.runs):
        outcomes.append(outcome := one_run(number))
        print(selection_row(number + 1, outcome), outcome.drives, flush=True)
        if options.keep:
            outcome.recording.rows.to_csv(options.keep / f"recording-{number + 1}.csv", index=False)
        record("live_plant", report(outcomes))


if __name__ == "__main__":
    main()
