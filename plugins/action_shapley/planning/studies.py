"""`plan`, for a study file."""

from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from action_shapley.errors import BadInput
from action_shapley.evidence.gathering import gather_evidence
from action_shapley.fleet import split_rows
from action_shapley.planning.rounds import next_round
from action_shapley.pulling import pull_rows
from action_shapley.result import Plan
from action_shapley.study.loading import load_study
from action_shapley.study.schema import Study
from telemetry.errors import NothingFound


def plan(study: Study | str | Path, home: Path | str = ".action-shapley", now: datetime | None = None) -> list[Plan]:
    """What to measure next: one plan or, under `for_each`, one for each value."""
    study, home = study if isinstance(study, Study) else load_study(Path(study)), Path(home)
    try:
        rows = pull_rows(study, home, now or datetime.now(UTC))
    except BadInput as error:
        if not isinstance(error.__context__, NothingFound):
            raise
        if any(knob.start is None for knob in study.knobs.values()):
            raise BadInput(f"{error}. To plan with no data, give each knob a `start`") from None
        # A misspelt path or query looks the same, so the plan says what was not found.
        return [_prefaced(next_round(study, None), f"No data was found ({error}).")]
    return [_plan_one(study, value, own, home) for value, own in split_rows(study, rows).items()]


def _plan_one(study: Study, value: str | None, rows: pd.DataFrame, home: Path) -> Plan:
    own = study if value is None else study.one_of(value)
    try:
        evidence = gather_evidence(own, rows, home, remember=False)
        return _prefaced(next_round(own, evidence), evidence.epoch.text if evidence.epoch else "")
    except BadInput as error:
        if value is None:
            raise
        return Plan(study=own.name, text=f"No plan: {error}")


def _prefaced(plan: Plan, words: str) -> Plan:
    return plan.model_copy(update={"text": f"{words} {plan.text}".strip()})
