"""A source's address and credentials, from the study, the environment and a connection."""

import base64
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote

from pydantic import ValidationError

from action_shapley.study.schema import Study
from action_shapley.study.secret import MASK, reveal, reveal_url
from action_shapley.study.source import PrometheusSource, SqlSource, Tls
from telemetry.errors import BadTelemetry, SourceUnavailable

_SHORTEST_SECRET = 4


def connection_environment(conn_id: str, **keys: Any) -> dict[str, str]:
    """The variable that supplies `conn_id` to a run. `keys` are a source's: url, username, token and so on."""
    return {_variable(conn_id): json.dumps({key: value for key, value in keys.items() if value})}


@dataclass(frozen=True, repr=False)
class Access:
    url: str
    """Without the user, the password and the query string."""
    username: str | None
    password: str | None
    params: Mapping[str, str]
    headers: Mapping[str, str] = field(default_factory=dict)
    token_file: str | None = None
    tls: Tls = field(default_factory=Tls)

    @property
    def identity(self) -> list[object]:
        """What decides which data is seen, apart from the account. A rotated secret must not start a new history."""
        tenant = [value for name, value in self.headers.items() if name.lower() == "x-scope-orgid"]
        params = {
            name: value for name, value in self.params.items() if not re.search("(?i)pass|token|key|secret", name)
        }
        return [self.url, tenant, params]

    @contextmanager
    def kept_secret(self) -> Iterator[None]:
        """A server or a driver may quote what it was sent."""
        try:
            yield
        except (BadTelemetry, SourceUnavailable) as error:
            basic = base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
            sent = [self.password or self.username or "", basic, *self.params.values(), *self.headers.values()]
            message = str(error)
            for secret in sorted({word for text in sent for word in (text, *text.split()[-1:])}, key=len, reverse=True):
                message = message.replace(secret, MASK) if len(secret) >= _SHORTEST_SECRET else message
            error.args = (message,)
            raise error from None


def access_to(study: Study, source: PrometheusSource | SqlSource) -> Access:
    source = _with_connection(study, source)
    try:
        url = reveal_url(source.url or "").strip()
        username, password = (reveal(secret) if secret else None for secret in (source.username, source.password))
        parts = re.fullmatch(r"([\w+]+://)(?:([^:]*)(?::(.*))?@)?([^?]*)(?:\?(.*))?", url)
        if not parts:
            example = (
                "postgresql://db.example.com/metrics" if source.kind == "sql" else "https://prometheus.example.com"
            )
            raise study.bad("source.url", f"is not a URL; write one such as {example}")
        scheme, user, secret, place, query = parts.groups("")
        login = username or unquote(user) or None, password or unquote(secret) or None
        if isinstance(source, SqlSource):
            return Access(scheme + place, *login, dict(parse_qsl(query)))
        headers = {name: reveal(value) for name, value in source.headers.items()}
        headers |= {"X-Scope-OrgID": source.tenant} if source.tenant else {}
        headers |= {"Authorization": f"Bearer {reveal(source.token).strip()}"} if source.token else {}
    except KeyError as error:
        raise study.bad("source", f"the environment variable {error.args[0]} is not set; set it") from None
    base = re.sub(r"(/api/v1(/query(_range)?)?)?/*$", "", scheme.lower() + place)
    return Access(base, *login, dict(parse_qsl(query)), headers, source.token_file, source.tls)


def _with_connection(study: Study, source: PrometheusSource | SqlSource) -> PrometheusSource | SqlSource:
    if not source.conn_id:
        return source
    variable = _variable(source.conn_id)
    if variable not in os.environ:
        if source.url:
            return source
        raise study.bad(
            "source.conn_id", f"only Airflow knows this connection; outside it, add `url` or set {variable}"
        )
    try:
        supplied = json.loads(os.environ[variable])
        given = {key: getattr(source, key) for key in source.model_fields_set}
        if isinstance(source, PrometheusSource):
            supplied["headers"] = source.headers | supplied.get("headers", {})
        return type(source).model_validate(given | supplied)
    except (ValidationError, ValueError, TypeError, AttributeError):
        raise study.bad("source.conn_id", f"{variable} must be JSON with keys of the source, such as `url`") from None


def _variable(conn_id: str) -> str:
    return "ACTION_SHAPLEY_CONN_" + re.sub(r"\W", "_", conn_id, flags=re.ASCII).upper()
