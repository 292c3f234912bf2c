"""`manifest.json`: a release's format version, what made it, and the hash of each of its files."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from action_shapley.errors import Failure

FORMAT = 1
MANIFEST = "manifest.json"
CONTROLLER = "controller.json"
TRAINING_SET = "training_set.parquet"
SURFACE = "surface.json"
REPORT = "report.html"


def sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def hash_files(folder: Path, known: Mapping[str, str] | None = None) -> dict[str, str]:
    files = {file.relative_to(folder).as_posix(): file for file in sorted(folder.rglob("*")) if file.is_file()}
    return {name: (known or {}).get(name) or sha256(file) for name, file in files.items()}


def write_manifest(folder: Path, facts: dict[str, Any], known: Mapping[str, str]) -> dict[str, Any]:
    """Written last, since it lists every other file. `known` has the hashes that were taken already."""
    manifest = {"format": FORMAT, **facts, "files": hash_files(folder, known)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    return manifest


def verify(folder: Path, manifest: dict[str, Any]) -> None:
    for name, expected in manifest["files"].items():
        if not (folder / name).is_file():
            raise Damaged(f"release {manifest['release']} is damaged: {folder / name} is missing")
        if sha256(folder / name) != expected:
            raise Damaged(f"release {manifest['release']} is damaged: {folder / name} has changed since it was written")


class Damaged(Failure):
    """A release's files are not the ones that were written."""
