"""Each setting's first and latest block of rows, kept after the source and the store have forgotten them.

Once a controller works, nearly all fresh rows come from one setting. The latest block is the evidence for the others,
and the first lets a slow drift add up until it shows.
"""

import json
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from action_shapley.errors import Failure
from action_shapley.evidence.timeline import Timeline, seconds
from action_shapley.release.naming import folder_name
from action_shapley.study.schema import Study
from telemetry.store import digest
from telemetry.table import MAX_DATASETS, SERIES, TIME
from valuation.arrays import Floats, Ints
from valuation.epochs.blocks import places, positions, run_starts

FORMAT = 1
_DAY = 86400
_WINDOWS = 24
_MOST_ROWS = 100_000
"""Of one block."""
_RETIRED_FOR = 90 * _DAY
"""An old plant's blocks are kept this long, in case it comes back."""


@dataclass(frozen=True)
class Kept:
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    first: float = -np.inf
    last: float = -np.inf
    """Of the pull that they were taken from, on its clock."""
    changes: list[float] = field(default_factory=list)

    def forgotten(self, first: float, last: float) -> pd.DataFrame:
        """What has slid out of a pull over this period. Rows that someone merely deleted stay deleted."""
        if self.rows.empty:
            return self.rows
        return self.rows[seconds(self.rows[TIME]) < (first if last > self.last else min(first, self.first))]


def kept_file(study: Study, home: Path, *, is_timed: bool) -> Path:
    """Another file whenever a column comes to mean something else, or to come from another server.

    A file's path plays no part, since one plant's exports have many. Early files name no server, and go to the first.
    """
    meaning = study.source.model_dump(mode="json", include={"kind", "queries", "preset", "query", "columns"})
    server = study.source.model_dump(mode="json", include={"url", "conn_id", "tenant"})
    name = digest([study.signals, study.labels, meaning, is_timed])
    unnamed = home / "kept" / folder_name(study.name) / f"{name}.parquet"
    if not server:
        return unnamed
    file = unnamed.with_stem(f"{name}-{digest(server)}")
    if not file.exists():
        with suppress(FileNotFoundError):
            unnamed.rename(file)
    return file


def read_kept(file: Path) -> Kept:
    if not file.exists():
        return Kept()
    try:
        table = pq.ParquetFile(file, page_checksum_verification=True).read(use_threads=False)
        facts = json.loads(table.schema.metadata[b"action_shapley"])
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise Failure(f"the kept rows {file} are damaged ({error}); restore the file, or delete it") from None
    if facts.pop("format") > FORMAT:
        raise Failure(f"{file} was written by a later version of Action Shapley; upgrade")
    return Kept(table.to_pandas(), **facts)


def write_kept(file: Path, kept: Kept) -> None:
    facts = {"format": FORMAT, "first": kept.first, "last": kept.last, "changes": kept.changes}
    table = pa.Table.from_pandas(kept.rows, preserve_index=False)
    table = table.replace_schema_metadata({"action_shapley": json.dumps(facts)})
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{secrets.token_hex(4)}")
    try:
        labels = list(kept.rows.select_dtypes("category"))
        pq.write_table(table, draft, use_dictionary=labels, write_page_checksum=True)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def blocks_to_keep(timeline: Timeline, retired: list[tuple[float, float]]) -> pd.DataFrame:
    """Of the present plant and, for a while, of the one before it."""
    study, stream, rows = timeline.study, timeline.stream, timeline.telemetry.rows
    firsts = run_starts(stream)
    place = places(positions(stream.knobs, firsts), np.zeros(len(firsts), int))
    group = np.repeat(2 * place, np.diff(firsts, append=len(rows))).astype(np.int32)
    usable = ~stream.settling
    for index, (start, end) in enumerate(retired):
        inside = (stream.clock >= start) & (stream.clock < end)
        group[inside] += 1
        usable[inside] &= index == 0 and end > stream.clock.max() - _RETIRED_FOR
    moments = max(_WINDOWS * timeline.window, int(_DAY / (timeline.telemetry.step_seconds or 60)))
    groups = sorted(pd.Series(group).groupby(group).indices.items(), key=lambda each: (each[0] % 2, -len(each[1])))
    settled = (own[usable[own]] for _, own in groups[:MAX_DATASETS])
    chosen = [_ends(own, stream.clock[own], moments) for own in settled if len(own) >= study.cleaning.min_rows]
    kept = np.concatenate([np.zeros(0, int), *chosen])
    columns = dict.fromkeys([*study.signals, *study.labels, SERIES, *({TIME} & set(rows))])
    return rows.iloc[kept[np.argsort(stream.clock[kept], kind="stable")]][list(columns)]


def _ends(rows: Ints, clock: Floats, moments: int) -> Ints:
    ordered = np.sort(clock)
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    until = min(distinct[:moments][-1], ordered[:_MOST_ROWS][-1])
    since = max(distinct[-moments:][0], ordered[-_MOST_ROWS:][0])
    return rows[(clock <= until) | (clock >= since)]
