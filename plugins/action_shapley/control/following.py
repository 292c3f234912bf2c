"""Keeps hold of the promoted release, and of any ground to doubt it."""

from dataclasses import dataclass, replace
from datetime import datetime

from action_shapley.control.choosing import knows_goals
from action_shapley.controller import Controller, load_controller
from action_shapley.errors import BadInput, Failure
from action_shapley.registry.records import Release, StudyState
from action_shapley.registry.registry import Registry
from action_shapley.result import Reason
from action_shapley.study.schema import Study


@dataclass(frozen=True)
class Followed:
    release: str
    controller: Controller
    step_seconds: float | None
    doubt: Reason | None = None
    """While there is one, the controller never moves cheaper."""
    suspects: tuple[str, ...] = ()
    """The data sets that the last run found suspect."""


def follow(study: Study, registry: Registry, now: datetime, last: Followed | None) -> Followed | None:
    """When the registry or a new release cannot be read, the last release stays in use, in doubt."""
    try:
        state = registry.state(study.name)
        if not state.promoted:
            return None
        if not last or last.release != state.promoted.id:
            last = open_release(study, state.promoted)
        datasets = (state.latest or state.promoted).result.datasets
        suspects = tuple(dataset.id for dataset in datasets if dataset.evidence == "suspect")
        return replace(last, doubt=_doubt(study, last.controller, state, now), suspects=suspects)
    except (Failure, BadInput, OSError) as error:
        if not last:
            raise
        return replace(last, doubt=Reason(code="release_unreadable", text=str(error)))


def open_release(study: Study, release: Release) -> Followed:
    release.verify()
    controller = load_controller(release.path)
    if set(controller.knobs) != set(study.knobs):
        names = ", ".join(controller.knobs)
        raise study.bad("knobs", f"release {release.id} was learnt for {names}; run the study as it is now")
    return Followed(release.id, controller, release.result.data.step_seconds)


def _doubt(study: Study, controller: Controller, state: StudyState, now: datetime) -> Reason | None:
    check = state.latest.result.promoted_check if state.latest else None
    if state.withdrawn:
        return Reason(code="plant_changed", text="the plant has changed since the release was learnt")
    if state.is_stale(now):
        return Reason(code="stale_release", text="no run has confirmed the release within `promotion.stale_after`")
    if check and state.promoted and check.release == state.promoted.id and check.holds is False:
        return Reason(code="release_fails", text="the last run found that the release no longer holds")
    if not knows_goals(study, controller):
        return Reason(code="goal_changed", text="the study's goal or guards have changed since the release")
    return None
