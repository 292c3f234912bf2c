"""The work behind each task, run as `python -m action_shapley.airflow.jobs REPLY_FILE`. It imports no Airflow."""

import json
import os
import signal
import sys
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from action_shapley.errors import BadInput, Failure
from action_shapley.garbage import collect_garbage_rarely
from action_shapley.publishing.publish import publish
from action_shapley.registry import promoting, pruning, recording
from action_shapley.registry.records import Release, StudyState
from action_shapley.registry.registry import Registry
from action_shapley.study.loading import load_study
from action_shapley.study.publish import Publish
from action_shapley.study.schema import Study
from telemetry.errors import BadTelemetry, SourceUnavailable

if TYPE_CHECKING:
    from action_shapley.pipeline.run import Run

KEEP_VARIABLE = "ACTION_SHAPLEY_KEEP_RELEASES"


@dataclass(frozen=True)
class Jobs:
    study: Study
    home: Path
    run_id: str
    now: datetime

    def step(self, step: str) -> list[dict[str, Any]] | None:
        from action_shapley.pipeline.steps import run_step

        if step == "pull":
            self._make_room()
        run = self._run(is_under_way=step != "pull")
        if step == "publish" and self.study.for_each:
            self._end_fleets_run(run)
        else:
            run_step(run, step)
        if step != "release":
            return None
        results = run.results
        for result in results:
            print(f"{result.study}: {result.status}.", *(reason.text for reason in result.reasons))
        return [result.model_dump(mode="json", include={"study", "status", "reasons", "release"}) for result in results]

    def shard(self) -> int:
        from action_shapley.evaluating.shard import run_shard

        return run_shard(self._run())

    def record_failure(self, step: str, error: str) -> None:
        failure = Registry(self.home).state(self.study.name).failure
        if not failure or (failure.run_id, failure.step) != (self.run_id, step):
            recording.record_failure(self.study.name, self.home, self.run_id, step, error)
        publish(self.study, self.home)

    def promoted(self) -> dict[str, dict[str, str]]:
        releases = [state.promoted for state in self._states() if state.promoted]
        return {release.study: {"id": release.id, "uri": release.uri} for release in releases}

    def awaiting_approval(self) -> list[str]:
        return [_summary(release) for release in self._awaiting()]

    def approve(self, actor: str, reason: str) -> None:
        refusals = []
        for release in self._awaiting():
            try:
                promoting.promote(release.study, self.home, release.id, reason=reason, actor=actor)
            except BadInput as error:
                refusals.append(f"{release.study}: {error}")
        self._publish_if_possible()
        if refusals:
            raise BadInput("; ".join(refusals))

    def check_drift(self) -> list[str]:
        """The studies for which a run is due. A check that starts late looks at the present, not at its schedule."""
        from action_shapley.drift.checking import check_each

        now, cooldown, due = datetime.now(UTC), self.study.schedule.cooldown, []
        try:
            for check in check_each(self.study, self.home, now):
                print(f"{check.study}: {check.text}")
                latest = Registry(self.home).state(check.study).latest
                just_ran = latest is not None and now - latest.result.created < cooldown
                if recording.record_drift(check.study, self.home, check.drift, cooldown=None if just_ran else cooldown):
                    due.append(check.study)
        except (BadInput, BadTelemetry, SourceUnavailable):
            for state in self._states():
                recording.record_drift(state.name, self.home, None)
            raise
        finally:
            # Even with the source down, so that a Pushgateway that restarted is filled again within the hour.
            self._publish_if_possible()
        return due

    def _run(self, *, is_under_way: bool = True) -> "Run":
        from action_shapley.pipeline.run import Run

        run = Run(self.study, self.home, self.run_id, self.now, progress=print)
        if is_under_way and "parts" not in run.shelf:
            raise BadInput(
                f"{run.folder}: the work of this run's earlier tasks is missing. If the run is over "
                f"{pruning.ABANDONED_AFTER.days} days old, trigger a new one; otherwise give every worker the same home"
            )
        return run

    def _make_room(self) -> None:
        """Before a run writes anything, so that it also frees a disk that is full. Releases go only on request."""
        keep = os.environ.get(KEEP_VARIABLE, "").strip()
        if keep and not keep.isdecimal():
            raise BadInput(f"{KEEP_VARIABLE}: `{keep}` is not a number of releases; write one such as 30, or unset it")
        try:
            pruning.prune_work_folders(self.study.name, self.home)
            for state in self._states() if keep else ():
                for release_id in pruning.prune_releases(state.name, self.home, keep=int(keep)):
                    print(f"Removed release {release_id} of {state.name}")
        except (Failure, OSError) as error:
            print(f"warning: could not prune: {error}")

    def _end_fleets_run(self, run: "Run") -> None:
        """A study that failed has sat out the other tasks, so as to delay no other. This task's retries take it up."""
        from action_shapley.pipeline.steps import STEPS, run_step

        for step in STEPS[1:]:
            run_step(run, step)
        # A killed task is recorded under the file's own name, which no release clears.
        standing = Registry(self.home).state(self.study.name).failure
        if standing and recording.clear_failure(self.study.name, self.home, standing.step):
            publish(self.study, self.home)
        if failures := run.failures:
            for part in run.parts:
                part.shelf.discard("failure")
            raise Failure("; ".join(f"{name}: {error}" for name, error in failures.items()))

    def _states(self) -> list[StudyState]:
        registry, name = Registry(self.home), self.study.name
        children = [other for other in registry.revisions() if self.study.for_each and other.startswith(f"{name}/")]
        return registry.states([name, *children])

    def _awaiting(self) -> list[Release]:
        releases = [Registry(self.home).release_of_run(state.name, self.run_id) for state in self._states()]
        return [
            release
            for release in releases
            if release and not release.was_promoted
            if any(reason.code == "awaiting_approval" for reason in release.result.reasons)
        ]

    def _publish_if_possible(self) -> None:
        """A dead Pushgateway has an alert of its own. It must stop neither a retraining nor an announcement."""
        for state in self._states():
            try:
                publish(self.study, self.home, name=state.name)
            except Failure as error:
                print(f"warning: {error}")
                return


def _summary(release: Release) -> str:
    result = release.result
    knobs = result.recommendation.knobs if result.recommendation else {}
    lines = [
        f"{release.study}: release {release.id}",
        *(reason.text for reason in result.reasons),
        "Recommends: " + (", ".join(f"{knob}={value:g}" for knob, value in knobs.items()) or "nothing"),
        "Leaves out: " + ("; ".join(dataset.id for dataset in result.datasets if not dataset.selected) or "nothing"),
    ]
    return "\n".join(lines)


def publishing_to(study: Study, given: dict[str, Any]) -> Study:
    """The study with the Pushgateway that its Airflow connection gave."""
    keys = dict(study.publish) | given | {"headers": study.publish.headers | given.get("headers", {})}
    return study.model_copy(update={"publish": Publish.model_validate(keys)})


def answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        study = publishing_to(load_study(request["study_file"]), request["publish"])
        now = datetime.fromisoformat(request["now"]).astimezone(UTC)
        jobs = Jobs(study, Path(request["home"]), request["run_id"], now)
        return {"answer": getattr(jobs, request["job"])(**request["arguments"])}
    except (BadInput, BadTelemetry, Failure, SourceUnavailable, OSError) as error:
        return {"error": str(error), "final": isinstance(error, BadInput | BadTelemetry)}


def _end_with_the_task() -> None:
    """However the task ends, its end of the pipe closes. An orphan would otherwise race with the retry."""
    os.read(sys.stdin.fileno(), 1)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    collect_garbage_rarely()
    asked = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_the_task, daemon=True).start()
    Path(sys.argv[1]).write_text(json.dumps(answer(asked)), encoding="utf-8")
