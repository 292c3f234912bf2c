"""Chooses the training set, trains the controller to publish, and scores it beside its rivals."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from action_shapley.controller_files import read_controller
from action_shapley.errors import BadInput
from action_shapley.evaluating import evaluator
from action_shapley.framing import problem_sha256
from action_shapley.pipeline.valuing import Valued
from action_shapley.registry.records import Release
from action_shapley.release.manifest import Damaged
from action_shapley.study.schema import Study
from valuation.arrays import Bools, Floats
from valuation.episode import Outcome
from valuation.game import Game
from valuation.rbf import Plants
from valuation.recommendation import Recommendation, recommend
from valuation.rescoring import score_blueprint
from valuation.selection import Gain, best_policy, best_selection, paper_selection

_SCORING_SEEDS = range(1000, 1004)


@dataclass(frozen=True)
class Selected:
    chosen: Bools
    paper: Bools
    world: Plants
    policy: tuple[Floats, ...]
    recommendation: Recommendation | None
    outcomes: dict[str, Outcome]
    """By what each controller was trained on; totals are [4, seeds, jurors]."""

    def gain_over(self, rival: str) -> Gain:
        own, other, untouched = (self.outcomes[name].reward.mean(1) for name in ("selection", rival, "untouched"))
        return Gain.of(own, other, float(untouched.mean()))


def select(study: Study, valued: Valued, ids: list[str], promoted: Release | None, home: Path) -> Selected:
    assert valued.values
    options, seed = valued.options, study.valuation.seed
    game = Game.of(options, study.valuation.agent, final=True)
    sets = {"paper": paper_selection(valued.values.walk), "all": np.ones(len(ids), dtype=bool)}
    if study.selection == "best":
        before = np.isin(ids, [each.id for each in promoted.result.datasets if each.selected]) if promoted else None
        chosen = best_selection(game, evaluator(game, home), valued.values, options.jury, before)
    else:
        chosen = sets[study.selection]

    sets["selection"] = chosen
    distinct = {members.tobytes(): members for members in sets.values()}
    policies = {key: best_policy(game, members, seed) for key, members in distinct.items()}
    named = {name: policies[members.tobytes()] for name, members in sets.items()} | {"untouched": None}
    outcomes = {name: _joined([game.score(policy, each) for each in _SCORING_SEEDS]) for name, policy in named.items()}
    if promoted and (outcome := _score_promoted(study, valued, game, promoted)):
        outcomes["promoted"] = outcome
    world = game.worlds(chosen[None])
    return Selected(chosen, sets["paper"], world, policies[chosen.tobytes()], recommend(options), outcomes)


def _score_promoted(study: Study, valued: Valued, game: Game, promoted: Release) -> Outcome | None:
    """None if it is damaged, or was trained for another problem."""
    try:
        promoted.verify()
        saved, world = read_controller(promoted.path)
    except (BadInput, Damaged):
        return None
    if saved.problem_sha256 != problem_sha256(study):
        return None
    return _joined([score_blueprint(valued.options, game, saved.blueprint, world, seed) for seed in _SCORING_SEEDS])


def _joined(outcomes: list[Outcome]) -> Outcome:
    return Outcome(np.stack([outcome.totals for outcome in outcomes], axis=1))
