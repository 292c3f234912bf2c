"""Does a knob follow the context? Then whatever else differs with the load or the weather passes for its effect."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from valuation.arrays import Bools, Floats
from valuation.groups import numbered
from valuation.mdp.scales import compressed, ranked, standardised
from valuation.mdp.trials import Trials

STRONG = 0.64
NOTABLE = 0.2
_BRIEF_DAYS = 3
_STAGED = 0.9


@dataclass(frozen=True)
class Tie:
    knob: int
    context: int
    services: bool
    """Whether the settings seem to belong to different plants, and not to one plant at different times."""


def find_ties(trials: Trials, context: Floats, metric: Floats) -> list[Tie]:
    """context is [trials, samples, signals], and metric [trials, samples]."""
    count, _, signals = context.shape
    if not signals or count < 3:
        return []
    level = ranked(context.reshape(-1, signals)).reshape(context.shape).mean(axis=1)
    position = ranked(trials.setting)
    # Over rows, not trials: where the trials' contexts overlap, the knob and the context can be told apart.
    strength = (position.T @ level / count) ** 2
    explained = np.minimum(strength / np.maximum(level.var(axis=0), 1e-12), 1 - 1e-12)
    chance = fdtrc(1, count - 2, (count - 2) * explained / (1 - explained)) * signals
    # Trials in a row share their weather, so among them only a strong or a very regular tie is one.
    regular = chance < (0.02 if trials.side_by_side else 1e-4)
    tied = ((strength > STRONG) & (chance < 0.2)) | ((strength > NOTABLE) & regular)
    scaled = compressed(context.reshape(-1, signals)).reshape(context.shape)
    # One plant's load runs on from trial to trial; that of services that were put one after another jumps.
    steps = np.abs(np.diff(scaled.mean(axis=1), axis=0)).sum(axis=0)
    edge = max(1, context.shape[1] // 12)
    jumps = np.abs(scaled[1:, :edge].mean(axis=1) - scaled[:-1, -edge:].mean(axis=1)).sum(axis=0) > 0.7 * steps
    if not trials.side_by_side and trials.days < _BRIEF_DAYS and numbered(*trials.setting.T).max() + 1 >= 0.7 * count:
        # An afternoon's sweep meets the daily cycle by accident, and the trials show what that cycle does.
        tied &= jumps & (level.var(axis=0) > _STAGED)
    own = _own_context(trials, context, scaled, level) & (jumps | trials.side_by_side)
    tied = (tied | (own & position.T.any(axis=1, keepdims=True))) & ~_irrelevant(context, metric)
    return [
        Tie(int(knob), signal := int((strength[knob] + tied[knob]).argmax()), trials.side_by_side or bool(own[signal]))
        for knob in np.flatnonzero(tied.any(axis=1))
    ]


def _own_context(trials: Trials, context: Floats, scaled: Floats, level: Floats) -> Bools:
    """[signals]: whether each setting has a context of its own, in whatever order."""
    group = numbered(*trials.setting.T)
    groups, count = group.max() + 1, len(group)
    member = np.eye(groups)[group]
    average = member @ (member / member.sum(axis=0)).T
    means = scaled.mean(axis=1)
    share = (average @ means).var(axis=0) / (scaled.var(axis=(0, 1)) + 1e-300)
    low, high = np.quantile(context.mean(axis=1), [0, 1], axis=0)
    if not trials.side_by_side:
        return (low > 0) & (high > 3 * low) & (share > 0.9)
    between, within = (average @ level).var(axis=0), (level - average @ level).var(axis=0) + 1e-12
    ratio = between / max(groups - 1, 1) / (within / max(count - groups, 1))
    shared = (between > NOTABLE) & (fdtrc(groups - 1, count - groups, ratio) * level.shape[1] < 0.002)
    return shared | ((low > 0) & (high > 1.5 * low) & (share > 0.7) & (count < 2 * groups))


def _irrelevant(context: Floats, metric: Floats) -> Bools:
    """[signals]: a signal that only creeps, such as a disk that fills, passes for time and is left to the drift model.

    That is one which moves inside the trials without the metric, and whose whole range is small beside its level.
    """
    inside = standardised((context - context.mean(axis=1, keepdims=True)).reshape(metric.size, -1))
    response = ranked(metric.T).T.ravel()
    low, high = np.quantile(context, [0.01, 0.99], axis=(0, 1))
    return inside.any(axis=0) & (np.abs(response @ inside / metric.size) < 0.1) & (high < 1.15 * low)
