"""Slips in a CSV file that a parser reads without complaint, losing rows or mixing up columns."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from telemetry.errors import BadTelemetry
from telemetry.reading.collecting import Batch
from telemetry.reading.columns import plain, usual_time
from telemetry.reading.spelling import Spelling
from telemetry.reading.times import read_times
from telemetry.table import TIME

_SUMMARY = r"(grand )?totals?|sum|average|avg|mean|median|max(imum)?|min(imum)?|count|std ?dev"
_LAST_ROWS = 8


def text_columns(sample: Sequence[Sequence[str]], width: int) -> list[int]:
    """Where somebody may have typed a quote: columns that hold words, or nothing so far."""
    return [
        index
        for index in range(width)
        if not all(re.fullmatch(r"[\d .,:/+eETZ-]+", "".join(row[index : index + 1])) for row in sample[:20])
    ]


def refuse_open_quote(cells: pa.Array, separator: str, width: int) -> None:
    """A quote that is never closed makes one cell of the rows below it."""
    content = (cells.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
    if b"\n" not in content and b"\r" not in content:
        return
    whole_row = rf"[\r\n]([^\r\n]*[{separator}]){{{min(max(width - 1, 1), 1000)}}}"
    if len(found := cells.filter(pc.match_substring_regex(cells, whole_row))):
        start = found.cast(pa.binary())[0].as_py().splitlines()[0][:80].decode(errors="replace")
        raise BadTelemetry(f'a quote (") is not closed near {start!r}, and hides the rows below it; remove it')


def refuse_newest_first(header: Sequence[str], sample: Sequence[Sequence[str]], spelling: Spelling) -> None:
    """For a study that names no timestamps, and so takes the last rows for the present."""
    if (at := usual_time(header)) is None:
        return
    try:
        times = read_times(
            pa.chunked_array([[row[at] for row in sample[:200] if len(row) > at]], pa.string()), spelling, ""
        )
    except BadTelemetry:
        return
    # Smaller numbers may be a duration that was measured.
    moments = times[times.year >= 2000].unique()
    if len(moments) > 5 and moments.is_monotonic_decreasing:
        raise BadTelemetry(f"lists its newest row first; add `time: {header[at].strip()}` to the source", column=TIME)


def summary_rows(first_cells: pa.Array, sample: Sequence[Sequence[str]]) -> list[int]:
    """The `Total` or `Average` under a spreadsheet's table: at the end, and with a word that no other row has."""
    words = ["".join(row[:1]).strip(" :").lower() for row in sample]
    last = enumerate(first_cells[-_LAST_ROWS:].cast(pa.binary()).to_pylist(), max(0, len(first_cells) - _LAST_ROWS))
    return [
        index
        for index, cell in last
        if re.fullmatch(_SUMMARY, word := (cell or b"").decode(errors="replace").strip(" :").lower())
        and words.count(word) <= 1
        and pc.equal(first_cells, first_cells[index]).true_count == 1
    ]


def data_rows(batch: Batch, header: Sequence[str]) -> Batch:
    """Without empty rows, and without the header that each of several joined exports repeats."""
    first = next(iter(batch))
    keep = pc.not_equal(pc.utf8_trim(batch[first], '\ufeff" '), header[first].strip()).fill_null(True)
    for index, cells in batch.items() if keep.false_count else ():
        for name in cells.filter(pc.invert(keep)).unique().to_pylist():
            if plain(name or "") != plain(header[index]):
                raise BadTelemetry(
                    f"repeats its header with {(name or '')[:40]!r} in the place of {header[index]!r}; "
                    "keep exports whose columns differ in files of their own, and name them with a glob"
                )
    if batch[first].null_count:
        keep = pc.and_(keep, pc.coalesce(*batch.values()).is_valid())
    return batch if keep.true_count == len(keep) else {index: cells.filter(keep) for index, cells in batch.items()}
