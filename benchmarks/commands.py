"""Every command and every Python call, on small and large studies that nothing was tuned to. Timed."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import action_shapley
import valuation
from benchmarks.figures import record, table, verdict
from benchmarks.timing import median_seconds, run_command, run_python
from telemetry.simulated.context import DAY
from telemetry.simulated.synthetic import write_study

CASES = [(5, 1, 0, 1), (15, 2, 0, 15), (60, 2, 20, 90), (200, 6, 20, 90)]
"""Data sets, knobs, context signals and days."""


def time_commands(study, home):
    """In an order in which each has something to work on. Also gives the first run's result."""
    first, seconds, _ = run_command("run", study, "--json", "--home", home)
    result = json.loads(first)
    data, release = study.with_name("telemetry.parquet"), result["release"]["id"]
    taken = {"`init --from`": run_command("init", study.with_name("drafted.yaml"), "--from", data)[1], "`run`": seconds}
    commands = {
        "`run`, the next time": ["run"],
        **{f"`{name}`": [name] for name in ("check", "validate", "plan", "drift")},
        "`control`, one step": ["control", "--steps=1", "--port=0"],
        **{f"`{name}`": [name] for name in ("releases", "show", "diff", "publish")},
        "`promote`": ["promote", release, "--reason=timing"],
        "`rollback`": ["rollback", f"--to={release}", "--reason=timing"],
        "`prune`": ["prune"],
    }
    for name, (command, *words) in commands.items():
        taken[name] = run_command(command, study, *words, "--home", home)[1]
    return taken, result


def time_calls(study, home, result):
    path, datasets = result["release"]["path"], len(result["datasets"])
    controller, rng = action_shapley.load_controller(path), np.random.default_rng(0)
    context = {name: sum(ends) / 2 for name, ends in controller.valid_for.items()}
    samples, worth = rng.lognormal(4, 0.1, 60), rng.random(datasets)

    def utility(coalitions):
        return np.sqrt(coalitions @ worth)

    def slowest_step():
        """Over measured settings, each with its own reading, and handed over anew."""
        return max(
            median_seconds(
                lambda each=each: controller.step(each["knobs"], each["statistic"], context), 21, controller.reset
            )
            for each in result["datasets"][:: 1 + datasets // 20]
        )

    return {
        "`load_study`": median_seconds(lambda: action_shapley.load_study(study), 21),
        "`load_controller`": median_seconds(lambda: action_shapley.load_controller(path), 21),
        "`observe`": median_seconds(lambda: controller.observe(samples), 201),
        "`step`, at worst": slowest_step(),
        "`plan`": median_seconds(lambda: action_shapley.plan(study, home), 1),
        "`action_shapley`": median_seconds(lambda: valuation.action_shapley(utility, datasets, budget=4096), 3),
        "`shapley_values`": median_seconds(lambda: valuation.shapley_values(utility, datasets, budget=4096), 3),
    }


def time_case(folder, datasets, knobs, context, days):
    now = pd.Timestamp.now("UTC").floor("min")
    study = write_study(folder, datasets=datasets, knobs=knobs, context=context, rows=days * DAY, seed=12, end=now)
    study.write_text(study.read_text() + "publish: {textfile_directory: metrics}\n")
    commands, result = time_commands(study, folder / "home")
    return commands, time_calls(study, folder / "home", result), result["release"]["path"]


def main(folder):
    run_command("run", write_study(folder / "warm", datasets=5, knobs=1, context=0), "--home", folder / "warm")
    commands, calls, releases = zip(*(time_case(folder / str(case[0]), *case) for case in CASES), strict=True)
    sizes = [", ".join(map(str, case)) for case in CASES]
    starts = {
        "`import torch`": ["-c", "import torch"],
        "`--help`": ["-m", "action_shapley", "--help"],
        "`schema`": ["-m", "action_shapley", "schema"],
        "loading a controller": ["-c", "import sys, action_shapley as a; a.load_controller(sys.argv[1])", releases[-1]],
    }
    starts = {name: median_seconds(lambda words=words: run_python(*words), 5) for name, words in starts.items()}
    share, step = starts["`--help`"] / starts["`import torch`"], max(each["`step`, at worst"] for each in calls)
    by_command = [(name, *(f"{each[name]:.2f}" for each in commands)) for name in commands[0]]
    by_call = [(name, *(f"{each[name] * 1e3:,.2f}" for each in calls)) for name in calls[0]]
    record(
        "commands",
        f"""## Every command and call

Synthetic plants in Parquet. A column's heading gives its data sets, knobs, context signals and days of one row a
minute. Commands run once each, from start to exit, with code cached.

{table(("seconds", *sizes), by_command)}

Python calls, after their imports; medians. The two Shapley calls value a concave game that costs nothing to play, with
a budget of 4,096. The two `validate` calls are under [MDP validation](#mdp-validation-speed).

{table(("milliseconds", *sizes), by_call)}

{table(("a new process; medians of five", "seconds"), [(name, f"{taken:.2f}") for name, taken in starts.items()])}

- `--help` takes {share:.2f} of the time that importing torch takes. Target, under a quarter: {verdict(share < 0.25)}.
- A controller's step takes at most {step * 1e3:.2f} ms. Guide, under 1 ms: {verdict(step < 1e-3)}.""",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
