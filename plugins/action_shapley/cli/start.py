"""`init`, `check` and `schema`: from nothing to a study that is ready to run."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from action_shapley.cli.options import DEFAULT_HOME, AsJson, Home, StudyFile
from action_shapley.errors import BadInput

commands = typer.Typer()


@commands.command()
def init(
    study_file: Annotated[Path, typer.Argument(metavar="[STUDY]", help="The file to write.")] = Path("study.yaml"),
    data: Annotated[str | None, typer.Option("--from", metavar="FILE", help="Telemetry: a file or a glob.")] = None,
    preset: Annotated[str | None, typer.Option(help="vm, kubernetes, kubernetes-hpa or cooling.")] = None,
    url: Annotated[str, typer.Option(help="With a preset: Prometheus's address.")] = "http://localhost:9090",
    match: Annotated[list[str] | None, typer.Option(metavar="LABEL=VALUE", help="With a preset: which series.")] = None,
    workload: Annotated[str | None, typer.Option(help="With a Kubernetes preset: the Deployment.")] = None,
    name: Annotated[str | None, typer.Option(help="The study's name.")] = None,
    knob: Annotated[list[str] | None, typer.Option(help="A column that the controller sets; repeat it.")] = None,
    metric: Annotated[str | None, typer.Option(help="The column that must stay inside the goal.")] = None,
    statistic: Annotated[str | None, typer.Option(help="The goal's statistic: mean, max or such as p99.")] = None,
    below: Annotated[float | None, typer.Option(help="The goal's upper limit.")] = None,
    above: Annotated[float | None, typer.Option(help="The goal's lower limit.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a commented study from a file's columns or from a preset."""
    from action_shapley.starting.drafting import Answers, from_file, from_preset
    from action_shapley.study.json_schema import FILE_NAME, json_schema_text
    from action_shapley.study.loading import parse_study

    if study_file.suffix.lower() not in (".yaml", ".yml"):
        raise BadInput(f"{study_file}: a study's file ends in .yaml; to draft one from telemetry, use --from FILE")
    if study_file.exists() and not force:
        raise BadInput(f"{study_file}: exists already; name another file, or add --force")
    answers = Answers(name, knob or (), metric, statistic, below, above)
    if data and not (preset or match or workload):
        draft = from_file(data, study_file, answers)
    elif preset and not data:
        options = {"match": _labels(match or []), "workload": workload}
        draft = from_preset(preset, url, {key: value for key, value in options.items() if value}, answers)
    else:
        raise BadInput("give either --from FILE, or --preset NAME with any --url, --match and --workload")
    parse_study(draft.document, study_file)
    study_file.parent.mkdir(parents=True, exist_ok=True)
    study_file.write_text(draft.text, encoding="utf-8")
    study_file.with_name(FILE_NAME).write_text(json_schema_text(), encoding="utf-8")
    typer.echo(f"Wrote {study_file}, and {FILE_NAME} beside it for your editor.")
    if draft.guessed:
        typer.echo(f"These are guesses, marked CHECK: {', '.join(draft.guessed)}.")
    typer.echo(f"Edit it, then try it with `action-shapley check {study_file}`.")


def _labels(pairs: list[str]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise BadInput(f"--match: {wrong[0]!r} has no value; write LABEL=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


@commands.command()
def check(
    study_file: StudyFile,
    home: Home = DEFAULT_HOME,
    offline: Annotated[bool, typer.Option("--offline", help="Check the file alone, as in CI.")] = False,
    as_json: AsJson = False,
) -> None:
    """Test a study and its source, without training. Exits 3 if there is too little to run on."""
    from action_shapley.study.loading import load_study

    study = load_study(study_file)
    if offline:
        as_object = json.dumps({"study": study.name, "ready": None, "problems": []})
        typer.echo(as_object if as_json else f"{study_file} is a valid study. Its source was not tried.")
        return

    from action_shapley.cli.check_summary import print_check
    from action_shapley.starting.checking import check_study

    checks = list(check_study(study, home, datetime.now(UTC)))
    for checked in checks:
        if as_json:
            typer.echo(checked.model_dump_json())
        else:
            print_check(checked)
    raise typer.Exit(0 if all(checked.ready for checked in checks) else 3)


@commands.command()
def schema() -> None:
    """Print the study file's JSON Schema."""
    from action_shapley.study.json_schema import json_schema_text

    typer.echo(json_schema_text(), nl=False)
