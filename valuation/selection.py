"""Picks the training set: a shortlist, retrained on fresh seeds and scored before a fresh and larger jury."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from valuation import search
from valuation.algorithm_1 import ActionShapley
from valuation.arrays import Bools, Floats
from valuation.game import MISSED, REWARD, Game
from valuation.referee.jury import Jury
from valuation.values import Evaluate, Values

_LEAST_GAIN = 0.02
"""Of the gap between the best controller and none: the jury is not exact enough to promise less."""
_MOST_MISSED = 0.07
"""Of the jury: a little under what promotion allows, since the published controller is trained once more."""
_WORTH_OF_SOUND_DATA = 0.25
"""Of the same gap, for all the data together."""
_LEAST_GAP = 8
"""Where the start is already good the gap is nothing, and would make every gain look large."""
_LOSS_AVERSION = 2
_GUESSWORK = 0.25
_TIE = 0.25
"""Of the noise."""
_TRAININGS = 8
_GROWTH_ROUNDS = 6
_MOST_NEIGHBOURS = 120


@dataclass(frozen=True)
class Gain:
    reward: float
    noise: float
    """The largest gain that noise alone explains."""

    @classmethod
    def of(cls, rewards: Floats, baseline: Floats, untouched: float) -> "Gain":
        """From paired rewards, one pair a seed."""
        differences = rewards - baseline
        gap = max(rewards.mean() - untouched, baseline.mean() - untouched, _LEAST_GAP)
        chance = 2 * differences.std(ddof=1) / len(differences) ** 0.5
        return cls(float(differences.mean()), float(max(chance, _LEAST_GAIN * gap)))


def fresh_seeds(game: Game, seed: int) -> range:
    return range(seed + 100, seed + (108 if game.agent == "search" else 103))


def paper_selection(walk: ActionShapley) -> Bools:
    """The indispensable data sets and the highest values, up to the cut-off."""
    if walk.cutoff is None:
        return np.ones_like(walk.start)
    rank = np.where(walk.indispensable, np.inf, np.nan_to_num(walk.values, nan=-1e30))
    chosen = np.zeros_like(walk.start)
    chosen[np.argsort(-np.where(walk.start, rank, -np.inf), kind="stable")[: walk.cutoff]] = True
    return chosen | walk.indispensable


@dataclass(frozen=True)
class _Contest:
    """Retrains sets of data and scores them against `base`, which is everything but the suspects."""

    game: Game
    evaluate: Evaluate
    base: Bools
    price: Floats
    """[data sets]: sound data serves settings and days that the jury does not try, so dropping it has a price."""

    def judge(self, sets: Bools, seeds: Sequence[int]) -> Floats:
        """[sets, seeds, 2]"""
        if self.game.agent == "search":
            evaluations = self._wary_of_losses(sets, seeds)
        else:
            evaluations = np.stack([self.evaluate(sets, seed) for seed in seeds], 1)
        evaluations[..., REWARD] -= (~sets @ self.price)[:, None]
        return evaluations

    def grown(self, chosen: Bools, seeds: Sequence[int], is_tied: Callable[[Floats], Bools]) -> Bools:
        """Takes data sets back, the most harmless first, for as long as the result is still a tie."""
        for _ in range(_GROWTH_ROUNDS):
            singles = np.eye(self.game.n, dtype=bool)[(self.price > 0) & ~chosen]
            singles = singles[np.argsort(-self.judge(chosen | singles, seeds[:1])[:, 0, REWARD], kind="stable")]
            growing = np.logical_or.accumulate(singles)[:: 1 + len(singles) // 24]
            larger = chosen | np.vstack([singles[:6][::-1], growing])
            tied = larger[is_tied(self.judge(larger, seeds).mean(1))]
            if not len(tied):
                break
            chosen = tied[-1]
        return chosen

    def _wary_of_losses(self, sets: Bools, seeds: Sequence[int]) -> Floats:
        """A loss to `base` before a juror counts extra: a split jury is no ground for a change."""
        outcomes = [self.game.outcomes(np.vstack([self.base, sets]), seed) for seed in seeds]
        rewards, met = np.stack([(outcome.reward, outcome.met_goal) for outcome in outcomes], axis=2)
        losses = np.maximum(rewards[0].mean(0) - rewards.mean(1), 0).mean(1, keepdims=True)
        return np.stack([rewards.mean(2) - _LOSS_AVERSION * losses, 1 - met.mean(2)], axis=-1)[1:]


def best_selection(game: Game, evaluate: Evaluate, values: Values, jury: Jury, promoted: Bools | None) -> Bools:
    """Everything but the suspects, unless another set beats that by more than noise."""
    base, seed = ~jury.suspect, jury.survey.problem.seed
    seeds, untouched = fresh_seeds(game, seed), float(game.score(None, seed).reward.mean())
    gap = max(evaluate(base[None], seeds[0])[0, REWARD] - untouched, _LEAST_GAP)
    price = _WORTH_OF_SOUND_DATA * gap / game.n * np.where(jury.corroborated, 1, 0.4) * (base & ~jury.doubtful)
    contest, undoubted = _Contest(game, evaluate, base, price), base & ~jury.doubtful

    finalists = np.vstack([base, undoubted if undoubted.any() else base, _rivals(contest, values, promoted, seed)])
    evaluations = contest.judge(finalists, seeds)
    rewards, missed = evaluations[..., REWARD], evaluations[..., MISSED].mean(1)
    eligible = _safe_enough(missed)
    best = int(np.where(eligible, rewards.mean(1), -np.inf).argmax())
    gain = Gain.of(rewards[best], rewards[0], untouched)
    if missed[best] > 0.5:
        return base
    # Where few data sets vouch for each other, the jury is itself a guess, and only a large gain means anything.
    guesswork = _GUESSWORK * gap * (~jury.corroborated[base]).mean() ** 2
    if eligible[0] and gain.reward <= gain.noise + guesswork:
        # A doubtful data set is no suspect, but it stays only if the controller is the better for it.
        return finalists[int(eligible[1] and rewards[1].mean() >= rewards[0].mean() - gain.noise)]

    def is_tied(means: Floats) -> Bools:
        is_as_safe = means[:, MISSED] <= max(_MOST_MISSED, missed[best])
        return is_as_safe & (means[:, REWARD] >= rewards[best].mean() - _TIE * gain.noise)

    chosen = finalists[np.lexsort([rewards.mean(1), finalists @ price, is_tied(evaluations.mean(1))])[-1]]
    return contest.grown(chosen, seeds, is_tied) if game.agent == "search" else chosen


def _rivals(contest: _Contest, values: Values, promoted: Bools | None, seed: int) -> Bools:
    """The shortlist without the suspects. Where agents are cheap it is long, and heats cut it down."""
    is_cheap = contest.game.agent == "search"
    sets = _shortlist(values, promoted, is_cheap, np.random.default_rng([seed, 7]))
    sets = (sets | values.walk.indispensable) & contest.base
    sets = np.unique(sets[sets.any(1) & (sets != contest.base).any(1)], axis=0)
    return sets[_finalists(contest.judge(sets, [seed + 50, seed + 51]).mean(1), sets.sum(1))] if is_cheap else sets


def best_policy(game: Game, members: Bools, seed: int) -> tuple[Floats, ...]:
    """Once the data is chosen, nothing is wrong with keeping the best of several trainings, where they are cheap."""
    world = game.worlds(members[None])
    if game.agent != "search":
        return game.train(world, seed)
    policies = np.concatenate([game.train(world, each) for each in range(seed, seed + _TRAININGS)])
    outcomes = [search.score(game.arena, game.jurors, game.noise(each), policies) for each in (seed, seed + 1)]
    rewards, met = np.mean([(each.reward.mean(1), each.met_goal.mean(1)) for each in outcomes], axis=0)
    return (policies[np.lexsort([rewards, _safe_enough(1 - met)])[-1]],)


def _safe_enough(missed: Floats) -> Bools:
    """A controller that could not be promoted is no gain, whatever its reward."""
    return missed <= max(_MOST_MISSED, missed.min(initial=1) + 0.01)


def _shortlist(values: Values, promoted: Bools | None, is_cheap: bool, rng: np.random.Generator) -> Bools:
    n = len(values.shapley.values)
    prefixes = np.argsort(np.argsort(-values.shapley.values, kind="stable")) < np.arange(1, n + 1)[:, None]
    named = [paper_selection(values.walk), values.best_seen[0], *([] if promoted is None else [promoted])]
    if not is_cheap:
        return np.vstack([*named, prefixes[-3:-1]])
    sets = np.vstack([*named, values.best_seen, prefixes])
    flips = np.eye(n + 1, n, dtype=bool)
    near = sets[rng.integers(len(named) + len(values.best_seen), size=_MOST_NEIGHBOURS)]
    swapped = near ^ flips[rng.integers(n + 1, size=len(near))] ^ flips[rng.integers(n + 1, size=len(near))]
    return np.vstack([sets, swapped, ~flips])


def _finalists(heats: Floats, sizes: np.ndarray) -> np.ndarray:
    """The best few, and the best of each of the largest sizes, so that a tie can go to more data."""
    order = np.lexsort([-heats[:, REWARD], ~_safe_enough(heats[:, MISSED])])
    best_of_size = order[np.unique(sizes[order], return_index=True)[1]]
    return np.union1d(order[:12], best_of_size[-12:])
