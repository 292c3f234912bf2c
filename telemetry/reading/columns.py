"""Which columns a study wants, and where they are in a header."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache

from telemetry.errors import BadTelemetry
from telemetry.table import TIME

_HOSTS = ("host", "hostname", "host_name", "instance", "node", "pod", "server", "vm")
_SERIES_NAMES = ("series", "metric", "__name__", "name", "signal", "variable", "field", "_field")
_VALUES = ("value", "_value")
_TIMES = ("time", "timestamp", "_time", "datetime", "date_time", "ts", "date")


@dataclass(frozen=True)
class Wanted:
    signals: Sequence[str]
    labels: Sequence[str] = ()
    time: str | None = None
    """The column of timestamps."""
    carried: Sequence[str] = ()
    """Signals that are logged only when they change."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The source's name for a signal or label, where it is not the study's."""
    optional: Sequence[str] = ()
    """Labels that may be absent."""
    any_time: bool = False
    """Without `time`, take timestamps from a column with a usual name, if there is one."""

    @property
    def pure_labels(self) -> list[str]:
        return [name for name in self.labels if name not in self.signals]

    def written(self, name: str) -> str:
        return (self.time or name) if name == TIME else self.renamed.get(name, name)


@dataclass(frozen=True)
class Layout:
    """Positions in a header."""

    named: dict[str, int]
    hosts: list[int]
    long: tuple[int, int] | None = None
    """The signal's name and its value, where a row holds one sample."""

    @property
    def used(self) -> list[int]:
        return sorted({*self.named.values(), *self.hosts, *(self.long or ())})


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A name without the differences that people do not mean: case, stray spaces, and spaces for underscores."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip("\ufeff\"' \t\r\n\0#").casefold())


def positions(header: Sequence[str], name: str) -> list[int]:
    exact = [index for index, written in enumerate(header) if written == name]
    return exact or [index for index, written in enumerate(header) if plain(written) == plain(name)]


def likeness(header: Sequence[str], wanted: Wanted) -> int:
    """How many of the wanted names a line holds."""
    names = [wanted.written(name) for name in (*wanted.signals, *wanted.labels, TIME)]
    return len({plain(cell) for cell in header} & {plain(name) for name in (*names, *_VALUES)})


def find_layout(header: Sequence[str], wanted: Wanted) -> Layout:
    absent = [name for name in wanted.signals if not positions(header, wanted.written(name))]
    is_long = len(absent) > len(wanted.signals) / 2 or len(header) == 3
    long = long_form(header) if absent and is_long else None
    skipped = [name for name in wanted.optional if not positions(header, name)] + (absent if long else [])
    names = [name for name in (*wanted.signals, *wanted.labels) if name not in skipped]
    named = {name: _only_position(header, name, wanted) for name in names + [TIME] * bool(wanted.time)}
    if not wanted.time and (long or wanted.any_time) and (time := usual_time(header)) is not None:
        named[TIME] = time
    if long and TIME not in named:
        raise BadTelemetry("has one sample a row, which needs timestamps; name their column", column=TIME)
    signals = {named.get(name) for name in wanted.signals}
    hosts = [index for name in _HOSTS for index in positions(header, name) if index not in signals]
    return Layout(named, hosts, long)


def usual_time(header: Sequence[str]) -> int | None:
    return _first(header, _TIMES)


def long_form(header: Sequence[str]) -> tuple[int, int] | None:
    series, value = _first(header, _SERIES_NAMES), _first(header, _VALUES)
    return None if series is None or value is None else (series, value)


def not_found(name: str, wanted: Wanted, present: Sequence[str], kind: str = "column") -> BadTelemetry:
    by_plain = {plain(each): each for each in present if each.strip()}
    written, taken = wanted.written(name), {plain(wanted.written(each)) for each in wanted.signals}
    close = get_close_matches(plain(written), sorted(by_plain.keys() - taken), n=1)
    listed = ", ".join(_shown(each) for each in list(by_plain.values())[:30]) or "none"
    fix = f"did you mean `{_shown(by_plain[close[0]])}`? It has" if close else "choose from what it has"
    return BadTelemetry(f"has no {kind} `{written}`; {fix}: {listed}", column=name)


def _shown(name: str) -> str:
    name = name.strip()[:80]
    return name if name.isprintable() else repr(name)


def _first(header: Sequence[str], names: Sequence[str]) -> int | None:
    return next((found[0] for name in names if (found := positions(header, name))), None)


def _only_position(header: Sequence[str], name: str, wanted: Wanted) -> int:
    found = positions(header, wanted.written(name))
    if not found:
        raise not_found(name, wanted, header)
    if len(found) > 1:
        raise BadTelemetry(f"has {len(found)} columns named `{wanted.written(name)}`; rename all but one", column=name)
    return found[0]
