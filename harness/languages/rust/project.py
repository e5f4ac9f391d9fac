"""Detect a Cargo package or workspace."""

import shlex
from collections.abc import Collection

from harness.config.repo_config import Check
from harness.languages.project import DetectedProject, FileReader
from harness.languages.rust.features import list_test_features


def detect_project(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    if "Cargo.toml" not in paths:
        return None
    run = "cargo test --offline --workspace --no-fail-fast"
    if features := list_test_features(paths, read):
        run += f" --features {shlex.quote(','.join(features))}"
    check = Check(name="cargo", run=run, report="libtest")
    hosts = ("index.crates.io", "static.crates.io")
    return DetectedProject("Cargo", "cargo fetch", check, ("cargo",), hosts)
