"""Runs the Kingfisher secret scanner on files, behind a prefilter and a cache of results."""

import bz2
import gzip
import io
import json
import lzma
import re
import resource
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from importlib import metadata, resources
from pathlib import Path
from typing import Any, NamedTuple

from harness.base.disk import get_age
from harness.base.record import digest
from harness.base.settings import Settings

# The prefilter spares starting the scanner for text that none of its rules can match. A test
# generates matches for every rule, so after an upgrade it names those that need a keyword here.
_PREFILTER_MAX_BYTES = 256 << 10  # beyond that, the scanner is the quicker of the two
# What the scanner unpacks or decodes first: binary formats, UTF-16 and UTF-32, PDF, and Base64.
_ENCODED = r"[\x00-\x08\x0e-\x1f\xfe\xff]|%pdf|[\w+/=-]{32}"
_TOKEN = r"[a-z0-9]{16}|[\w+/=.~\\%-]{32}"
# For the rules whose secret can be shorter than that, or broken up by other characters.
_KEYWORDS = r"""
    ://\S*@ | -----begin | curl | password | secret | token | \d\|[\w-]{27}
  | airtable | apollo | contribsys | dropbox | linked[_-]?in | pagerduty | sumo
  | aact_ | api_live | bsa | dvc_ | eaaa | endr\+ | flwseck | flyv1 | gl\w{2,4}- | gr1348941
  | incoming\+ | lip_ | mid-(server|client) | pina_ | polar_ | prf_
  | [rs]k[_-](car|live|or|prod|test) | sq0atp | tskey | tss_ | vtwn_ | xapp- | xox | zxlk
"""
_CANDIDATE = re.compile(f"{_ENCODED}|{_TOKEN}|{_KEYWORDS}".encode(), re.IGNORECASE | re.VERBOSE)


SCAN_SECONDS = 120
MAX_MEMORY_BYTES = 4 << 30
MAX_UNPACKED_BYTES = 1 << 30  # of one file in an archive, and of all compressed files together
_CACHE_SECONDS = 14 * 24 * 3600
_OPTIONS = (
    *("--no-validate", "--no-update-check"),  # either would reach the network
    "--no-ignore",  # a comment cannot excuse a secret
    "--no-limits",  # its own would skip content in silence, where ours end the scan
    *("--no-dedup", "--git-history=none", "--jobs=2", "--format=jsonl", "--quiet"),
)
# The scanner knows these only by a file's name, and reads only the first of several members.
_COMPRESSIONS: dict[bytes, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_FOUND = 200  # its exit status
_CANARY = b"hf_" + b"QmZxKvTrWpLsNdGhJcYbEuAoIfXzRtVnMk"  # made up


def may_contain_secret(content: bytes) -> bool:
    return len(content) > _PREFILTER_MAX_BYTES or bool(_CANDIDATE.search(content))


class ScannedFile(NamedTuple):
    name: str  # without its folder
    content: bytes


class SecretMatch(NamedTuple):
    rule: str
    line: int | None  # None inside an archive
    fingerprint: str  # a hash of the secret, which is the same wherever that stands


class SecretScanError(Exception):
    """The scan did not finish. The message quotes nothing that the scanner printed."""


class SecretScanner:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.folder("scanner")
        self._results = settings.folder("scanner/results")

    def scan(self, files: Collection[ScannedFile]) -> dict[ScannedFile, list[SecretMatch]]:
        """Return the secrets in each file. The scanner starts at most once."""
        matches: dict[ScannedFile, list[SecretMatch]] = {file: [] for file in files}
        candidates = [file for file in matches if may_contain_secret(file.content)]
        if not candidates:
            return matches
        try:
            version = metadata.version("kingfisher-bin")
            keys = {
                file: digest(
                    repr((version, _OPTIONS, *_COMPRESSIONS, file.name, digest(file.content)))
                )
                for file in candidates
            }
            results = {key: self._load_cached(key) for key in keys.values()}
            missing = {key: file for file, key in keys.items() if results[key] is None}
            if missing:
                self._prune()
                results |= self._scan_uncached(missing)
        except subprocess.TimeoutExpired:
            raise SecretScanError(f"the scanner did not finish in {SCAN_SECONDS} s") from None
        except (OSError, ImportError, ValueError, LookupError) as error:
            raise SecretScanError(f"the scanner failed with {type(error).__name__}") from None
        return matches | {file: results[key] or [] for file, key in keys.items()}

    def _load_cached(self, key: str) -> list[SecretMatch] | None:
        try:
            return [SecretMatch(*row) for row in json.loads((self._results / key).read_bytes())]
        except (OSError, ValueError):  # absent, or half written
            return None

    def _scan_uncached(self, files: Mapping[str, ScannedFile]) -> dict[str, list[SecretMatch]]:
        with tempfile.TemporaryDirectory(prefix="scan-", dir=self._folder) as scratch:
            room = MAX_UNPACKED_BYTES
            for key, file in {**files, "canary": ScannedFile("canary", _CANARY)}.items():
                _write(Path(scratch, "files", key), file)
                room -= _decompress(Path(scratch, "files", key), file.content, room)
            report = self._run(Path(scratch))
        found: dict[str, dict[SecretMatch, None]] = {key: {} for key in (*files, "canary")}
        for record in map(json.loads, report.splitlines()):
            if "finding" in record:
                key = Path(record["finding"]["path"]).parts[1]
                found[key][_parse_match(record)] = None
        if not found.pop("canary"):
            raise SecretScanError("the scanner missed a secret that was planted to test it")
        for key, matches in found.items():
            (self._results / key).write_text(json.dumps(list(matches)))
        return {key: list(matches) for key, matches in found.items()}

    def _run(self, scratch: Path) -> bytes:
        rule_cache = f"--rule-cache-dir={self._folder}/rules"
        with subprocess.Popen(
            [find_kingfisher(), "scan", "files", *_OPTIONS, rule_cache],
            env={"HOME": str(scratch), "TMPDIR": str(scratch)},
            cwd=scratch,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            try:
                _set_limit(process.pid, resource.RLIMIT_DATA, MAX_MEMORY_BYTES)
                _set_limit(process.pid, resource.RLIMIT_FSIZE, MAX_UNPACKED_BYTES)
                report, _ = process.communicate(timeout=SCAN_SECONDS)
            finally:
                process.kill()
        if process.returncode != _FOUND:  # as it should have found the canary, at least
            raise SecretScanError(f"the scanner ended with status {process.returncode}")
        return report

    def _prune(self) -> None:
        """Delete old results, and the files of a scan whose process was killed."""
        for path in self._results.iterdir():
            with suppress(FileNotFoundError):
                if get_age(path) > _CACHE_SECONDS:
                    path.unlink()
        for path in self._folder.glob("scan-*"):
            with suppress(FileNotFoundError):
                if get_age(path) > 10 * SCAN_SECONDS:
                    shutil.rmtree(path)


def find_kingfisher() -> str:
    return str(resources.files("kingfisher") / "bin/kingfisher")


def _set_limit(pid: int, kind: int, limit: int) -> None:
    with suppress(PermissionError):  # it is lower already
        resource.prlimit(pid, kind, (limit, limit))


def _write(folder: Path, file: ScannedFile) -> None:
    """Write it twice: the scanner skips some names, such as `*.svg`, and needs others."""
    (folder / "named").mkdir(parents=True)
    (folder / "content").write_bytes(file.content)
    if file.name:
        (folder / "named" / file.name).hardlink_to(folder / "content")


def _decompress(folder: Path, content: bytes, room: int) -> int:
    """If it is compressed, write as much as can be read out of it, and return that size."""
    opener = next((o for magic, o in _COMPRESSIONS.items() if content.startswith(magic)), None)
    if opener is None:
        return 0
    with opener(io.BytesIO(content)) as packed, (folder / "content!unpacked").open("wb") as file:
        while chunk := _read_chunk(packed):
            if file.tell() + len(chunk) > room:
                raise SecretScanError(
                    f"its compressed files hold over {MAX_UNPACKED_BYTES >> 20} MiB"
                )
            file.write(chunk)
        return file.tell()


def _read_chunk(packed: io.BufferedIOBase) -> bytes:
    """Damage ends the content, as it would for anyone who unpacked it."""
    try:
        return packed.read1(1 << 20)
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        return b""


def _parse_match(record: Mapping[str, Any]) -> SecretMatch:
    finding = record["finding"]
    secret = "".join(finding["snippet"].split())  # a key stays the same when it is indented
    line = None if "!" in finding["path"] else finding["line"]
    return SecretMatch(record["rule"]["name"], line, digest(secret))
