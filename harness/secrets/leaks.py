"""Finds the secrets that commits or texts would publish, and that are not published already."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from harness.base.record import digest
from harness.base.settings import Settings
from harness.base.text import one_line
from harness.git.lfs import LfsStore, parse_pointer
from harness.git.mirror import GitMirror
from harness.languages.catalog import split_code_and_tests
from harness.languages.path_kinds import PathClassifier
from harness.secrets import scanner
from harness.secrets.scanner import ScannedFile, SecretMatch, SecretScanError, SecretScanner

MAX_FILE_BYTES = 100 << 20  # GitHub takes none larger
_MAX_LFS_BYTES = 256 << 20
_TOO_LARGE = f"the limit is {MAX_FILE_BYTES >> 20} MiB for a file, and 256 MiB for a change"
_SUBMODULE = "160000"
# Tests and docs are full of made-up ones of these kinds. A private key or a provider's token is
# not among them: a real one is as harmful there as anywhere.
_GENERIC_RULES = {
    *("generic-credential-uri", "curl-auth-header", "curl-auth-user", "jwt", "jwt-base64"),
    *("hashicorp-tf-password", "kubernetes-secret-yaml"),
}


class SecretScanInput(NamedTuple):
    """One version of a file, or a text such as a commit's message."""

    name: str  # a path, or words for people
    content: bytes | None  # None if it is too large
    commit: str = ""
    blob: str = ""  # of a file
    has_examples: bool = False  # as tests and docs have

    @classmethod
    def from_text(cls, name: str, text: str, *, has_examples: bool = False) -> "SecretScanInput":
        return cls(name, text.encode(errors="replace"), has_examples=has_examples)

    @property
    def file(self) -> ScannedFile:
        return ScannedFile(PurePosixPath(self.name).name if self.blob else "", self.content or b"")


class SecretLeak(NamedTuple):
    """A secret, or something that could not be scanned for one."""

    source: SecretScanInput
    fingerprint: str
    problem: str  # never quotes the secret
    line: int | None = None
    needs_a_person: bool = True

    def __str__(self) -> str:
        line = f":{self.line}" if self.line and self.source.blob else ""
        commit = f" (commit {self.source.commit[:10]})" if self.source.commit else ""
        place = f"{one_line(self.source.name, 400)}{line}{commit}"
        return f"In {place}: {self.problem}."


def find_secret_texts(settings: Settings, texts: Sequence[str]) -> set[str]:
    """Return the texts that hold a secret. If the scan fails, return all that might."""
    files = {text: SecretScanInput.from_text("", text).file for text in texts}
    try:
        matches = SecretScanner(settings).scan(files.values())
    except SecretScanError:
        return {text for text, file in files.items() if scanner.may_contain_secret(file.content)}
    return {text for text, file in files.items() if matches[file]}


class LeakFinder:
    """Finds new secrets. `published` are commits whose history and files are public already."""

    def __init__(self, settings: Settings, mirror: GitMirror, published: Sequence[str]) -> None:
        self._scanner, self._mirror = SecretScanner(settings), mirror
        self._published = [commit for commit in published if commit]

    def scan_commits(
        self, head: str, kinds: PathClassifier, texts: Sequence[SecretScanInput] = ()
    ) -> list[SecretLeak]:
        """Scan `texts`, and every file version and commit message that `head` adds."""
        sources, touched = list(texts), set[str]()
        files: list[tuple[str, str, str]] = []
        for commit, message in self._list_messages(head):
            changes = self._list_changes(commit)
            names = "\n".join(path for path, blob in changes.items() if blob)
            sources.append(SecretScanInput("the commit message", message, commit))
            sources.append(
                SecretScanInput.from_text("a file's name", names)._replace(commit=commit)
            )
            files += [(path, commit, blob) for path, blob in changes.items() if blob]
            touched.update(changes)
        contents = self._read([blob for *_, blob in files])
        versions = [
            SecretScanInput(path, contents.get(blob), commit, blob, kinds.classify(path) != "code")
            for path, commit, blob in files
        ]
        return self._drop_published(self._scan([*versions, *sources]), touched)

    def scan_texts(self, texts: Sequence[SecretScanInput]) -> list[SecretLeak]:
        return self._drop_published(self._scan(texts), set())

    def _read(self, blobs: Sequence[str]) -> dict[str, bytes]:
        """Read files, with the content of a Git LFS object in place of its pointer.

        All that a ticket uploads is on this host and within the limits. A person pushed any other.
        """
        contents = self._mirror.read_blobs(blobs, MAX_FILE_BYTES)
        store, room = LfsStore(self._mirror), _MAX_LFS_BYTES
        pointers = {
            blob: found for blob, text in contents.items() if (found := parse_pointer(text))
        }
        for blob, pointer in sorted(pointers.items(), key=lambda each: each[1].size):
            if pointer.size <= min(room, MAX_FILE_BYTES) and store.has(pointer):
                contents[blob] = store.get_path(pointer.oid).read_bytes()
                room -= pointer.size
        return contents

    def _list_messages(self, head: str) -> Iterator[tuple[str, bytes]]:
        """Yield each new commit, newest first, with its author, committer and message."""
        layout = "--format=%x00%H%n%an <%ae>%n%cn <%ce>%n%B"
        options = ("--topo-order", "--no-commit-header", "--encoding=UTF-8", layout)
        log = self._mirror.git.output("rev-list", *options, head, "--not", *self._published)
        for entry in log.split(b"\0")[1:]:
            commit, _, message = entry.partition(b"\n")
            yield commit.decode(), message

    def _list_changes(self, commit: str) -> dict[str, str]:
        """Map the paths that differ from every parent to their blobs. A deleted one has none."""
        options = ("-r", "-z", "-c", "--raw", "--root", "--no-renames", "--no-commit-id")
        words = self._mirror.git("diff-tree", *options, commit).split("\0")
        changes = {}
        for about, path in zip(words[:-1:2], words[1::2], strict=True):
            fields = about.split()  # each parent's mode and its own, the blobs likewise, a status
            mode, blob = fields[len(fields) // 2 - 1], fields[-2]
            changes[path] = blob if int(mode) and mode != _SUBMODULE else ""
        return changes

    def _scan(self, sources: Sequence[SecretScanInput]) -> list[SecretLeak]:
        leaks = [
            SecretLeak(source, source.blob, f"not scanned for secrets, as {_TOO_LARGE}")
            for source in sources
            if source.content is None
        ]
        try:
            matches = self._scanner.scan([source.file for source in sources])
        except SecretScanError as error:
            fingerprint = digest(" ".join(digest(source.file.content) for source in sources))
            problem = f"not scanned for secrets, as {error}"
            return [SecretLeak(SecretScanInput("the change", None), fingerprint, problem), *leaks]
        leaks += [_to_leak(source, match) for source in sources for match in matches[source.file]]
        # Once for each place: its latest version, under the rule that asks the most.
        distinct: dict[tuple[str, str], SecretLeak] = {}
        for leak in sorted(leaks, key=lambda leak: not leak.needs_a_person):
            distinct.setdefault((leak.source.name, leak.fingerprint), leak)
        return list(distinct.values())

    def _drop_published(self, leaks: list[SecretLeak], touched: set[str]) -> list[SecretLeak]:
        """Drop what is already public. All files are searched only if that may spare a question."""
        if not leaks:
            return []
        trees = (self._mirror.list_files(commit).items() for commit in self._published)
        files = {(path, e.oid) for tree in trees for path, e in tree if e.mode != _SUBMODULE}
        known = {blob for _, blob in files}
        known |= self._find_fingerprints({(path, blob) for path, blob in files if path in touched})
        matched = (leak for leak in leaks if leak.needs_a_person and leak.source.content)
        if any(leak.fingerprint not in known for leak in matched):
            known |= self._find_fingerprints(files)
        return [leak for leak in leaks if leak.fingerprint not in known]

    def _find_fingerprints(self, files: set[tuple[str, str]]) -> set[str]:
        """Fingerprint the secrets in these files. If the scan fails, nothing counts as public."""
        contents = self._read([blob for _, blob in files])
        sources = (SecretScanInput(path, contents.get(blob), blob=blob) for path, blob in files)
        with suppress(SecretScanError):
            matches = self._scanner.scan([source.file for source in sources])
            return {match.fingerprint for found in matches.values() for match in found}
        return set()


def _to_leak(source: SecretScanInput, match: SecretMatch) -> SecretLeak:
    is_an_example = match.rule in _GENERIC_RULES and (
        source.has_examples
        or match.line in split_code_and_tests(source.name, source.file.content).test_lines
    )
    problem = f"this looks like a secret ({one_line(match.rule)})"
    return SecretLeak(source, match.fingerprint, problem, match.line, not is_an_example)
