"""Ninety simulated nights in closed loop, beside never retraining and retraining on everything."""

import sys
import tempfile
from collections import Counter, deque
from pathlib import Path

import numpy as np
import pandas as pd

from action_shapley import load_controller, plan
from action_shapley.control.choosing import choose
from action_shapley.framing import weigh_options
from action_shapley.pipeline.drafting import write_controller
from action_shapley.pipeline.selecting import Selected
from action_shapley.pulling import pull_rows
from action_shapley.registry.registry import Registry
from action_shapley.tidying import tidy
from benchmarks.figures import record, table, verdict
from benchmarks.running import codes, example, on_rows, results_of
from telemetry.simulated.jobs.hpa_service import HOUR, Service
from valuation.game import Game
from valuation.recommendation import recommend

NIGHTS, HARMLESS, HARMFUL, BAD_SENSOR = 90, 20, 45, 70
LOOKBACK = pd.Timedelta(days=14)
STUDY = example("hpa-service") | {"datasets": {"by": "zone"}, "cost": None}
"""The knobs' cheap ends stand in for the measured cost, whose model would double the time."""
MOST_ROUNDS = 5


class Loop:
    """One service and its controller. Only what happens at night differs between the three."""

    def __init__(self, folder, seed):
        self.folder, self.home = folder, folder / "home"
        self.service = Service(seed, zones=("a", "b", "c"))
        self.frames, self.hours = [self.service.sweep()], []
        self.setting, self.in_doubt, self.trials = {"hpa_target_pct": 60.0, "hpa_min_replicas": 8.0}, False, deque()

    def live(self, nights):
        for night in range(nights):
            self.frames = [rows := pd.concat(self.frames, ignore_index=True)]
            self.retrain(night, rows.drop(columns="true_latency_ms"))
            for hour in range(24):
                if hour == 14:
                    self.happen(night)
                self.run_an_hour(night)
        return pd.DataFrame(self.hours, columns=["night", "violated", "replicas", "is_trial"])

    def happen(self, night):
        if night in (HARMLESS, HARMFUL):
            self.service.deploy(work=1.45 if night == HARMFUL else None)
        if night == BAD_SENSOR:
            self.service.sensor_gain["c"] = 0.5

    def run_an_hour(self, night):
        trial = self.trials.popleft() if self.trials else None
        self.frames.append(window := self.service.advance(*(trial.knobs if trial else self.setting).values()))
        truth = window.assign(latency_p99_ms=window["true_latency_ms"])
        violated = not all(goal.is_met(goal.measure(truth[goal.metric])) for goal in self.study.goals)
        self.hours.append((night, violated, window["replicas"].mean(), trial is not None))
        if trial is None:
            self.setting = choose(self.study, self.controller, window, self.setting, [], in_doubt=self.in_doubt).knobs
        elif any(
            g.measure(window[g.metric]) > rule.threshold for g, rule in zip(self.study.goals, trial.abort, strict=True)
        ):
            self.trials = deque(each for each in self.trials if each is not trial)


class Never(Loop):
    def retrain(self, night, rows):
        if not night:
            self.study = on_rows(STUDY, rows, self.folder)
            self.controller = load_controller(results_of(self.study, self.home)[0].release.path)


class Everything(Loop):
    """The same world model and agent on every row so far, with no epochs, no selection and no gate."""

    def retrain(self, night, rows):
        self.study = on_rows(STUDY, rows, self.folder)
        options = weigh_options(self.study, tidy(self.study, pull_rows(self.study, self.home, self.service.now)))
        game = Game.of(options, "search", final=True)
        world = game.worlds(chosen := np.ones((1, game.n), dtype=bool))
        selected = Selected(chosen[0], chosen[0], world, game.train(world, 0), recommend(options), {})
        write_controller(self.folder, self.study, options, selected)
        self.controller = load_controller(self.folder)


class Product(Loop):
    """After a change, someone follows `plan` until it has nothing left to propose."""

    def __init__(self, folder, seed):
        super().__init__(folder, seed)
        self.results, self.rounds_left = [], 0

    def retrain(self, night, rows):
        now = self.service.now.to_pydatetime()
        self.study = on_rows(STUDY, rows[rows["timestamp"] >= now - LOOKBACK], self.folder)
        self.results.append(result := results_of(self.study, self.home, now)[0])
        state = Registry(self.home).state(self.study.name)
        self.in_doubt = state.withdrawn
        if result.status == "promoted":
            self.controller = load_controller(state.promoted.path)
        if state.withdrawn:
            self.rounds_left = MOST_ROUNDS
        if self.rounds_left and not self.trials:
            proposed = result.plan or plan(self.study, self.home, now)[0]
            self.rounds_left = (self.rounds_left - 1) * bool(proposed.trials)
            trials = [proposed.trials[index] for index in proposed.order]
            self.trials = deque(trial for trial in trials for _ in range(trial.rows // HOUR))
        advised = result.recommendation and list(result.recommendation.knobs.values())
        print(night, result.status, advised, result.reasons[0].text, file=sys.stderr)


def flaps(results):
    """Promotions that bring back the selection and the recommendation of the one before the last."""
    promoted = [
        ([each.id for each in result.datasets if each.selected], result.recommendation and result.recommendation.knobs)
        for result in results
        if result.status == "promoted"
    ]
    return sum(old == new != between for old, between, new in zip(promoted, promoted[1:], promoted[2:], strict=False))


def main(seed=0):
    with tempfile.TemporaryDirectory() as folder:
        arms = {"Action Shapley": Product, "never retraining": Never, "retraining on everything": Everything}
        loops = {name: kind(Path(folder) / kind.__name__, seed) for name, kind in arms.items()}
        hours = {name: loop.live(NIGHTS) for name, loop in loops.items()}
    results = loops["Action Shapley"].results
    restored = next((night for night in range(HARMFUL + 1, NIGHTS) if results[night].status == "promoted"), None)
    false_holds = sum(
        result.status == "held" and not HARMFUL < night < (restored or NIGHTS) for night, result in enumerate(results)
    )
    noticed = "plant_changed" in codes(results[HARMFUL + 1])
    suspects = [[each.id for each in result.datasets if each.evidence == "suspect"] for result in results]
    caught, slandered = (
        sum(ids == ["c"] for ids in suspects[BAD_SENSOR + 1 :]),
        sum(map(bool, suspects[: BAD_SENSOR + 1])),
    )
    promotions = Counter(codes(result)[0] for result in results if result.status == "promoted")
    own, *rivals = (int(each["violated"].sum()) for each in hours.values())
    rows = [
        (
            name,
            each["violated"].sum(),
            each["violated"][each["night"] < HARMFUL].sum(),
            (each["violated"] & each["is_trial"]).sum(),
            f"{each['replicas'].mean():.2f}",
        )
        for name, each in hours.items()
    ]
    header = [f"{24 * NIGHTS:,} hours", "violating hours", "before the harmful deploy", "in trials", "mean replicas"]
    grounds = ", ".join(f"{count} `{code}`" for code, count in promotions.items())
    record(
        "ninety_nights",
        f"""## Ninety nights

The simulated service of `examples/hpa-service`, in three zones that are its data sets, with a row every five minutes,
`prefer` as the cost, and one seed. After a sweep, `control`'s own choice of setting steers it each hour, and what
follows is the next night's telemetry, over a lookback of {LOOKBACK.days} days. Day {HARMLESS} has a harmless deploy,
day {HARMFUL} one that makes requests 45% dearer, and from day {BAD_SENSOR} one zone's sensor reads half. There are no
runs on drift. An hour violates when its true latency or its errors miss their limit. All three meet the same load and
noise, and all three have the controller's feedback.

{table(header, rows)}

- False holds: {false_holds}. Target, none: {verdict(not false_holds)}.
- Promotions: {grounds}.
  Returns to the release before the last: {flaps(results)}. Target, none: {verdict(not flaps(results))}.
- The harmful deploy was {"held" if noticed else "not held"} with `plant_changed` on the first night after it.
  Following `plan`, a release was promoted on night {restored}: {verdict(noticed and restored is not None)}.
- The bad zone was suspect on {caught} of the {NIGHTS - BAD_SENSOR - 1} nights after it went bad.
  Some zone was on {slandered} nights before.
- Violations are {own / max(min(rivals), 1):.2f} of the better rival's.
  Target, a fifth: {verdict(5 * own <= min(rivals))}.
""",
    )


if __name__ == "__main__":
    main()
