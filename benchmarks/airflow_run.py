"""A whole DAG run on Celery workers, task by task, beside the command on the same study. Timed."""

import json
from datetime import datetime
from itertools import pairwise

import yaml

from action_shapley.pipeline.steps import STEPS
from action_shapley.registry.registry import Registry
from benchmarks.figures import record, table
from benchmarks.timing import run_command
from telemetry.simulated.context import DAY
from telemetry.simulated.synthetic import write_study
from tests.servers.process import scratch_folder
from tests.stack.stack import local_stack

STUDIES = {
    "small": {"datasets": 15, "knobs": 2, "context": 3, "rows": 15 * DAY},
    "large": {"datasets": 60, "knobs": 6, "context": 20, "rows": 90 * DAY},
}


def for_airflow(file, name):
    study = yaml.safe_load(file.read_text())
    study["source"]["path"] = str(file.parent / study["source"]["path"])
    return study | {"name": name, "schedule": {"train": "off", "drift": "off"}, "publish": {"conn_id": "pushgateway"}}


def time_dag(stack, name):
    """The seconds from the trigger to the run's end, those of each step's task, and the result."""
    run = stack.airflow.succeed(stack.airflow.trigger(f"action_shapley.{name}"))
    ends = {task["task_id"]: task["end_date"] for task in stack.airflow.tasks(run)}
    moments = [datetime.fromisoformat(text) for text in (run["queued_at"], *map(ends.get, STEPS), run["end_date"])]
    seconds = [(end - start).total_seconds() for start, end in pairwise(moments)]
    return seconds, Registry(stack.home).state(name).latest.result


def main(folder):
    files = {name: write_study(folder / name, **sizes, seed=23) for name, sizes in STUDIES.items()}
    run_command("run", files["small"], "--home", folder / "warm")
    commands = {name: run_command("run", file, "--json", "--home", folder / name) for name, file in files.items()}

    def only_these(_, studies):
        studies.clear()
        studies |= {name: for_airflow(file, name) for name, file in files.items()}

    (folder / "stack").mkdir()
    with local_stack(folder / "stack", only_these) as stack:
        dags = {name: time_dag(stack, name) for name in STUDIES}

    columns = []
    for name in STUDIES:
        (seconds, result), (printed, whole, _) = dags[name], commands[name]
        alone = json.loads(printed)
        assert result.model_dump(mode="json")["datasets"] == alone["datasets"], "the DAG and the command differ"
        steps = [alone["timings"].get(step, 0) for step in STEPS]
        columns += [[*seconds, sum(seconds)], [*steps, whole - sum(steps), whole]]
    labels = [*(f"`{step}`" for step in STEPS), "the rest", "**in all**"]
    rows = [[label, *(f"{each:.1f}" for each in row)] for label, *row in zip(labels, *columns, strict=True)]
    header = ["seconds", *(f"{name}, {way}" for name in STUDIES for way in ("DAG", "command"))]
    record(
        "airflow_run",
        f"""## A whole DAG run

Two synthetic `search` studies in Parquet, once each, with code cached. The small one has 15 data sets, 2 knobs,
3 context signals and 15 days of rows; the large one 60, 6, 20 and 90 days. The DAG runs on CeleryExecutor with two
workers, from its trigger to its end, and publishes to a Pushgateway. A task's time runs from the end of the one before,
so it includes scheduling and the start of its own Python. Airflow's services share the two cores.
`action-shapley run` has the machine to itself, and gives the same values.

{table(header, rows)}""",
    )


if __name__ == "__main__":
    with scratch_folder() as scratch:
        main(scratch)
