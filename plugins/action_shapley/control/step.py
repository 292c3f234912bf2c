"""What one step saw and did: as a log line, as JSON, and as metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, get_args

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pydantic import TypeAdapter

from action_shapley.printable import printable
from action_shapley.report.wording import setting
from action_shapley.result import Knobs, Reason

State = Literal[
    "holding",
    "proposed",
    "applied",
    "waiting",
    "settling",
    "mixed_settings",
    "missing_data",
    "no_release",
    "write_failed",
    "stopped",
]
_HELP = {
    "setting": "The knob's value that the controller chose in its last step, whether or not it applies it.",
    "current_setting": "The knob's value that it read.",
    "observed": "The goal's statistic in the last window.",
    "violated": "1 if the last window missed the goal or a guard.",
    "state": "1 for the state of the last step.",
    "stopped": "1 once something else has moved a knob or a write has never shown, until a person resumes.",
    "in_doubt": "1 while it has a reason never to move cheaper.",
    "release_info": "The release that it follows.",
    "last_step_timestamp_seconds": "When it last took a step, or held still.",
    "window_seconds": "The time between its steps.",
}


@dataclass(frozen=True)
class Step:
    study: str
    at: datetime
    state: State
    text: str = ""
    release: str | None = None
    doubt: Reason | None = None
    observed: float | None = None
    violated: bool | None = None
    setting: Knobs | None = None
    """The one in force."""
    chosen: Knobs | None = None

    def as_json(self) -> str:
        return TypeAdapter(Step).dump_json(self).decode()

    def as_line(self) -> str:
        parts = [f"observed {self.observed:.4g}, {self.text}" if self.observed is not None else self.text]
        if self.setting:
            moves = self.chosen and self.chosen != self.setting
            parts.append(setting(self.setting) + (f" -> {setting(self.chosen or {})}" if moves else ""))
        if self.doubt:
            parts.append(f"never cheaper, because {self.doubt.text}")
        return printable(f"{self.at:%Y-%m-%dT%H:%M:%SZ} {self.study} {self.state}: {'; '.join(parts)}")


class LastSteps(Collector):
    steps: Sequence[Step] = ()
    window = timedelta(0)

    def collect(self) -> list[GaugeMetricFamily]:
        families = {name: GaugeMetricFamily(f"action_shapley_control_{name}", text) for name, text in _HELP.items()}
        for step in self.steps:
            for name, labels, value in self._samples(step):
                if value is not None:
                    families[name].add_sample(families[name].name, {"study": step.study, **labels}, float(value))
        return list(families.values())

    def _samples(self, step: Step) -> Iterator[tuple[str, dict[str, str], float | None]]:
        for name, knobs in (("setting", step.chosen or step.setting), ("current_setting", step.setting)):
            yield from ((name, {"knob": knob}, value) for knob, value in (knobs or {}).items())
        yield from (("state", {"state": state}, state == step.state) for state in get_args(State))
        yield "observed", {}, step.observed
        yield "violated", {}, step.violated
        yield "stopped", {}, step.state == "stopped"
        yield "in_doubt", {}, step.doubt is not None
        yield "release_info", {"release": step.release or ""}, 1 if step.release else None
        yield "last_step_timestamp_seconds", {}, step.at.timestamp()
        yield "window_seconds", {}, self.window.total_seconds()
