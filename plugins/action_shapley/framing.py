"""Turns a study and its tidy table into the arrays that `valuation` works on."""

import hashlib
import json

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from action_shapley.evidence.table import Evidence
from action_shapley.study.schema import Study
from telemetry.table import DATASET, SERIES, SETTLING, TIME, Telemetry
from valuation.measuring.survey import survey
from valuation.options import Options
from valuation.problem import Goal, Knob, Problem, Rows, Unmeasured
from valuation.referee.jury import convene

RECENT = pd.Timedelta(days=7)
"""The mix of context that every statistic refers to: a whole week, so that it holds the weekly peak."""


def weigh_options(study: Study, telemetry: Telemetry) -> Options:
    """The levels, the jury and the allowed settings: all that is known before any agent is trained."""
    try:
        # The matrices are small, and with one thread their sums do not depend on the machine's cores.
        with threadpool_limits(1):
            return Options.of(convene(survey(as_problem(study, telemetry), as_rows(study, telemetry))))
    except Unmeasured as error:
        raise study.bad(error.field, str(error)) from None


def as_goals(study: Study) -> list[Goal]:
    return [Goal(goal.quantile, goal.threshold, goal.sign) for goal in study.goals]


def as_problem(study: Study, telemetry: Telemetry | None = None) -> Problem:
    """Without telemetry, the window's length is unknown."""
    names = list(study.knobs)
    menu = [[setting.knobs[name] for name in names] for setting in study.settings]
    prices = [setting.cost for setting in study.settings if setting.cost is not None]
    factors = () if study.cost_column or not study.cost else [study.cost] if isinstance(study.cost, str) else study.cost
    left_out = telemetry.left_out if telemetry else ()
    failed = [[each.knobs[name] for name in names] for each in left_out if each.missed_goal and each.knobs]
    return Problem(
        knobs=[
            Knob(name, *knob.bounds, knob.step, knob.choices or (), knob.start, knob.prefer, knob.weight, knob.max_step)
            for name, knob in study.knobs.items()
        ],
        goals=as_goals(study),
        window=study.window_rows(telemetry.step_seconds) if telemetry else 0,
        menu=np.array(menu) if menu else None,
        prices=np.array(prices) if prices else None,
        cost_factors=[names.index(name) for name in factors],
        failed_trials=np.array(failed) if failed else None,
        seed=study.valuation.seed,
    )


def as_rows(study: Study, telemetry: Telemetry) -> Rows:
    rows = telemetry.rows
    time = rows[TIME].to_numpy("datetime64[us]") if TIME in rows else None
    return Rows(
        knobs=[rows[name].to_numpy() for name in study.knobs],
        metrics=[rows[goal.metric].to_numpy() for goal in study.goals],
        dataset=rows[DATASET].cat.codes.to_numpy(),
        series=rows[SERIES].to_numpy(),
        settling=rows[SETTLING].to_numpy(),
        latest=latest_row(study, telemetry),
        context=[rows[name].to_numpy() for name in study.context],
        cost=rows[study.cost_column].to_numpy() if study.cost_column else None,
        recent=None if time is None else time > time.max() - RECENT.to_timedelta64(),
        never_suspect=np.isin(telemetry.dataset_ids, telemetry.newest) if isinstance(telemetry, Evidence) else None,
    )


def latest_row(study: Study, telemetry: Telemetry) -> int:
    """The newest row or, where hosts run side by side, one with the setting that most of them have."""
    rows = telemetry.rows
    if TIME not in rows:
        return len(rows) - 1 if telemetry.position is None else int(telemetry.position.argmax())
    time = rows[TIME].to_numpy("datetime64[us]")
    last = np.flatnonzero(time >= time.max() - np.timedelta64(int(0.9e6 * (telemetry.step_seconds or 0)), "us"))
    last = last[np.argsort(time[last], kind="stable")[::-1]]
    _, setting, hosts = np.unique(rows[list(study.knobs)].iloc[last], axis=0, return_inverse=True, return_counts=True)
    return int(last[hosts[setting].argmax()])


def problem_sha256(study: Study) -> str:
    """Changes with anything that a promoted controller could not be fairly scored across."""
    knobs = {name: knob.model_dump(exclude={"start", "safe", "min_interval"}) for name, knob in study.knobs.items()}
    parts = study.model_dump(
        mode="json", include={"metric", "goal", "guards", "context", "settings", "cost", "selection"}
    )
    return hashlib.sha256(json.dumps([knobs, parts, study.valuation.agent]).encode()).hexdigest()


def data_sha256(study: Study, telemetry: Telemetry) -> str:
    rows = telemetry.rows
    digest = hashlib.sha256(json.dumps([study.signals, telemetry.dataset_ids]).encode())
    digest.update(rows[DATASET].cat.codes.to_numpy(np.int16))
    if TIME in rows:
        digest.update(rows[TIME].to_numpy("datetime64[us]").view(np.int64))
    for name in study.signals:
        digest.update(np.ascontiguousarray(rows[name].to_numpy()).data)
    return digest.hexdigest()
