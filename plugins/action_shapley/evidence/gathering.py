"""The `clean` step: adds the kept rows to a pull, tidies them, and retires those of an old plant."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from action_shapley.evidence.file_order import FILE_APART, order_of_writing, row_clock
from action_shapley.evidence.kept import Kept, blocks_to_keep, kept_file, read_kept, write_kept
from action_shapley.evidence.setting_aside import RawRows, set_aside
from action_shapley.evidence.table import Evidence
from action_shapley.evidence.timeline import Timeline, seconds
from action_shapley.evidence.wording import ORDER_UNKNOWN, describe_epoch, describe_stray
from action_shapley.registry.registry import Registry
from action_shapley.result import Epoch, Knobs
from action_shapley.study.schema import Study
from action_shapley.tidying import cleaning_rules, tidy
from telemetry.cleaning.carrying import carry_forward
from telemetry.cleaning.splitting import in_datasets
from telemetry.reading.collecting import stack
from telemetry.table import DATASET, ORIGIN, SERIES, TIME
from valuation.epochs.history import History
from valuation.planning.opening import FEWEST_SETTINGS

_MOSTLY = 2 / 3


def gather_evidence(study: Study, rows: pd.DataFrame, home: Path, *, remember: bool = True) -> Evidence:
    """`rows` are raw, and may be emptied. With `remember`, each setting's blocks are kept for later runs."""
    promoted = Registry(home).promoted(study.name)
    advised = promoted.result.recommendation if promoted else None
    file = kept_file(study, home, is_timed=TIME in rows)
    keeps = study.source.kind != "simulated" and getattr(study.source, "store", True)
    gather = _along_time if TIME in rows else _in_file_order
    kept = read_kept(file) if keeps else Kept()
    evidence, to_keep = gather(study, rows, home, kept, advised.knobs if advised else None)
    if to_keep and keeps and remember:
        write_kept(file, to_keep)
    return evidence


def _along_time(
    study: Study, rows: pd.DataFrame, home: Path, kept: Kept, advised: Knobs | None
) -> tuple[Evidence, Kept | None]:
    pulled = seconds(rows[TIME].dropna())
    first, last = float(pulled.min(initial=np.inf)), float(pulled.max(initial=-np.inf))
    del pulled
    with set_aside(_after(kept.forgotten(first, last), rows), home) as raw:
        timeline = Timeline.of(study, tidy(study, raw(), use_up=True))
        history = timeline.history(kept.changes, advised)
        retired = [] if history.is_blind else history.retired
        changes = sorted({edge for period in retired for edge in period if np.isfinite(edge)})
        # A back-fill must not undo what later runs kept.
        to_keep = None if last < kept.last else Kept(blocks_to_keep(timeline, retired), first, last, changes)
        evidence = _current(timeline, history, raw)
    return replace(evidence, kept_rows=int((seconds(evidence.rows[TIME]) < first).sum())), to_keep


def _in_file_order(
    study: Study, rows: pd.DataFrame, home: Path, kept: Kept, advised: Knobs | None
) -> tuple[Evidence, Kept | None]:
    clock, rank = row_clock(rows), order_of_writing(study, rows)
    other_clock = None if rank is None else row_clock(rows, rank)
    with set_aside(rows, home) as raw:
        telemetry = tidy(study, raw(), use_up=True)
        timeline = Timeline.of(study, telemetry, clock)
        history = timeline.history((), advised)
        if other_clock is not None and (
            history.retired or Timeline.of(study, telemetry, other_clock).history((), advised).retired
        ):
            epoch = Epoch(start=None, first_row=None, retired_rows=0, text=ORDER_UNKNOWN)
            return Evidence(**vars(telemetry), epoch=epoch, is_in_doubt=True, newest=tuple(telemetry.dataset_ids)), None
        if len(telemetry.rows[list(study.knobs)].drop_duplicates()) >= FEWEST_SETTINGS:
            to_keep = Kept(blocks_to_keep(timeline, [] if history.is_blind else history.retired), 0, 0)
            return _current(timeline, history, raw), to_keep
        evidence = _current(timeline, history, raw)
        if not kept.rows.empty and not evidence.epoch:
            # Their age is unknown, so the rows of an earlier file are no evidence. But they can show a change.
            clock = np.append(np.arange(len(kept.rows)) - FILE_APART, clock)
            together = Timeline.of(study, tidy(study, _after(kept.rows, raw()), use_up=True), clock)
            if (history := together.history((), advised)).retired and history.retired[0][1] >= 0:
                evidence = replace(evidence, epoch=describe_epoch(together, history, 0))
    return evidence, None


def _after(older: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """A column at a time, which `rows` gives up."""
    if older.empty:
        return rows
    if ORIGIN in rows:
        older = older.assign(**{ORIGIN: older[SERIES].astype("category").cat.rename_categories("earlier {}".format)})
    older = older.drop(columns=SERIES).astype({TIME: rows[TIME].dtype} if TIME in rows else {})
    return pd.DataFrame({name: stack([older[[name]], rows.pop(name).to_frame()])[name] for name in older}, copy=False)


def _current(timeline: Timeline, history: History, raw: RawRows) -> Evidence:
    """Where rows are retired, the timeline gives up its context to make room."""
    study, telemetry = timeline.study, timeline.telemetry
    strays = {telemetry.dataset_ids[unit]: found for unit, found in history.strays.items()}
    if history.retired or strays:
        for name in set(study.context) - set(study.labels):
            del telemetry.rows[name]
        rows = _without(study, raw(), history.retired, {dataset: start for dataset, (start, _) in strays.items()})
        # A few fresh rows are still the plant's only ones.
        least = min(study.cleaning.min_rows, max(2, len(rows) // len(telemetry.dataset_ids)))
        lenient = study.model_copy(update={"cleaning": study.cleaning.model_copy(update={"min_rows": least})})
        telemetry = tidy(study if len(rows) >= 10 * study.cleaning.min_rows else lenient, rows, use_up=True)
    retired_rows = max(0, len(timeline.telemetry.rows) - len(telemetry.rows))
    fresh = _fresh_shares(timeline, history)
    return Evidence(
        **vars(telemetry),
        epoch=describe_epoch(timeline, history, retired_rows) if history.retired else None,
        newest=tuple(name for name, share in fresh.items() if share >= _MOSTLY),
        unwitnessed=tuple(name for name, share in fresh.items() if share == 1),
        notes=tuple(describe_stray(timeline, dataset, *found) for dataset, found in strays.items()),
    )


def _without(
    study: Study, raw: pd.DataFrame, retired: list[tuple[float, float]], shifted_at: dict[str, float]
) -> pd.DataFrame:
    """The rows outside the retired periods and, of a data set that shifted, those since. `raw` gives them up."""
    if study.cleaning.carry_forward:  # A value that was logged before the change may still hold after it.
        raw = carry_forward(raw, cleaning_rules(study))
    clock, is_old = seconds(raw[TIME]) if TIME in raw else row_clock(raw), np.zeros(len(raw), dtype=bool)
    for start, end in retired:
        is_old |= (clock >= start) & (clock < end)
    for dataset, start in shifted_at.items():
        is_old |= in_datasets(raw[study.datasets.by], [dataset]).to_numpy() & (clock < start)
    return pd.DataFrame({name: raw.pop(name).array[~is_old] for name in list(raw)}, copy=False)


def _fresh_shares(timeline: Timeline, history: History) -> dict[str, float]:
    """Of each data set that has fresh rows, unless there are enough of them to vouch for each other."""
    if history.fresh_from is None:
        return {}
    is_fresh = pd.Series(timeline.stream.clock >= history.fresh_from)
    shares = is_fresh.groupby(timeline.telemetry.rows[DATASET], observed=True).mean()
    shares = shares[shares > 0]
    return {str(name): float(share) for name, share in shares.items()} if len(shares) < FEWEST_SETTINGS else {}
