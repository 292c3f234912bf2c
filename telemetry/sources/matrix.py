"""The reply to a Prometheus range query, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from telemetry.errors import BadTelemetry, SourceUnavailable
from telemetry.reading.limits import refuse_too_many_series

_LAST_SECOND = 9e9


@dataclass(frozen=True)
class Series:
    labels: Mapping[str, str]
    times: np.ndarray
    """Rising, in microseconds."""
    values: np.ndarray


class _Result(msgspec.Struct):
    metric: dict[str, str] = {}
    # Left as text: building a Python object for each sample would be most of a pull's time.
    values: msgspec.Raw = msgspec.Raw(b"[]")
    histograms: msgspec.Raw = msgspec.Raw()


class _Data(msgspec.Struct, rename="camel"):
    result_type: str = "matrix"
    # Counted before they are built.
    result: list[msgspec.Raw] = []


class Reply(msgspec.Struct, rename="camel"):
    status: str
    data: _Data | None = None
    error: str = ""
    warnings: list[str] = []
    is_partial: bool = False


def decode(content: bytes | bytearray) -> Reply | None:
    """None for anything that is not a reply of the Prometheus API."""
    try:
        return msgspec.json.decode(content, type=Reply)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None


def series_in(reply: Reply) -> list[Series]:
    if reply.status != "success" or reply.data is None:
        raise BadTelemetry(f"the query failed: {reply.error[:300] or 'the status is not `success`'}; correct it")
    warnings = [warning for warning in reply.warnings if not warning.startswith("PromQL info")]
    if any(warning.startswith("PromQL warning") for warning in warnings):
        raise BadTelemetry(f"the query drops samples: {warnings[0][:300]}; correct it")
    if warnings or reply.is_partial:
        raise SourceUnavailable(f"the answer is partial ({'; '.join(warnings)[:300] or 'isPartial'}); try again later")
    if reply.data.result_type != "matrix":
        raise BadTelemetry("the reply is not that of a range query; use /api/v1/query_range")
    refuse_too_many_series(len(reply.data.result))
    try:
        results = [msgspec.json.decode(result, type=_Result) for result in reply.data.result]
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadTelemetry(f"the reply holds a series that is not Prometheus's ({error})") from None
    if any(len(result.histograms) for result in results):
        raise BadTelemetry(
            "the query gives histograms, not numbers; wrap it in histogram_quantile() or histogram_avg()"
        )
    return [series for result in results if len((series := _series(result)).times)]


def _series(result: _Result) -> Series:
    text = bytes(result.values).translate(None, b'[]" \t\r\n')
    try:
        numbers = pc.split_pattern(pa.array([text] if text else [], pa.string()), ",").flatten().cast(pa.float64())
        times, values = numbers.to_numpy().reshape(-1, 2).T
    except ValueError:
        raise BadTelemetry("the reply holds samples that are not pairs of a time and a number") from None
    if not (np.abs(times) < _LAST_SECOND).all():
        raise BadTelemetry(f"the reply holds the time {np.abs(times).max():.0f}; give Unix time in seconds")
    order = np.argsort(times, kind="stable")
    return Series(result.metric, np.round(times[order] * 1000).astype(np.int64) * 1000, values[order])
