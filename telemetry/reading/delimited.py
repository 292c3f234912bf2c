"""Reads CSV with any usual separator, from under whatever a spreadsheet put above the header."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from telemetry.errors import BadTelemetry, NothingFound
from telemetry.reading.collecting import Batch
from telemetry.reading.columns import Layout, Wanted, find_layout, likeness
from telemetry.reading.limits import MAX_LINE_BYTES, refuse_long_line
from telemetry.reading.mishaps import data_rows, refuse_newest_first, refuse_open_quote, summary_rows, text_columns
from telemetry.reading.numbers import decimal_mark
from telemetry.reading.spelling import Spelling
from telemetry.table import TIME

_SEPARATORS = ",;\t| "
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEAD_BYTES = 2**18
_LINES_ABOVE_HEADER = 50
_NOT_ASCII = bytes(range(128, 256))
_PLAIN_NUMBER = re.compile(r"-?\d*\.?\d*")
_DATE, _CLOCK = r"(\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}|20\d{6})", r"\d\d?:\d\d[\d:.,]*( ?[AaPp][Mm])?"


@dataclass(frozen=True)
class Head:
    encoding: str
    separator: str
    lines_above: int
    header: list[str]
    sample: list[list[str]]


def read_head(file: BinaryIO, wanted: Wanted) -> Head:
    head = file.read(size := _HEAD_BYTES)
    if len(head) == size and max(head.count(b"\n"), head.count(b"\r")) < 5:
        head += file.read((size := 3 * MAX_LINE_BYTES) - _HEAD_BYTES)
    file.seek(0)
    # The head may end in the middle of a character.
    head = head.rstrip(_NOT_ASCII) if len(head) == size else head
    readings = from_bytes(head, cp_isolation=_ENCODINGS, threshold=1)
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is None or "\0\0" in str(text)[:100]:
        raise BadTelemetry("is not CSV, Parquet or Prometheus JSON; save it as CSV in UTF-8")
    lines = io.StringIO(str(text), newline=None).readlines()
    if not "".join(lines).strip():
        raise NothingFound("is empty; export it again")
    refuse_long_line(max(map(len, lines)))
    above, separator = max(
        ((number, separator) for separator in _SEPARATORS for number in range(min(len(lines), _LINES_ABOVE_HEADER))),
        key=lambda at: _header_rank(lines[at[0]], at[1], wanted),
    )
    header, *sample = islice(_cells(lines[above:], separator), 2000)
    if separator == " " and not all(header[1:-1]):
        raise BadTelemetry("lines its columns up with spaces; save it as CSV, with a comma or a tab between cells")
    if len(sample) > 1 and not any(map(str.isdigit, "".join(sample[0]))) and any(map(str.isdigit, "".join(sample[1]))):
        # A row of units.
        above, sample = above + 1, sample[1:]
    return Head(text.encoding, separator, above, header, sample)


def read_delimited(file: BinaryIO, wanted: Wanted, spelling: Spelling) -> tuple[Iterator[Batch], Layout, Spelling]:
    head = read_head(file, wanted)
    header, sample, separator = head.header, head.sample, head.separator
    layout = find_layout(header, wanted)
    if wanted.signals and TIME not in layout.named:
        refuse_newest_first(header, sample, spelling)
    if spelling.decimal is None:
        spelling = replace(spelling, decimal=_decimal(sample, layout, wanted, separator))
    widths = [len(row) for row in sample if any(row) and not any(row[len(header) :])] or [len(header)]
    width = max(max(set(widths), key=widths.count), layout.used[-1] + 1)
    options = arrow_csv.ReadOptions(
        use_threads=False,
        block_size=2**22,
        skip_rows=head.lines_above + 1,
        column_names=[str(index) for index in range(width)],
        encoding=head.encoding,
    )
    halves = _date_and_clock(sample, layout)
    batches = _batches(file, options, head, sorted({*layout.used, *halves})) if sample else iter(())
    if halves:
        time = layout.named[TIME]
        batches = ({**each, time: pc.binary_join_element_wise(*(each[at] for at in halves), " ")} for each in batches)
    return batches, layout, spelling


def _date_and_clock(sample: list[list[str]], layout: Layout) -> tuple[int, ...]:
    """Where the timestamp is split over two neighbouring columns: the date's position, and the time of day's."""
    if (time := layout.named.get(TIME)) is None:
        return ()
    row = dict(enumerate(next((row for row in sample if "".join(row[time : time + 1])), [])))
    for pair in (time, time + 1), (time - 1, time), (time, time - 1), (time + 1, time):
        if re.fullmatch(f"{_DATE} {_CLOCK}", " ".join(row.get(index, "").strip() for index in pair)):
            return pair
    return ()


def _cells(lines: list[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")


def _header_rank(line: str, separator: str, wanted: Wanted) -> tuple[int, int]:
    cells = next(_cells([line[: csv.field_size_limit()]], separator), [])
    names = sum(bool(re.match(r"[\W_]*[^\W\d]", cell)) for cell in cells)
    # A title may mention the signals between spaces.
    return likeness(cells, wanted) - (separator == " "), names * (separator != " ")


def _decimal(sample: list[list[str]], layout: Layout, wanted: Wanted, separator: str) -> str | None:
    numeric = [layout.named[name] for name in wanted.signals if name in layout.named] + list(layout.long or ())[1:]
    cells = [row[index] for row in sample for index in numeric if index < len(row)]
    if separator != ";" and all(map(_PLAIN_NUMBER.fullmatch, cells)):
        return "."
    mark = decimal_mark(pa.array(cells, pa.string()))
    return mark or (None if separator == ";" or any("," in cell for cell in cells) else ".")


def _batches(file: BinaryIO, options: arrow_csv.ReadOptions, head: Head, used: list[int]) -> Iterator[Batch]:
    separator, width = head.separator, len(options.column_names)
    worded = text_columns(head.sample, width)
    ragged = _Ragged(head, width)
    kinds = {str(index): pa.string() if index in used else pa.binary() for index in sorted({0, *used, *worded})}
    parsing = arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=ragged.take)
    converting = arrow_csv.ConvertOptions(
        column_types=kinds,
        include_columns=list(kinds),
        strings_can_be_null=True,
        null_values=[""],
    )
    try:
        for batch in arrow_csv.open_csv(file, options, parsing, converting):
            for index in worded:
                refuse_open_quote(batch[str(index)], separator, width)
            columns = ragged.put_back({int(index): batch[index] for index in kinds})
            cells = {index: columns[index] for index in used}
            if summaries := summary_rows(columns[0], head.sample):
                others = np.delete(np.arange(len(columns[0])), summaries)
                cells = {index: column.take(others) for index, column in cells.items()}
            yield data_rows(cells, head.header)
        refuse_open_quote(pa.array(ragged.broken, pa.string()), separator, width)
        if ragged.waiting:
            yield data_rows(ragged.put_back({index: pa.array([], pa.string()) for index in used}), head.header)
    except (pa.ArrowInvalid, UnicodeError) as error:
        if row := ragged.refused:
            raise BadTelemetry(
                f"line {row.number} has {row.actual_columns} cells where the others have "
                f"{row.expected_columns}: {row.text[:80]!r}; "
                f"correct it, and quote cells that hold {separator!r}"
            ) from None
        if "straddl" in str(error):
            refuse_long_line(options.block_size)
        raise BadTelemetry(f"cannot be read as CSV ({str(error)[:200]}); save it again as CSV in UTF-8") from None


class _Ragged:
    """Rows with another number of cells than most, which Arrow can only skip. Those with data go back in place."""

    def __init__(self, head: Head, width: int) -> None:
        self._separator, self._most_cells = head.separator, max(width, len(head.header))
        self._skipped, self._delivered = head.lines_above + 1, 0
        self.waiting: deque[tuple[int, list[str]]] = deque()
        """Each with the number of regular rows above it."""
        self.broken: list[str] = []
        self.refused: arrow_csv.InvalidRow | None = None

    def take(self, row: arrow_csv.InvalidRow) -> str:
        self._skipped += 1
        if "\n" in row.text or "\r" in row.text:
            self.broken.append(row.text)
        cells = next(_cells([row.text[: csv.field_size_limit()]], self._separator), [])
        if sum(bool(cell.strip()) for cell in cells) < 2 or row.text.startswith("#"):
            return "skip"
        if any(cells[self._most_cells :]):
            self.refused = row
            return "error"
        self.waiting.append((row.number - self._skipped, cells))
        return "skip"

    def put_back(self, batch: Batch) -> Batch:
        first, count = self._delivered, len(next(iter(batch.values())))
        self._delivered += count
        due = []
        while self.waiting and self.waiting[0][0] <= self._delivered:
            due.append(self.waiting.popleft())
        if not due:
            return batch
        order = np.insert(np.arange(count), [above - first for above, _ in due], count + np.arange(len(due)))
        added = {index: ["".join(cells[index : index + 1]) or None for _, cells in due] for index in batch}
        return {
            index: pa.concat_arrays([cells, pa.array(added[index], cells.type)]).take(order)
            for index, cells in batch.items()
        }
