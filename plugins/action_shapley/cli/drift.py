"""The `drift` command."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from action_shapley.cli.options import DEFAULT_HOME, AsJson, Home, StudyFile

commands = typer.Typer()
Fresh = Annotated[Path | None, typer.Option("--fresh", metavar="FILE", help="Check this file instead of the source.")]


@commands.command()
def drift(study_file: StudyFile, home: Home = DEFAULT_HOME, fresh: Fresh = None, as_json: AsJson = False) -> None:
    """Compare fresh telemetry with the promoted release. Exits 0 whatever the answer is."""
    from action_shapley.drift.checking import check_each
    from action_shapley.printable import printable
    from action_shapley.publishing.publish import publish
    from action_shapley.registry.recording import record_drift
    from action_shapley.study.loading import load_study

    study, now = load_study(study_file), datetime.now(UTC)
    checks = check_each(study, home, now, fresh)
    for check in checks:
        typer.echo(check.model_dump_json() if as_json else printable(f"{check.study}: {check.text}"))
    # A file of the user's choice says nothing about production, so it raises no alert.
    for check in checks if fresh is None else ():
        if check.release:
            record_drift(check.study, home, check.drift, now=now)
            publish(study, home, name=check.study)
