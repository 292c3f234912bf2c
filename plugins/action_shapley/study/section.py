"""What every section of a study file shares: forgiving spelling, strict fields, durations."""

import re
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from typing import Annotated, Any, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    WithJsonSchema,
    model_validator,
)

_UNIT_SECONDS = {
    name: seconds
    for seconds, names in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
        31536000: "y year years",
    }.items()
    for name in names.split()
}
_PART = r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*"
_LONGEST = timedelta(days=36500)
_ISO_DURATION = TypeAdapter(timedelta)


def parse_duration(value: Any) -> Any:
    """Reads `90s`, `1h30m` or `2 days`, and ISO 8601, in which a study is saved."""
    if isinstance(value, timedelta):
        return value
    written = str(value).strip()[:80]
    seconds = _iso_seconds(written) if written.startswith("P") else _seconds(written)
    if seconds is None:
        raise ValueError(f"{written!r} is not a duration; write it with a unit, such as 90s, 15m, 1h or 30d")
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"{written!r} is more than a hundred years; give a shorter duration")
    return timedelta(seconds=seconds)


def _seconds(written: str) -> float | None:
    if re.fullmatch(r"\d+\s*M", written):
        raise ValueError(f"{written!r} may mean minutes or months; write minutes as 15m, and months in days, as 90d")
    parts = re.findall(_PART, written.lower())
    if not re.fullmatch(f"(?:{_PART})+", written.lower()) or any(unit not in _UNIT_SECONDS for _, unit in parts):
        return None
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)


def _iso_seconds(written: str) -> float | None:
    try:
        return _ISO_DURATION.validate_python(written).total_seconds()
    except ValueError:
        return None


def parse_moment(value: Any) -> datetime:
    """ISO 8601 or epoch time. Day-first and month-first dates look alike, so neither is read."""
    if isinstance(value, datetime):
        return value
    written = re.sub(r"\s*(UTC|GMT|Z)$", "Z", str(value).strip().upper()[:80])
    try:
        if re.fullmatch(r"\d{10}(\.\d+|\d{3})?", written):
            return datetime.fromtimestamp(float(written) / (1000 if float(written) > 1e10 else 1), UTC)
        moment = datetime.fromisoformat(re.sub(r"^(\d{4})/(\d\d)/", r"\1-\2-", written))
    except ValueError:
        moment = None
    if not moment or not 1900 < moment.year < 2200:
        raise ValueError(f"{written!r} is not a time; write it as 2026-03-02T10:00Z, with the year first")
    return moment


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


Duration = Annotated[timedelta, BeforeValidator(parse_duration), WithJsonSchema({"type": "string"})]
Moment = Annotated[datetime, BeforeValidator(parse_moment), AfterValidator(_in_utc), WithJsonSchema({"type": "string"})]
AnyCase = BeforeValidator(_lower)
OneOrMany = BeforeValidator(_listed)


def plain_key(written: Any) -> str:
    return re.sub("[- ]", "_", str(written).strip().lower())


def _fix_for_key(key: str, value: Any, known: list[str]) -> str:
    if re.match(r"\w+[:=]", key):
        return "put a colon and a space between a key and its value"
    if value is None and key[:1].isdigit():
        return "inside braces a comma starts a new key, so write numbers as 6.5 or 1000"
    close = get_close_matches(key, known, n=1)
    return f"did you mean `{close[0]}`?" if close else f"the keys here are {', '.join(known)}"


def _takes_bool(annotation: Any) -> bool:
    return annotation in (bool, Any, False, True) or any(_takes_bool(part) for part in get_args(annotation))


class Section(BaseModel):
    """Keys match in any letter case, an empty key means its default, and an unknown key is an error."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        populate_by_name=True,
        serialize_by_alias=True,
        hide_input_in_errors=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        keys: dict[str, Any] = {}
        for written, value in given.items():
            key = plain_key(written)
            if key not in known and key not in cls.model_fields:
                raise ValueError(f"`{str(written)[:80]}` is not a known key; {_fix_for_key(key[:80], value, known)}")
            if (
                isinstance(value, bool)
                and key in cls.model_fields
                and not _takes_bool(cls.model_fields[key].annotation)
            ):
                raise ValueError(f"`{key}` is not a switch; give it a value, or leave it out")
            if key in keys:
                raise ValueError(f"`{key}` is given twice; keep one")
            keys[key] = value
        return {key: value for key, value in keys.items() if value is not None}
