"""A study: one control problem."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from action_shapley.errors import BadInput
from action_shapley.study.cleaning import Cleaning
from action_shapley.study.control import Control
from action_shapley.study.goal import Goal, Guard
from action_shapley.study.knob import Knob
from action_shapley.study.promotion import Promotion
from action_shapley.study.publish import Publish
from action_shapley.study.schedule import Schedule
from action_shapley.study.section import AnyCase, Duration, Moment, OneOrMany, Section, parse_moment, plain_key
from action_shapley.study.source import Source

MAX_KNOBS = 6


class Datasets(Section):
    by: str = "configuration"
    """`configuration`, `day`, or the name of a column or label."""


class Valuation(Section):
    agent: Annotated[Literal["search", "ppo", "sac"], AnyCase] = "search"
    """What is trained in each coalition's world model. `search` is by far the fastest."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The same seed and data give the same result."""
    budget: int | None = Field(None, ge=8, le=2**20)
    """The most coalitions to evaluate. The default depends on the agent."""
    epsilon: int = Field(1, ge=1)
    """How many failures at one size end the cut-off walk."""


class Setting(BaseModel):
    """One setting that exists. Each further key is a knob's value."""

    model_config = Section.model_config | ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float]

    name: str | None = None
    """What the setting is called, such as an instance type."""
    cost: float | None = Field(None, ge=0)
    """Its price, in any one unit."""

    @property
    def knobs(self) -> dict[str, float]:
        return self.__pydantic_extra__


class Exclusion(Section):
    start: Moment = Field(alias="from")
    """The first moment that is left out."""
    end: Moment = Field(alias="to")
    """The first moment that counts again. A date alone means its start."""
    reason: str = ""
    """Why, for whoever reads the file."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start >= self.end:
            raise ValueError("`from` must come before `to`")
        return self


class Study(Section):
    name: str = Field(min_length=1, max_length=200)
    """Names the study in the registry, the metrics and Airflow."""
    source: Source
    """Where the telemetry comes from."""
    knobs: dict[str, Knob] = Field(min_length=1, max_length=MAX_KNOBS)
    """What the controller sets: one to six numeric columns."""
    metric: str
    """The column that must stay inside the goal."""
    goal: Goal
    """What the metric must meet."""
    context: Annotated[tuple[str, ...], OneOrMany] = Field((), max_length=100)
    """Signals that move by themselves, such as load and weather."""
    guards: Annotated[tuple[Guard, ...], OneOrMany] = Field((), max_length=8)
    """Further goals that must hold too."""
    settings: tuple[Setting, ...] = Field((), max_length=1000)
    """The only settings that exist. Each gives every knob its value, beside the keys below."""
    cost: str | tuple[str, ...] | None = None
    """A measured column, or a list of knobs to multiply."""
    datasets: Datasets = Datasets()
    """How the rows are split into the data sets that are valued."""
    for_each: str | None = None
    """One study for each value of this label."""
    epoch: str | None = None
    """A column whose change may mean a new plant."""
    exclude: Annotated[tuple[Exclusion, ...], OneOrMany] = ()
    """Periods to leave out, such as incidents."""
    settle: Duration | None = None
    """How long the metric takes to follow a knob change."""
    cleaning: Cleaning = Cleaning()
    """What is left out of the telemetry."""
    selection: Annotated[Literal["best", "paper", "all"], AnyCase] = "best"
    """The training set: the `best` that a search finds, the `paper`'s rule, or `all` the data."""
    valuation: Valuation = Valuation()
    """How the data sets are valued."""
    promotion: Promotion = Promotion()
    """When a new release may replace the promoted one."""
    publish: Publish = Publish()
    """Where the metrics go."""
    schedule: Schedule = Schedule()
    """When Airflow runs the study."""
    control: Control = Control()
    """How `action-shapley control` applies its settings."""

    _file: Path = PrivateAttr(Path("study.yaml"))

    @property
    def file(self) -> Path:
        """Where the study was read from; relative paths start at its folder."""
        return self._file

    @property
    def goals(self) -> tuple[Guard, ...]:
        """The goal, then the guards."""
        return Guard(metric=self.metric, **self.goal.model_dump(exclude={"window"})), *self.guards

    @property
    def cost_column(self) -> str | None:
        return self.cost if isinstance(self.cost, str) and self.cost not in self.knobs else None

    @property
    def outcomes(self) -> list[str]:
        """The columns that respond to the knobs."""
        names = [goal.metric for goal in self.goals] + ([self.cost_column] if self.cost_column else [])
        return list(dict.fromkeys(names))

    @property
    def signals(self) -> list[str]:
        """Every numeric column that the study needs."""
        return list(dict.fromkeys([*self.knobs, *self.outcomes, *self.context]))

    @property
    def labels(self) -> list[str]:
        """The columns that group rows."""
        by = None if self.datasets.by in ("configuration", "day") else self.datasets.by
        return list(dict.fromkeys(name for name in (by, self.for_each, self.epoch) if name))

    def one_of(self, value: str) -> "Study":
        """The study that `for_each` makes for one value of its label."""
        return self.model_copy(update={"name": f"{self.name}/{value}", "for_each": None})

    def window_rows(self, step_seconds: float | None) -> int:
        if not isinstance(self.goal.window, timedelta):
            return self.goal.window
        if step_seconds is None:
            raise self.bad("goal.window", "a duration needs timestamps; name `source.time`, or give a number of rows")
        return max(1, round(self.goal.window.total_seconds() / step_seconds))

    def bad(self, field: str, problem: str) -> BadInput:
        return BadInput(f"{self.file}: {field}: {problem}")

    @field_validator("knobs", mode="before")
    @classmethod
    def _bare_knobs(cls, knobs: Any) -> Any:
        if isinstance(knobs, list) and all(isinstance(name, str) for name in knobs):
            knobs = dict.fromkeys(knobs)
        if not isinstance(knobs, dict):
            return knobs
        return {name: {} if knob is None else knob for name, knob in knobs.items()}

    @field_validator("exclude", mode="wrap")
    @classmethod
    def _no_doubt_of_the_zone(cls, given: Any, read: Any, info: ValidationInfo) -> Any:
        periods, zone = read(given), getattr(info.data.get("source"), "timezone", "UTC")
        for period in [given] if isinstance(given, dict) else given:
            for key, value in dict(period).items():
                moment = None if plain_key(key) == "reason" else parse_moment(value)
                if moment and not moment.tzinfo and ZoneInfo(zone).utcoffset(moment):
                    raise ValueError(f"{value} may be in UTC or in {zone}; give the time with Z or an offset")
        return periods

    @model_validator(mode="after")
    def _one_role_a_column(self) -> Self:
        for name in self.knobs:
            if name in self.outcomes or name in self.context:
                raise ValueError(f"knobs.{name}: is also a metric or context; give each column one role")
        for name in self.context:
            if name in self.outcomes or self.context.count(name) > 1:
                raise ValueError(f"context: `{name}` is named twice, or is also a metric; give each column one role")
        return self

    @model_validator(mode="after")
    def _priced_consistently(self) -> Self:
        for index, setting in enumerate(self.settings):
            if set(setting.knobs) != set(self.knobs):
                raise ValueError(f"settings.{index}: give a value for each knob and no other: {', '.join(self.knobs)}")
        priced = [setting.cost is not None for setting in self.settings]
        if any(priced) and (self.cost or not all(priced)):
            raise ValueError("settings: give every setting a `cost` and leave out the study's `cost`, or price none")
        if isinstance(self.cost, tuple) and not (self.cost and set(self.cost) <= set(self.knobs)):
            raise ValueError(f"cost: a list names knobs to multiply; choose from {', '.join(self.knobs)}")
        return self
