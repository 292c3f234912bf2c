"""Keeps what was pulled, one Parquet file a day, so that a pull fetches only what is new and outlives the source."""

import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from telemetry.errors import SourceUnavailable
from telemetry.reading.collecting import stack
from telemetry.reading.limits import refuse_too_many_rows
from telemetry.table import TIME

FORMAT = 1
_COMPARED_DAYS = 3
_WRITERS = 3
Fetch = Callable[[pd.Timestamp, pd.Timestamp], pd.DataFrame]
"""The source's rows in a period, with TIME."""


@dataclass
class _Index:
    format: int = FORMAT
    start: str | None = None
    end: str | None = None
    """The period that need not be fetched again."""
    days: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Store:
    folder: Path
    retention: pd.Timedelta
    settled: pd.Timestamp
    """Samples up to this time have all arrived. Later ones are fetched again."""
    account: str = ""
    """Who logs in. Two accounts behind one URL may see different data."""

    def pull(self, what: object, fetch: Fetch, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
        """The rows from `start` to `end`. `what` is JSON that tells this query from every other."""
        query, account = digest(what), f"{digest(self.account)}.account"
        histories = [*self.folder.glob(query), *sorted(self.folder.glob(f"account-*/{query}"))]
        own = next((each for each in histories if (each / account).exists()), None)
        # A history from before accounts were told apart goes to the first that asks.
        own = own or next((each for each in histories if not any(each.glob("*.account"))), None)
        if histories and not own:
            # A login that was only renamed, as Vault does with each lease, goes on with its rows.
            if (fresh := fetch(start, end)).empty:
                return fresh
            own = next((each for each in histories if _shows_same_rows(each, fresh)), None)
            own, fetch = own or self.folder / f"account-{digest(self.account)}" / query, lambda *_: fresh
        rows = self._pull(own := own or self.folder / query, fetch, start, end)
        if len(rows):
            (own / account).touch()
        return rows

    def _pull(self, folder: Path, fetch: Fetch, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
        with _locked(folder):
            index = _read_index(folder)
            known = (pd.Timestamp(index.start), pd.Timestamp(index.end)) if index.end else None
            if known and start <= known[1] and known[0] <= end:
                since, until = min(start, known[0]), known[1]
                new = [_between(fetch(start, known[0]), start, known[0], "left")] if start < known[0] else []
                new += [_between(fetch(until, end), until, end, "right")] if until < end else []
            else:
                since, until = start, None
                new = [_between(fetch(start, end), start, end, "both")]
            for rows in (rows for rows in new if len(rows)):
                _write(folder, rows)
                # The last row may sum up a period that was not over.
                whole = min(self.settled, rows[TIME].max() - pd.Timedelta(milliseconds=1))
                until = max(until or since, whole)
            days = sorted(file.stem for file in folder.glob("*.parquet"))
            if until:
                # Counted from the data, so that a wrong clock cannot empty the store.
                oldest = _day(min(start, min(end, until) - self.retention))
                while days and days[0] < oldest:
                    (folder / f"{days.pop(0)}.parquet").unlink()
                    since = max(since, pd.Timestamp(oldest, tz="UTC"))
                index = _Index(FORMAT, since.isoformat(), until.isoformat(), days)
                _replace(folder / "index.json", lambda draft: draft.write_text(json.dumps(asdict(index))))
            del new
            return _between(_read(folder, [day for day in days if _day(start) <= day <= _day(end)]), start, end, "both")


def digest(what: object) -> str:
    return hashlib.sha256(json.dumps(what, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _read_index(folder: Path) -> _Index:
    """A lost index or day costs only a longer fetch: the rows that are still here stay."""
    try:
        saved = json.loads((folder / "index.json").read_bytes())
        if saved["format"] > FORMAT:
            raise SourceUnavailable(f"{folder} was written by a later version of Action Shapley; upgrade")
        index = _Index(**saved)
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return _Index()
    return index if all((folder / f"{day}.parquet").exists() for day in index.days) else _Index()


def _shows_same_rows(folder: Path, fresh: pd.DataFrame) -> bool:
    """Whether `fresh` holds most of the last days that are stored, so far as it reaches."""
    stored = _read(folder, sorted(file.stem for file in folder.glob("*.parquet"))[-_COMPARED_DAYS:])
    if stored.empty or set(fresh) != set(stored):
        return False
    # The rows at either end may sum up part of a period.
    stored = _between(stored, fresh[TIME].min(), min(stored[TIME].max(), fresh[TIME].max()), "neither")
    fresh = fresh[fresh[TIME].isin(stored[TIME])]
    ours, theirs = (pd.util.hash_pandas_object(rows[list(stored)], index=False) for rows in (stored, fresh))
    return bool(ours.isin(theirs).mean() > 0.5)


def _write(folder: Path, rows: pd.DataFrame) -> None:
    """New rows replace the stored ones in the period that they span, and no others: the source may have forgotten."""
    first, last = rows[TIME].min(), rows[TIME].max()
    numbers = rows[TIME].to_numpy("M8[us]").astype("M8[D]").view(np.int64)
    days = pd.Series(numbers).groupby(numbers).indices

    def write_day(number: int) -> None:
        file, day = folder / f"{np.datetime64(int(number), 'D')}.parquet", rows.take(days[number])
        if file.exists():
            old = _read(folder, [file.stem])
            day = stack([old[old[TIME] < first], day, old[old[TIME] > last]])
        _replace(file, lambda draft: _save(day, draft))

    # Encoding and waiting for the disk both leave Python's lock.
    with ThreadPoolExecutor(_WRITERS) as writers:
        list(writers.map(write_day, days))


def _save(rows: pd.DataFrame, file: Path) -> None:
    labels = list(rows.select_dtypes("category"))
    table = pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()
    kind = pa.dictionary(pa.int32(), pa.string())
    table = table.cast(
        pa.schema(column.with_type(kind) if column.name in labels else column for column in table.schema)
    )
    pq.write_table(
        table, file, use_dictionary=labels, column_encoding={TIME: "DELTA_BINARY_PACKED"}, write_page_checksum=True
    )


def _read(folder: Path, days: list[str]) -> pd.DataFrame:
    files = [folder / f"{day}.parquet" for day in days]
    count, tables = 0, []
    try:
        for file in files:
            refuse_too_many_rows(count := count + pq.read_metadata(file).num_rows)
        for file in files:
            tables.append(pq.ParquetFile(file, page_checksum_verification=True).read(use_threads=False))
    except (pa.ArrowException, OSError) as error:
        raise SourceUnavailable(
            f"the stored telemetry {file} is damaged ({error}); restore it, or delete it to fetch that day again"
        ) from None
    if not tables:
        return pd.DataFrame()
    table = pa.concat_tables(tables, promote_options="permissive")
    del tables
    rows = table.to_pandas(self_destruct=True, split_blocks=True, use_threads=False)
    pa.default_memory_pool().release_unused()
    return rows


def _between(rows: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp, inclusive: str) -> pd.DataFrame:
    if rows.empty or (inside := rows[TIME].between(start, end, inclusive)).all():
        return rows
    return rows[inside].reset_index(drop=True)


def _replace(file: Path, write: Callable[[Path], object]) -> None:
    draft = file.with_suffix(".draft")
    write(draft)
    with draft.open("rb") as written:
        os.fsync(written.fileno())
    draft.replace(file)


def _day(moment: pd.Timestamp) -> str:
    return moment.strftime("%Y-%m-%d")
