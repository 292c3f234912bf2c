"""The presets on series with the exporters' real names and labels."""

import os
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import psutil
import pytest
import yaml

from action_shapley.errors import BadInput
from action_shapley.presets.catalogue import FLEETS
from action_shapley.pulling import pull_recent, pull_rows
from action_shapley.study.loading import parse_study
from telemetry.table import TIME
from tests.manual import blocks
from tests.servers import node_exporter, prometheus, scraping, wait_for
from tests.sources import END, MINUTE, prometheus_holding, pull, samples, study_of

TIMES = pd.date_range(end=END - pd.Timedelta(seconds=7), periods=4 * 90, freq="15s")
RESTART, SPIKE = 200, 301
BEFORE, AFTER, ALWAYS = slice(RESTART), slice(RESTART, None), slice(None)
GIB = 2**30


def gauge(name, value, during=ALWAYS, /, **labels):
    return samples(name, TIMES[during], np.broadcast_to(value, len(TIMES))[during], **labels)


def counter(name, rate, during=ALWAYS, /, **labels):
    return samples(name, TIMES[during], 15 * np.cumsum(np.broadcast_to(rate, len(TIMES))[during]), **labels)


def spiking(usual, peak):
    return np.where(np.arange(len(TIMES)) == SPIKE, peak, usual)


def cluster():
    """kube-state-metrics moves, and one container restarts, at the same moment."""
    pods = {
        "api-7d9f8b6c5d-x2x4z": "api",
        "api-7d9f8b6c5d-bq7wn": "api",
        "api-gw-5c6d7f8b9-kk2pl": "api-gw",
        "db-0": "db",
    }
    for during, address in ((BEFORE, "10.0.0.1:8080"), (AFTER, "10.0.0.2:8080")):
        state = {"job": "kube-state-metrics", "instance": address, "namespace": "shop"}
        yield gauge("kube_deployment_spec_replicas", 2, during, deployment="api", **state)
        yield gauge("kube_deployment_spec_replicas", 1, during, deployment="api-gw", **state)
        yield gauge("kube_statefulset_replicas", 1, during, statefulset="db", **state)
        scaler, hpa = state | {"horizontalpodautoscaler": "gateway"}, "kube_horizontalpodautoscaler"
        yield gauge(f"{hpa}_info", 1, during, scaletargetref_kind="Deployment", scaletargetref_name="api-gw", **scaler)
        yield gauge(f"{hpa}_spec_min_replicas", 1, during, **scaler)
        yield gauge(
            f"{hpa}_spec_target_metric", 70, during, metric_name="cpu", metric_target_type="utilization", **scaler
        )
        for pod in (*pods, "api-7d9f8b6c5d-gggg2"):
            own = state | {"pod": pod, "uid": pod[::-1]}
            yield gauge("kube_pod_status_phase", pod in pods, during, phase="Running", **own)
            own["container"] = "app"
            yield gauge("kube_pod_container_info", 1, during, image="shop/app:1.4", **own)
            yield counter("kube_pod_container_status_restarts_total", 0, during, **own)
            for kind, cores in (("requests", 0.5), ("limits", 1)):
                yield gauge(f"kube_pod_container_resource_{kind}", cores, during, resource="cpu", unit="core", **own)
                yield gauge(f"kube_pod_container_resource_{kind}", GIB, during, resource="memory", unit="byte", **own)
    for pod, workload in pods.items():
        lives = [(BEFORE, "app"), (AFTER, "app")] if pod.endswith("x2x4z") else [(ALWAYS, "app")]
        for number, (during, container) in enumerate([*lives, (ALWAYS, ""), (ALWAYS, "POD")]):
            own = {
                "job": "kubelet",
                "namespace": "shop",
                "pod": pod,
                "container": container,
                "id": f"/kubepods/{number}",
            }
            yield counter("container_cpu_usage_seconds_total", 0.2, during, cpu="total", **own)
            yield counter("container_cpu_cfs_periods_total", 10, during, **own)
            yield counter("container_cpu_cfs_throttled_periods_total", 1, during, **own)
            yield gauge("container_memory_working_set_bytes", spiking(0.5, 0.95) * GIB, during, **own)
        for during, _ in lives:
            own = {"job": workload, "namespace": "shop", "pod": pod, "code": "200", "team": "checkout"}
            for edge, rate in {"0.1": 5, "0.5": 10, "+Inf": 10}.items():
                yield counter("http_request_duration_seconds_bucket", rate, during, le=edge, **own)
            yield counter("http_request_duration_seconds_count", 10, during, **own)
            yield counter("http_request_duration_seconds_sum", 1.5, during, **own)


def machines():
    """The VM is resized, which resets its counters."""
    vm = {"job": "node", "instance": "vm-1:9100", "service": "web"}
    for during, cpus in ((BEFORE, 2), (AFTER, 4)):
        for cpu in range(cpus):
            yield counter("node_cpu_seconds_total", spiking(0.7, 0.05), during, cpu=cpu, mode="idle", **vm)
    yield gauge("node_memory_MemTotal_bytes", 7.6 * GIB, **vm)
    dell, plain = {"job": "ipmi", "instance": "r1"}, {"job": "node", "instance": "r2:9100"}
    for number, (sensor, celsius) in enumerate({"Inlet Temp": 22, "Exhaust Temp": 35, "Temp": spiking(60, 90)}.items()):
        yield gauge("ipmi_temperature_celsius", celsius, id=number, name=sensor, **dell)
    yield gauge("ipmi_fan_speed_rpm", 6000, id=9, name="Fan1", **dell)
    yield gauge("ipmi_dcmi_power_consumption_watts", 350, **dell)
    for chip, name, celsius in (("platform_coretemp_0", "coretemp", 55), ("nvme_nvme0", "nvme", 70)):
        yield gauge("node_hwmon_chip_names", 1, chip=chip, chip_name=name, **plain)
        yield gauge("node_hwmon_temp_celsius", celsius, chip=chip, sensor="temp1", **plain)
    yield gauge("node_hwmon_pwm", 127.5, chip="nct6775", sensor="pwm1", **plain)
    for during, address, tenths in ((BEFORE, "bms-a:9602", 680), (AFTER, "bms-b:9602", 770)):
        yield gauge("crah_setpoint", tenths, during, job="modbus", instance=address)


@pytest.fixture(scope="module")
def fleet():
    with prometheus_holding([*cluster(), *machines()]) as server:
        yield server


def pulled(fleet, folder, preset, queries=None, **keys):
    source = {"kind": "prometheus", "url": fleet.url, "preset": preset, "queries": queries, "lookback": "80m"}
    return pull(source, folder, **{"knobs": None, "metric": None} | keys)


def test_the_vm_preset_reads_a_live_node_exporter(tmp_path):
    collectors = ("cpu", "meminfo", "loadavg", "netdev")
    with node_exporter(collectors=collectors) as exporter, prometheus(scraping(node=exporter)) as server:
        source = {"kind": "prometheus", "url": server.url, "preset": "vm", "step": "1s", "scrape_interval": "1s"}
        study = study_of(source, knobs=None, metric=None, context=["mem_used_pct", "load1", "steal_pct", "iowait_pct"])

        def last_row():
            return (
                pull_recent(study, tmp_path, datetime.now(UTC), timedelta(minutes=1)).dropna().to_dict("records")[-1:]
            )

        [row] = wait_for(last_row, "a whole row", interval=1)
    assert row["vcpu"] == os.cpu_count()
    assert row["memory_gb"] == np.ceil(psutil.virtual_memory().total / GIB)
    assert 0 <= row["cpu_pct"] <= 100
    assert 0 < row["mem_used_pct"] < 100


def test_a_vm_is_followed_through_a_resize_and_a_peak_goal_sees_a_spike(fleet, tmp_path):
    usual = pulled(fleet, tmp_path, "vm", for_each="service")
    peak = pulled(fleet, tmp_path, "vm", goal={"statistic": "p99.9", "below": 80})
    assert usual[["service", "vcpu", "memory_gb"]].drop_duplicates().values.tolist() == [["web", 2, 8], ["web", 4, 8]]
    assert usual["cpu_pct"].median() == pytest.approx(30)
    assert usual["cpu_pct"][usual[TIME] > TIMES[RESTART] + 3 * MINUTE].max() < 50
    assert peak["cpu_pct"].max() == pytest.approx(95)
    assert (peak["cpu_pct"] > 80).sum() == 1


def test_kubernetes_restarts_double_nothing(fleet, tmp_path):
    expected = {"replicas": 2, "cpu_request_cores": 0.5, "cpu_limit_cores": 1, "memory_request_gb": 1}
    expected |= {"memory_limit_gb": 1, "cpu_pct": 40, "cpu_cores": 0.4, "requested_cores": 1, "mem_used_pct": 50}
    expected |= {"throttled_pct": 10, "restarts": 0, "requests_per_s": 20, "error_ratio": 0, "latency_mean_ms": 150}
    expected |= {"latency_p50_ms": 100, "latency_p90_ms": 420, "latency_p95_ms": 460, "latency_p99_ms": 492}
    assert {*expected, "image"} == set(FLEETS["kubernetes"].signals)
    preset = {"name": "kubernetes", "match": {"namespace": "shop"}, "workload": "api"}
    rows = pulled(fleet, tmp_path, preset, context=list(expected)[2:-1], epoch="image", datasets={"by": "team"})
    assert (len(rows), set(rows["image"]), set(rows["team"])) == (81, {"shop/app:1.4"}, {"checkout"})
    assert rows[list(expected)].median().to_dict() == pytest.approx(expected)
    assert rows[list(expected)].max().to_dict() == pytest.approx(expected)


def test_each_workload_is_a_plant_and_a_guard_sees_a_spike(fleet, tmp_path):
    guard = {"metric": "mem_used_pct", "statistic": "max", "below": 90}
    rows = pulled(fleet, tmp_path, "kubernetes", for_each="workload", guards=guard).groupby("workload")
    assert rows["replicas"].max().dropna().to_dict() == {"api": 2, "db": 1}
    assert rows["mem_used_pct"].max().tolist() == pytest.approx([95] * 3)


def test_under_an_hpa_the_knobs_are_its_target_and_minimum(fleet, tmp_path):
    rows = pulled(fleet, tmp_path, {"name": "kubernetes-hpa", "workload": "api-gw"})
    assert rows[["hpa_target_pct", "hpa_min_replicas", "replicas"]].drop_duplicates().values.tolist() == [[70, 1, 1]]
    with pytest.raises(BadInput, match="use the preset kubernetes-hpa"):
        pulled(fleet, tmp_path, {"name": "kubernetes", "workload": "api-gw"})


def test_cooling_reads_ipmi_hwmon_and_a_scaled_gauge(fleet, tmp_path):
    queries = {"setpoint_c": {"gauge": "crah_setpoint", "scale": 1 / 18, "offset": -160 / 9}}
    keys = {"knobs": ["setpoint_c"], "goal": {"statistic": "max", "below": 75}, "datasets": {"by": "instance"}}
    context = ["inlet_temp_c", "exhaust_temp_c", "fan_rpm", "power_kw", "fan_pwm_pct"]
    rows = pulled(fleet, tmp_path, "cooling", queries, context=context, **keys)
    highest = rows.groupby("instance")[["cpu_temp_c", *context]].max().fillna(0)
    assert highest.values.tolist() == [[90, 22, 35, 6000, 0.35, 0], [55, 0, 0, 0, 0, 50]]
    assert rows["setpoint_c"].round(6).tolist() == ([20] * 41 + [25] * 40) * 2


@pytest.mark.parametrize("example", blocks("docs/first-study.md", "yaml")[1:], ids=["kubernetes", "cooling"])
def test_the_examples_of_the_first_study_pull_whole_rows(fleet, tmp_path, monkeypatch, example):
    monkeypatch.setenv("PROMETHEUS_URL", fleet.url)
    assert len(pull_rows(parse_study(yaml.safe_load(example)), tmp_path, END).dropna()) >= 85


def test_a_label_value_stays_a_value(fleet, tmp_path):
    with pytest.raises(BadInput, match="finds nothing"):
        pulled(fleet, tmp_path, {"name": "vm", "match": {"job": 'x"} or vector(1) or up{a="\\'}})
