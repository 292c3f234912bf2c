"""The ways in which getting telemetry fails."""


class BadTelemetry(ValueError):
    """The data, or the description of it, is wrong. The message names the cause and the fix."""

    def __init__(self, message: str, *, field: str | None = None, column: str | None = None) -> None:
        """`field` is the study's key to change, and `column` the signal or label at fault, where they are known."""
        super().__init__(message)
        self.field = field
        self.column = column


class NothingFound(BadTelemetry):
    """A source gave no rows: a mistake over a study's whole lookback, but only a quiet spell over a few minutes."""


class SourceUnavailable(RuntimeError):
    """A source did not give a whole answer. Trying again later may help."""
