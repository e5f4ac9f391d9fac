"""What an incremental `tsc --noEmit` found out, which it checks against each source's hash.

After a build that wrote files, tsc would not write them again into a workspace that lacks them, so
that record is not kept. Nor is Jest's cache: its keys leave out Babel's plugins and the global
declarations that ts-jest checks types against.
"""

import json
import re

from harness.languages.builds import ReusableBuild

# A line for each record: its path, and its JSON.
_SURVEY = r"""
git ls-files --others --ignored --exclude-standard '*.tsbuildinfo' | while read -r path; do
    [ ! -f "$path" ] || printf '%s\t%s\n' "$path" "$(tr -d '\n' < "$path")"
done
"""
_NEVER_EMITTED = re.compile(r"\.d\.[cm]?ts$|\.json$|(^|/)node_modules/")


def choose_unemitted(survey: str) -> list[str]:
    rows = (line.partition("\t") for line in survey.split("\n"))
    return [path for path, _, record in rows if _has_emitted_nothing(record)]


def _has_emitted_nothing(text: str) -> bool:
    """Whether every source is still to be emitted in full. The list counts files from 1."""
    try:
        record = json.loads(text)
        record = record.get("program", record)  # before TypeScript 5.6
        pending = {entry for entry in record["affectedFilesPendingEmit"] if isinstance(entry, int)}
        names = enumerate(record["fileNames"], 1)
        return all(number in pending or _NEVER_EMITTED.search(name) for number, name in names)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return False


BUILD = ReusableBuild(
    project_file=r"tsconfig[^/]*\.json",
    unnoticed_inputs=r"""tsconfig[^/]*\.json | package(-lock)?\.json | pnpm-lock\.yaml | yarn\.lock
        | \.gitignore""",
    survey=_SURVEY,
    choose=choose_unemitted,
    is_backdated=True,  # `tsc --build` reads no source that is older than the record
)
