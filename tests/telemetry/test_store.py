import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from telemetry.errors import SourceUnavailable
from telemetry.store import Store, digest
from telemetry.table import TIME

DAY = pd.Timedelta(days=1)
ROWS = pd.DataFrame({TIME: pd.date_range("2026-03-01", periods=80, freq="3h", tz="UTC", unit="us"), "value": range(80)})


def fetch(start, end):
    return ROWS[ROWS[TIME].between(start, end)]


def values(folder, first, last, fetch=fetch, retention=99 * DAY, account="", what="query"):
    start, end = ROWS[TIME][first], ROWS[TIME][last]
    return Store(folder, retention, end, account).pull(what, fetch, start, end).get("value", pd.Series()).tolist()


@given(
    st.lists(st.lists(st.integers(0, 79), min_size=2, max_size=2).map(sorted), min_size=2, max_size=4),
    st.integers(0, 9),
)
def test_any_pulls_in_any_order_give_what_the_source_has(tmp_path_factory, periods, retention):
    folder = tmp_path_factory.mktemp("store")
    for first, last in periods:
        assert values(folder, first, last, retention=retention * DAY) == list(range(first, last + 1))


def forgetful(start, end):
    return fetch(max(start, ROWS[TIME][35]), end)


def of_another_tenant(start, end):
    return fetch(start, end).assign(value=-1)


def test_rows_from_before_accounts_go_to_the_first_and_another_does_not_touch_them(tmp_path):
    values(tmp_path, 0, 39)
    next(tmp_path.rglob("*.account")).unlink()
    assert [folder.name for folder in tmp_path.iterdir()] == [digest("query")]
    for _ in range(2):
        assert values(tmp_path, 0, 47, forgetful, account="ann") == list(range(48))
        assert values(tmp_path, 0, 47, of_another_tenant, account="bob") == [-1] * 48


def test_a_new_name_for_the_same_rows_keeps_their_history(tmp_path):
    values(tmp_path, 0, 39, account="lease-1")
    assert values(tmp_path, 0, 47, lambda start, end: ROWS[:0], account="lease-2") == []
    assert values(tmp_path, 0, 47, forgetful, account="lease-2") == list(range(48))


def test_under_a_new_name_an_edited_query_loses_no_others_past(tmp_path):
    for what in ("edited", "kept"):
        values(tmp_path, 0, 39, account="lease-1", what=what)
    values(tmp_path, 0, 47, forgetful, account="lease-2", what="edited again")
    assert values(tmp_path, 0, 47, forgetful, account="lease-2", what="kept") == list(range(48))


def test_a_last_row_that_summed_up_part_of_a_period_does_not_part_two_names(tmp_path):
    values(tmp_path, 0, 37, lambda *period: fetch(*period).replace({"value": {37: -1}}), account="lease-1")
    assert values(tmp_path, 0, 47, forgetful, account="lease-2") == list(range(48))


def test_days_past_the_retention_go(tmp_path):
    values(tmp_path, 0, 39)
    values(tmp_path, 72, 79, retention=6 * DAY)
    assert sorted(file.stem for file in tmp_path.rglob("*.parquet")) == ["2026-03-04", "2026-03-05", "2026-03-10"]


@pytest.mark.parametrize("content", [b"", b"PAR1 torn"])
def test_a_damaged_day_is_named_and_comes_back_once_deleted(tmp_path, content):
    values(tmp_path, 0, 39)
    (day := next(tmp_path.rglob("2026-03-02.parquet"))).write_bytes(content)
    with pytest.raises(SourceUnavailable, match=r"2026-03-02\.parquet is damaged"):
        values(tmp_path, 0, 39)
    day.unlink()
    assert values(tmp_path, 0, 39) == list(range(40))


def test_a_damaged_index_loses_no_row_and_a_later_format_is_refused(tmp_path):
    values(tmp_path, 0, 39)
    (index := next(tmp_path.rglob("index.json"))).write_text("")
    assert values(tmp_path, 0, 47, forgetful) == list(range(48))
    index.write_text(json.dumps({"format": 2}))
    with pytest.raises(SourceUnavailable, match="later version"):
        values(tmp_path, 0, 47)
