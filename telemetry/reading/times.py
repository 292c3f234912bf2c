"""Reads timestamps into UTC. The machine's own time zone plays no part."""

import warnings
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from telemetry.errors import BadTelemetry
from telemetry.reading.counted_times import from_numbers
from telemetry.reading.spelling import Spelling
from telemetry.table import TIME

_DAY_AND_MONTH = r"^(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?(\d{4}|\d\d)\b,?"
_HAS_OFFSET = r":\d\d(?:[.,]\d+)?\s*(?:[AaPp][Mm]\s*)?(?:[Zz]|UTC|GMT|[-+]\d\d)|T\d{4,6}[Z+-]"
_ROUNDED = r"^\s*\d([.,]\d{1,6})?[Ee]\+?\d+\s*$"
_CLOCK = r"\d\d?:\d\d[\d:.]*(?: ?[AaPp][Mm])?"
_RESPELLED = (
    # Kibana's "@", and Apache's colon after the year.
    (" @ ", " "),
    (r"(/\d{4}):", r"\1 "),
    # The zone's name after the offset, as Go, JavaScript and Java write it.
    (r"([-+]\d\d:?\d\d)(?: [A-Z]{3,4}| \(.*\)|\[.*\])$", r"\1"),
    # The date must come first, or its day and month would not be looked at.
    (r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*[.,]? +", ""),
    (rf"^({_CLOCK}),? (\d+[/.-]\d+[/.-]\d+)", r"\2 \1"),
    # A time of day as in a file's name. Its dashes would be taken for an offset.
    (r"^(\d+[/.-]\d+[/.-]\d+)[ T_](\d\d?)[-.](\d\d)[-.](\d\d)", r"\1 \2:\3:\4"),
    (r"^(\d+[/.-]\d+[/.-]\d+)[ T_](\d\d?)[-.](\d\d)$", r"\1 \2:\3"),
    (r"^(\d{8})_(\d{4})", r"\1T\2"),
)
_MONTH_AND_YEAR = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d{4}|\d-[A-Za-z]{3}-\d\d"


def read_times(cells: pa.ChunkedArray, spelling: Spelling, name: str) -> pd.DatetimeIndex:
    if pa.types.is_duration(cells.type):
        return _in_utc(from_numbers(cells.to_pandas().dt.total_seconds().to_numpy(), ""), spelling)
    if pa.types.is_temporal(cells.type) and not pa.types.is_time(cells.type):
        # Arrow marks times as UTC without copying them.
        zone = "UTC" if getattr(cells.type, "tz", None) or spelling.timezone == "UTC" else None
        return _in_utc(pd.DatetimeIndex(cells.cast(pa.timestamp("us", zone), safe=False).to_pandas()), spelling)
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return _in_utc(from_numbers(cells.cast(pa.float64(), safe=False).to_numpy(), name), spelling)
    cells = cells.cast(pa.string())
    if len(rounded := cells[:20].filter(pc.match_substring_regex(cells[:20], _ROUNDED))) > 10:
        raise BadTelemetry(
            f"holds times such as {rounded[0]}, whose last digits a spreadsheet has dropped; "
            "format that column as whole numbers, and save it again",
            column=TIME,
        )
    for form in (pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            # A cast is slow to fail on many rows.
            cells[:100].cast(form)
            return read_times(cells.cast(form), spelling, name)
    codes, distinct = pd.factorize(cells.to_pandas())
    return _from_text(pd.Series(distinct, dtype="str"), spelling, name).take(codes, fill_value=pd.NaT)


def _from_text(text: pd.Series, spelling: Spelling, name: str) -> pd.DatetimeIndex:
    written = text = text.str.replace("[\u00a0\u202f]", " ", regex=True).str.strip(" \t'\"=")
    text = text.mask(text.str.lower().isin(spelling.blanks))
    if (text.str.fullmatch(r"-?\d+([.,]\d+)?") | text.isna()).all():
        return _in_utc(from_numbers(text.str.replace(",", ".").astype(float).to_numpy(), name), spelling)
    for pattern, replacement in _RESPELLED:
        text = text.str.replace(pattern, replacement, regex=True)
    dated = _year_first(text, spelling.day_first).str.replace(r"\b(?:GMT|UTC)([-+])", r"\1", regex=True)
    dated = dated.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    # pandas would guess the order of any other date, and the year or the day where there is none.
    worded = dated[~dated.str.match(r"\d{4}")].str.replace(_CLOCK, "", regex=True)
    dated[worded.index[~worded.str.contains(_MONTH_AND_YEAR)]] = None
    times = pd.Series(pd.NaT, text.index, "datetime64[us, UTC]")
    with warnings.catch_warnings(action="ignore"):
        # From the quickest reader to the most forgiving.
        for form in ("ISO8601", None, "mixed"):
            left = dated[times.isna()].dropna()
            times[left.index] = pd.to_datetime(left, format=form, utc=True, errors="coerce").dt.as_unit("us")
    if (unread := times.isna() & text.notna()).any():
        raise BadTelemetry(
            f"holds the time {written[unread.idxmax()][:40]!r}, which is not a date and time that can be read; "
            "write times as 2026-03-02 10:00:00, with an offset such as +02:00 if they need one",
            column=TIME,
        )
    local = ~text.str.contains(_HAS_OFFSET)
    times[local] = _in_utc(pd.DatetimeIndex(times[local]).tz_localize(None), spelling)
    return pd.DatetimeIndex(times)


def _year_first(text: pd.Series, day_first: bool | None) -> pd.Series:
    dates = text.str.replace(r"(\d[/.-]\d{2,4})[ ,T].*", r"\1", regex=True).drop_duplicates()
    parts = dates.str.extract(_DAY_AND_MONTH).dropna().astype(int)
    if day_first is None:
        if parts[2].max() <= 31 and parts[2].nunique() > parts[0].nunique():
            raise BadTelemetry(
                f"in the date {dates[parts.index[0]]}, the year may come first; write years with four digits",
                column=TIME,
            )
        day_first, month_first = bool((parts[0] > 12).any()), bool((parts[1] > 12).any())
        if day_first == month_first and (swappable := parts[0] != parts[1]).any():
            raise BadTelemetry(
                f"in the date {dates[swappable.idxmax()]}, the day and the month could be swapped; "
                "say which comes first with `day_first: true` or `day_first: false`",
                field="source.day_first",
            )
    text = text.str.replace(_DAY_AND_MONTH, r"\3-\2-\1" if day_first else r"\3-\1-\2", regex=True)
    return text.str.replace(r"^(\d\d-\d)", r"20\1", regex=True)


def _in_utc(times: pd.DatetimeIndex, spelling: Spelling) -> pd.DatetimeIndex:
    """The hour that daylight saving repeats cannot be placed, so its rows count as missing."""
    if times.tz is None:
        times = times.tz_localize(spelling.timezone, ambiguous="NaT", nonexistent="NaT")
    times = times.tz_convert("UTC") if times.unit == "us" else times.tz_convert("UTC").as_unit("us")
    placeable = (times >= pd.Timestamp("1900", tz="UTC")) & (times < pd.Timestamp("2200", tz="UTC"))
    return times if placeable.all() else times.where(placeable)
