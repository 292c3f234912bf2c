"""Where a study's telemetry comes from."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, field_validator, model_validator

from action_shapley.study.secret import Secret, Url
from action_shapley.study.section import AnyCase, Duration, Moment, OneOrMany, Section, parse_duration, plain_key

_KINDS = {"csv": "file", "parquet": "file", "files": "file", "postgres": "sql", "postgresql": "sql"}
_KINDS |= dict.fromkeys(("thanos", "mimir", "victoriametrics"), "prometheus")


def _known_zone(name: str) -> str:
    try:
        return "UTC" if name.upper() == "UTC" else ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone; write one such as Europe/Paris") from None


Zone = Annotated[str, AfterValidator(_known_zone)]


class ConfigurationFile(Section):
    path: Url = Field(repr=False)
    """The file or files of one configuration."""
    knobs: dict[str, float]
    """The knobs' values throughout them."""


class FileSource(Section):
    kind: Literal["file"] = "file"
    path: Url | None = Field(None, repr=False)
    """CSV, Parquet or Prometheus JSON: a path from this file's folder, a glob, or an fsspec URL."""
    files: tuple[ConfigurationFile, ...] = Field((), max_length=1000)
    """Instead of `path`, where the knobs are not in the data: one file a configuration."""
    time: str | None = None
    """The column of timestamps. Leave it out when the rows are simply in order."""
    columns: dict[str, str] = Field({})
    """For a signal or label, its name in the files, where that differs."""
    timezone: Zone = "UTC"
    """The zone of times that state no offset."""
    day_first: bool | None = None
    """Whether 02/03/2026 is 2 March. Needed only when no date shows it."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only when no number shows it."""
    missing: Annotated[tuple[str, ...], OneOrMany] = ()
    """Further words that mean no value, such as ERR."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.path is None and not self.files:
            raise ValueError("`path` is required; add it, or list `files` with the knobs of each")
        if self.path is not None and self.files:
            raise ValueError("give either `path` or `files`, not both")
        return self


class _Server(Section):
    url: Url | None = Field(None, repr=False)
    """The server's address. `${NAME}` is read from the environment, here and in every credential."""
    conn_id: str | None = None
    """An Airflow connection that gives the address and the credentials."""
    username: Secret | None = None
    """The user to log in as."""
    password: Secret | None = None
    """That user's password, best given as `${NAME}`."""
    lookback: Duration = Field(timedelta(days=30), gt=timedelta(0))
    """How far back a run looks. With the store, this may be further than the server remembers."""
    end: Moment | None = None
    """Where the period ends. By default, at the time of the run."""
    store: bool = True
    """Keep what was pulled under the home, and fetch only what is new."""
    retention: Duration = timedelta(days=400)
    """How long the store keeps rows; never less than `lookback`."""
    late: Duration = timedelta(hours=3)
    """How long a sample may take to arrive. The next pull reads this much again."""
    timeout: Duration = Field(timedelta(minutes=2), gt=timedelta(0))
    """How long to wait for one answer."""

    @model_validator(mode="after")
    def _has_address(self) -> Self:
        if not (self.url or self.conn_id):
            raise ValueError("give the server's `url`, or an Airflow `conn_id`")
        return self


class Tls(Section):
    ca_file: str | None = None
    """The authority that signed the server's certificate. By default, those that the system trusts."""
    cert_file: str | None = None
    """A client certificate."""
    key_file: str | None = None
    """Its key, unless `cert_file` holds that too."""


class Gauge(Section):
    gauge: str
    """A series selector, such as `crah_setpoint{hall="a"}`."""
    scale: float = 1
    """What to multiply its readings by."""
    offset: float = 0
    """What to add after that."""


class Preset(Section):
    name: Annotated[Literal["vm", "kubernetes", "kubernetes-hpa", "cooling"], AnyCase]
    """The fleet whose usual signals need no query."""
    match: dict[str, str] = Field({})
    """Labels that every series must have. A value that starts with `~` is a regular expression."""
    workload: str | None = None
    """Kubernetes: the Deployment or StatefulSet, likewise. By default, all of them."""
    container: str | None = None
    """Kubernetes: the container, likewise. By default, all of a pod's together."""
    histogram: str = Field("http_request_duration_seconds", pattern=r"^[a-zA-Z_:][\w:]*$")
    """Kubernetes: the latency histogram, in seconds unless its name ends in `milliseconds`."""
    status_label: str = Field("code", pattern=r"^[a-zA-Z_]\w*$")
    """Kubernetes: the histogram's label that holds the HTTP status."""

    @field_validator("match")
    @classmethod
    def _label_names(cls, match: dict[str, str]) -> dict[str, str]:
        if wrong := [name for name in match if not re.fullmatch(r"[a-zA-Z_]\w*", name, re.ASCII)]:
            raise ValueError(f"{wrong[0]!r} is not a label's name; write label: value")
        return match


def _named(preset: Any) -> Any:
    return {"name": preset} if isinstance(preset, str) else preset


def _seconds_or_duration(value: Any) -> Any:
    return parse_duration(f"{value}s" if re.fullmatch(r"\d+(\.\d+)?", str(value).strip()) else value)


Step = Annotated[timedelta, BeforeValidator(_seconds_or_duration), WithJsonSchema({"type": ["string", "number"]})]


class PrometheusSource(_Server):
    kind: Literal["prometheus"]
    queries: dict[str, str | Gauge] = Field({})
    """For each signal, its PromQL, or a `gauge` with a `scale` and an `offset`. These win over the preset's."""
    preset: Annotated[Preset | None, BeforeValidator(_named)] = None
    """Ready queries for a fleet: its name alone, or with the keys below."""
    step: Step = Field(timedelta(minutes=1), ge=timedelta(milliseconds=1))
    """The time between rows. A bare number is seconds, as in Prometheus's API."""
    scrape_interval: Duration = Field(timedelta(seconds=30), ge=timedelta(milliseconds=1))
    """How often the targets are scraped, which sizes the presets' rates and `$__rate_interval`."""
    join: Annotated[tuple[str, ...] | None, OneOrMany] = None
    """The labels that tell plants apart. By default, all of the metric's."""
    replica_labels: Annotated[tuple[str, ...] | None, OneOrMany] = None
    """The labels that tell HA replicas apart. Default: `prometheus_replica`, `__replica__`, and `replica` if alike."""
    token: Secret | None = None
    """A bearer token, best given as `${NAME}`."""
    token_file: str | None = None
    """A file that holds the bearer token."""
    tenant: str | None = None
    """Mimir's and Cortex's X-Scope-OrgID."""
    headers: dict[str, Secret] = Field({})
    """Further headers for every request."""
    tls: Tls = Tls()
    """Certificates. The server's is always checked."""


class SqlSource(_Server):
    kind: Literal["sql"]
    query: str
    """One PostgreSQL SELECT, which gets the period as `:start` and `:end`."""
    time: str
    """The column of timestamps."""
    timezone: Zone = "UTC"
    """The zone of a `timestamp without time zone`."""


class SimulatedFault(Section):
    kind: Annotated[Literal["biased", "stale", "mislabelled"], AnyCase]
    """What is wrong with the data set."""
    dataset: int = Field(ge=0)
    """Which of the plant's configurations it strikes, from 0."""
    size: float | None = None
    """How far off it reads, in spreads of the metric; negative reads low."""


class SimulatedSource(Section):
    kind: Literal["simulated"]
    plant: Annotated[str, AnyCase]
    """`vm`, `load_balancing`, `database`, `kubernetes` or `cooling`; or `vm_fleet`, `hpa_service` or `data_hall`."""
    seed: int = Field(0, ge=0)
    """Decides the noise and the order of the runs."""
    repeats: int | None = Field(None, ge=1, le=100)
    """How many runs each configuration's day is cut into."""
    faults: tuple[SimulatedFault, ...] = ()
    """Data sets to spoil."""


def _with_kind(source: Any) -> Any:
    if not isinstance(source, dict):
        return source
    written = next((key for key in source if plain_key(key) == "kind"), None)
    if written is None:
        return {"kind": "file", **source} if {"path", "files"} & set(map(plain_key, source)) else source
    kind = str(source[written]).strip().lower()
    return {key: value for key, value in source.items() if key != written} | {"kind": _KINDS.get(kind, kind)}


Source = Annotated[
    FileSource | PrometheusSource | SqlSource | SimulatedSource,
    Field(discriminator="kind"),
    BeforeValidator(_with_kind),
]
