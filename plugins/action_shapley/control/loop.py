"""One plant's loop: read, read back, choose, apply."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd

from action_shapley.control import reading
from action_shapley.control.applying import apply_setting
from action_shapley.control.choosing import Choice, choose, resting_knobs
from action_shapley.control.following import Followed
from action_shapley.control.memory import Memory, Write, recall, remember
from action_shapley.control.read_back import is_waiting, read_back
from action_shapley.control.reading import NoReading, Pace
from action_shapley.control.step import Step
from action_shapley.errors import Failure
from action_shapley.result import Knobs, Reason
from action_shapley.study.schema import Study

_PATIENCE = 5
"""How many windows in a row may miss the goal, with no move from the release, before it is doubted."""


@dataclass
class Loop:
    study: Study
    memory_file: Path | None
    """None where it only reports."""
    clock: Callable[[], datetime]
    labels: dict[str, str]
    """Under `for_each`, the label and this plant's value."""
    _idle_misses: int = 0

    def step(self, followed: Followed, pace: Pace, recent: Callable[[timedelta], pd.DataFrame], now: datetime) -> Step:
        study = self.study
        step = Step(study=study.name, at=now, state="holding", release=followed.release, doubt=followed.doubt)
        memory = recall(self.memory_file) if self.memory_file else Memory()
        try:
            if memory.stopped:
                return _stopped(step, memory)
            rows = recent(pace.history(study))
            in_force = reading.setting_in_force(study, rows, pace, now)
            step = replace(step, setting=in_force.hosts[0])
            memory = self._saved(read_back(study, memory, in_force), memory)
            if memory.stopped:
                return _stopped(step, memory)
            if is_waiting(study, memory, in_force):
                raise NoReading("waiting", "the last change has not shown in the source yet")
            if len(in_force.hosts) > 1 or not memory.setting:
                raise NoReading("mixed_settings", "the hosts do not all have one setting")
            current, written_at = memory.setting, max(memory.changed_at.values(), default=None)
            rows, suspect_misses = reading.without_suspects(study, rows, followed.suspects, in_force.at - pace.window)
            history = reading.clean_history(study, rows)
            window = reading.last_window(study, history, current, pace, in_force.at, written_at)
            step = replace(step, doubt=step.doubt or self._own_doubt(history, suspect_misses))
            resting = resting_knobs(study, memory.changed_at, now)
            choice = choose(study, followed.controller, window, current, resting, in_doubt=bool(step.doubt))
        except NoReading as held:
            return replace(step, state=held.code, text=str(held))
        step = replace(
            step,
            setting=current,
            chosen=choice.knobs,
            observed=choice.observed,
            violated=choice.violated,
            text=choice.why,
        )
        if not choice.violated or (choice.knobs != current and not step.doubt):
            self._idle_misses = 0
        elif not resting:
            self._idle_misses += 1
        if choice.knobs == current:
            return step
        if not self.memory_file:
            return replace(step, state="proposed")
        return self._applied(step, memory, choice, current, followed.release)

    def _own_doubt(self, history: pd.DataFrame, suspect_misses: bool) -> Reason | None:
        if reading.is_stuck(self.study, history):
            return Reason(code="frozen_metric", text=f"{self.study.metric} never changes")
        if self._idle_misses >= _PATIENCE:
            return Reason(code="goal_not_regained", text="the goal stays missed, and the release has no move left")
        if suspect_misses:
            return Reason(code="suspect_misses", text="a suspect host misses the goal, and may be right")
        return None

    def _applied(self, step: Step, memory: Memory, choice: Choice, current: Knobs, release: str) -> Step:
        # Noted first, so that after a crash the change is known as ours.
        memory = self._saved(memory.model_copy(update={"pending": Write(knobs=choice.knobs, at=self.clock())}), memory)
        try:
            apply_setting(self.study, choice.knobs, current, release=release, reason=choice.why, labels=self.labels)
        except Failure as error:
            return replace(step, state="write_failed", text=str(error))
        done = Write(knobs=choice.knobs, at=self.clock(), acknowledged=True)
        self._saved(memory.model_copy(update={"pending": done}), memory)
        return replace(step, state="applied")

    def _saved(self, memory: Memory, before: Memory) -> Memory:
        if self.memory_file and memory != before:
            remember(self.memory_file, memory)
        return memory


def _stopped(step: Step, memory: Memory) -> Step:
    return replace(step, state="stopped", text=f"{memory.stopped}; `action-shapley control --resume` ends this")
