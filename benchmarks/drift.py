"""False alarms and power of the drift check. Statistical: nothing here is timed."""

import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.signal import lfilter

from action_shapley.controller import load_controller
from action_shapley.drift.checking import check_rows
from action_shapley.drift.findings import METRIC_ALARMS, context_checks, response_checks
from action_shapley.drift.reference import read_reference
from action_shapley.pipeline.run import Run
from action_shapley.pipeline.steps import run_study
from action_shapley.study.loading import parse_study
from benchmarks.figures import PUBLIC_DATA, record, table, verdict
from telemetry.drift.response import Residuals, calibrate, compare
from telemetry.table import SERIES, TIME

SEEDS = range(1000, 1020)
DAY, WEEK, MONTH, WINDOW = 1440, 7 * 1440, 30 * 1440, 180
MESH = PUBLIC_DATA / "k8s-kth-mesh"
STUDY = {
    "name": "drift",
    "source": {"kind": "file", "path": "rows.parquet", "time": TIME},
    "knobs": {"vcpu": {"prefer": "low"}},
    "metric": "cpu",
    "context": ["load"],
    "goal": {"statistic": "p95", "below": 70},
}


def noise(rng, correlation, rows):
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=rows + 2000))[2000:]


def released(document, rows):
    with tempfile.TemporaryDirectory() as folder:
        rows.to_parquet(Path(folder, "rows.parquet"))
        study = parse_study(document, Path(folder, "study.yaml"))
        run_study(run := Run(study, Path(folder), "run", datetime.now(UTC), in_memory=True))
        release = Path(run.results[0].release.path)
        return study, read_reference(release), load_controller(release)


def whole_check(correlation, seed):
    """False alarms in a month, and the share of ten shifts that were caught."""
    rng, index = np.random.default_rng(seed), np.arange(WEEK + MONTH)
    vcpu = np.array([2.0, 6, 3, 8, 4])[np.where(index < WEEK, index // 504, index // 5000) % 5]
    load = 100 + 20 * np.sin(2 * np.pi * index / DAY) + 3 * noise(rng, correlation, len(index))
    cpu = 110 * vcpu**-0.5 + 0.2 * (load - 100) + 1.5 * noise(rng, correlation, len(index))
    times = pd.date_range("2026-01-05", periods=len(index), freq="min", tz="UTC")
    rows = pd.DataFrame({TIME: times, "vcpu": vcpu, "load": load, "cpu": cpu})
    study, reference, controller = released(STUDY, rows[:WEEK])
    clean, judged, alarms = rows.assign(**{SERIES: 0}), np.arange(WINDOW + 60) >= 60, 0
    for end in range(WEEK + 60, len(rows) + 1, 60):
        fresh = clean[end - WINDOW - 60 : end]
        found = [*context_checks(fresh[60:], reference), *response_checks(fresh, judged, reference, controller)]
        alarms += any(signal.drift for signal in found)
    caught = []
    for start in range(WEEK + DAY, len(rows), 3 * DAY + 60):
        shifted = rows.assign(cpu=cpu + rng.choice([-3, 3]) * (index >= start))
        hourly = (shifted[end - WINDOW : end] for end in (start + 180, start + 120, start + 60))
        caught.append(any(check_rows(study, fresh, reference, controller).drift for fresh in hourly))
    return alarms, np.mean(caught)


def residuals_alone(correlation, days, settings, cycle, seed):
    rng, known = np.random.default_rng(seed), days * DAY
    seconds = 60.0 * np.arange(known + MONTH)
    values = noise(rng, correlation, len(seconds)) + cycle * np.sin(2 * np.pi * seconds / 86400 + seed)
    baseline = calibrate(Residuals(values[:known], np.arange(known) * settings // known, seconds[:known]), WINDOW)

    def fires(end, shift):
        fresh = Residuals(
            values[end - WINDOW : end] + shift, np.full(WINDOW, end // DAY % settings), seconds[end - WINDOW : end]
        )
        found = compare(baseline, fresh, METRIC_ALARMS)
        return found.has_shifted or found.has_spread

    ends = range(known + WINDOW, len(values) + 1, 60)
    return sum(fires(end, 0) for end in ends), np.mean([fires(end, 2 * values.std()) for end in ends[::7]])


def line(what, correlation, days, settings, outcomes):
    alarms, power = np.mean(outcomes, axis=0)
    caught = f"{power:.1%} ({verdict(power >= 0.95)})" if correlation <= 0.9 and days >= 7 else f"{power:.1%}"
    print(what, correlation, days, settings, alarms, power, flush=True)
    return what, correlation, days, settings, f"{alarms:.2f} ({verdict(alarms <= 1)})", caught


def mesh():
    before, after = pd.read_csv(MESH / "tidy.csv"), pd.read_csv(MESH / "tidy_after_change.csv")
    held = before.index % 30 >= 20
    document = yaml.safe_load((MESH / "study.yaml").read_text()) | {"source": {"path": "rows.parquet"}}
    study, *release = released(document, before[~held])
    quiet, fired = (check_rows(study, rows, *release).drift for rows in (before[held], after))
    return (
        "On the public mesh data, trained without the last 10 of every 30 rows, the answer is "
        f"`{str(quiet).lower()}` for those rows and `{str(fired).lower()}` for the rows after the system change "
        f"({verdict(quiet is False and fired is True)})."
    )


def main():
    cases = [(0.9, 7, 7, 0), (0.9, 7, 7, 1), (0.9, 7, 15, 0), (0.9, 7, 30, 0)]
    cases += [(0.99, 7, 7, 1), (0.99, 7, 15, 0), (0.99, 2, 3, 0), (0.99, 1, 6, 0)]
    lines = [line("whole check", rho, 7, 5, [whole_check(rho, seed) for seed in SEEDS]) for rho in (0.9, 0.99)]
    lines += [
        line("residuals" + ", daily cycle" * case[3], *case[:3], [residuals_alone(*case, seed) for seed in SEEDS])
        for case in cases
    ]
    header = ["input", "autocorrelation", "days of reference", "settings", "false alarms a month", "shifts caught"]
    method = (
        "Simulated, one row a minute with AR(1) noise, 20 seeds a line. A month is 720 hourly checks with no cooldown; "
        "the target is at most one false alarm. A shift is two deviations of the residuals, and counts if it is caught "
        "within three hours; the target is 95% with a week of reference and an autocorrelation of up to 0.9. "
        '"Whole check" trains a release on a plant with a daily load, changes the knob every 3.5 days, and tests '
        'the context too. "Residuals" hands the response test its residuals directly.'
    )
    record("drift", "\n\n".join(["## Drift", method, table(header, lines), *([mesh()] if MESH.is_dir() else [])]))


if __name__ == "__main__":
    main()
