"""Times a scrape of `serve`."""

import sys
import tempfile
from pathlib import Path

import httpx

from action_shapley.registry.recording import record_drift
from benchmarks.figures import record, table, verdict
from benchmarks.timing import median_seconds
from tests.releases import WITHIN_NOISE, a_study, datasets, night
from tests.servers import Server, free_port
from tests.servers.process import answers

STUDIES = 50
TARGET_MS = 100
COMMAND = [sys.executable, "-m", "action_shapley"]


def scrape_row(home: Path, size: int) -> list[object]:
    ids = [f"cpu={index},replicas={index % 7}" for index in range(size)]
    names = [f"service-{index}" for index in range(STUDIES)]
    for name in names:
        for fields in ({}, {"gain_over_promoted": WITHIN_NOISE}):
            night(home, a_study(name=name), datasets=datasets(ids, ids[::2], ()), **fields)
    port = free_port()
    url = f"http://127.0.0.1:{port}/metrics"
    with Server([*COMMAND, "serve", "--home", home, "--port", port], home / "log", lambda: answers(url)):
        client = httpx.Client(trust_env=False, timeout=60)
        series = sum(not line.startswith("#") for line in client.get(url).text.splitlines())
        usual = 1000 * median_seconds(lambda: client.get(url), 21)
        after_drift = 1000 * median_seconds(
            lambda: client.get(url), 3, lambda: [record_drift(name, home, False) for name in names]
        )
    figures = [f"{taken:.0f} ms, {verdict(taken < TARGET_MS)}" for taken in (usual, after_drift)]
    return [size, f"{series:,}", *figures]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scrapes = [scrape_row(Path(folder) / str(size), size) for size in (15, 200)]
    record(
        "registry",
        f"""## Serving metrics

{STUDIES} studies in SQLite, each with a promoted release and a later run, from made-up results. A scrape is
a whole HTTP request to `action-shapley serve` on loopback; the guide is under {TARGET_MS} ms. The last column
is the first scrape after every study has had a drift check. Medians of 21 and of 3.

{table(["data sets a study", "series", "a scrape", "after 50 drift checks"], scrapes)}""",
    )


if __name__ == "__main__":
    main()
