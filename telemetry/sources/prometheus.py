"""Range queries against Prometheus, Thanos, Mimir and VictoriaMetrics."""

import ssl
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import numpy as np
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential, wait_random

from telemetry.errors import BadTelemetry, SourceUnavailable
from telemetry.reading.limits import refuse_large_reply, refuse_too_many_rows, refuse_too_many_series
from telemetry.sources.matrix import Series, decode, series_in

_CONCURRENT_REQUESTS = 4
_PROBE_STEPS = 60
_MOST_STEPS = 10_000
_SAMPLES_A_REQUEST = 250_000
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_WHOLE_ANSWERS = {"partial_response": "false", "deny_partial_response": "1", "nocache": "1"}
"""Thanos reads the first. VictoriaMetrics reads the others, and without the last it moves the timestamps."""


@dataclass(frozen=True)
class Endpoint:
    url: str
    """With no credentials and no query string, since it appears in messages and logs."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    params: Mapping[str, str] = field(default_factory=dict, repr=False)
    basic: tuple[str, str] | None = field(default=None, repr=False)
    token_file: Path | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    timeout: float = 120


class _Passing(SourceUnavailable):
    """A failure that a retry can get past."""


class Prometheus:
    def __init__(self, client: httpx.Client, endpoint: Endpoint) -> None:
        self._client, self._endpoint = client, endpoint

    def query_range(self, query: str, start: int, end: int, step: int) -> list[Series]:
        """Samples at the multiples of `step` from `start` to `end`, both included. All are in microseconds."""
        steps = range(-(-start // step) * step, end + 1, step)
        if not steps:
            return []
        refuse_too_many_rows(len(steps))
        # A short first request finds how many series there are, which sizes the others or shows them to be too many.
        latest, earlier = self._chunk(query, steps[-_PROBE_STEPS:]), steps[:-_PROBE_STEPS]
        at_once = sum(len(series.times) for series in latest) / min(len(steps), _PROBE_STEPS)
        refuse_too_many_rows(at_once * len(steps))
        size = int(np.clip(_SAMPLES_A_REQUEST / at_once, _PROBE_STEPS, _MOST_STEPS)) if at_once else 1440
        chunks = [earlier[first : first + size] for first in range(0, len(earlier), size)]
        parts, samples = defaultdict(list), 0
        pool = ThreadPoolExecutor(_CONCURRENT_REQUESTS)
        try:
            for found in pool.map(lambda chunk: self._chunk(query, chunk), chunks):
                for series in found:
                    parts[frozenset(series.labels.items())].append(series)
                    samples += len(series.times)
                refuse_too_many_series(len(parts))
                refuse_too_many_rows(samples)
        finally:
            pool.shutdown(cancel_futures=True)
        for series in latest:
            parts[frozenset(series.labels.items())].append(series)
        return [_end_to_end(parts.pop(labels)) for labels in list(parts)]

    @retry(
        retry=retry_if_exception_type(_Passing),
        stop=stop_after_attempt(4),
        wait=wait_exponential(0.5) + wait_random(0, 0.25),
        reraise=True,
    )
    def _chunk(self, query: str, steps: range) -> list[Series]:
        times = {"start": steps[0], "end": steps[-1], "step": steps.step}
        form = {key: f"{count / 1e6:.3f}".removesuffix(".000") for key, count in times.items()}
        status, content = self._post({**_WHOLE_ANSWERS, **self._endpoint.params, **form, "query": query})
        reply = decode(content)
        said = f"{self._endpoint.url} answered HTTP {status}"
        detail = (reply.error if reply else content[:2000].decode(errors="replace")).strip()[:300]
        if status in _PASSING_STATUSES:
            raise _Passing(f"{said}: {detail}")
        if status in (401, 403):
            raise BadTelemetry(f"{said}; check the credentials, and `tenant` for Mimir", field="source")
        if reply is None and status in (400, 422):
            raise BadTelemetry(f"{said}: {detail}; check the query, and the URL's scheme")
        if reply is None:
            raise BadTelemetry(
                f"{said}, which is not a reply of the Prometheus API; give its final address, with any path prefix",
                field="source.url",
            )
        return series_in(reply)

    def _post(self, form: Mapping[str, str]) -> tuple[int, bytearray]:
        url, content = self._endpoint.url, bytearray()
        try:
            with self._client.stream("POST", f"{url}/api/v1/query_range", data=form, headers=self._token()) as response:
                for piece in response.iter_bytes():
                    content += piece
                    refuse_large_reply(len(content))
        except httpx.LocalProtocolError:
            # Its message quotes the header.
            raise BadTelemetry(
                "a header or token has a character that HTTP forbids; retype it", field="source"
            ) from None
        except httpx.RequestError as error:
            if "SSL" in str(error) and "EOF" not in str(error):
                fix = "check `ca_file`, `cert_file` and `key_file`"
                raise BadTelemetry(f"no trusted connection to {url}: {error}; {fix}", field="source.tls") from None
            raise _Passing(f"no answer from {url}: {error or type(error).__name__}") from None
        if not response.is_success and (credential := response.request.headers.get("Authorization", "").split()):
            # A proxy may quote it, and a message that is cut short could no longer be searched for it.
            content = content.replace(credential[-1].encode(), b"***")
        return response.status_code, content

    def _token(self) -> dict[bytes, bytes]:
        """Read for each request, since Kubernetes rotates it."""
        if not (file := self._endpoint.token_file):
            return {}
        try:
            return {b"Authorization": b"Bearer " + file.read_bytes().strip()}
        except OSError as error:
            raise BadTelemetry(f"{file}: {error.strerror}; check the path", field="source.token_file") from None


@contextmanager
def connect(endpoint: Endpoint) -> Iterator[Prometheus]:
    try:
        trust = ssl.create_default_context(cafile=endpoint.ca_file) if endpoint.url.startswith("https") else None
        if trust and endpoint.cert_file:
            trust.load_cert_chain(endpoint.cert_file, endpoint.key_file, password="")
    except OSError as error:
        raise BadTelemetry(f"cannot load a file: {error}; each must be PEM, unencrypted", field="source.tls") from None
    with httpx.Client(
        # Plain HTTP has no use for the system's certificates, which are slow to load.
        verify=trust or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        headers=[(name.encode(), value.strip().encode()) for name, value in endpoint.headers.items()],
        auth=endpoint.basic,
        timeout=httpx.Timeout(endpoint.timeout, connect=min(10, endpoint.timeout)),
    ) as client:
        yield Prometheus(client, endpoint)


def _end_to_end(parts: list[Series]) -> Series:
    times, values = np.concatenate([part.times for part in parts]), np.concatenate([part.values for part in parts])
    return Series(parts[0].labels, times, values)
