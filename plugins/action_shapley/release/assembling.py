"""Builds a release's folder from the pipeline's draft and the final result."""

import hashlib
import platform
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import yaml

from action_shapley.publishing.metrics import release_samples, run_samples
from action_shapley.publishing.text import render
from action_shapley.release.gate import Candidate
from action_shapley.release.manifest import REPORT, SURFACE, TRAINING_SET, write_manifest
from action_shapley.report.page import render_report
from action_shapley.result import ReleaseRef, Result, Slice
from action_shapley.study.schema import Study

_LIBRARIES = ("action-shapley", "numba", "numpy", "pandas", "pyarrow", "scipy", "stable-baselines3", "torch")


def study_text(study: Study) -> str:
    """The study with its defaults filled in, without secrets or the sections that no result depends on."""
    document = study.model_dump(mode="json", exclude_none=True, exclude={"publish", "schedule", "control"})
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True)


def study_sha256(study: Study) -> str:
    return hashlib.sha256(study_text(study).encode()).hexdigest()


def complete(
    folder: Path, candidate: Candidate, result: Result, own: ReleaseRef, run_id: str, previous: Result | None
) -> dict[str, Any]:
    """Adds to a copy of the draft everything that depends on the final result. Returns the manifest."""
    surface = Slice.model_validate_json((folder / SURFACE).read_bytes()) if (folder / SURFACE).exists() else None
    study, training_set = candidate.study, candidate.files.get(TRAINING_SET, "")
    samples = [*release_samples(result, own.id, own.path, training_set), *run_samples(result)]
    texts = {
        "result.json": result.model_dump_json(indent=2) + "\n",
        "metrics.prom": render(study.name, samples),
        "study.yaml": study_text(study),
        REPORT: render_report(study, result, previous, surface),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    facts = {
        "study": study.name,
        "release": own.id,
        "run_id": run_id,
        "created": result.created.isoformat(),
        "seed": study.valuation.seed,
        "data_sha256": result.data.sha256,
        "study_sha256": candidate.study_sha256,
        "versions": _versions(),
    }
    return write_manifest(folder, facts, candidate.files)


@cache
def _versions() -> dict[str, str]:
    installed = {name: found.version for name in _LIBRARIES for found in list(distributions(name=name))[:1]}
    return {"python": platform.python_version(), **installed}
