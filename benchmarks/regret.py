"""Does a controller trained on our selection do better on the true plant? Statistical; about 20 CPU minutes."""

import os
from concurrent.futures import ProcessPoolExecutor

import pandas as pd

from benchmarks.figures import record, table, verdict
from benchmarks.regret_trial import RANDOM_SETS, measure
from benchmarks.trial_plan import SEEDS, TRAINING_SEEDS, trials
from telemetry.simulated.paper import PAPER_PLANTS

RIVALS = {
    "all": "all data",
    "paper": "paper's rule",
    "leave_one_out": "leave-one-out",
    "random_search": "random search",
    "no_suspects": "only dropping suspects",
}
COUNTS_ABOVE = 0.05

METHOD = f"""## Regret on the true plant

Simulated plants, listed with their faults in `benchmarks/trial_plan.py` before anything was measured: the paper's five
cases, and eight that the method was not developed on (marked *). Each has {len(SEEDS)} seeds, tried clean
and with one or two faulty data sets. Regret is the reward of `search` trained on the true plant, minus ours,
over {len(TRAINING_SEEDS)} fresh training seeds, divided by the gap between that agent and leaving the knobs
alone. Every rival keeps our bars and levels, and differs only in its training set. Random search evaluates as
many sets as the valuation and re-tests its best eight. A ratio is of the means over the plants, clean or faulty,
where the rival's regret is above {COUNTS_ABOVE}.
The vouching rule reads only a plant's grid. Partial figures of every plant were seen twice, and each time a rule was
then revised, on the paper's cases alone. Later rules came from the live plant."""


def ratio(trials, rival):
    """The rival's mean regret over ours, and both means."""
    means = trials.groupby(["plant", "has_faults"])[["ours", rival]].mean()
    ours, theirs = means[means[rival] > COUNTS_ABOVE].mean()
    return theirs / ours if ours > 0 else float("inf"), f"{ours:.3f} against {theirs:.3f}"


def targets(trials):
    vouching, clean = trials[trials.vouches], trials[~trials.has_faults]
    times, figures = ratio(vouching[vouching.has_faults], "all")
    yield (
        "with faults, against all data, where data sets can vouch",
        "10 times lower",
        f"{times:.1f}: {figures}",
        times >= 10,
    )
    worse = (clean.ours - clean["all"]).groupby(clean.plant).mean()
    yield "clean, against all data, on the worst plant", "at most +0.02", f"{worse.max():+.3f}", worse.max() <= 0.02
    for rival in ("paper", "leave_one_out"):
        times, figures = ratio(trials, rival)
        yield f"against the {RIVALS[rival]}", "2 times lower", f"{times:.1f}: {figures}", times >= 2
    for rival in ("random_search", "no_suspects"):
        ours, theirs = trials.ours.mean(), trials[rival].mean()
        yield (
            f"against {RIVALS[rival]}, over all trials",
            "no worse",
            f"{ours:.3f} against {theirs:.3f}",
            ours <= theirs,
        )
    beaten, smaller = trials.beaten.mean(), trials[~trials.is_everything].beaten.mean()
    figures = f"{beaten:.1%} ({smaller:.1%} where we left something out)"
    yield f"of {RANDOM_SETS} random sets of our size, those better by 0.02", "under 2%", figures, beaten < 0.02
    left_out = 1 - vouching.faulty_kept.sum() / vouching.faulty.sum()
    yield "faulty data sets left out, where data sets can vouch", "90%", f"{left_out:.1%}", left_out >= 0.9
    accused = trials.clean_suspect.sum() / trials.clean.sum()
    yield "clean data sets called suspect", "at most 2%", f"{accused:.1%}", accused <= 0.02
    meets, covers = trials.meets.mean(), trials.covers.mean()
    yield "recommendations that truly meet the goal", "90%", f"{meets:.1%} of {trials.meets.count()}", meets >= 0.9
    yield "their 90% intervals that cover the truth", "85% to 97%", f"{covers:.1%}", 0.85 <= covers <= 0.97


def by_plant(trials):
    seen = {plant.name for plant in PAPER_PLANTS}
    for (plant, has_faults), own in trials.groupby(["plant", "has_faults"], sort=False):
        name = plant + ("" if plant in seen else "\\*") + ("" if own.vouches.all() else " (cannot vouch)")
        faults = f"{own.faulty.sum() - own.faulty_kept.sum()} of {own.faulty.sum()}" if has_faults else "clean"
        regrets = (f"{own[method].mean():.3f}" for method in ("ours", *RIVALS))
        yield name, faults, *regrets, f"{own.meets.sum():.0f} of {own.meets.count()}"


def report(trials):
    judged = table(("what", "target", "measured", ""), [(*row[:3], verdict(row[3])) for row in targets(trials)])
    plants = table(
        ("plant", "faults left out", "ours", *RIVALS.values(), "recommendations that hold"), by_plant(trials)
    )
    record("regret", f"{METHOD}\n\n{judged}\n\n{plants}")


def _measure(index):
    return measure(list(trials())[index])


if __name__ == "__main__":
    os.environ["NUMBA_NUM_THREADS"] = "1"
    with ProcessPoolExecutor() as pool:
        report(pd.DataFrame(pool.map(_measure, range(len(list(trials()))), chunksize=20)))
