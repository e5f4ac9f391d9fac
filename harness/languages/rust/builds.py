"""The downloaded crates that Cargo compiled into `target`.

Cargo judges the repository's own crates by their files' times, and takes vendored ones for
unchanged. So nothing is kept of either, not even what their build scripts wrote.
"""

import re
from collections import defaultdict

from harness.languages.builds import ReusableBuild

# A line for each file or folder of a unit. After a `.d` file comes the first source that it names.
_SURVEY = r"""
git ls-files Cargo.toml '*/Cargo.toml' | while read -r manifest; do
    target=${manifest%Cargo.toml}target
    [ -d "$target" ] && git check-ignore --quiet "$target" || continue
    for marks in "$target"/*/.fingerprint "$target"/*/*/.fingerprint; do
        at=${marks%/*}
        for path in "$marks"/* "$at"/deps/* "$at"/build/* "$at"/build/*/*.d; do
            [ -e "$path" ] || continue
            source=
            case $path in *.d) read -r _ source _ < "$path" || true ;; esac
            printf '%s\t%s\n' "$path" "${source#"$HOME"/}"
        done
    done
done
"""
_ENTRY = re.compile(
    r"(?P<path>.*/(?P<kind>\.fingerprint|deps|build)/(?P<name>[\w-]+)-(?P<unit>[0-9a-f]{16})[^\t]*)"
    r"\t(?P<source>.*)"
)
_DOWNLOADS = (".cargo/registry/src/", ".cargo/git/checkouts/")


def choose_downloaded(survey: str) -> list[str]:
    """Choose the files of the packages of which every compiled unit came from a download."""
    entries = [entry for line in survey.splitlines() if (entry := _ENTRY.fullmatch(line))]
    packages = {each["unit"]: each["name"] for each in entries if each["kind"] == ".fingerprint"}
    sources = defaultdict(list)
    for entry in entries:
        if entry["source"] and entry["unit"] in packages:
            sources[packages[entry["unit"]]].append(entry["source"])
    kept = {name for name in sources if all(s.startswith(_DOWNLOADS) for s in sources[name])}
    return [entry["path"] for entry in entries if packages.get(entry["unit"]) in kept]


BUILD = ReusableBuild(
    project_file=r"Cargo\.toml",
    unnoticed_inputs=r"""Cargo\.(toml|lock) | \.cargo/config(\.toml)? | rust-toolchain(\.toml)?
        | \.gitignore | target(/.*)?""",
    survey=_SURVEY,
    choose=choose_downloaded,
    is_backdated=True,  # a downloaded crate's build script may watch a file of the repository
)
