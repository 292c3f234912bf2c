"""The pipeline's `release` step.

The files go into the store under an id of their own, and then one transaction registers them and moves the
promoted release. Whenever the process dies, the registry names only whole releases.
"""

import json
import secrets
import shutil
import time
from contextlib import suppress
from datetime import UTC
from pathlib import Path

from pydantic import ValidationError
from sqlalchemy import select

from action_shapley.errors import Failure
from action_shapley.registry.promoting import make_promoted
from action_shapley.registry.pruning import discard
from action_shapley.registry.records import Release, store_key
from action_shapley.registry.registry import Change, Registry
from action_shapley.registry.tables import releases
from action_shapley.release.assembling import complete, study_sha256
from action_shapley.release.gate import Candidate, Decision, decide
from action_shapley.release.manifest import Damaged, hash_files
from action_shapley.result import ReleaseRef, Result
from action_shapley.study.schema import Study


def finish_run(study: Study, home: Path, run_id: str, result: Result, draft: Path) -> Result:
    """Decides the status and stores the release. Called again with the same `run_id`, it returns the same result."""
    started, registry = time.perf_counter(), Registry(home)
    while not (release := registry.release_of_run(study.name, run_id)):
        candidate = Candidate(study, _readable(result), hash_files(draft), study_sha256(study))
        _try_to_release(registry, candidate, run_id, draft, started)
    return release.result


def _try_to_release(registry: Registry, candidate: Candidate, run_id: str, draft: Path, started: float) -> None:
    """Leaves nothing behind if another run, or a person, changed the answer while the files were being written."""
    study, store = candidate.study, registry.store
    release_id = f"{candidate.result.created.astimezone(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"
    key = store_key(study.name, release_id)
    with registry.changing(study.name) as change:
        # Noted before any file is written, so that `prune` finds what a killed run leaves.
        row = {"study": study.name, "id": release_id, "started_at": change.now, "whole": False}
        number = change.connection.scalar(releases.insert().values(row).returning(releases.c.number))
        state = change.state
    try:
        damaged = _id_if_damaged(state.promoted)
        decision = decide(candidate, state, damaged)
        shutil.copytree(draft, store.staging(key), copy_function=shutil.copyfile)
        own = ReleaseRef(id=release_id, path=store.uri(key))
        confirmed = state.promoted if decision.status == "unchanged" else None
        outcome = {
            "status": decision.status,
            "reasons": decision.reasons,
            "release": ReleaseRef(id=confirmed.id, path=confirmed.uri) if confirmed else own,
            "timings": candidate.result.timings | {"release": time.perf_counter() - started},
        }
        result = candidate.result.model_copy(update=outcome)
        previous = state.promoted.result if state.promoted else None
        manifest = complete(store.staging(key), candidate, result, own, run_id, previous)
        store.put(key)

        with registry.changing(study.name) as change:
            twin = select(releases.c.id).where(releases.c.study == study.name, releases.c.run_id == run_id)
            if change.connection.scalar(twin) or decide(candidate, change.state, damaged) != decision:
                return
            stored = {"run_id": run_id, "result": result.model_dump_json(), "manifest": json.dumps(manifest)}
            if change.set_release(release_id, whole=True, **stored):
                _apply(change, candidate, decision, release_id, run_id)
                if decision.withdraws:
                    change.set(plant_changed_by=number, plant_changed_at=result.created.timestamp())
    except OSError as error:
        raise Failure(f"cannot write a release to {store.uri()}: {error}; the promoted release stays") from error
    finally:
        # `discard` asks the registry first, and so spares a release whose commit did get through.
        with suppress(Failure, OSError):
            discard(registry, study.name, release_id)


def _apply(change: Change, candidate: Candidate, decision: Decision, release_id: str, run_id: str) -> None:
    change.set(latest=release_id, failure=None, stale_after=candidate.study.promotion.stale_after.total_seconds())
    why = " ".join(reason.text for reason in decision.reasons)
    if decision.status == "promoted":
        make_promoted(change, release_id, why, f"run {run_id}")
    elif decision.status == "unchanged":
        change.set(confirmed_at=change.now)
    elif decision.withdraws and change.state.promoted and not change.state.withdrawn:
        change.log("withdrawn", change.state.promoted.id, why, f"run {run_id}")


def _id_if_damaged(release: Release | None) -> str | None:
    try:
        if release:
            release.verify()
    except Damaged:
        return release.id if release else None
    return None


def _readable(result: Result) -> Result:
    """NaN is saved as null, and a result with null for a number could never be read again."""
    try:
        return Result.model_validate_json(result.model_dump_json())
    except ValidationError as error:
        field = ".".join(str(part) for part in error.errors()[0]["loc"])
        raise Failure(f"the result's {field} is not a finite number; the promoted release stays") from None
