"""Prometheus and its companions. Debian's name for a program comes first, then its makers'."""

import subprocess
from contextlib import contextmanager

import httpx
import yaml

from tests.servers.process import HOST, Server, answers, free_port, program, scratch_folder


def scraping(**servers):
    """A Prometheus configuration that scrapes each server, as the job of that name, every second."""
    jobs = [
        {"job_name": job, "honor_labels": True, "static_configs": [{"targets": [server.address]}]}
        for job, server in servers.items()
    ]
    return {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "scrape_configs": jobs}


def backfill(openmetrics, data):
    """Writes an OpenMetrics file (timestamps in seconds, ending in `# EOF`) as blocks in the folder `data`."""
    command = [program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=720h"]
    subprocess.run([*command, openmetrics, data], check=True, stdout=subprocess.DEVNULL)
    return data


def instant_query(server, promql):
    """The series that `promql` gives now, as (labels, value) pairs."""
    answer = httpx.post(f"{server.url}/api/v1/query", data={"query": promql}, timeout=30, trust_env=False).json()
    assert answer["status"] == "success", answer
    return [(series["metric"], float(series["value"][1])) for series in answer["data"]["result"]]


@contextmanager
def prometheus(config=None, *, flags=(), data=None, prefix=""):
    """`config` is prometheus.yml as a dict, `data` a back-filled folder, and `prefix` a path such as `/prom`."""
    with scratch_folder() as folder:
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config or {}))
        command = [
            program("prometheus"),
            f"--config.file={folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={data or folder / 'data'}",
            "--storage.tsdb.retention.time=100y",
            f"--web.route-prefix={prefix or '/'}",
        ]
        with _web_server([*command, *flags], folder, prefix=prefix) as server:
            yield server


@contextmanager
def victoria_metrics():
    """Empty at first: POST to `/api/v1/import/prometheus`, then GET `/internal/force_flush`."""
    with scratch_folder() as folder:
        command = [program("victoria-metrics"), f"-storageDataPath={folder / 'data'}", "-retentionPeriod=100y"]
        with _web_server(command, folder, listen="-httpListenAddr", health="/health") as server:
            yield server


@contextmanager
def pushgateway():
    """Forgets everything when it is restarted, as the upstream build does by default."""
    with scratch_folder() as folder:
        command = [program("prometheus-pushgateway", "pushgateway"), "--persistence.file="]
        with _web_server(command, folder) as server:
            yield server


@contextmanager
def alertmanager(webhook_url):
    """Posts each alert to `webhook_url` at once."""
    config = {
        "route": {"receiver": "webhook", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"},
        "receivers": [{"name": "webhook", "webhook_configs": [{"url": webhook_url}]}],
    }
    with scratch_folder() as folder:
        (folder / "alertmanager.yml").write_text(yaml.safe_dump(config))
        command = [
            program("prometheus-alertmanager", "alertmanager"),
            f"--config.file={folder / 'alertmanager.yml'}",
            f"--storage.path={folder / 'data'}",
            "--cluster.listen-address=",
        ]
        with _web_server(command, folder) as server:
            yield server


@contextmanager
def node_exporter(*, collectors=("cpu", "meminfo", "loadavg"), textfiles=None):
    """`textfiles` is a folder of .prom files to expose too."""
    command = [program("prometheus-node-exporter", "node_exporter"), "--collector.disable-defaults"]
    command += [f"--collector.{name}" for name in collectors]
    if textfiles:
        command += ["--collector.textfile", f"--collector.textfile.directory={textfiles}"]
    with scratch_folder() as folder, _web_server(command, folder, health="/") as server:
        yield server


def _web_server(command, folder, *, listen="--web.listen-address", prefix="", health="/-/ready"):
    port = free_port()
    url = f"http://{HOST}:{port}{prefix}"
    command = [*command, f"{listen}={HOST}:{port}"]
    return Server(command, folder / "log", lambda: answers(url + health), port=port, url=url, cwd=folder)
