"""The registry's contents, for a terminal and as JSON."""

from collections.abc import Sequence
from typing import Any

from action_shapley.cli.summary import print_result
from action_shapley.cli.terminal import print_table, say
from action_shapley.registry.records import Release, StudyState
from action_shapley.registry.registry import Registry
from action_shapley.release.changes import Difference
from action_shapley.report.wording import setting


def print_studies(states: Sequence[StudyState]) -> None:
    rows = [
        (
            state.name,
            state.promoted and state.promoted.id,
            state.confirmed_at,
            "failed" if state.failure else state.latest and _outcome(state.latest),
            ", ".join(_warnings(state)),
        )
        for state in states
    ]
    print_table(("study", "promoted release", "confirmed (UTC)", "last run", ""), rows, whole=1)


def print_history(registry: Registry, state: StudyState, limit: int) -> None:
    say(f"{state.name}: {_standing(state)}")
    rows = [
        (
            ("* " if release == state.promoted else "  ") + release.id,
            _outcome(release),
            f"{sum(dataset.selected for dataset in release.result.datasets)} of {len(release.result.datasets)}",
            release.result.recommendation and setting(release.result.recommendation.knobs),
        )
        for release in registry.history(state.name, limit)
    ]
    print_table(("  release", "run", "selected", "recommends"), rows, whole=0)
    events = [
        (event.at, event.action.replace("_", " "), event.release, f"{event.actor}: {event.reason}")
        for event in registry.events(state.name, limit)
    ]
    print_table(("when (UTC)", "what", "release", "who and why"), events, whole=2)


def print_release(state: StudyState, release: Release, *, verbose: bool) -> None:
    say(f"The run of {release.result.created:%Y-%m-%d %H:%M %Z}, stored in {release.uri}")
    print_result(release.result, verbose=verbose)
    say(f"Today, {_standing(state)}")


def print_differences(old: Release, new: Release, found: Sequence[Difference]) -> None:
    if not found:
        say(f"Releases {old.id} and {new.id} agree.")
    print_table(("", old.id, new.id), [(change.what, change.old, change.new) for change in found])


def as_json(registry: Registry, state: StudyState, limit: int) -> dict[str, Any]:
    summary = {"created", "status", "reasons", "recommendation"}
    return {
        "study": state.name,
        "promoted": state.promoted and state.promoted.id,
        "stale": state.is_stale(),
        "withdrawn": state.withdrawn,
        "rollback": state.rollback and state.rollback.model_dump(mode="json"),
        "releases": [
            {"id": release.id, "path": release.uri, **release.result.model_dump(mode="json", include=summary)}
            for release in registry.history(state.name, limit)
        ],
        "events": [event.model_dump(mode="json") for event in registry.events(state.name, limit)],
    }


def _standing(state: StudyState) -> str:
    if not state.promoted:
        return "no release is promoted."
    return "; ".join([f"release {state.promoted.id} is promoted", *_warnings(state)]) + "."


def _warnings(state: StudyState) -> list[str]:
    flags = {
        "it is stale": state.is_stale(),
        "it is withdrawn, because the plant changed": state.withdrawn,
        "a rollback is in force": state.rollback,
    }
    return [text for text, raised in flags.items() if raised]


def _outcome(release: Release) -> str:
    result = release.result
    why = f" ({', '.join(reason.code for reason in result.reasons)})" if result.status == "held" else ""
    return result.status + why + (", then promoted" if release.was_promoted and result.status != "promoted" else "")
