"""A host's bare copy of a repository. Workspaces borrow its objects, and only the worker writes."""

import fcntl
import io
import os
import re
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from harness.base.errors import InputError
from harness.base.locks import locked
from harness.base.record import digest
from harness.base.settings import Settings
from harness.config.registry import SigningConfig
from harness.git import generations
from harness.git.command import Git, GitError, config_as_env
from harness.git.tree_merge import merge_trees, resolve_shared_file

TIPS, TAGS = "refs/tips", "refs/tags/"
PEELED = "^{}"  # after a tag's name: what it points at
OUR_DOMAIN = "@openflows.invalid"
STAMPS = "used"  # a folder with a file for each commit, touched at each use
_MAX_PACKS = 16  # each bundle adds one, and every git command opens them all
_ATTRIBUTES = re.compile(r"(^|/)\.gitattributes\Z")
_MAX_ATTRIBUTES_BYTES = 1 << 20
_PLAIN_NAMES = {"core.quotePath": "false"}  # or an accent is written as octal escapes
_BY_HASH = re.compile("[0-9a-f]{40}")

Answer = TypeVar("Answer", bound=str | None)


class TreeEntry(NamedTuple):
    mode: str
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_link(self) -> bool:
        return self.mode == "120000"

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"


class TreeEdit(NamedTuple):
    """One path that differs between two trees. A rename is two edits, so it hides nothing."""

    path: str
    old: TreeEntry | None
    new: TreeEntry | None


class GitIdentity(NamedTuple):
    name: str
    email: str

    @classmethod
    def for_role(cls, role: str) -> "GitIdentity":
        return cls(f"OpenFlows {role.upper()}", role + OUR_DOMAIN)

    def __str__(self) -> str:
        return f"{self.name} <{self.email}>"

    def to_env(self, part: str) -> dict[str, str]:
        return {f"GIT_{part}_NAME": self.name, f"GIT_{part}_EMAIL": self.email}


class MergedTree(NamedTuple):
    tree: str
    conflicts: tuple[str, ...]


class GitMirror:
    def __init__(self, settings: Settings, source: str, object_format: str = "sha1") -> None:
        self.source, self._object_format = source, object_format
        self._stem = settings.folder("mirrors") / f"{digest(source)[:16]}-{object_format}"
        self._open()

    def _open(self, after: Path | None = None) -> None:
        self.folder, descriptor = generations.open_latest(self._stem, self._object_format, after)
        self._close = weakref.finalize(self, os.close, descriptor)
        self.git = Git(self.folder, isolated=True)
        self._cache: dict[tuple[str, ...], str] = {}

    def reset(self) -> None:
        """Switch to a new, empty mirror. Whoever has the old one open keeps it."""
        self._close()
        self._open(after=self.folder)
        generations.remove_replaced(self.folder.parent)

    @property
    def objects(self) -> Path:
        return self.folder / "objects"

    def fetch(
        self, *commits: str, source: str = "", env: Mapping[str, str] | None = None, depth: int = 0
    ) -> None:
        """Copy these and their history, or `depth` commits of it, and nothing else."""
        refs = {f"{TIPS}/{commit}": commit for commit in commits}
        self._stamp(*commits)
        if self.git.try_run("show-ref", "--verify", *refs) is None:
            with locked(self.folder):
                clear_locks(self.folder)
                self._fetch(refs, source, env, depth)

    def sync_tags(self, refs: Mapping[str, str], env: Mapping[str, str] | None = None) -> list[str]:
        """Copy the tags in `refs` that point at fetched commits, and delete all others."""
        theirs = {r: oid for r, oid in refs.items() if r.startswith(TAGS) and PEELED not in r}
        ours = self.list_tags()
        new = [ref for ref in theirs if ours.get(ref) != theirs[ref]]
        targets = "".join(f"{refs.get(ref + PEELED, refs[ref])}\n" for ref in new).encode()
        found = self.git("cat-file", "--batch-check", stdin=targets).split("\n") if new else []
        wanted = {r: theirs[r] for r, row in zip(new, found, strict=True) if "missing" not in row}
        stale = [ref for ref in ours if ours[ref] != theirs.get(ref)]
        if stale or wanted:
            with locked(self.folder):
                clear_locks(self.folder)
                # First, since `release` would be in the way of `release/2`.
                orders = "".join(f"delete {ref}\n" for ref in stale)
                self.git("update-ref", "--stdin", stdin=os.fsencode(orders))
                if wanted:
                    self._fetch(wanted, self.source, env)
        return [*(ours.keys() - stale), *wanted]

    def _fetch(
        self, refs: Mapping[str, str], source: str, env: Mapping[str, str] | None, depth: int = 0
    ) -> None:
        source = source or self.source
        options = ["--quiet", "--update-shallow", "--no-write-fetch-head", "--no-tags", "--stdin"]
        if depth:
            options.append(f"--depth={depth}")
        if source.startswith("/"):  # its host has read it under the user's own `safe.directory`
            options.append("--upload-pack=git -c 'safe.directory=*' upload-pack")
        specs = "".join(f"+{oid}:{ref}\n" for ref, oid in refs.items())
        self.git("fetch", *options, "--", source, stdin=os.fsencode(specs), env=env)
        self._cache.clear()  # a shallow history may have grown

    def _run_cached(self, ask: Callable[..., Answer], *words: str, about: Sequence[str]) -> Answer:
        """Cache git's answers about objects that are named by hash, which never change."""
        question = (*words, *about)
        if question in self._cache:
            return cast(Answer, self._cache[question])
        answer = ask(*question)
        if answer is not None and len(answer) < 4096 and all(map(_BY_HASH.match, about)):
            if len(self._cache) > 1000:
                self._cache.clear()
            self._cache[question] = answer
        return answer

    def retain(self, commit: str) -> bool:
        """Like `has_commit`, and also mark the commit as used so that clean-up keeps it."""
        self._stamp(commit)
        return self.has_commit(commit)

    def _stamp(self, *commits: str) -> None:
        (self.folder / STAMPS).mkdir(exist_ok=True)
        with locked(self.folder / STAMPS, fcntl.LOCK_SH):  # not while the unused are being dropped
            for commit in filter(str.isalnum, commits):
                (self.folder / STAMPS / commit).touch()

    def has_commit(self, commit: str) -> bool:
        return self.git.try_run("cat-file", "-e", f"{commit}^{{commit}}") is not None

    def get_tree(self, commit: str) -> str:
        return self._run_cached(self.git, "rev-parse", "--verify", about=[f"{commit}^{{tree}}"])

    def merge_base(self, one: str, other: str) -> str | None:
        return self._run_cached(self.git.try_run, "merge-base", about=[one, other])

    def contains(self, commit: str, ancestor: str) -> bool:
        words, about = ("merge-base", "--is-ancestor"), [ancestor, commit]
        return self._run_cached(self.git.try_run, *words, about=about) is not None

    def list_first_parents(self, commit: str, most: int) -> list[str]:
        """List `commit`, its first parent, and so on."""
        return self.git("rev-list", "--first-parent", f"--max-count={most}", commit, "--").split()

    def list_subjects(self, commit: str, most: int) -> list[str]:
        """List the subjects of the latest commits, but for merges."""
        options = ("--no-merges", "--no-commit-header", "--format=%s", f"--max-count={most}")
        return self.git("rev-list", *options, commit, "--").splitlines()[:most]

    def list_files(self, tree: str, *, recursive: bool = True) -> dict[str, TreeEntry]:
        rows = self._run_cached(self.git, "ls-tree", "-rz" if recursive else "-z", about=[tree])
        split = (row.split("\t", 1) for row in rows.split("\0")[:-1])
        return {path: TreeEntry(*about.split()[::2]) for about, path in split}

    def read(self, tree: str, path: str) -> bytes | None:
        """A file's content. Links are followed for as long as they stay inside the tree."""
        request = os.fsencode(f"{tree}:{path}\0")
        reply = self.git.output("cat-file", "--batch", "--follow-symlinks", "-z", stdin=request)
        header, _, content = reply.partition(b"\n")
        return content[:-1] if header.split()[1:2] == [b"blob"] else None

    def read_blobs(self, oids: Sequence[str], largest: int) -> dict[str, bytes]:
        """Many files in two calls, leaving out those over `largest` bytes and past 256 MiB."""
        sizes = self.git("cat-file", "--batch-check", stdin="\n".join(set(oids)).encode())
        wanted, total = [], 0
        for size, oid in sorted((int(r[2]), r[0]) for r in map(str.split, sizes.splitlines())):
            if size <= largest and (total := total + size) <= 256 << 20:
                wanted.append((oid, size))
        request = "\n".join(oid for oid, _ in wanted).encode()
        stream = io.BytesIO(self.git.output("cat-file", "--batch", stdin=request))
        return {oid: stream.read(size + 1)[:-1] for oid, size in wanted if stream.readline()}

    def write_blob(self, content: bytes, mode: str = "100644") -> TreeEntry:
        return TreeEntry(mode, self.git("hash-object", "-w", "--stdin", stdin=content))

    def write_empty_tree(self) -> str:
        return self.git("hash-object", "-w", "-t", "tree", "--stdin", stdin=b"")

    def list_edits(self, old: str, new: str) -> list[TreeEdit]:
        options = ("diff-tree", "-r", "-z", "--no-renames")
        words = self._run_cached(self.git, *options, about=[old, new]).split("\0")
        found = []
        for about, path in zip(words[:-1:2], words[1::2], strict=True):
            old_mode, new_mode, old_oid, new_oid, _ = about[1:].split()
            entries = (TreeEntry(old_mode, old_oid), TreeEntry(new_mode, new_oid))
            found.append(TreeEdit(path, *(entry if int(entry.mode) else None for entry in entries)))
        return found

    def diff(self, old: str, new: str, *paths: str) -> str:
        diff = self.git.output(
            "diff-tree", "-p", "-M", old, new, "--", *paths, env=config_as_env(_PLAIN_NAMES)
        )
        return diff.decode(errors="replace")

    def count_changed_lines(self, old: str, new: str) -> int:
        summary = self.git("diff-tree", "-r", "-M", "--shortstat", old, new)
        return sum(map(int, re.findall(r"(\d+) (?:insertion|deletion)", summary)))

    def diff_prefix(self, old: str, new: str, size: int, largest_file_mib: int = 512) -> bytes:
        """A small bundle can hold a vast diff, so git is ended once it has written `size` bytes."""
        env = config_as_env(_PLAIN_NAMES | {"core.bigFileThreshold": f"{largest_file_mib}m"})
        return self.git.read_prefix(size, "diff-tree", "-p", "-M", old, new, env=env)

    def list_diff_paths(self, old: str, new: str) -> list[bytes]:
        """One for each file of the diff, in its order."""
        names = self.git.output("diff-tree", "-r", "-z", "-M", "--name-only", old, new)
        return names.split(b"\0")[:-1]

    def edit_tree(self, tree: str, entries: Mapping[str, TreeEntry | None]) -> str:
        """`tree` with these paths replaced, added or removed."""
        if not entries:
            return tree
        absent = TreeEntry("0", "0" * len(tree))
        rows = "".join("{} {}\t{}\0".format(*(e or absent), path) for path, e in entries.items())
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            self.git("read-tree", tree, env=env)
            self.git("update-index", "-z", "--index-info", stdin=os.fsencode(rows), env=env)
            return self.git("write-tree", env=env)

    def commit(
        self,
        tree: str,
        parents: Sequence[str],
        message: str,
        env: Mapping[str, str] | None = None,
        signing: SigningConfig | None = None,
    ) -> str:
        nexus = GitIdentity.for_role("nexus")
        env = nexus.to_env("AUTHOR") | nexus.to_env("COMMITTER") | dict(env or {})
        words = ["commit-tree", "--no-gpg-sign"]
        if signing:
            env |= GitIdentity(signing.name, signing.email).to_env("COMMITTER")
            env |= config_as_env({"gpg.format": "ssh", "gpg.ssh.program": "ssh-keygen"})
            words[1] = f"--gpg-sign={Path(signing.key).expanduser()}"
        lineage = [word for parent in parents for word in ("-p", parent)]
        text = message.replace("\0", "").encode(errors="replace")
        return self.git(*words, *lineage, tree, stdin=text, env=env)

    def with_files(self, tree: str, files: Mapping[str, bytes]) -> str:
        """`tree` with these written into it. One that begins with `#!` is executable."""
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            for number, content in enumerate(files.values()):
                Path(scratch, str(number)).write_bytes(content)
            paths = "".join(f"{scratch}/{number}\n" for number in range(len(files)))
            words = ("hash-object", "-w", "--no-filters", "--stdin-paths")
            oids = self.git(*words, stdin=os.fsencode(paths)).split()
        modes = ("100755" if content.startswith(b"#!") else "100644" for content in files.values())
        return self.edit_tree(tree, dict(zip(files, map(TreeEntry, modes, oids), strict=True)))

    def copy_tree(self, source: "GitMirror", tree: str) -> None:
        """Copy a tree's files from another mirror, without any history."""
        request = f"{tree}\n".encode()
        pack = source.git.output("pack-objects", "-q", "--revs", "--stdout", stdin=request)
        self.git("index-pack", "--stdin", stdin=pack)

    def merge(self, ours: str, theirs: str) -> MergedTree:
        """Merge as a code host does, with no regard for `.gitattributes`."""
        merged = merge_trees(self.git, ours, theirs)
        return MergedTree(merged.tree, merged.conflicts)

    def merge_into(self, base: str, change: str) -> MergedTree:
        """Merge by the base's `.gitattributes`, and resolve changelogs and lock files."""
        files = self.list_files(base).items()
        oids = {path: e.oid for path, e in files if e.is_file and _ATTRIBUTES.search(path)}
        blobs = self.read_blobs(list(oids.values()), _MAX_ATTRIBUTES_BYTES) if oids else {}
        attributes = {path: blobs[oid] for path, oid in oids.items() if oid in blobs}
        merged = merge_trees(self.git, base, change, attributes)
        resolved = {}
        for path, conflict in merged.in_text.items():
            if (content := resolve_shared_file(path, conflict, self.read_blobs)) is not None:
                resolved[path] = self.write_blob(content, conflict.mode)
        left = tuple(path for path in merged.conflicts if path not in resolved)
        return MergedTree(self.edit_tree(merged.tree, resolved), left)

    def is_merged(self, commit: str, change: str) -> bool:
        """Does `commit` hold all of `change`, be it merged, squashed or rebased?"""
        if self.merge_base(commit, change) is None:
            return False
        return self.merge_into(commit, change) == MergedTree(self.get_tree(commit), ())

    def bundle(self, head: str, known: Sequence[str]) -> bytes:
        return bundle_commits(self.git, head, known)

    def unbundle(self, bundle: bytes) -> str:
        """Take in a bundle from a sandbox, and return its head. git checks every object first."""
        header, _, pack = bundle.partition(b"\n\n")
        head = re.search(rb"^([0-9a-f]{40}|[0-9a-f]{64}) ", header, re.M)
        try:
            if head:
                self.git("index-pack", "--stdin", "--fix-thin", "--strict", stdin=pack)
        except GitError as error:
            raise InputError(f"git refuses these commits: {error.said}") from error
        if not head or self.git.try_run("cat-file", "-t", head[1].decode()) != "commit":
            raise InputError("The workspace's repository is damaged: HEAD is not a commit.")
        self._join_packs()
        return head[1].decode()

    def _join_packs(self) -> None:
        """Repack the small packs, unless the objects are being copied or packed."""
        if len(list(self.objects.glob("pack/*.pack"))) > _MAX_PACKS:
            with suppress(BlockingIOError), locked(self.objects, fcntl.LOCK_EX | fcntl.LOCK_NB):
                self.git.run_unchecked("repack", "--quiet", "-dn", "--geometric=2")

    def list_tags(self) -> dict[str, str]:
        rows = self.git("for-each-ref", "--format=%(refname) %(objectname)", TAGS)
        return dict(row.split(" ") for row in rows.split("\n") if row)

    def read_shallow_roots(self) -> str:
        path = self.folder / "shallow"
        return path.read_text() if path.exists() else ""


def bundle_commits(git: Git, head: str, known: Sequence[str]) -> bytes:
    """Bundle `head` for a reader that already has the `known` commits."""
    wanted = "".join(f"{line}\n" for line in (head, "--not", *known)).encode()
    # With `--shallow`, it leaves out the files of a known commit that was rewritten too.
    options = ("-q", "--revs", "--thin", "--shallow", "--stdout")
    pack = git.output("pack-objects", *options, stdin=wanted)
    prerequisites = "".join(f"-{commit}\n" for commit in known)
    return f"# v2 git bundle\n{prerequisites}{head} HEAD\n\n".encode() + pack


def list_mirrors(settings: Settings, source: str) -> list[Path]:
    return list(settings.folder("mirrors").glob(f"{digest(source)[:16]}-*.git"))


def clear_locks(folder: Path) -> None:
    """Delete lock files that a crashed git left. Call it under the folder's own lock."""
    for path in (*folder.glob("*.lock"), *folder.glob("refs/**/*.lock")):
        path.unlink(missing_ok=True)
