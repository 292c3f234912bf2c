"""Compares fresh telemetry with the promoted release."""

from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd

from action_shapley.controller import Controller, load_controller
from action_shapley.drift.findings import SignalCheck, context_checks, response_checks
from action_shapley.drift.reference import WINDOW, Reference, read_reference
from action_shapley.fleet import split_rows
from action_shapley.pulling import pull_file, pull_recent, pull_rows
from action_shapley.registry.registry import Registry
from action_shapley.result import Record
from action_shapley.study.schema import Study
from action_shapley.study.source import PrometheusSource, SqlSource
from action_shapley.tidying import cleaning_rules
from telemetry.cleaning.tidy import tidy
from telemetry.errors import BadTelemetry
from telemetry.table import SETTLING, TIME

_RUN_UP = timedelta(hours=1)
"""Pulled before the window, to see a knob change that the plant is still following."""


class DriftCheck(Record):
    drift: bool | None
    """None is "cannot tell"."""
    study: str
    text: str
    release: str | None = None
    rows: int = 0
    signals: tuple[SignalCheck, ...] = ()


def check_each(study: Study, home: Path, now: datetime, fresh: Path | None = None) -> list[DriftCheck]:
    """One check a study, from one pull. `fresh` is a file to read instead of the study's source."""
    registry = Registry(home)
    if study.for_each:
        children = [state for state in registry.states() if state.name.startswith(f"{study.name}/")]
        promoted = {state.name.removeprefix(f"{study.name}/"): state.promoted for state in children}
    else:
        promoted = {None: registry.promoted(study.name)}  # type: ignore[dict-item]
    references = {value: read_reference(release.path) for value, release in promoted.items() if release}
    usable = [reference for reference in references.values() if reference]
    rows, since = (pull_file(study, fresh), None) if fresh else _latest(study, home, now, usable)
    groups = split_rows(study, rows) if rows is not None and len(rows) else {}
    checks = []
    for value, release in promoted.items():
        own = study if value is None else study.one_of(value)
        if release and (reference := references[value]):
            own_since = None if fresh else since or reference.last
            check = check_rows(own, groups.get(value), reference, load_controller(release.path), own_since)
            checks.append(check.model_copy(update={"release": release.id}))
        else:
            checks.append(_cannot_tell(own, "no promoted release has a model to compare with; run the study first"))
    return checks or [_cannot_tell(study, "no release is promoted; run the study first")]


def check_rows(
    study: Study, raw: pd.DataFrame | None, reference: Reference, controller: Controller, since: datetime | None = None
) -> DriftCheck:
    """`raw` is as `pull_rows` gives it. Rows up to `since` only show which knob changes came before."""
    if raw is not None and since and TIME in raw:
        raw = raw[raw[TIME] > since - _run_up(study)] if (raw[TIME] > since).any() else None
    if raw is None:
        return _cannot_tell(study, "the source has no fresh rows")
    if absent := [name for name in (*controller.knobs, *controller.metrics, *controller.context) if name not in raw]:
        return _cannot_tell(study, f"the promoted release models `{absent[0]}`, and the study no longer does")
    rules = replace(cleaning_rules(study), labels=(), by="configuration", min_rows=1)
    try:
        rows = tidy(raw, rules).rows
    except BadTelemetry as error:
        return _cannot_tell(study, str(error))
    judged = ~rows[SETTLING].to_numpy() & ((rows[TIME] > since).to_numpy() if since and TIME in rows else True)
    if not judged.any():
        return _cannot_tell(study, "no fresh row is usable")
    signals = [*context_checks(rows[judged], reference), *response_checks(rows, judged, reference, controller)]
    verdicts = [signal.drift for signal in signals]
    drift = True if True in verdicts else None if None in verdicts else False
    said = [
        signal.text for signal in signals if signal.drift is drift and (drift is not False or signal.kind == "response")
    ]
    opening = {True: "Drift", False: "No drift", None: "Cannot tell"}[drift]
    text = f"{opening}: {'; '.join(dict.fromkeys(said))}."
    return DriftCheck(drift=drift, study=study.name, text=text, rows=int(judged.sum()), signals=tuple(signals))


def _latest(
    study: Study, home: Path, now: datetime, references: list[Reference]
) -> tuple[pd.DataFrame | None, datetime | None]:
    """A server's last few hours, and where they begin; or else all that the files hold."""
    if not references:
        return None, None
    if not isinstance(source := study.source, PrometheusSource | SqlSource):
        return pull_rows(study, home, now), None
    end = min(source.end or now, now)
    window = max(WINDOW, *(timedelta(seconds=each.window_rows * (each.step_seconds or 0)) for each in references))
    return pull_recent(study, home, end, window + _run_up(study)), end - window


def _run_up(study: Study) -> timedelta:
    return max([_RUN_UP, study.settle or _RUN_UP, *study.cleaning.carry_forward.values()])


def _cannot_tell(study: Study, why: str) -> DriftCheck:
    return DriftCheck(drift=None, study=study.name, text=f"Cannot tell: {why}.")
