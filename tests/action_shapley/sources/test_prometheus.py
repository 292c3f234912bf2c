import time

import httpx
import numpy as np
import pandas as pd
import pytest
import trustme

from action_shapley.errors import BadInput
from action_shapley.pulling import pull_recent
from action_shapley.tidying import tidy
from telemetry.table import ORIGIN, SERIES, TIME
from tests.servers import prometheus, victoria_metrics, wait_for
from tests.sources import END, MINUTE, minutes, pull, samples, study_of

DAY = pd.Timedelta(days=1)


def source(server, lookback="119m", vcpu="vcpu", cpu="cpu", queries=None, **keys):
    queries = {"vcpu": vcpu, "cpu": cpu} | (queries or {})
    return {"kind": "prometheus", "url": server.url, "queries": queries, "lookback": lookback} | keys


def holds(rows, expected):
    return rows[[TIME, "vcpu", "cpu"]].values.tolist() == expected[["time", "vcpu", "cpu"]].values.tolist()


def test_thirty_days_give_every_point_once_in_any_time_zone(history, month, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    time.tzset()
    try:
        assert holds(pull(source(history, "30d"), tmp_path, END + pd.Timedelta(seconds=17)), month)
    finally:
        monkeypatch.undo()
        time.tzset()


def test_the_next_night_fetches_one_day(front, month, tmp_path):
    pull(source(front, "5d"), tmp_path, END - DAY)
    front.requests.clear()
    assert holds(pull(source(front, "5d"), tmp_path), month[-5 * 1440 - 1 :])
    asked = [request.form for request in front.requests if request.form["query"] == "cpu"]
    assert sum((float(form["end"]) - float(form["start"])) / 60 + 1 for form in asked) == 1440 + 181


def test_a_bare_step_is_seconds(history, tmp_path):
    assert pull(source(history, step=120), tmp_path)[TIME].diff().dropna().unique().tolist() == [2 * MINUTE]


def test_the_store_remembers_what_the_server_forgot(front, month, tmp_path):
    pull(source(front, "2d"), tmp_path)
    front.reply = lambda request: (200, {"status": "success", "data": {"resultType": "matrix", "result": []}})
    assert holds(pull(source(front, "4d"), tmp_path, END + DAY), month[-2 * 1440 - 1 :])


def test_a_dead_series_does_not_repeat_and_no_series_spans_its_gap(history, tmp_path):
    given = source(history, vcpu="steady", cpu="dying")
    rows = pull(given, tmp_path)
    assert list(rows[TIME]) == list(minutes(120)[np.r_[0:40, 70:100]])
    assert tidy(study_of(given), rows).rows.groupby(SERIES).size().tolist() == [40, 30]


def test_a_series_that_has_just_died_gives_the_controller_no_repeats(history, tmp_path):
    study, last = study_of(source(history, vcpu="steady", cpu="dying")), minutes(120)[99]
    assert pull_recent(study, tmp_path, last + 3 * MINUTE, 20 * MINUTE)[TIME].max() == last
    assert pull_recent(study, tmp_path, END, 10 * MINUTE).empty


def test_nan_and_infinity_are_missing(history, tmp_path):
    given = source(history, vcpu="steady", cpu="holed")
    telemetry = tidy(study_of(given), pull(given, tmp_path))
    assert telemetry.removed == {"missing": 2}
    assert telemetry.rows["cpu"].min() > 20


def test_two_replicas_equal_one(history, tmp_path):
    both = pull(source(history, vcpu="steady", cpu="paired"), tmp_path)
    one = pull(source(history, vcpu="steady", cpu='paired{prometheus_replica="b"}'), tmp_path)
    assert len(both) == 120
    assert both.equals(one)


def test_after_a_restart_the_newer_series_takes_over(history, tmp_path):
    rows = pull(source(history, vcpu="moved", cpu="restarted"), tmp_path)
    assert rows["vcpu"].tolist() == [2] * 60 + [4] * 60
    assert rows[ORIGIN].nunique() == 1


def test_series_join_on_their_labels_and_the_labels_come_through(history, tmp_path):
    given = source(history, vcpu="host_vcpu", cpu="host_cpu", queries={"version": "build_info", "load": "load"})
    rows = pull(given, tmp_path, for_each="service", epoch="version", datasets={"by": "rack"}, context="load")
    assert rows.value_counts(["service", "rack", "vcpu"]).loc[lambda n: n > 0].to_dict() == {
        ("web", "r0", 2): 120,
        ("web", "r1", 3): 120,
        ("db", "r2", 4): 120,
    }
    assert rows["version"].tolist() == (["1.9"] * 60 + ["1.10"] * 60) * 3
    assert rows.groupby(TIME)["load"].nunique().eq(1).all()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"cpu": "cpuu"}, ["source.queries.cpu", "cpuu", "2026-03-30T22:01:00Z", "2026-03-31T00:00:00Z"]),
        ({"cpu": "sum(cpu"}, ["source.queries.cpu", "parse error"]),
        ({"vcpu": "host_vcpu"}, ["knobs.vcpu", "3 series", "instance", "sum, avg or max"]),
        ({"lookback": "30d", "step": "10ms"}, ["50,000,000 rows"]),
    ],
)
def test_a_wrong_query_names_the_cause(history, tmp_path, keys, words):
    with pytest.raises(BadInput) as error:
        pull(source(history, **keys), tmp_path)
    assert [word for word in ["study.yaml", *words] if word not in str(error.value)] == []


def test_a_wrong_prefix_is_named(history, tmp_path):
    with pytest.raises(BadInput, match=r"source\.url.*HTTP 404.*prefix"):
        pull(source(history, url=history.url.removesuffix("/prom")), tmp_path)


def test_victoria_metrics_gives_the_same_rows(month, tmp_path):
    week = month[-8 * 1440 :]
    text = "".join(samples(name, week["time"], week[name], per_second=1000) for name in ("vcpu", "cpu"))
    with victoria_metrics() as server:
        httpx.post(f"{server.url}/api/v1/import/prometheus", content=text, timeout=60).raise_for_status()

        def arrived():
            httpx.get(f"{server.url}/internal/force_flush", timeout=60)
            rows = pull_recent(study_of(source(server)), tmp_path, END, 9 * DAY)
            return len(rows.dropna()) >= len(week)

        wait_for(arrived, "the import")
        rows = pull(source(server, "9d"), tmp_path)
    assert list(rows[TIME]) == list(week["time"])
    np.testing.assert_allclose(rows[["vcpu", "cpu"]], week[["vcpu", "cpu"]], rtol=1e-11)


def test_tls_is_checked_and_a_client_certificate_is_presented(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    web = tmp_path / "web.yml"
    web.write_text(
        "tls_server_config: {cert_file: both.pem, key_file: both.pem, client_ca_file: ca.pem,"
        " client_auth_type: RequireAndVerifyClientCert}"
    )
    # Plain HTTP to a TLS port gets 400, which shows that it is listening.
    monkeypatch.setattr("tests.servers.monitoring.answers", refuses_plain_http)
    with prometheus(flags=[f"--web.config.file={web}"]) as server:
        given = source(server, vcpu="vector(2)", cpu="time()", url=server.url.replace("http", "https"))
        assert len(pull(given | {"tls": {"ca_file": "ca.pem", "cert_file": "both.pem"}}, tmp_path)) == 120
        with pytest.raises(BadInput, match=r"source\.tls.*CERTIFICATE_VERIFY_FAILED"):
            pull(given, tmp_path)


def refuses_plain_http(url):
    try:
        return httpx.get(url, trust_env=False).status_code == 400
    except httpx.TransportError:
        return False
