"""The steps from raw rows to the tidy table. Rows are marked first and dropped last, so that a knob change
or a gap is seen even where the rows around it are unusable."""

from collections import Counter

import numpy as np
import pandas as pd

from telemetry.cleaning import sensors, splitting
from telemetry.cleaning.carrying import carry_forward
from telemetry.cleaning.jitter import steady_values
from telemetry.cleaning.ordering import GAP, canonical_order, changed, combined, find_plants
from telemetry.cleaning.rules import Rules
from telemetry.errors import BadTelemetry
from telemetry.table import DATASET, ORIGIN, SERIES, SETTLING, TIME, LeftOut, Telemetry

_CONFIGURATION, _PLANT, _GUESSED = "_configuration", "_plant", "_guessed"


class _Rows(dict[str, np.ndarray]):
    """Columns as arrays, with labels as codes and times as integers. Reordering copies one column at a time."""

    def __init__(self, raw: pd.DataFrame, rules: Rules) -> None:
        super().__init__({name: raw[name].to_numpy(np.float64, na_value=np.nan) for name in rules.signals})
        self.timed = TIME in raw
        self.removed: Counter[str] = Counter()
        self.labels: dict[str, pd.Index] = {}
        self[TIME] = pd.DatetimeIndex(raw[TIME]).as_unit("ns").asi8 if self.timed else np.arange(len(raw))
        for name in dict.fromkeys([*rules.labels, ORIGIN]):
            if name in raw and name not in self:
                label = raw[name].astype("category").cat.remove_unused_categories()
                label = label.cat.reorder_categories(label.cat.categories.sort_values())
                self[name], self.labels[name] = label.cat.codes.to_numpy(), label.cat.categories

    @property
    def count(self) -> int:
        return len(self[TIME])

    def take(self, which: np.ndarray) -> None:
        if which.all() if which.dtype == bool else len(which) == self.count and (which[1:] > which[:-1]).all():
            return
        for name in self:
            self[name] = self[name][which]

    def tally(self, reason: str, count: int | np.integer) -> None:
        self.removed += Counter({reason: int(count)})

    def drop(self, reason: str, unwanted: np.ndarray) -> None:
        self.tally(reason, unwanted.sum())
        self.take(~unwanted)


def tidy(raw: pd.DataFrame, rules: Rules, *, use_up: bool = False) -> Telemetry:
    """`raw` has the signals and labels of `rules`, and may have TIME and ORIGIN.

    With `use_up` it is emptied, so that memory holds each column once.
    """
    rows = _Rows(carry_forward(raw, rules) if rules.carry_forward else raw, rules)
    for name in list(raw) if use_up else ():
        del raw[name]
    for name in rules.signals:
        if rows.count and not np.isfinite(rows[name]).any():
            raise BadTelemetry(
                f"`{name}` has no value in any of the {rows.count:,} rows; check its sensor", column=name
            )
    _drop_unplaced(rows, rules)
    _put_in_order(rows, rules)
    rows[SETTLING] = _settling(rows, rules)
    usable = _usable(rows, rules)
    rows[DATASET], id_of = _split(rows, rules)
    sizes = np.bincount(rows[DATASET][usable & ~rows[SETTLING]], minlength=rows[DATASET].max() + 1)
    is_player = sizes >= rules.min_rows
    left_out = tuple(
        _left_out(rows, rules, id_of(own[0]), own, int(sizes[rows[DATASET][own[0]]]))
        for own in _members(rows[DATASET], ~is_player)
    )
    first_rows = pd.Series(rows[DATASET]).drop_duplicates().sort_values()
    ids = [id_of(row) for row, code in first_rows.items() if is_player[code]]
    rows.tally("too_few_rows", (usable & ~is_player[rows[DATASET]]).sum())
    usable &= is_player[rows[DATASET]]
    rows[SERIES], step_seconds = _series(rows, usable)
    for name in (_CONFIGURATION, _PLANT, _GUESSED):
        del rows[name]
    rows.take(np.flatnonzero(usable)[np.argsort(rows[SERIES][usable], kind="stable")])
    _require_rows(rows, f"no data set has {rules.min_rows} usable rows")
    rows[DATASET] = (np.cumsum(is_player) - 1).astype(np.int16)[rows[DATASET]]
    table = _table(rows, rules, ids)
    return Telemetry(table, step_seconds, dict(rows.removed), left_out, None if rows.timed else rows[TIME])


def _drop_unplaced(rows: _Rows, rules: Rules) -> None:
    """Rows that are excluded, or that belong to no time, setting or data set."""
    unknown = rows[TIME] == pd.NaT.value
    for knob in rules.knobs:
        unknown |= ~np.isfinite(rows[knob])
    if rules.by in rows:
        unknown |= rows[rules.by] < 0 if rules.by in rows.labels else ~np.isfinite(rows[rules.by])
    rows.drop("missing", unknown)
    for start, end in rules.exclude:
        rows.drop("excluded", (rows[TIME] >= pd.Timestamp(start).value) & (rows[TIME] < pd.Timestamp(end).value))
    _require_rows(rows, "no row is left")


def _put_in_order(rows: _Rows, rules: Rules) -> None:
    """By plant and then by time, without duplicates, and with the knobs freed of jitter."""
    hosts = [name for name in (ORIGIN, *rules.apart) if name in rows]
    if not rows.timed and rules.by in rows.labels and changed(rows[rules.by]).mean() > 0.5:
        hosts.append(rules.by)
    if rows.timed and rules.by in rows.labels and not hosts and len(pd.unique(rows[TIME])) < 0.75 * rows.count:
        hosts.append(rules.by)  # Data sets that share their timestamps ran side by side.
    rows[_PLANT] = combined([rows[name] for name in hosts], rows.count)
    content = [rows[name] for name in (*rules.labels, *rules.knobs, *rules.context, *rules.outcomes)]
    order = canonical_order(rows[_PLANT], rows[TIME], content)
    rows.tally("duplicate", rows.count - len(order))
    del content
    rows.take(order)
    del order
    for knob in rules.knobs:
        rows.drop("impossible", _impossible(knob, rows[knob], rules))
    _require_rows(rows, "no row is left")
    for name, knob_range in rules.knobs.items():
        rows[name] = steady_values(rows[name], knob_range)
    rows[_CONFIGURATION] = combined([rows[name] for name in sorted(rules.knobs)], rows.count)
    marks = [rows[name] for name in rules.labels]
    if splitting.holds_still(rows[_CONFIGURATION], rules.min_rows):
        marks.append(rows[_CONFIGURATION])
    rows[_PLANT], rows[_GUESSED] = find_plants(rows[_PLANT], rows[TIME], combined(marks, rows.count))
    rows.take(np.argsort(rows[_PLANT], kind="stable"))


def _settling(rows: _Rows, rules: Rules) -> np.ndarray:
    if not rules.settle:
        return np.zeros(rows.count, bool)
    new_plant = changed(rows[_PLANT])
    first = np.flatnonzero(new_plant | changed(rows[_CONFIGURATION]))
    settled_from = rows[TIME][first] + np.where(new_plant[first], 0, pd.Timedelta(rules.settle).value)
    return rows[TIME] < np.repeat(settled_from, np.diff(first, append=rows.count))


def _usable(rows: _Rows, rules: Rules) -> np.ndarray:
    missing, impossible, frozen = np.zeros((3, rows.count), bool)
    for name in (*rules.outcomes, *rules.context):
        missing |= ~np.isfinite(rows[name])
        if (wrong := _impossible(name, rows[name], rules)).any():
            impossible |= wrong
            rows[name] = np.where(wrong, np.nan, rows[name])
        if rules.frozen_rows and name not in rules.carry_forward:
            starts = changed(rows[_PLANT])
            frozen |= sensors.frozen(name, rows[name], starts, rules.frozen_rows, is_context=name in rules.context)
    usable = np.ones(rows.count, bool)
    for reason, unwanted in (("missing", missing), ("impossible", impossible), ("frozen", frozen)):
        rows.tally(reason, (usable & unwanted).sum())
        usable &= ~unwanted
    return usable


def _impossible(name: str, values: np.ndarray, rules: Rules) -> np.ndarray:
    if name not in rules.possible:
        return sensors.impossible(name, values)
    low, high = rules.possible[name]
    return (values < low) | (values > high)


def _split(rows: _Rows, rules: Rules) -> splitting.Split:
    if rules.by == "day":
        return splitting.by_day(rows[TIME])
    if rules.by in rows.labels:
        return splitting.by_label(rules.by, rows[rules.by], rows.labels[rules.by])
    if rules.by != "configuration":
        codes, values = pd.factorize(rows[rules.by], sort=True)
        return splitting.by_label(rules.by, codes, pd.Index(values))
    if splitting.holds_still(rows[_CONFIGURATION], rules.min_rows):
        return rows[_CONFIGURATION], lambda row: splitting.configuration_id({k: rows[k][row] for k in rules.knobs})
    return (splitting.by_any_period if rows.timed else splitting.by_position)(rows[TIME], rules.min_rows)


def _members(dataset: np.ndarray, wanted: np.ndarray) -> list[np.ndarray]:
    rows = np.flatnonzero(wanted[dataset])
    rows = rows[np.argsort(dataset[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(changed(dataset[rows])))[1:]


def _left_out(rows: _Rows, rules: Rules, dataset: str, own: np.ndarray, usable: int) -> LeftOut:
    """Its goal is judged on every reading that it has, since a trial that crashed leaves few and ragged rows."""
    settled = own[~rows[SETTLING][own]]
    judged = settled if len(settled) else own
    readings = {name: rows[name][judged] for name in rules.outcomes}
    one_setting = np.ptp(rows[_CONFIGURATION][own]) == 0
    return LeftOut(
        id=dataset,
        knobs={name: float(rows[name][own[0]]) for name in rules.knobs} if one_setting else None,
        rows=usable,
        reason=f"has {usable} usable rows of {len(own)}, and needs {rules.min_rows}",
        missed_goal=rules.misses_goal({name: values[np.isfinite(values)] for name, values in readings.items()}),
    )


def _series(rows: _Rows, kept: np.ndarray) -> tuple[np.ndarray, float | None]:
    """Numbers the unbroken runs of kept rows by their start, and finds the usual time between two rows."""
    starts = changed(rows[_PLANT])
    pauses = np.diff(rows[TIME], prepend=rows[TIME][0])
    step = float(np.median(pauses[~starts], overwrite_input=True)) if not starts.all() else None
    usual = step or 1
    is_gap = pauses > GAP * usual
    if rows.timed:
        # A data set may have been sampled at its own rate.
        odd = np.bincount(rows[DATASET][~starts & ((pauses > 1.1 * usual) | (pauses < 0.9 * usual))], minlength=1)
        for dataset in np.flatnonzero(2 * odd >= np.bincount(rows[DATASET])[: len(odd)].clip(10)):
            own = (rows[DATASET] == dataset) & ~starts
            is_gap[own] = pauses[own] > GAP * np.median(pauses[own])
    del pauses
    starts |= is_gap
    starts |= rows[_GUESSED]
    starts[1:] |= ~kept[:-1]
    starts &= kept
    number = np.argsort(np.argsort(rows[TIME][starts], kind="stable")).astype(np.int32)
    series = np.r_[np.int32(-1), number][np.cumsum(starts, dtype=np.int32)]
    return series, step / 1e9 if rows.timed and step else None


def _table(rows: _Rows, rules: Rules, ids: list[str]) -> pd.DataFrame:
    columns: dict[str, object] = {name: rows[name] for name in rules.signals}
    for name in rules.labels:
        if name in rows.labels:
            columns[name] = pd.Categorical.from_codes(rows[name], rows.labels[name]).remove_unused_categories()
    if rows.timed:
        columns[TIME] = pd.DatetimeIndex(rows[TIME].view("M8[ns]"), tz="UTC")
    columns |= {DATASET: pd.Categorical.from_codes(rows[DATASET], ids), SERIES: rows[SERIES], SETTLING: rows[SETTLING]}
    return pd.DataFrame(columns, copy=False)


def _require_rows(rows: _Rows, problem: str) -> None:
    if not rows.count:
        counts = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in rows.removed.items())
        raise BadTelemetry(
            f"{problem} after cleaning (left out: {counts or 'nothing'}); "
            "check that the signals have values at the same times, or collect more"
        )
