from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from action_shapley.errors import BadInput
from telemetry.errors import BadTelemetry
from telemetry.sources.statement import one_statement
from telemetry.table import TIME
from tests.sources import END, MINUTE, execute, pull, study_of

QUERY = "SELECT * FROM month WHERE time >= :start AND time <= :end"


def source(database, query=QUERY, **keys):
    return {"kind": "sql", "url": database.url, "query": query, "time": "time", "lookback": "2h"} | keys


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        (QUERY + "; -- the month", {}),
        ("-- the team's; see :wiki\n" + QUERY + " /* a; b */ ;\n", {}),
        ("SELECT * FROM month WHERE time BETWEEN :start::timestamptz AND :end AND 'a%' LIKE 'a%' ORDER BY 1", {}),
        ('SELECT extract(epoch FROM time) AS "Time", vcpu AS "vCPU", cpu::numeric FROM month', {}),
        (
            "SELECT * FROM (SELECT time::timestamp, vcpu, cpu FROM month) AS local WHERE time BETWEEN :start AND :end",
            {"timezone": "Asia/Tokyo"},
        ),
        (
            f"SELECT time, name, value FROM ({QUERY}) m, LATERAL (VALUES ('cpu', cpu), ('vcpu', vcpu)) v(name, value)",
            {},
        ),
    ],
)
def test_queries_as_people_write_them_give_the_window(database, month, tmp_path, query, keys):
    rows = pull(source(database, query, **keys), tmp_path)
    assert rows[[TIME, "vcpu", "cpu"]].values.tolist() == month[["time", "vcpu", "cpu"]][-121:].values.tolist()


@pytest.mark.parametrize("text", ["';'", r"'it''s; a\b'", r"E'\';\;\\;'", "$$it's; --$$", "$a$;$$;$a$", "'/*;'"])
def test_a_semicolon_in_a_text_or_a_name_stays_what_it_is(database, tmp_path, text):
    query = f'SELECT *, {text} AS "a;b" FROM month WHERE time BETWEEN :start AND :end'
    rows = pull(source(database, query), tmp_path, datasets={"by": "a;b"})
    assert [(label,) for label in rows["a;b"].unique()] == execute(database, f"SELECT {text}")


@given(st.lists(st.sampled_from([*"';\"\\\nE", "--", "/*", "*/", "$$", "$a$"]), max_size=12).map("".join))
@settings(max_examples=500)
def test_no_semicolon_is_ever_sent(query):
    with suppress(BadTelemetry):
        assert ";" not in one_statement(query)


def test_accounts_that_see_other_rows_have_their_own_history(database, tmp_path):
    for user in ("ann", "bob"):
        execute(database, f"CREATE ROLE {user} LOGIN PASSWORD 'secret'; GRANT SELECT ON month TO {user}")
    query = QUERY.replace("*", "time, vcpu, cpu + 1000 * (current_user = 'bob')::int AS cpu")
    ann, bob = (
        pull(source(database, query, username=user, password="secret", late="1m"), tmp_path) for user in ("ann", "bob")
    )
    assert (bob["cpu"] - ann["cpu"]).tolist() == pytest.approx([1000] * 121)


def test_a_second_pull_adds_late_rows_and_keeps_deleted_ones(database, tmp_path):
    execute(database, "CREATE TABLE recent AS SELECT *, 'a' AS host FROM month WHERE time > '2026-03-30T20:00Z'")
    recent = source(database, QUERY.replace("month", "recent"), late="10m")
    pull(recent, tmp_path, END - 30 * MINUTE)
    execute(database, "DELETE FROM recent WHERE time < '2026-03-30T23:00Z'")
    execute(database, "INSERT INTO recent VALUES ('2026-03-30T23:25Z', 2, 1, 1, 'b')")
    rows = pull(recent, tmp_path)
    assert len(rows) == 122
    assert rows[rows[TIME].duplicated()][TIME].tolist() == [pd.Timestamp("2026-03-30T23:25Z")]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT * FROM month FOR UPDATE", "read-only transaction"),
        ("SELECT * FROM month; COMMIT; DELETE FROM month", "give one SELECT"),
        ("DELETE FROM month", "source.query"),
        ("SELECT * FROM moth", 'relation "moth" does not exist'),
        ("SELECT * FROM month WHERE time > :since", "only :start and :end"),
        ("SELECT time, vcpu FROM month", "metric: .*no column `cpu`"),
        (QUERY + " AND false", "finds no rows from 2026-03-30T22:00:00Z"),
    ],
)
def test_a_wrong_query_names_the_cause_and_changes_nothing(database, month, tmp_path, query, words):
    with pytest.raises(BadInput, match=words):
        pull(source(database, query), tmp_path)
    assert execute(database, "SELECT count(*) FROM month") == [(len(month),)]


def test_the_password_is_in_no_error_and_no_dump(database, tmp_path):
    wrong = source(database, url=database.url.replace(database.password, "n0t-this-one"))
    with pytest.raises(BadInput, match="authentication failed") as error:
        pull(wrong, tmp_path)
    assert "n0t-this-one" not in f"{error.value} {study_of(wrong)!r} {study_of(wrong).model_dump()}"
