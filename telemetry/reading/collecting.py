"""Turns batches of cells into raw rows, so that only the numbers stay in memory."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from telemetry.reading.columns import Layout, Wanted, not_found, plain
from telemetry.reading.limits import refuse_too_many_rows
from telemetry.reading.numbers import NumberColumn
from telemetry.reading.spelling import Spelling
from telemetry.reading.staggered import SIGNAL, VALUE
from telemetry.reading.times import read_times
from telemetry.table import ORIGIN, TIME

Batch = Mapping[int, pa.Array]
"""Cells by their column's position in the header."""


class Collector:
    """Reads one or more tables that share their units."""

    def __init__(self, wanted: Wanted) -> None:
        self._numbers = {name: NumberColumn(name) for name in wanted.signals}
        self.rows = 0

    def read(
        self, batches: Iterable[Batch], layout: Layout, spelling: Spelling, wanted: Wanted, expected: int = 0
    ) -> pd.DataFrame:
        """`wanted` is what this table must hold. Signals with one sample a row come as SIGNAL and VALUE."""
        numbers: dict[str, _Filling] = defaultdict(lambda: _Filling(expected))
        parts: dict[str, list[pa.Array]] = defaultdict(list)
        long = _LongForm([name for name in wanted.signals if name not in layout.named], wanted)
        for batch in batches:
            self.rows += len(next(iter(batch.values())))
            refuse_too_many_rows(self.rows)
            if layout.long:
                batch, signals = long.wanted_rows(batch, layout.long[0])
                parts[SIGNAL].append(signals)
                numbers[VALUE].extend(self._values(batch[layout.long[1]], signals, spelling))
            for name in filter(layout.named.__contains__, wanted.signals):
                numbers[name].extend(self._numbers[name].read(batch[layout.named[name]], spelling))
            for name in filter(layout.named.__contains__, wanted.pure_labels):
                parts[name].append(_text(batch[layout.named[name]]).dictionary_encode())
            if layout.hosts:
                hosts = (_text(batch[index]) for index in layout.hosts)
                joined = pc.binary_join_element_wise(*hosts, "/", null_handling="replace")
                parts[ORIGIN].append(joined.dictionary_encode())
            if TIME in layout.named:
                parts[TIME].append(batch[layout.named[TIME]])
        if SIGNAL in parts:
            long.refuse_absent()
        columns = {
            name: _times(parts.pop(name), spelling, wanted) if name == TIME else _labels(parts.pop(name))
            for name in list(parts)
        }
        pa.default_memory_pool().release_unused()
        return pd.DataFrame({name: column.finished() for name, column in numbers.items()} | columns, copy=False)

    def in_final_units(self, rows: pd.DataFrame) -> pd.DataFrame:
        factors = {name: column.final_factor for name, column in self._numbers.items()}
        return rows.assign(**{name: rows[name] * factor for name, factor in factors.items() if factor != 1})

    def _values(self, cells: pa.Array, signals: pa.DictionaryArray, spelling: Spelling) -> np.ndarray:
        codes, values = signals.indices.to_numpy(), np.empty(len(cells))
        for code in pd.unique(codes):
            own = np.flatnonzero(codes == code)
            values[own] = self._numbers[signals.dictionary[code].as_py()].read(cells.take(own), spelling)
        return values


class _Filling:
    """A column that grows in place: joining the batches at the end would hold every column twice."""

    def __init__(self, expected: int) -> None:
        self._values, self._count = np.empty(expected), 0

    def extend(self, values: np.ndarray) -> None:
        start, self._count = self._count, self._count + len(values)
        if self._count > len(self._values):
            self._values.resize(self._count, refcheck=False)
        self._values[start : self._count] = values

    def finished(self) -> np.ndarray:
        self._values.resize(self._count, refcheck=False)
        return self._values


class _LongForm:
    """Tells which of `names` each row holds, in a table of one sample a row."""

    def __init__(self, names: list[str], wanted: Wanted) -> None:
        self._names, self._wanted = names, wanted
        written = {wanted.written(name): code for code, name in enumerate(names)}
        self._codes = {plain(text): code for text, code in written.items()} | written
        self._seen: dict[str, int | None] = {}

    def wanted_rows(self, batch: Batch, position: int) -> tuple[Batch, pa.DictionaryArray]:
        series = batch[position].cast(pa.string()).dictionary_encode()
        present = series.dictionary.to_pylist()
        for text in set(present) - self._seen.keys():
            self._seen[text] = self._codes.get(text, self._codes.get(plain(text)))
        codes = pa.array([self._seen[text] for text in present], pa.int16()).take(series.indices)
        signals = pa.DictionaryArray.from_arrays(codes.drop_null(), pa.array(self._names, pa.string()))
        return {index: cells.filter(codes.is_valid()) for index, cells in batch.items()}, signals

    def refuse_absent(self) -> None:
        if absent := set(range(len(self._names))) - set(self._seen.values()):
            raise not_found(self._names[min(absent)], self._wanted, sorted(self._seen), "series")


def stack(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Like `concat`, but labels stay categorical. It empties `tables`, to let go of each column once it is copied."""
    if len(tables) == 1:
        return tables.pop()
    pieces = [(len(table), dict(table.items())) for table in tables]
    tables.clear()
    names = dict.fromkeys(name for _, columns in pieces for name in columns)
    return pd.DataFrame(
        {name: _end_to_end([(size, own.pop(name, None)) for size, own in pieces]) for name in names}, copy=False
    )


def _end_to_end(pieces: list[tuple[int, pd.Series | None]]) -> pd.Series:
    present = [piece for _, piece in pieces if piece is not None]
    columns = (present[0][:0].reindex(range(size)) if piece is None else piece for size, piece in pieces)
    if isinstance(present[0].dtype, pd.CategoricalDtype):
        labels = pd.Index(sorted({label for piece in present for label in piece.cat.categories}), dtype="str")
        columns = (column.cat.set_categories(labels) for column in columns)
    return pd.concat(columns, ignore_index=True)


def _text(cells: pa.Array) -> pa.Array:
    coded = cells.cast(pa.string()).dictionary_encode()
    labels = [unicodedata.normalize("NFC", label).strip().strip("\0") for label in coded.dictionary.to_pylist()]
    return pa.array(labels, pa.string()).take(coded.indices)


def _labels(parts: list[pa.Array]) -> pd.Categorical:
    labels = pa.chunked_array(parts).to_pandas().array
    return labels.remove_categories([""]) if "" in labels.categories else labels


def _times(parts: list[pa.Array], spelling: Spelling, wanted: Wanted) -> pd.DatetimeIndex:
    kind = next((part.type for part in parts if part.null_count < len(part)), pa.string())
    return read_times(pa.chunked_array([part.cast(kind) for part in parts]), spelling, wanted.time or "")
