"""The `clean` step: a study's raw rows become its tidy table."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from action_shapley.pulling import blamed_on
from action_shapley.study.schema import Study
from telemetry.cleaning import tidy as cleaning
from telemetry.cleaning.rules import KnobRange, Rules
from telemetry.table import TIME, Telemetry


def tidy(study: Study, rows: pd.DataFrame, *, use_up: bool = False) -> Telemetry:
    if TIME not in rows:
        _refuse_what_needs_time(study)
    with blamed_on(study):
        return cleaning.tidy(rows, cleaning_rules(study), use_up=use_up)


def cleaning_rules(study: Study) -> Rules:
    for key in ("possible", "carry_forward"):
        for name in getattr(study.cleaning, key):
            if name not in study.signals:
                raise study.bad(f"cleaning.{key}", f"`{name}` is not a signal; choose from {', '.join(study.signals)}")
    return Rules(
        knobs={
            name: KnobRange(*knob.bounds, knob.step, knob.choices or [each.knobs[name] for each in study.settings])
            for name, knob in study.knobs.items()
        },
        outcomes=study.outcomes,
        context=[name for name in study.context if name not in study.outcomes],
        labels=study.labels,
        by=study.datasets.by,
        apart=[study.for_each] if study.for_each else [],
        misses_goal=partial(misses_goal, study),
        exclude=[(period.start, period.end) for period in study.exclude],
        settle=study.settle,
        min_rows=study.cleaning.min_rows,
        possible={name: possible.bounds for name, possible in study.cleaning.possible.items()},
        frozen_rows=study.cleaning.frozen_rows,
        carry_forward=study.cleaning.carry_forward,
        carry_step=study.cleaning.step,
    )


def misses_goal(study: Study, readings: Mapping[str, np.ndarray]) -> bool:
    return any(not goal.is_met(goal.measure(values)) for goal in study.goals if len(values := readings[goal.metric]))


def _refuse_what_needs_time(study: Study) -> None:
    needs = {
        "exclude": study.exclude,
        "settle": study.settle,
        "datasets.by": study.datasets.by == "day",
        "cleaning.carry_forward": study.cleaning.carry_forward,
    }
    for field, is_used in needs.items():
        if is_used:
            raise study.bad(field, "needs timestamps; name their column in `source.time`")
