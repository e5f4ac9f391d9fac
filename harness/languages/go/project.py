"""Detect a Go module."""

from collections.abc import Collection

from harness.config.repo_config import Check
from harness.languages.project import DetectedProject, FileReader


def detect_project(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    if "go.mod" not in paths:
        return None
    check = Check(name="go", run="go test -json ./...", report="go-json")
    setup = "go mod download" if "require" in read("go.mod") else ""
    return DetectedProject("Go", setup, check, ("go",), ("proxy.golang.org", "sum.golang.org"))
