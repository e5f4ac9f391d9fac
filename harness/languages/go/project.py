"""Detect a Go module or workspace."""

import posixpath
import re
import shlex
from collections.abc import Collection

from harness.config.repo_config import Check
from harness.languages.project import DetectedProject, FileReader

_USE = re.compile(r"(?m)^[ \t]*(?:use\s+)?(\.[\w./-]*)\s*(?://.*)?$")
# From Go 1.21 on, this may make Go download a newer toolchain, which only `setup` can do.
_NEEDS_TOOLCHAIN = re.compile(r"(?m)^(toolchain |go 1\.(2[1-9]|[3-9]\d))")


def detect_project(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    # `./...` stops at the border of a module, even in a workspace.
    used = map(posixpath.normpath, _USE.findall(read("go.work")))
    folders = ["" if folder == "." else f"{folder}/" for folder in used] or [""]
    if not (modules := [folder for folder in folders if f"{folder}go.mod" in paths]):
        return None
    packages = shlex.join(f"./{folder}..." for folder in modules)
    check = Check(name="go", run=f"go test -json {packages}", report="go-json")
    manifests = "\n".join([read("go.work"), *(read(f"{folder}go.mod") for folder in modules)])
    if "require" in manifests and "vendor/modules.txt" not in paths:
        setup = "go mod download"
    else:
        setup = "go version" if _NEEDS_TOOLCHAIN.search(manifests) else ""
    return DetectedProject("Go", setup, check, ("go",), ("proxy.golang.org", "sum.golang.org"))
