"""The next round of trials, from whatever has been measured so far."""

import numpy as np
import pandas as pd

from action_shapley.framing import as_problem, latest_row, weigh_options
from action_shapley.planning.protocol import REPEATS, abort_rules, duration, interleaved
from action_shapley.result import Mdp, Plan, Trial
from action_shapley.study.schema import Study
from action_shapley.validation import validate_mdp
from telemetry.table import SETTLING, Telemetry
from valuation.arrays import Floats
from valuation.options import Options
from valuation.planning.deciding import decisive
from valuation.planning.opening import FEWEST_SETTINGS, Proposal, opening
from valuation.planning.reach import Reach

_WHY = {
    "anchor": "The setting to compare with, and to return to on an abort.",
    "cheaper": "One step cheaper.",
    "safer": "One step to the safe side, which shows the effect without risk.",
    "probe": "One step along a knob that has not been turned.",
    "contrast": "A safe setting that differs from the rest, to show that the knobs are the cause.",
    "doubt": "It would save the most, and the data cannot yet tell whether it meets the goal.",
    "confirm": "The recommendation, which lies between the measured settings.",
    "recover": "No measured setting meets the goal, and this step comes closest.",
    "witness": "It tests a failure beside it that nothing confirms, and that may have been a spoilt trial.",
    "suspect": "Its data set is suspect; a repeat tells a fault from the truth.",
}
_MOST_SETTINGS = 200
BySetting = dict[tuple[float, ...], pd.DataFrame]


def next_round(
    study: Study, telemetry: Telemetry | None, options: Options | None = None, mdp: Mdp | None = None
) -> Plan:
    """`options` and `mdp` spare the work of finding them again."""
    step_seconds = telemetry.step_seconds if telemetry else None
    by_setting = _by_setting(study, telemetry) if telemetry else {}
    rooms = {setting: _room(study, rows) for setting, rows in by_setting.items()}
    current = _current(study, telemetry)
    anchor = np.array(
        max(rooms, key=lambda each: (rooms[each] > 0 and each == tuple(current), rooms[each]), default=current)
    )
    measured = np.array([*rooms]) if rooms else anchor[None]
    problem = as_problem(study)
    reach = Reach.of(problem.knobs, problem.menu, measured)

    proposals = opening(reach, anchor, rooms.get(tuple(anchor)), measured, np.array(problem.cheaper))
    untried = (measured == anchor).all(0)
    explores = any((each.setting != anchor)[untried].any() for each in proposals)
    if telemetry and len(measured) > 1 and not explores and (len(measured) >= FEWEST_SETTINGS or len(proposals) < 2):
        is_valid = (mdp or validate_mdp(study, telemetry)).verdict == "valid"
        proposals = decisive(options or weigh_options(study, telemetry), reach, needs_contrast=not is_valid)
    proposals = _worth_trying(study, telemetry, proposals, by_setting)

    rows, seconds = duration(study, step_seconds)
    usual = by_setting.get(tuple(proposals[0].setting), by_setting.get(tuple(anchor))) if proposals else None
    abort = abort_rules(study, usual, study.window_rows(step_seconds) if telemetry else 0)
    trials = [
        Trial(
            knobs=(knobs := dict(zip(study.knobs, each.setting.tolist(), strict=True))),
            name=next((listed.name for listed in study.settings if listed.knobs == knobs), None),
            why=_WHY[each.purpose],
            goal_probability=each.goal_probability,
            repeats=REPEATS,
            rows=rows,
            duration_seconds=seconds,
            abort=abort,
        )
        for each in proposals
    ]
    order = interleaved(len(trials), study.valuation.seed + len(rooms))
    return Plan(study=study.name, text=_situation(rooms, bool(trials)), trials=trials, order=order)


def _by_setting(study: Study, telemetry: Telemetry) -> BySetting:
    """The settled rows of the settings that have the most."""
    rows = telemetry.rows.loc[~telemetry.rows[SETTLING], [*study.knobs, *study.outcomes]]
    groups = sorted(rows.groupby(list(study.knobs)).indices.items(), key=lambda group: -len(group[1]))
    least = min(study.cleaning.min_rows, len(groups[0][1]))
    return {
        tuple(np.atleast_1d(key).tolist()): rows.iloc[own] for key, own in groups[:_MOST_SETTINGS] if len(own) >= least
    }


def _room(study: Study, rows: pd.DataFrame) -> float:
    """To the nearest limit, as a share of it."""
    return min(
        goal.sign * (goal.threshold - goal.measure(rows[goal.metric].to_numpy())) / (abs(goal.threshold) or 1)
        for goal in study.goals
    )


def _current(study: Study, telemetry: Telemetry | None) -> Floats:
    if telemetry:
        return telemetry.rows[list(study.knobs)].iloc[latest_row(study, telemetry)].to_numpy()
    for name, knob in study.knobs.items():
        if knob.start is None:
            raise study.bad(f"knobs.{name}.start", "there is no data to show the present setting; give it as `start`")
    return np.array([knob.start for knob in study.knobs.values()])


def _worth_trying(
    study: Study, telemetry: Telemetry | None, proposals: list[Proposal], by_setting: BySetting
) -> list[Proposal]:
    """Without trials that have crashed, and suspects that have been repeated already."""
    failed = (
        [tuple(each.knobs.values()) for each in telemetry.left_out if each.missed_goal and each.knobs]
        if telemetry
        else []
    )
    usual = np.quantile([len(rows) for rows in by_setting.values()] or [0], 0.25)
    repeated = [setting for setting, rows in by_setting.items() if len(rows) > 1.8 * usual]
    kept = [each for each in proposals if tuple(each.setting) not in failed + repeated * (each.purpose == "suspect")]
    is_filler = len(kept) < len(proposals) and all(
        tuple(each.setting) in by_setting and each.purpose != "suspect" for each in kept
    )
    return [] if is_filler else kept


def _situation(rooms: dict[tuple[float, ...], float], has_trials: bool) -> str:
    passing = sum(room > 0 for room in rooms.values())
    if not has_trials and not passing:
        return (
            "No measured setting meets the goal, and no allowed step promises better. Widen a range, or ease the goal."
        )
    if not has_trials:
        return "Nothing is worth measuring: no safe step promises a saving of 1%."
    if len(rooms) < 2:
        seen = f"One setting is measured, and it {'meets' if passing else 'misses'} the goal."
        return seen if rooms else "Nothing is measured yet, so the trials begin at each knob's `start`."
    return f"{len(rooms)} settings are measured, and {passing} of them met the goal."
