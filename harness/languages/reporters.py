"""Reporters that OpenFlows lends to a test runner which cannot write a per-test report itself."""

from pathlib import Path

REPORTERS = "/opt/openflows-reporters"  # in a sandbox, with a folder for each language


def read_folder(language: str, folder: Path) -> dict[str, bytes]:
    """Map each file's path in a sandbox to its content."""
    files = (path for path in sorted(folder.iterdir()) if path.is_file())
    return {f"{REPORTERS}/{language}/{path.name}": path.read_bytes() for path in files}
