import base64
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from action_shapley.errors import BadInput, Failure
from action_shapley.publishing import publish as publishing
from action_shapley.publishing.publish import publish
from action_shapley.publishing.server import metrics_server
from action_shapley.publishing.text import HELP, PREFIX
from action_shapley.registry.promoting import promote
from action_shapley.registry.recording import record_drift, record_failure
from action_shapley.registry.registry import Registry
from tests import manual
from tests.releases import PLANT_CHANGED, WITHIN_NOISE, a_study, datasets, night, recommending
from tests.servers import instant_query, node_exporter, program, prometheus, pushgateway, scraping, wait_for

MANUAL = "docs/metrics.md"
AWKWARD = '<b>"a/b"</b>\\\né'


@pytest.fixture
def gateway():
    with pushgateway() as server:
        yield server


@pytest.fixture
def study(gateway):
    return a_study(publish={"pushgateway": gateway.url + "/"})


def scrape(url):
    """Each of our metrics, as {the values of its own labels: value}."""
    found = {}
    for family in text_string_to_metric_families(httpx.get(f"{url}/metrics").raise_for_status().text):
        for sample in family.samples if family.name.startswith(PREFIX) else ():
            labels = [value for key, value in sorted(sample.labels.items()) if key not in ("job", "instance", "study")]
            found.setdefault(family.name.removeprefix(PREFIX), {})["|".join(labels)] = sample.value
    return found


def selection(metrics):
    return [metrics.get(name) for name in ("release_info", "dataset_selected", "dataset_value", "recommended_setting")]


def test_from_prometheus_alone_a_controller_finds_and_verifies_its_training_set(tmp_path, gateway):
    study = a_study(name=AWKWARD, publish={"pushgateway": gateway.address})
    night(tmp_path, study, datasets=datasets([AWKWARD, "b", "c"], selected=[AWKWARD]))
    publish(study, tmp_path)
    with prometheus(scraping(gateway=gateway)) as server:
        [(labels, _)] = wait_for(lambda: instant_query(server, "action_shapley_release_info"))
        [(selected, _)] = instant_query(server, "action_shapley_dataset_selected == 1")
    assert labels["study"] == selected["dataset"] == AWKWARD
    example = {}
    exec(manual.blocks(MANUAL, "python")[0], example)
    assert example["training_set"](labels["uri"], labels["sha256"]).startswith(b"training_set.parquet of")


def test_only_a_promotion_changes_the_selection(tmp_path, study, gateway):
    def published():
        publish(study, tmp_path)
        return scrape(gateway.url)

    night(tmp_path, study)
    first = published()
    assert first["dataset_selected"] == {"a": 1, "b": 1, "c": 1, "d": 0}
    assert first["dataset_action_shapley"] == {"b": -0.5, "c": -1, "d": -1.5}
    assert (first["recommended_setting"], first["data_coverage_ratio"]) == ({"setpoint_c": 24}, {"": 0.8})
    other = {"datasets": datasets("bcde", selected="cd", suspect="e"), "recommendation": recommending(20.0)}

    night(tmp_path, study, mdp={"verdict": "confounded"}, **other)
    held = published()
    assert (held["mdp_valid"], held["last_run_held_reason"]) == ({"": 0}, {"confounded": 1})
    assert held["dataset_suspect"]["e"] == 1
    record_failure("cooling", tmp_path, "run", "pull", "no answer")
    failed = published()
    assert failed["last_run_outcome"] == {"promoted": 0, "unchanged": 0, "held": 0, "failed": 1}
    for metrics in held, failed:
        assert selection(metrics) == selection(first)
        assert metrics["last_success_timestamp_seconds"] == first["last_success_timestamp_seconds"]

    night(tmp_path, study, gain_over_promoted=WITHIN_NOISE, **other)
    unchanged = published()
    assert selection(unchanged) == selection(first)
    assert unchanged["last_success_timestamp_seconds"][""] > first["last_success_timestamp_seconds"][""]
    assert not {"last_run_held_reason", "last_run_failed_step"} & unchanged.keys()

    night(tmp_path, study, **other)
    assert published()["dataset_selected"] == {"b": 0, "c": 1, "d": 1, "e": 0}


def test_a_changed_plant_withdraws_only_the_recommendation(tmp_path, study, gateway):
    for fields in ({}, {"reasons": PLANT_CHANGED}):
        night(tmp_path, study, **fields)
        publish(study, tmp_path)
    metrics = scrape(gateway.url)
    assert "recommended_setting" not in metrics
    assert metrics["release_withdrawn"] == {"": 1} and metrics["dataset_selected"]["a"] == 1


def test_approval_ends_the_hold(tmp_path, study, gateway):
    held = night(tmp_path, a_study(promotion={"approval": True}))
    publish(study, tmp_path)
    assert selection(scrape(gateway.url)) == [None] * 4
    promote("cooling", tmp_path, held.release.id, reason="approved")
    publish(study, tmp_path)
    metrics = scrape(gateway.url)
    assert metrics["last_run_outcome"]["promoted"] == 1 and "last_run_held_reason" not in metrics


def test_a_dead_gateway_starves_no_text_file_and_is_refilled_later(tmp_path, gateway):
    url = f"http://me:hunter2@{gateway.address}"
    study = a_study(tmp_path / "study.yaml", publish={"pushgateway": url, "textfile_directory": "text"})
    night(tmp_path, study)
    gateway.kill()
    with pytest.raises(Failure, match=f"cannot reach the Pushgateway {gateway.url}") as failure:
        publish(study, tmp_path)
    assert len(list((tmp_path / "text").iterdir())) == 1
    record_failure("cooling", tmp_path, "run", "publish", failure.value)
    gateway.start()
    publish(study, tmp_path)
    assert scrape(gateway.url)["last_run_outcome"]["promoted"] == 1


def test_a_refusal_and_a_bad_header_are_reported(tmp_path, gateway):
    night(tmp_path)
    with pytest.raises(Failure, match="HTTP 404"):
        publish(a_study(publish={"pushgateway": f"{gateway.url}/elsewhere"}), tmp_path)
    with pytest.raises(BadInput, match="a header holds") as raised:
        publish(a_study(publish={"pushgateway": gateway.url, "headers": {"Authorization": "hunter2\n"}}), tmp_path)
    assert "hunter2" not in str(raised.value)


def test_a_slow_publisher_does_not_leave_an_older_release(tmp_path, study, gateway, monkeypatch):
    night(tmp_path, study)
    push = publishing._push

    def overtaken(study, state):
        monkeypatch.setattr(publishing, "_push", push)
        if state.promoted.replaced is None:
            night(tmp_path, study, recommendation=recommending(20.0))
            publish(study, tmp_path)
        return push(study, state)

    monkeypatch.setattr(publishing, "_push", overtaken)
    publish(study, tmp_path)
    assert scrape(gateway.url)["recommended_setting"] == {"setpoint_c": 20}


def test_node_exporter_reads_the_files_of_several_studies(tmp_path):
    for name in ("web", "Web", AWKWARD):
        study = a_study(tmp_path / "study.yaml", name=name, publish={"textfile_directory": "text"})
        night(tmp_path, study)
        publish(study, tmp_path)
    with node_exporter(collectors=(), textfiles=tmp_path / "text") as server:
        text = httpx.get(f"{server.url}/metrics").text
    assert text.count("\naction_shapley_release_info{") == 3 and "node_textfile_scrape_error 0" in text


def test_serve_follows_the_registry_and_outlives_its_loss(tmp_path):
    night(tmp_path)
    record_drift("other", tmp_path, True)
    with metrics_server(Registry(tmp_path), "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        assert scrape(url)["recommended_setting"] == {"setpoint_c": 24}
        night(tmp_path, recommendation=recommending(20.0))
        good = scrape(url)
        assert (good["recommended_setting"], good["registry_up"]) == ({"setpoint_c": 20}, {"": 1})
        subprocess.run([program("promtool"), "check", "metrics"], input=httpx.get(f"{url}/metrics").content, check=True)
        assert httpx.get(f"{url}/registry.sqlite").status_code == 404
        (tmp_path / "registry.sqlite").write_bytes(b"")
        assert scrape(url) == good | {"registry_up": {"": 0}}
        server.shutdown()


def test_the_manual_lists_every_metric():
    page = manual.text(MANUAL)
    assert [name for name in HELP if f"`{name}`" not in page] == []


def test_credentials_come_from_the_environment_and_reach_no_log_or_error(tmp_path, monkeypatch, caplog):
    caplog.set_level("INFO")
    caplog.set_level("INFO", "httpx")  # Importing Airflow quietens it.
    night(tmp_path)
    heard = []

    class Gateway(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            heard.append((self.headers["Authorization"], self.headers["X-Tenant"]))
            self.send_response(200 if len(heard) <= 2 else 403)
            self.end_headers()
            self.wfile.write(" ".join(heard[-1]).encode())

    with HTTPServer(("127.0.0.1", 0), Gateway) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        study = a_study(publish={"pushgateway": "http://me:${WORD}@" + address, "headers": {"X-Tenant": "${WORD}"}})
        with pytest.raises(BadInput, match="WORD is not set"):
            publish(study, tmp_path)
        monkeypatch.setenv("WORD", "a@b/c")
        assert publish(study, tmp_path) == [f"http://{address}"]
        with pytest.raises(Failure, match=r"HTTP 403: Basic \*\*\* \*\*\*;"):
            publish(study, tmp_path)
        server.shutdown()
    assert address in caplog.text and "me:a" not in caplog.text
    assert heard == [("Basic " + base64.b64encode(b"me:a@b/c").decode(), "a@b/c")] * 3
