"""The pipeline's `validate` step: is this study a problem that a controller can solve?"""

from dataclasses import asdict

import numpy as np
import pandas as pd

from action_shapley.framing import as_problem
from action_shapley.result import Mdp
from action_shapley.study.schema import Study
from telemetry.table import DATASET, SERIES, SETTLING, TIME, Telemetry
from valuation.mdp.gate import assess_log
from valuation.mdp.log import Log


def validate_mdp(study: Study, telemetry: Telemetry) -> Mdp:
    """The same study and telemetry always give the same verdict."""
    return Mdp.model_validate(asdict(assess_log(_as_log(study, telemetry.rows), seed=study.valuation.seed)))


def _as_log(study: Study, rows: pd.DataFrame) -> Log:
    by_label = study.datasets.by in study.labels
    return Log(
        knobs={name: rows[name].to_numpy() for name in study.knobs},
        metrics={goal.metric: rows[goal.metric].to_numpy() for goal in study.goals},
        context={name: rows[name].to_numpy() for name in study.context},
        series=rows[SERIES].to_numpy(),
        time=_nanoseconds(rows[TIME]) if TIME in rows else None,
        plant=rows[DATASET].cat.codes.to_numpy() if by_label else None,
        settling=rows[SETTLING].to_numpy() if SETTLING in rows else None,
        tails=tuple((goal.metric, goal.quantile) for goal in study.goals if goal.quantile is not None),
        cheap_end=dict(zip(study.knobs, as_problem(study).cheaper, strict=True)),
        worse={goal.metric: goal.sign for goal in reversed(study.goals)},
    )


def _nanoseconds(times: pd.Series) -> np.ndarray:
    return times.to_numpy("datetime64[ns]").view(np.int64)
