"""Read the scripts of a composer.json."""

from harness.languages.project import FileReader, get_table, list_strings, read_manifest


def read_scripts(read: FileReader, path: str) -> dict[str, list[str]]:
    """Return each script's steps. A script of one step may be written without a list."""
    scripts = get_table(read_manifest(read, path), "scripts")
    return {name: list_strings([each]) or list_strings(each) for name, each in scripts.items()}
