"""How often an epoch starts when the plant is the same, and when it is not."""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from action_shapley.evidence.timeline import Timeline
from action_shapley.study.loading import parse_study
from action_shapley.tidying import tidy
from benchmarks.figures import record, table
from benchmarks.trial_plan import REPEATS, trials
from telemetry.simulated.faults import displaced
from telemetry.simulated.paper import PAPER_PLANTS
from telemetry.simulated.simulation import Simulation
from telemetry.table import TIME


def cases(trial):
    """Each case's name and rows."""
    plant, rows, rng = trial.plant, trial.rows(), np.random.default_rng(trial.seed)
    if trial.faults:
        yield "same plant: a sweep with faulty data sets", rows
        return
    yield "same plant: a clean sweep", rows
    runs = len(plant.configurations) * REPEATS
    for name, run in (("a", rng.integers(runs)), ("the last", runs - 1)):
        spoilt, own = rows.copy(), np.arange(len(rows)) * runs // len(rows) == run
        spoilt.loc[own, plant.metric] = displaced(plant, rows.loc[own, plant.metric].to_numpy(), 1.5)
        yield f"same plant: {name} run spoilt by 1.5 spreads", spoilt
    tightest = plant.configurations[np.where(plant.statistics < plant.goal["below"], plant.statistics, 0).argmax()]
    production = Simulation(plant, rng, rows["timestamp"].max() + pd.Timedelta(minutes=1))
    day = production.advance(tightest, 1440, rng.normal(0, plant.run_offset))
    yield "same plant: a sweep, then a day at one setting", pd.concat([rows, day], ignore_index=True)
    for size in (0.1, 0.25, 0.5):
        worse = day.assign(**{plant.metric: day[plant.metric] * (1 + size)})
        yield f"changed: that day is {size:.0%} worse", pd.concat([rows, worse], ignore_index=True)


def main():
    found, seconds = defaultdict(list), []
    for trial in trials(PAPER_PLANTS):
        study = parse_study(trial.study(), Path("study.yaml"))
        for name, rows in cases(trial):
            telemetry, started = tidy(study, rows.rename(columns={"timestamp": TIME})), time.process_time()
            found[name].append(bool(Timeline.of(study, telemetry).history().retired))
            if len(telemetry.dataset_ids) == 15:
                seconds.append(time.process_time() - started)
    counts = [(name, f"{sum(own)} of {len(own)}") for name, own in sorted(found.items(), reverse=True)]
    record(
        "epochs",
        f"""## Epochs

The trial plan's recordings of the paper's five simulated plants, 20 seeds each. The day after the sweep is spent at the
passing setting that is nearest to the goal. With 15 data sets, detection takes {np.median(seconds):.2f} CPU seconds.

{table(["case", "epochs started"], counts)}
""",
    )


if __name__ == "__main__":
    main()
