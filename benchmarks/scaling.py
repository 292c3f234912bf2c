"""A whole run on small and large studies that nothing was tuned to. Timed."""

import json
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.figures import record, table, verdict
from benchmarks.timing import run_command
from telemetry.simulated.synthetic import write_study

DAY = 1440
CASES = {
    "small": (5, 1, 0, DAY, "tidy"),
    "reference": (15, 2, 0, 15 * DAY, "tidy"),
    "a day": (15, 2, 20, DAY, "tidy"),
    "90 days": (15, 2, 20, 90 * DAY, "tidy"),
    "900 days": (15, 2, 20, 900 * DAY, "tidy"),
    "middle": (60, 2, 0, 90 * DAY, "tidy"),
    "many knobs": (60, 6, 20, 90 * DAY, "tidy"),
    "largest": (200, 6, 20, 10_000_000, "tidy"),
    "largest, untidy": (200, 6, 20, 10_000_000, "shuffled, with gaps"),
}
"""Data sets, knobs, context signals, rows, and the state of the file."""


def write_case(folder, datasets, knobs, context, rows, state):
    study = write_study(folder, datasets=datasets, knobs=knobs, context=context, rows=rows, seed=11)
    if state != "tidy":
        shuffled = pd.read_parquet(folder / "telemetry.parquet").sample(frac=1, random_state=0, ignore_index=True)
        shuffled.loc[::10_000, "latency_ms"] = np.nan
        shuffled.to_parquet(folder / "telemetry.parquet")
    return study


def run_case(folder, case):
    # In a process of its own, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as writer:
        study = writer.submit(write_case, folder, *case).result()
    output, seconds, memory = run_command("run", study, "--json", "--home", folder / "home")
    shutil.rmtree(folder)
    return seconds, json.loads(output)["timings"]["valuation"], memory


def main(folder):
    run_case(folder / "warm", CASES["small"])
    runs = {name: run_case(folder / name, case) for name, case in CASES.items()}
    rows = [
        (*(f"{size:,}" for size in CASES[name][:4]), CASES[name][4], f"{seconds:.1f}", f"{valuing:.2f}", f"{gb:.2f}")
        for name, (seconds, valuing, gb) in runs.items()
    ]
    growth, valuing, _ = np.divide(runs["900 days"], runs["90 days"])
    seconds, _, memory = np.maximum(runs["largest"], runs["largest, untidy"])
    largest = seconds / runs["reference"][0]
    targets = [
        ("ten times the rows: the whole run", "at most 11 times", f"{growth:.1f} times", verdict(growth <= 11)),
        ("the same: the valuation", "no growth, to within 15%", f"{valuing:.2f} times", verdict(valuing < 1.15)),
        (
            "the worse of the last two rows, against the second",
            "40 times, 4 GB",
            f"{largest:.0f} times, {memory:.1f} GB",
            verdict(largest <= 40 and memory < 4),
        ),
    ]
    header = "data sets", "knobs", "context signals", "rows", "file", "seconds", "of which valuation", "peak GB"
    method = "`action-shapley run` from start to exit, once each, on synthetic plants in Parquet, with code cached."
    tables = table(header, rows), table(("what", "target", "measured", ""), targets)
    record("scaling", "\n\n".join(["## Small and large studies", method, *tables]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
