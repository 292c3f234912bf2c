"""How much telemetry is read. docs/telemetry.md states these limits."""

from telemetry.errors import BadTelemetry
from telemetry.table import MAX_ROWS

MAX_SERIES = 10_000
MAX_FILES = 10_000
MAX_REPLY_BYTES = 2**28
MAX_LINE_BYTES = 2**20
MAX_EXPANSION = 200
_HARMLESS_BYTES = 2**28


def refuse_too_many_rows(count: float, has: str = "has") -> None:
    if count > MAX_ROWS:
        raise BadTelemetry(f"{has} more than {MAX_ROWS:,} rows, the limit; give a shorter period or a longer step")


def refuse_too_many_series(count: int) -> None:
    if count > MAX_SERIES:
        raise BadTelemetry(f"the query gives over {MAX_SERIES:,} series, the limit; narrow it, or aggregate it")


def refuse_too_many_files(count: int) -> None:
    if count > MAX_FILES:
        raise BadTelemetry(f"matches {count:,} files, and the limit is {MAX_FILES:,}; narrow the pattern")


def refuse_large_reply(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        raise BadTelemetry(f"one reply passes {MAX_REPLY_BYTES >> 20} MiB, the limit; narrow or aggregate the query")


def refuse_long_line(size: int) -> None:
    if size > MAX_LINE_BYTES:
        raise BadTelemetry(f"has a line of over {MAX_LINE_BYTES >> 20} MiB, the limit; export fewer columns")


def refuse_expansion(packed: int, unpacked: int) -> None:
    if unpacked > max(_HARMLESS_BYTES, MAX_EXPANSION * packed):
        raise BadTelemetry(f"unpacks to over {MAX_EXPANSION} times its size, the limit; unpack it, if it is telemetry")
