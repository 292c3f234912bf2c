"""A run's result, for an SRE at a terminal."""

from collections.abc import Mapping, Sequence

from action_shapley.cli.terminal import print_table, say
from action_shapley.cli.trials import print_plan
from action_shapley.report.wording import number, setting
from action_shapley.result import Current, Recommendation, Result

_COLOURS = {"promoted": "bold green", "unchanged": "bold", "held": "bold yellow"}


def print_result(result: Result, *, verbose: bool = False) -> None:
    say(f"{result.study}: keep the {result.goal}", "bold", gap=True)
    rows = [
        (
            dataset.id,
            f"{dataset.rows:,}",
            _short(dataset.statistic),
            None if dataset.shapley is None else f"{dataset.shapley:+.2f}",
            "in" if dataset.selected else "out",
            dataset.reason,
        )
        for dataset in result.datasets
    ]
    rows += [(each.id, f"{each.rows:,}", None, None, "out", each.reason) for each in result.data.left_out]
    print_table(("data set", "rows", "measured", "worth", "", "why"), rows)
    say("Worth is what a data set adds to the controller's reward, on average; below zero, it does harm.", "dim")
    say("")
    for line in (*_advice(result), *_gain(result), *(note.text for note in result.notes), *result.mdp.next_steps):
        say(line)
    if result.promoted_check:
        say(result.promoted_check.text)
    if result.plan:
        print_plan(result.plan)
    else:
        print_table(("measure next", "why"), [(setting(trial.knobs), trial.why) for trial in result.measure_next])
    if verbose:
        _print_method(result)
    verdict = [f"{result.status.capitalize()}.", *(reason.text for reason in result.reasons)]
    say(" ".join(verdict), _COLOURS[result.status], gap=True)
    if result.release:
        say(f"Release {result.release.id}: {result.release.path}")


def print_fleet(results: Sequence[Result], failures: Mapping[str, str]) -> None:
    rows = [
        (
            result.study,
            result.current and _named(result.current),
            result.recommendation and _named(result.recommendation),
            _short(result.recommendation.saving) if result.recommendation else None,
            result.status
            + (f" ({', '.join(each.code for each in result.reasons)})" if result.status == "held" else ""),
        )
        for result in results
    ]
    rows += [(name, None, None, None, "failed") for name in failures]
    print_table(("study", "current", "recommended", "saving", "status"), sorted(rows, key=lambda row: row[0]))


def _advice(result: Result) -> list[str]:
    if not (advised := result.recommendation):
        return ["Recommendation: none."]
    low, high = map(_short, advised.interval)
    lines = [
        f"Recommendation: {_named(advised)}. Expect {_short(advised.predicted)} ({low} to {high}); "
        f"{advised.goal_probability:.0%} likely to meet the goal."
    ]
    if ranges := [f"{name} from {_short(low)} to {_short(high)}" for name, (low, high) in advised.valid_for.items()]:
        lines.append(f"It holds for {', '.join(ranges)}.")
    if result.current and advised.saving is not None:
        change = f"{'saves' if advised.saving >= 0 else 'costs a further'} {_short(abs(advised.saving))}"
        lines.append(
            f"Against the current {_named(result.current)}, it {change} ({result.cost_unit or 'on a scale of 0 to 1'})."
        )
    return lines


def _gain(result: Result) -> list[str]:
    if not (gain := result.gain_over_all):
        return []
    if all(dataset.selected for dataset in result.datasets):
        return ["Every data set is selected, so this is the same as training on everything."]
    own, everything = result.controllers["selection"], result.controllers["all"]
    size = "" if abs(gain.reward) > gain.noise else ", which is within the noise"
    change = f"{'gains' if gain.reward >= 0 else 'loses'} {abs(gain.reward):.2f}"
    return [
        f"Against training on everything, the selection {change} in reward{size}: "
        f"{own.violating_windows:.0%} of windows miss the goal against {everything.violating_windows:.0%}, "
        f"at a cost of {own.cost:.2f} against {everything.cost:.2f}."
    ]


def _print_method(result: Result) -> None:
    values = [
        (
            each.id,
            _short(each.action_shapley),
            each.cutoff,
            each.indispensable,
            _short(each.shapley_stderr),
            each.evidence,
        )
        for each in result.datasets
    ]
    print_table(("data set", "Action Shapley", "cut-off", "indispensable", "worth's error", "evidence"), values)
    scores = [(name, *map(_short, score.model_dump().values())) for name, score in result.controllers.items()]
    print_table(("controller", "reward", "meets the goal", "violating windows", "cost"), scores)
    print_table(("MDP", result.mdp.verdict), [(finding.name, finding.text) for finding in result.mdp.findings])
    figures = {"cutoff": result.cutoff, "coalitions_evaluated": result.coalitions_evaluated}
    print_table(("method", ""), (figures | (result.method.model_dump() if result.method else {})).items())
    print_table(("cleaning removed", "rows"), result.data.removed.items())
    print_table(("step", "seconds"), [(name, _short(seconds)) for name, seconds in result.timings.items()])
    print_table(("default used", ""), result.defaults.items())


def _named(chosen: Current | Recommendation) -> str:
    return setting(chosen.knobs, chosen.name)


def _short(value: float | None) -> str | None:
    return None if value is None else number(value, minus="-")
