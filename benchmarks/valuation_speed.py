"""The valuation against one PPO agent a coalition, on the Kubernetes case. Timed."""

import json
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from action_shapley.pipeline.valuing import set_up_game, value_with
from action_shapley.pulling import pull_rows
from action_shapley.study.loading import load_study
from action_shapley.tidying import tidy
from benchmarks.figures import record, table, verdict
from benchmarks.timing import run_command
from benchmarks.trial_plan import Trial
from benchmarks.truth import Truth
from telemetry.simulated.paper import KUBERNETES
from telemetry.simulated.simulation import START
from valuation.game import REWARD
from valuation.law import policy_gains

AGENTS = 40


def timed(work):
    cpu, wall = time.process_time(), time.perf_counter()
    result = work()
    return result, time.process_time() - cpu, time.perf_counter() - wall


def true_reward(truth, game, coalitions):
    policies = [game.train(game.worlds(members[None]), 0) for members in coalitions]
    return np.mean([truth.play(lambda w, k, own=own: policy_gains(own, w.error, k)).reward.mean() for own in policies])


def main(folder):
    file = Trial(KUBERNETES, 1000).write(folder)
    run_command("run", file, "--home", folder / "warm")
    runs = [run_command("run", file, "--json", "--home", folder / str(index)) for index in range(3)]
    output, whole, memory = sorted(runs, key=lambda run: run[1])[1]

    study = load_study(file)
    telemetry = tidy(study, pull_rows(study, folder, START))
    options, game = set_up_game(study, telemetry)
    ppo, some = replace(game, agent="ppo"), np.random.default_rng(0).random((AGENTS, game.n)) < 0.5
    ours = game.evaluate(some, 0)[:, REWARD].mean()
    ppo.evaluate(some[:1], 0)
    theirs, ppo_cpu, _ = timed(lambda: ppo.evaluate(some, 0)[:, REWARD].mean())
    repeats = [timed(lambda: value_with(study, game, game.evaluate)) for _ in range(5)]
    values, cpu, wall = sorted(repeats, key=lambda repeat: repeat[1])[2]
    ratio, each = ppo_cpu / AGENTS / (cpu / values.evaluated), ppo_cpu / AGENTS
    truth = Truth(KUBERNETES, telemetry, options, game)
    on_truth = [true_reward(truth, agent, some) for agent in (game, ppo)]
    gap = max(ours, theirs) - game.score(None, 0).reward.mean()

    method = f"""## Valuation speed

The simulated Kubernetes case: 15 data sets, two knobs, {values.evaluated:,} coalitions. Ours is the whole
valuation (fit, train, score, both kinds of value; the median of five). The rival is our tuned, vectorised
stable-baselines3 PPO on {AGENTS} random coalitions, in the same process, after its imports. Rewards are means over
those same coalitions; "as well" means within 0.02 of the gap to leaving the knobs alone.
The command's time is the median of three."""
    rows = [
        (
            "CPU time a coalition",
            f"{cpu / values.evaluated * 1e6:.1f} µs",
            f"{each:.3f} s",
            f"{ratio:,.0f} times; 10,000: {verdict(ratio >= 1e4)}",
        ),
        ("reward before the jury", f"{ours:.2f}", f"{theirs:.2f}", verdict(ours >= theirs - 0.02 * gap)),
        (
            "reward on the true plant",
            *(f"{one:.2f}" for one in on_truth),
            verdict(on_truth[0] >= on_truth[1] - 0.02 * gap),
        ),
        (
            "all coalitions",
            f"{wall:.2f} s on {cpu / wall:.1f} of {os.cpu_count()} cores",
            f"{each * values.evaluated / 3600:.1f} CPU h, extrapolated",
            "",
        ),
        (
            "`run`, start to exit",
            f"{whole:.1f} s, {memory:.2f} GB",
            "",
            f"15 s and 1 GB: {verdict(whole < 15 and memory < 1)}",
        ),
        ("`run` against 20 PPO agents", f"{whole:.1f} s", f"{20 * each:.1f} s", verdict(whole < 20 * each)),
    ]
    steps = ", ".join(f"{name} {seconds:.2f}" for name, seconds in json.loads(output)["timings"].items())
    record("valuation_speed", f"{method}\n\n{table(('', 'ours', 'PPO', 'target'), rows)}\n\nSeconds by step: {steps}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
