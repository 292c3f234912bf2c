"""Later trials: the settings that would save the most if the jury, which is not sure of them, were convinced."""

import numpy as np

from valuation.arrays import Bools, Floats
from valuation.options import Options
from valuation.planning.opening import Proposal, Purpose
from valuation.planning.reach import Reach
from valuation.recommendation import ASSURANCE, recommend

_LEAST_CHANCE = 0.6
_LEAST_SAVING = 0.01
"""A trial must be this likely to meet the goal, and its saving times that chance this large."""
_EVEN_CHANCE, _RISKY_SAVING = 0.35, 0.015
"""The same for one last trial a round, when no safer one is left."""
_SURPRISE = 0.4
"""In spreads: how much worse than the others predict a failure must be to be worth a check."""
_NEW_TRIALS = 2
_MOST_ANCHORS = 8
_APART, _NEW = 0.9, 0.3
"""In steps: between the trials of one round, and from what was measured."""


def decisive(options: Options, reach: Reach, *, needs_contrast: bool) -> list[Proposal]:
    """Empty when no trial is worth its time. With `needs_contrast`, safe trials are added until there are three."""
    measured, excess = _measured(options)
    passing = measured[excess < 0]
    if not len(passing):
        settings, chance = _candidates(options, reach, measured[[excess.argmin()]])
        hope = excess.min() - _hopeful_excess(options, settings)
        return _best(reach, [], settings, chance, hope, "recover") + _suspects(options, reach)

    passing, advised = passing[np.argsort(options.cost.in_units(passing), kind="stable")], recommend(options)
    settings, chance = _candidates(options, reach, passing[:_MOST_ANCHORS])
    standing = advised.setting if advised else passing[0]
    worth = chance * _saving(options, settings, standing)
    is_safe = chance >= _LEAST_CHANCE
    proposals = _best(reach, [], settings, chance, worth * (is_safe & (worth > _LEAST_SAVING)), "cheaper")
    if advised and not proposals:
        untried = reach.distances(advised.setting[None], measured).min() > _NEW
        if untried and _saving(options, advised.setting[None], passing[0])[0] > _LEAST_SAVING:
            proposals = [Proposal(advised.setting, "confirm", advised.goal_probability)]
    if not proposals:
        is_worth_a_risk = (chance >= _EVEN_CHANCE) & (worth > _RISKY_SAVING)
        proposals = _best(reach, [], settings, chance, worth * chance * is_worth_a_risk, "cheaper")[:1]
    if not proposals:
        hope = np.zeros(len(settings))
        hope[chance > 0] = chance[chance > 0] * _witnesses(options, reach, settings[chance > 0], standing)
        proposals = _best(reach, [], settings, chance, hope, "witness")[:1]
    if needs_contrast:
        gaps = reach.distances(settings, measured).min(1)
        proposals = _best(reach, proposals, settings, chance, gaps * chance**4 * is_safe, "contrast")
    proposals += _suspects(options, reach)
    if proposals or needs_contrast:
        # Two settings in turn look like a controller that hunts, so a round has three.
        furthest = passing[1:][np.argsort(-reach.distances(passing[:1], passing[1:])[0], kind="stable")]
        missing = max(0, _NEW_TRIALS - len(proposals))
        proposals += [Proposal(reach.allowed(each), "contrast") for each in furthest[:missing]]
    # A setting that was measured before shows whether the plant is still the same.
    return [Proposal(reach.allowed(passing[0]), "anchor"), *proposals] if proposals else []


def _candidates(options: Options, reach: Reach, anchors: Floats) -> tuple[Floats, Floats]:
    """The settings within a step of the anchors, and their chances. One that is measured or barred has none."""
    survey = options.jury.survey
    measured = survey.space.value(survey.cells.position[~survey.out_of_season | survey.out_of_season.all()])
    settings = np.unique(np.vstack([reach.around(anchor) for anchor in anchors]), axis=0)
    is_open = (reach.distances(settings, measured).min(1) > _NEW) & ~options.is_barred(settings)
    chance = options.jury.goal_probability(survey.space.position(settings))
    return settings, np.where(is_open, np.maximum(chance, 1e-9), 0)


def _witnesses(options: Options, reach: Reach, open_settings: Floats, against: Floats) -> Bools:
    """Which of these would test a lone failure that bars a saving: one behind it or, to get there, one before it."""
    is_witness, turns = np.zeros(len(open_settings), dtype=bool), np.diag(options.jury.survey.problem.cheaper)
    for failure in _lone_failures(options, reach):
        behind, before = reach.turned(failure, turns), reach.turned(failure, -turns)
        behind = behind[(behind != failure).any(1) & (_saving(options, behind, against) > _LEAST_SAVING)]
        for wanted in (behind, before) if len(behind) else ():
            if (found := (reach.distances(wanted, open_settings) <= _NEW).any(0)).any():
                is_witness |= found
                break
    return is_witness


def _lone_failures(options: Options, reach: Reach) -> Floats:
    """Overloads, and failures that the others do not expect, with nothing about as bad within a step.

    They are believed, since they may be cliffs. But one that was a spoilt trial would bar the way for good.
    """
    jury, survey = options.jury, options.jury.survey
    settings, level = _plain(survey.space.value(survey.cells.position)), survey.worst_level
    surprise = np.max([belief.posterior.offset for belief in jury.beliefs], axis=0)
    is_stark = ((surprise > _SURPRISE) & ~jury.suspect)[survey.cells.dataset] & (level > 0)
    is_stark[list(options.cliffs)] = True

    def is_lone(cell: int) -> bool:
        is_near = (reach.distances(reach.around(settings[cell]), settings) <= _NEW).any(0)
        return bool(np.count_nonzero(is_near & (level > level[cell] / 2)) <= 1)

    return settings[[cell for cell in np.flatnonzero(is_stark).tolist() if is_lone(cell)]]


def _best(
    reach: Reach, chosen: list[Proposal], settings: Floats, chance: Floats, worth: Floats, purpose: Purpose
) -> list[Proposal]:
    """Fills up `chosen` with the settings that are worth most, and that lie apart."""
    while len(chosen) < _NEW_TRIALS:
        taken = np.reshape([each.setting for each in chosen], (-1, settings.shape[1]))
        left = np.where((reach.distances(settings, taken) >= _APART).all(1) & (chance > 0), worth, 0)
        if left[best := int(left.argmax())] <= 0:
            break
        is_doubted = purpose == "cheaper" and chance[best] < ASSURANCE
        chosen = [*chosen, Proposal(settings[best], "doubt" if is_doubted else purpose, float(chance[best]))]
    return chosen


def _measured(options: Options) -> tuple[Floats, Floats]:
    """The settings of the data sets that are in season and not suspect, and the tightest goal's excess at each."""
    survey = options.jury.survey
    trusted = ~options.jury.suspect[survey.cells.dataset]
    if (in_season := trusted & ~survey.out_of_season).any():
        trusted = in_season
    settings = _plain(survey.space.value(survey.cells.position[trusted]))
    settings, place = np.unique(settings, axis=0, return_inverse=True)
    return settings, np.array([np.median(survey.worst_level[trusted][place == each]) for each in range(len(settings))])


def _saving(options: Options, settings: Floats, against: Floats) -> Floats:
    """On the scale from 0 to 1 or, where the cost has units, as a share of it."""
    survey, cost = options.jury.survey, float(options.cost.in_units(against[None])[0])
    has_units = survey.problem.prices is not None or survey.cost or survey.problem.cost_factors
    return (cost - options.cost.in_units(settings)) / ((abs(cost) or 1) if has_units else 1)


def _hopeful_excess(options: Options, settings: Floats) -> Floats:
    jury = options.jury
    position = jury.survey.space.position(settings)
    return np.max([jury.excess_quantiles(position, [0.35], goal)[0] for goal in range(len(jury.beliefs))], axis=0)


def _suspects(options: Options, reach: Reach) -> list[Proposal]:
    """Those that the others think safe: a repeat tells a fault from the truth."""
    jury, cells = options.jury, options.jury.survey.cells
    trusted = {tuple(each) for each in cells.position[~jury.suspect[cells.dataset]]}
    doubted = [each for each in cells.position[jury.suspect[cells.dataset]] if tuple(each) not in trusted]
    if not doubted:
        return []
    position = np.unique(doubted, axis=0)
    settings, chance = _plain(jury.survey.space.value(position)), jury.goal_probability(position)
    return [
        Proposal(reach.allowed(setting), "suspect", float(own))
        for setting, own in zip(settings, chance, strict=True)
        if own >= _LEAST_CHANCE
    ][:_NEW_TRIALS]


def _plain(settings: Floats) -> Floats:
    """Without the rounding error of the way through positions and back."""
    return np.array([float(f"{value:.10g}") for value in settings.round(12).ravel()]).reshape(settings.shape)
