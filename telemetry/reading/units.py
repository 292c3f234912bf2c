"""Units, as dashboards export them: 900 b/s in one row and 1.20 kb/s in the next."""

import re
from collections.abc import Collection

from telemetry.errors import BadTelemetry

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0, "sec": 1.0, "seconds": 1.0}
_SECONDS |= {"min": 60.0, "mins": 60.0, "minutes": 60.0, "h": 3600.0, "hour": 3600.0, "hours": 3600.0}
_PREFIXES = {"": 1.0, "m": 1e-3, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_PREFIXES |= {"Ki": 2.0**10, "Mi": 2.0**20, "Gi": 2.0**30, "Ti": 2.0**40, "Mil": 1e6, "Bil": 1e9}
_BASES = "b|B|b/s|B/s|bps|Bps|W|Wh|V|A|Hz|Pa|p/s|c/s|io/s|ops/s|req/s|rd/s|wr/s|rps|"
_PREFIXED = re.compile(f"({'|'.join(_PREFIXES)}) ?({_BASES})")


def scale_of(unit: str) -> tuple[str, float]:
    """The base unit, and how many of it make one `unit`."""
    if unit in _SECONDS:
        return "s", _SECONDS[unit]
    prefixed = _PREFIXED.fullmatch(unit)
    return (prefixed[2], _PREFIXES[prefixed[1]]) if prefixed else (unit, 1.0)


def seconds_in(name: str) -> float:
    """Of the unit that a column's name ends with, as in `elapsed_ms`. Without one, a second."""
    return _SECONDS.get(_ending(name), 1.0)


def common_scale(name: str, units: Collection[str]) -> float:
    """The scale to read a column in: the one that its name ends with, or its only one, or else its base unit."""
    scales = {scale_of(unit) for unit in units}
    bases = {base for base, _ in scales} - {""}
    listed = ", ".join(f"`{unit}`" if unit else "none" for unit in sorted(units))
    if len(bases) > 1:
        raise BadTelemetry(f"`{name}` mixes units ({listed}); export it in one unit, or unformatted", column=name)
    base = next(iter(bases), "")
    spellings = _SECONDS if base == "s" else {prefix + base: scale for prefix, scale in _PREFIXES.items() if base}
    stated = [scale for unit, scale in spellings.items() if unit.lower() == _ending(name)]
    sizes = {scale for _, scale in scales}
    if stated and ("" not in units or sizes == {1.0} == {stated[-1]}):
        return next((scale for scale in stated if scale in sizes), stated[-1])
    if len(sizes) == 1:
        return sizes.pop()
    if base == "s" or (base and "" in units):
        raise BadTelemetry(
            f"`{name}` mixes units ({listed}); give every value one, and end the name with the unit to read it in, "
            f"such as `{name}_{min(unit for unit in units if unit)}`",
            column=name,
        )
    return 1.0


def _ending(name: str) -> str:
    return re.split(r"[\W_]+", name.lower().strip(" )]"))[-1]
