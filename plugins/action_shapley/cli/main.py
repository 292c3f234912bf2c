"""Gathers the commands, and turns expected failures into one message and an exit code."""

from typing import Any

import typer
from typer.core import TyperGroup

from action_shapley.cli import control, drift, plan, promotion, releases, run, serve, start, validate
from action_shapley.errors import BadInput, Failure
from action_shapley.garbage import collect_garbage_rarely
from telemetry.errors import BadTelemetry, SourceUnavailable


class _PlainErrors(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        collect_garbage_rarely()
        try:
            return super().invoke(ctx)
        except (BadInput, BadTelemetry, Failure, SourceUnavailable, OSError) as error:
            typer.echo(f"error: {error}", err=True)
            raise typer.Exit(2 if isinstance(error, BadInput | BadTelemetry) else 1) from None


app = typer.Typer(
    cls=_PlainErrors,
    help="Find out what each data set is worth to a controller, and publish the set to train on.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (start, run, plan, validate, drift, releases, promotion, serve, control):
    app.add_typer(module.commands)
