"""Timed: the 400-VM fleet under `for_each`, beside its twelve studies one by one, through the command."""

import resource
import tempfile
from pathlib import Path

import yaml

from benchmarks.figures import record, table, verdict
from benchmarks.fleet import POOLED, STUDY
from benchmarks.timing import run_command
from telemetry.simulated.jobs import vm_fleet


def written(mapping, rows, folder):
    folder.mkdir()
    rows.to_parquet(folder / "rows.parquet")
    source = {"path": "rows.parquet", "time": "timestamp"}
    (folder / "study.yaml").write_text(yaml.safe_dump(mapping | {"source": source}, sort_keys=False), encoding="utf-8")
    return folder / "study.yaml"


def cpu_seconds(study, home):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run_command("run", study, "--json", "--home", home)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main():
    rows = vm_fleet.record()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        alone = [written(POOLED | {"name": service}, own, folder / service) for service, own in rows.groupby("service")]
        cpu_seconds(alone[0], folder / "warm")
        together = cpu_seconds(written(STUDY, rows, folder / "fleet"), folder / "home")
        apart = sum(cpu_seconds(study, folder / "home") for study in alone)
    record(
        "fleet_speed",
        f"""## A fleet's speed

`action-shapley run` on the {len(rows):,} simulated rows of `examples/vm-fleet`, with the kernel already compiled.
Run one by one, each study reads a file with only its own rows, and starts a process of its own.

{table(["", "CPU seconds"], [("`for_each`", f"{together:.1f}"), ("12 studies, one by one", f"{apart:.1f}")])}

Target, no longer than one by one: {verdict(together <= apart)}.
""",
    )


if __name__ == "__main__":
    main()
