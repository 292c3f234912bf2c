"""Small studies, and telemetry to put into the places that they read from."""

import io
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psycopg2

from action_shapley.pulling import pull_rows
from action_shapley.study.loading import parse_study
from tests.servers import backfill, prometheus
from tests.servers.process import scratch_folder

END = pd.Timestamp("2026-03-31T00:00Z")
"""The thirty days before it hold the nights on which Europe and America change their clocks."""
MINUTE = pd.Timedelta(minutes=1)


def study_of(source, folder=Path(), **keys):
    document = {"name": "web", "source": source, "knobs": ["vcpu"], "metric": "cpu", "goal": {"below": 70}} | keys
    return parse_study({key: value for key, value in document.items() if value is not None}, folder / "study.yaml")


def pull(source, folder, now=END, **keys):
    return pull_rows(study_of(source, folder, **keys), folder / "home", now)


def minutes(count, end=END):
    return pd.date_range(end=end, periods=count, freq="min", unit="us")


def sweep(rows, seed=0):
    """Simulated: five sizes of one VM in turn, four hours at a time, under a daily load."""
    rng, index = np.random.default_rng(seed), np.arange(rows)
    vcpu = np.array([2.0, 6, 3, 8, 4])[index // 240 % 5]
    load = 100 + 20 * np.sin(2 * np.pi * index / 1440) + rng.normal(0, 3, rows)
    cpu = 95 - 8 * vcpu + 0.1 * (load - 100) + rng.normal(0, 1.5, rows)
    return pd.DataFrame({"time": minutes(rows), "vcpu": vcpu, "load": load.round(3), "cpu": cpu.round(3)})


def samples(name, times, values, /, *, per_second=1, **labels):
    """One series in OpenMetrics, or with `per_second=1000` in Prometheus's text format."""
    head = name + "{" + ",".join(f'{key}="{value}"' for key, value in labels.items()) + "}"
    stamps = (pd.DatetimeIndex(times).as_unit("s").asi8 * per_second).tolist()
    values = np.broadcast_to(values, len(stamps)).astype(float).tolist()
    return "".join(f"{head} {value} {stamp}\n" for value, stamp in zip(values, stamps, strict=True))


@contextmanager
def prometheus_holding(series, **options):
    with scratch_folder() as folder:
        (folder / "samples").write_text("".join(series) + "# EOF\n")
        with prometheus(data=backfill(folder / "samples", folder / "data"), **options) as server:
            yield server


def execute(server, statement, rows=None):
    """With `rows`, the statement ends in COPY ... FROM STDIN CSV."""
    with closing(psycopg2.connect(server.url.replace("+psycopg2", ""))) as connection, connection:
        cursor = connection.cursor()
        if rows is None:
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None
        cursor.copy_expert(statement, io.StringIO(rows.to_csv(index=False, header=False)))
