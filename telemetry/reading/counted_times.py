"""Times that are written as numbers."""

import re

import numpy as np
import pandas as pd

from telemetry.errors import BadTelemetry
from telemetry.reading.units import scale_of, seconds_in
from telemetry.table import TIME

_DIGITS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_SPREADSHEET_DAYS = (36526, 73051)
"""The years 2000 to 2099, as a spreadsheet counts them."""
_SPREADSHEET_1970 = 25569
_UNIX_SECONDS = (946_684_800, 4_102_444_800)
"""The same years."""


def from_numbers(numbers: np.ndarray, name: str) -> pd.DatetimeIndex:
    """Digits such as 20260302 and a spreadsheet's days, which state no zone; or Unix time, or time from the start."""
    known = numbers[np.isfinite(numbers)]
    some = np.sort(known[:: len(known) // 1000 + 1])
    usual = some[len(some) // 2] if len(some) else 0
    digits = f"{usual:.0f}"
    if digits.startswith("20") and len(digits) in _DIGITS and _are_dates(some, _DIGITS[len(digits)]):
        codes, distinct = pd.factorize(numbers)
        return _as_dates(distinct, _DIGITS[len(digits)]).take(codes, fill_value=pd.NaT)
    if _are_spreadsheet_days(known, name):
        return _from_microseconds(np.round((numbers - _SPREADSHEET_1970) * 86400) * 1e6)
    unit = seconds_in(name)
    if usual < _UNIX_SECONDS[0] or (unit < 1 and usual * unit < _UNIX_SECONDS[0] and not _is_unix(known.min())):
        return _from_microseconds(numbers * (unit * 1e6)).tz_localize("UTC")
    if not _is_unix(usual) or (len(digits) == 10 and digits > "21" and _are_dates(some, "%y%m%d%H%M")):
        raise BadTelemetry(
            f"holds times such as {digits}, which are neither Unix time nor dates with a year of four digits; "
            "write times as 2026-03-02 10:00:00",
            column=TIME,
        )
    return _from_microseconds(_unix_microseconds(numbers, known)).tz_localize("UTC")


def _as_dates(numbers: np.ndarray, form: str) -> pd.DatetimeIndex:
    return pd.to_datetime(np.char.mod("%.15g", numbers), format=form, errors="coerce")


def _are_dates(numbers: np.ndarray, form: str) -> bool:
    return bool(_as_dates(numbers, form).notna().mean() > 0.9)


def _are_spreadsheet_days(known: np.ndarray, name: str) -> bool:
    """Seconds from the start can have the same size, but not these steps."""
    if not len(known) or not _SPREADSHEET_DAYS[0] <= known.min() <= known.max() < _SPREADSHEET_DAYS[1]:
        return False
    words = re.findall(r"[^\W_]+", name.lower()) or [""]
    if scale_of(words[-1])[0] == "s":
        return False
    step = np.median(np.diff(np.unique(known), append=known.max()))
    whole_hours = np.allclose(24 * known, np.round(24 * known), rtol=0, atol=0.01)
    return bool(step < 0.05 or (step < 1 and whole_hours) or "date" in words)


def _per_second(number: float) -> int:
    return next((10**digits for digits in (0, 3, 6) if number < 1e11 * 10**digits), 10**9)


def _is_unix(number: float) -> bool:
    return _UNIX_SECONDS[0] <= number / _per_second(number) < _UNIX_SECONDS[1]


def _unix_microseconds(numbers: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Joined exports may differ in their unit, and a clock that was not set yet writes 0."""
    if known.min() > _UNIX_SECONDS[0] / 10 and _per_second(known.min()) == _per_second(known.max()):
        return numbers * (1e6 / _per_second(known.max()))
    sizes = np.searchsorted([_UNIX_SECONDS[0] / 10, 1e11, 1e14, 1e17], numbers)
    return numbers * np.array([np.nan, 1e6, 1e3, 1, 1e-3])[sizes]


def _from_microseconds(count: np.ndarray) -> pd.DatetimeIndex:
    whole = np.where(np.abs(count) < 9e15, np.round(count), pd.NaT.value).astype(np.int64)
    return pd.DatetimeIndex(whole.view("M8[us]"))
