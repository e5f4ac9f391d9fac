"""Look for secrets in the added lines, with Kingfisher. Nothing is validated, and none is shown."""

import json
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from harness.checks.comparison import Comparison, Line
from harness.records.evidence import Finding, Severity
from harness.settings import Settings
from harness.text import one_line
from sentinel.static.limit import at_most

SCAN_SECONDS = 120
# The scanner takes most of a second to start, so it starts only for text that could be a secret:
# a long run of letters with digits, a key, a login in a URL, or a value under a telling name.
_TOKEN = re.compile(r"[\w+/=.-]{16,}", re.A)
_WORDS = re.compile(r"([A-Z][a-z]{2,}+\d{0,2}+)++")  # TestVersion7Monotonicity
_OTHERWISE = re.compile(
    r"""PRIVATE KEY|://[^\s/:@]{0,99}:[^\s/@]{1,99}@"""
    r"""|(?i:passw(or)?d|secret|api_?key|_token)\w{0,20}["']?\s{0,3}[:=]\s{0,3}["'][^"'\s]{8}"""
)
# Tests and docs are full of made-up ones of these kinds.
_GENERIC = re.compile(r"generic|jwt|private-key|pem|curl|uri|basic|bearer")
_OPTIONS = (
    *("--no-validate", "--no-update-check"),  # either would reach the network
    *(
        "--no-ignore",
        "--redact",
        "--no-dedup",
        "--no-extract-archives",
        "--format=jsonl",
        "--quiet",
    ),
)
_CLEAN, _FOUND = 0, 200


def findings(comparison: Comparison, settings: Settings) -> list[Finding]:
    by_path: dict[str, list[Line]] = defaultdict(list)
    for line in comparison.added_lines:
        by_path[line.path].append(line)
    suspects = [lines for lines in by_path.values() if any(map(_could_be_one, lines))]
    if not suspects:
        return []
    try:
        return list(at_most(_scan(suspects, settings)))
    except (OSError, ValueError, LookupError, subprocess.SubprocessError) as error:
        message = f"The secret scan did not finish ({type(error).__name__})."
        return [Finding(code="guarantee-missing", severity="note", message=message)]


def _could_be_one(line: Line) -> bool:
    for token in _TOKEN.findall(line.text):
        parts = [part for part in re.split(r"[._/-]", token) if not _WORDS.fullmatch(part)]
        if re.search(r"\d", token) and any(len(part) >= 12 for part in parts):
            return True
    return bool(_OTHERWISE.search(line.text))


def _scan(suspects: list[list[Line]], settings: Settings) -> Iterator[Finding]:
    cache = settings.folder("scanner")
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        # Under names of our own: the change chose its names, and the scanner skips some.
        for number, lines in enumerate(suspects):
            Path(scratch, f"{number}.txt").write_text("\n".join(line.text for line in lines))
        program = str(files("kingfisher") / "bin/kingfisher")
        done = subprocess.run(
            [program, "scan", scratch, *_OPTIONS, f"--rule-cache-dir={cache}/rules"],
            env={"HOME": str(cache), "TMPDIR": str(cache)},
            cwd=cache,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SCAN_SECONDS,
        )
    if done.returncode not in (_CLEAN, _FOUND):
        raise subprocess.CalledProcessError(done.returncode, program)
    for record in map(json.loads, done.stdout.splitlines()):
        if "finding" in record:
            lines = suspects[int(Path(record["finding"]["path"]).stem)]
            line, rule = (
                lines[min(record["finding"]["line"], len(lines)) - 1],
                record["rule"]["name"],
            )
            severity: Severity = (
                "note" if line.kind != "code" and _GENERIC.search(rule) else "needs_human"
            )
            yield Finding(
                code="secret",
                severity=severity,
                message=f"This looks like a secret ({one_line(rule)}). If it is real, revoke it.",
                path=one_line(line.path, 400),
                line=line.number,
            )
