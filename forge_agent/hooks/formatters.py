"""Which formatter a repository uses for a file, going by the base branch."""

import re
from pathlib import PurePosixPath

from harness.workspaces.mirror import GitMirror

_PRETTIER = re.compile(r"\.([cm]?[jt]sx?|json|s?css|html|vue|ya?ml)")


def find_formatter(path: str, mirror: GitMirror, base: str) -> list[str] | None:
    """A command that formats standard input as that file."""

    def root_file(name: str) -> str:
        return (mirror.read(base, name) or b"").decode(errors="replace")

    def root_has(pattern: str) -> bool:
        return any(re.fullmatch(pattern, name) for name in mirror.list_files(base, recursive=False))

    suffix = PurePosixPath(path).suffix
    if suffix == ".py" and (
        root_has(r"\.?ruff\.toml") or "[tool.ruff" in root_file("pyproject.toml")
    ):
        # Many projects lint with ruff and format with Black.
        uses_black = "[tool.black" in root_file("pyproject.toml")
        return (
            None
            if uses_black
            else ["ruff", "format", "--force-exclude", f"--stdin-filename={path}"]
        )
    if _PRETTIER.fullmatch(suffix) and (
        root_has(r"\.prettierrc.*|prettier\.config\..+")
        or '"prettier"' in root_file("package.json")
    ):
        return ["prettier", f"--stdin-filepath={path}"]
    if suffix == ".go":
        return ["gofmt"]
    if suffix == ".rs":
        edition = re.search(r'(?m)^edition\s*=\s*"(\d+)"', root_file("Cargo.toml"))
        return ["rustfmt", f"--edition={edition[1] if edition else 2015}"]
    return None
