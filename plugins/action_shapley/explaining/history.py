"""What time adds to a result: a change of the plant, the age of the evidence, and what to measure when it is short."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from action_shapley.evidence.table import Evidence
from action_shapley.planning.rounds import next_round
from action_shapley.registry.records import Release
from action_shapley.release.gate import MIN_DATASETS, MIN_GOAL_PROBABILITY
from action_shapley.result import Epoch, PromotedCheck, Reason, Result, Trial
from action_shapley.study.schema import Study
from telemetry.table import DATASET, SETTLING, TIME
from valuation.options import Options
from valuation.referee.evidence import weigh

_DAY = pd.Timedelta(days=1)


def with_history(
    study: Study, evidence: Evidence, options: Options, result: Result, promoted: Release | None
) -> Result:
    epoch, check = evidence.epoch, result.promoted_check
    if epoch and promoted and _predates(promoted.result, epoch):
        epoch = epoch.model_copy(update={"outdates": promoted.id})
    is_short = min(len(result.datasets), len(np.unique(options.jury.survey.cells.position, axis=0))) < MIN_DATASETS
    change = misfit = _unexplained(evidence, options)
    if epoch and (is_short or evidence.is_in_doubt or (epoch.outdates and not _is_sound(result))):
        change = epoch.text if evidence.is_in_doubt else f"{epoch.text} What has been measured since is not yet enough."
    if promoted and check:
        check = _on_fresh_rows(study, evidence, promoted, check, has_changed=bool(change))

    notes = [*result.notes, *evidence.notes, *_age(study, evidence, promoted)]
    notes += [Reason(code="new_epoch", text=epoch.text)] if epoch and not change else []
    update: dict[str, object] = {"epoch": epoch, "notes": notes, "promoted_check": check}
    if change:
        reasons = [Reason(code="plant_changed", text=change), *result.reasons]
        update |= {"reasons": reasons, "recommendation": None}
    if misfit and not is_short:
        update |= {"measure_next": _older_settings(study, evidence, result)}
    elif (change or is_short) and not evidence.is_in_doubt:
        plan = next_round(study, evidence, options, result.mdp)
        update |= {"plan": plan, "measure_next": plan.trials}
    return result.model_copy(update=update)


def _predates(promoted: Result, epoch: Epoch) -> bool:
    if epoch.start and promoted.data.first and promoted.data.first >= epoch.start:
        return False
    return not promoted.epoch or (promoted.epoch.start, promoted.epoch.first_row) != (epoch.start, epoch.first_row)


def _is_sound(result: Result) -> bool:
    """Whether it can take the place of a release that has to go."""
    score = result.controllers.get("selection")
    is_assured = score is not None and score.goal_probability >= MIN_GOAL_PROBABILITY
    return is_assured and not result.reasons and result.mdp.verdict == "valid"


def _unexplained(evidence: Evidence, options: Options) -> str | None:
    """The newest data set is at a new setting, and would be suspect if older data were allowed to say so."""
    jury, ids = options.jury, np.array(evidence.dataset_ids)
    if not evidence.unwitnessed or len(ids) < MIN_DATASETS:
        return None
    unprotected = np.zeros(len(ids), dtype=bool)
    verdicts = (weigh(jury.survey, belief.level, belief.posterior, unprotected) for belief in jury.beliefs)
    misfits = ids[np.any([verdict.suspect for verdict in verdicts], axis=0) & np.isin(ids, evidence.unwitnessed)]
    if not len(misfits):
        return None
    return (
        f"The newest data, {misfits[0]}, does not fit the older data, so the plant may have changed. "
        "Measuring an older setting again will tell."
    )


def _older_settings(study: Study, evidence: Evidence, result: Result) -> list[Trial]:
    """The two that met the goal most safely, since the plant may now be worse."""
    older = [each for each in result.datasets if each.knobs and each.id not in evidence.newest]
    safest = sorted(older, key=lambda each: (not each.meets_goal, study.goal.sign * (each.statistic or 0)))[:2]
    why = "An older setting: if it reads as it did, the plant is the same."
    return [Trial(knobs=each.knobs, why=why) for each in safest]


def _on_fresh_rows(
    study: Study, evidence: Evidence, promoted: Release, check: PromotedCheck, *, has_changed: bool
) -> PromotedCheck:
    """Adds what was measured since the release. Where no jury could score it, that decides."""
    rows, then, advised = evidence.rows, promoted.result.data.last, promoted.result.recommendation
    usable = ~rows[SETTLING] & (rows[TIME] > then if TIME in rows and then else True)
    fresh = rows.loc[usable, study.signals]
    measured = ""
    if len(fresh) and TIME in rows:
        goal = study.goals[0]
        value = goal.measure(fresh[goal.metric].to_numpy())
        measured = f" In the {len(fresh):,} rows since its data, the {goal.statistic} of {goal.metric} is {value:.4g}."
    if has_changed:
        return PromotedCheck(release=promoted.id, holds=False, text=f"Release {promoted.id} is withdrawn.{measured}")
    if check.holds is None and advised and advised.knobs.keys() == study.knobs.keys():
        there = fresh[np.isclose(fresh[list(advised.knobs)], list(advised.knobs.values()), rtol=0.01).all(1)]
        if len(there) >= study.cleaning.min_rows:
            holds = all(goal.is_met(goal.measure(there[goal.metric].to_numpy())) for goal in study.goals)
            text = f"{len(there):,} fresh rows at the setting of release {promoted.id} {'meet' if holds else 'miss'}"
            return PromotedCheck(release=promoted.id, holds=holds, text=f"{text} the goal.")
    return check.model_copy(update={"text": check.text + measured})


def _age(study: Study, evidence: Evidence, promoted: Release | None) -> Iterator[Reason]:
    rows = evidence.rows
    if TIME not in rows or not (promoted or evidence.kept_rows):
        return
    by, what = (list(study.knobs), "settings") if study.datasets.by in study.labels else ([DATASET], "data sets")
    ages = (rows[TIME].max() - rows.groupby(by, observed=True)[TIME].max()) / _DAY
    if len(old := ages[ages >= 1]):
        span = " to ".join(dict.fromkeys(f"{age:.0f}" for age in (old.min(), old.max())))
        days = "1 day" if span == "1" else f"{span} days"
        text = f"The evidence for {len(old)} of {len(ages)} {what} is {days} older than the newest row."
        kept = f" {evidence.kept_rows:,} rows were kept from before this run's period." if evidence.kept_rows else ""
        yield Reason(code="evidence_age", text=text + kept)
