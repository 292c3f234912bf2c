"""Raw rows are needed again only after a change of the plant. Many of them wait on disk, and not beside their copy."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

MOST_BYTES_IN_MEMORY = 2**28

RawRows = Callable[[], pd.DataFrame]
"""Gives a new table each time, which the caller may empty."""


@contextmanager
def set_aside(rows: pd.DataFrame, home: Path) -> Iterator[RawRows]:
    """`rows` may be emptied."""
    if rows.memory_usage().sum() <= MOST_BYTES_IN_MEMORY:
        yield lambda: rows.copy(deep=False)
        return
    names = list(rows)
    # Not the system's folder for such files, which is often memory itself.
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=home) as file:
        for name in names:
            pickle.dump(rows.pop(name), file, protocol=5)

        def again() -> pd.DataFrame:
            file.seek(0)
            return pd.DataFrame({name: pickle.load(file) for name in names}, copy=False)

        yield again
