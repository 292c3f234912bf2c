"""The production controller of a release. It runs the law that it was trained and scored with, in plain numpy."""

from collections.abc import Mapping
from math import inf, isclose, isfinite, isnan, nan
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from action_shapley.controller_files import KnobLimits, SavedController, read_controller
from action_shapley.errors import BadInput
from valuation import law
from valuation.arrays import Floats
from valuation.blueprint import MetricModel, WorldModel
from valuation.space import Axis


def load_controller(release_path: str | Path) -> "Controller":
    return Controller(*read_controller(Path(release_path)))


class Controller:
    def __init__(self, saved: SavedController, world: WorldModel) -> None:
        self._saved, self._world, self._blueprint = saved, world, saved.blueprint
        self.knobs = tuple(knob.name for knob in saved.knobs)
        self.goals = saved.goals
        """The goal and then each guard, in words. These, or their metrics' names, say which one is meant."""
        self.metrics, self.context = saved.metrics, saved.context
        self.valid_for = dict(zip(saved.context, map(tuple, saved.blueprint.valid_for.tolist()), strict=True))
        self.reset()

    def reset(self) -> None:
        self._state: law.Knobs | None = None
        self._returned: list[float] = []

    def observe(self, samples: ArrayLike, metric: str | None = None) -> float:
        """The goal's statistic, or a guard's, from one window. Missing samples are skipped; with none it is NaN."""
        gauge = self._model(metric).gauge
        values = np.asarray(samples, dtype=float).ravel()
        usable = np.isfinite(values) & ~((values == 0) & gauge.zero_is_missing)
        if gauge.goal.sign * np.inf in values:
            # A histogram's quantile is infinite when it overflows: that is an overload, not a gap.
            return gauge.goal.sign * inf
        return (
            float(gauge.from_scale(gauge.statistic(gauge.to_scale(values[usable]), gauge.tail)))
            if usable.any()
            else nan
        )

    def step(
        self,
        knobs: Mapping[str, float],
        observed: float,
        context: Mapping[str, float] | None = None,
        guards: Mapping[str, float] | None = None,
        *,
        cautious: bool = False,
    ) -> dict[str, float]:
        """The next setting, given the one in force and the last window's `observe`.

        A guard that is not given is taken from the world model. When `cautious`, when a given signal is NaN,
        and outside `valid_for`, it never moves cheaper.
        """
        handed = self._in_order(knobs)
        if observed is None or isnan(observed):
            return dict(zip(self.knobs, handed, strict=True))
        context, guards = context or {}, guards or {}
        cautious |= any(isnan(value) for value in guards.values())
        cautious |= any(not low <= context.get(name, low) <= high for name, (low, high) in self.valid_for.items())
        state = self._synchronised(handed)
        error = self._error(handed, observed, context, guards)
        chosen = handed if cautious and error[0] >= 0 else self._moved(state, error, handed)
        if cautious and self._cost(chosen) < self._cost(handed) - 1e-4:
            chosen, self._state = handed, None
        self._returned = chosen
        return dict(zip(self.knobs, chosen, strict=True))

    def expected(self, knobs: Mapping[str, ArrayLike], context: Mapping[str, ArrayLike]) -> dict[str, Floats]:
        """The world model's typical row for each metric, on the scale of `to_scale`."""
        settings = np.stack([np.atleast_1d(np.asarray(knobs[name], dtype=float)) for name in self.knobs], axis=1)
        columns = [np.atleast_1d(np.asarray(context[name], dtype=float)) for name in self.context]
        excess = np.hstack([self._world.excess(part) for part in np.array_split(settings, 1 + len(settings) // 2**15)])
        expected = {}
        for metric in dict.fromkeys(self.metrics):
            model = self._model(metric)
            level = model.gauge.scaled(excess[self.metrics.index(metric)])
            expected[metric] = level - model.row_offset + model.effect.over(columns, len(settings))
        return expected

    def to_scale(self, metric: str, values: ArrayLike) -> Floats:
        return self._model(metric).gauge.to_scale(np.asarray(values, dtype=float))

    def from_scale(self, metric: str, scaled: ArrayLike) -> Floats:
        return self._model(metric).gauge.from_scale(np.asarray(scaled, dtype=float))

    def _model(self, name: str | None) -> MetricModel:
        if name is None:
            return self._world.metrics[0]
        if name not in self.goals + self.metrics:
            raise BadInput(f"`{name}` is neither the goal nor a guard; choose from {', '.join(self.metrics)}")
        return self._world.metrics[(self.goals if name in self.goals else self.metrics).index(name)]

    def _in_order(self, knobs: Mapping[str, float]) -> list[float]:
        if missing := [name for name in self.knobs if name not in knobs or not isfinite(knobs[name])]:
            raise BadInput(f"the controller needs a number for each knob, and has none for {', '.join(missing)}")
        return [float(knobs[name]) for name in self.knobs]

    def _synchronised(self, handed: list[float]) -> law.Knobs:
        """Keeps the unrounded position, unless something else has moved a knob."""
        if self._state is None or not all(
            isclose(a, b, rel_tol=1e-6) for a, b in zip(handed, self._returned, strict=True)
        ):
            space, rules = self._world.space, self._blueprint.law
            setting = np.array([_allowed(*each) for each in zip(handed, self._saved.knobs, space.axes, strict=True)])
            position = space.position(setting)
            # A log scale puts zero infinitely far away.
            position = np.where([axis.log for axis in space.axes], position.clip(-0.5), position)
            for knob, levels in enumerate(rules.levels):
                if levels[0] < law.UNUSED:
                    position[knob] = levels[np.abs(levels - position[knob]).argmin()]
            self._state = law.knobs_at(position[:, None])
        return self._state

    def _error(
        self, handed: list[float], observed: float, context: Mapping[str, float], guards: Mapping[str, float]
    ) -> Floats:
        for name in guards:
            self._model(name)
        named = zip(self.goals[1:], self.metrics[1:], strict=True)
        seen = [observed, *(guards.get(goal, guards.get(metric, nan)) for goal, metric in named)]
        signals = np.array([[context.get(name, nan) for name in self.context]], dtype=float)
        excess = self._world.excess(np.array([handed])) if len(seen) > 1 else np.zeros((1, 1))
        for goal, (model, value) in enumerate(zip(self._world.metrics, seen, strict=True)):
            if not isnan(value):
                # A quiet hour does not show what the goal's mix of context would: what it hides is added.
                sign = model.gauge.goal.sign
                hidden = (
                    np.fmax(0, sign * (model.reference_effect - model.effect.at(signals)[0])) if self.context else 0
                )
                excess[goal] = model.gauge.excess(
                    model.gauge.to_scale(np.array(value)) + model.shortfall + sign * hidden
                )
        error = np.zeros(1, np.float32)
        law.goal_error(excess, self._blueprint.noise, error)
        return error

    def _moved(self, state: law.Knobs, error: Floats, handed: list[float]) -> list[float]:
        blueprint, space, before = self._blueprint, self._world.space, state.setting[:, 0].copy()
        # Beyond the measured range on the safe side, the way to safety is not back towards that range.
        seen_from = state._replace(position=state.position.clip(0, 1)) if error[0] < 0 else state
        law.policy_gains(blueprint.policy, error, seen_from)
        state.gain[:] /= blueprint.pace
        self._step_up_to_bars(state, error)
        position = state.setting[:, 0]
        values = np.where(position == before, handed, space.value(position.astype(float)))
        if len(space.menu):
            return (values if (position == before).all() else space.snap(values[None])[0]).tolist()
        return [_towards(*each) for each in zip(values.tolist(), handed, self._saved.knobs, space.axes, strict=True)]

    def _step_up_to_bars(self, state: law.Knobs, error: Floats) -> None:
        """The law refuses a move onto a bar. A continuous knob then takes part of the move, so that it cannot stall."""
        position, setting = state.position.copy(), state.setting.copy()
        rules = _with_bars_in_reach(self._blueprint.law, setting[:, 0])
        is_continuous = (rules.levels[:, :1] >= law.UNUSED) & (not len(rules.menu))
        for share in (0.5, 0.5, 0.5, 0):
            law.equation_6(rules, error, state)
            if not (share and is_continuous.any() and (state.setting == setting).all() and state.gain.any()):
                return
            state.position[:] = np.where(is_continuous, setting, position)
            largest = rules.max_step[:, None] / max(abs(error[0]), 1e-9)
            state.gain[:] = np.where(is_continuous, share * state.gain.clip(-largest, largest), state.gain)

    def _cost(self, setting: list[float]) -> float:
        """From the world model, carried on in a straight line beyond the measured range."""
        plant, position = self._world.plant, self._world.space.position(np.array(setting))
        inside, own = position.clip(0, 1), np.eye(len(position), dtype=bool)
        costs = plant.basis.features(np.vstack([inside, np.where(own, 1, inside), np.where(own, 0, inside)]))
        here, high, low = np.split(costs @ plant.weights[0, -1], [1, 1 + len(position)])
        return float(here[0] + (position - inside) @ (high - low))


def _with_bars_in_reach(rules: law.Law, setting: Floats) -> law.Law:
    """The law walks its bars one by one, which is quick only when it is compiled."""
    if len(rules.menu):
        return rules
    is_near = (np.abs(rules.barred - setting) <= 1.01 * (rules.reach + rules.barred_radius)).all(1)
    return rules._replace(barred=rules.barred[is_near], barred_error=rules.barred_error[is_near])


def _allowed(value: float, limits: KnobLimits, axis: Axis) -> float:
    value = min(max(value, -inf if limits.low is None else limits.low), inf if limits.high is None else limits.high)
    is_on_the_table = len(axis.levels) and axis.levels[0] <= value <= axis.levels[-1]
    return float(axis.nearest_level(np.array(value))) if is_on_the_table else value


def _towards(wanted: float, handed: float, limits: KnobLimits, axis: Axis) -> float:
    """Single precision and rounding must not carry a knob past its range or its largest step."""
    if wanted != handed:
        wanted = min(max(float(f"{wanted:.6g}"), min(axis.low, handed)), max(axis.high, handed))
    step = limits.max_step or inf
    near = axis.levels[np.abs(axis.levels - handed) <= step * (1 + 1e-9)]
    if wanted != handed and len(near) > 1:
        return float(near[np.abs(near - wanted).argmin()])
    return _allowed(wanted if len(axis.levels) else min(max(wanted, handed - step), handed + step), limits, axis)
