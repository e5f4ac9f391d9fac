"""Where a repository's submodules and LFS objects come from: a person's checkout, or a server."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol
from urllib.parse import urljoin

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.base.http import create_client
from harness.base.settings import Settings
from harness.git.command import Git, GitError
from harness.git.lfs import LfsPointer, LfsStore, get_object_path, read_chunks
from harness.git.mirror import GitMirror
from harness.git.tree_config import DeclaredSubmodule
from harness.hosts.api import HostRedirectError
from harness.hosts.factory import open_remote_host
from harness.hosts.fetch_rules import MAX_REDIRECTS, FetchRules
from harness.hosts.git_transport import GitTransport
from harness.hosts.lfs_client import LfsClient
from harness.hosts.local_lfs import copy_lfs_objects, find_lfs_storage, read_setting

LfsSettings = Mapping[str, str]  # those of the base's `.lfsconfig`

_ADVERTISEMENT = "/info/refs?service=git-upload-pack"


class ContentSource(Protocol):
    @property
    def lfs_advice(self) -> str:
        """What a person can do about a missing object."""

    def fetch_submodule(
        self, path: str, declared: DeclaredSubmodule | None, commit: str
    ) -> tuple["ContentSource", GitMirror]:
        """Copy the commit without its history, and return the submodule's source and mirror."""

    def fetch_lfs(
        self, pointers: Sequence[LfsPointer], store: LfsStore, settings: LfsSettings
    ) -> None:
        """Put into `store` those of the objects that the source has."""

    def push_lfs(
        self, pointers: Sequence[LfsPointer], store: LfsStore, settings: LfsSettings, fork: str
    ) -> None:
        """Give the objects to the repository, or to its `fork` if branches go there."""


@dataclass(frozen=True)
class _Fetcher:
    settings: Settings
    tenant_source: str
    rules: FetchRules
    watch: Callable[[], None]

    def open_mirror(self, location: str, commit: str) -> GitMirror:
        """Each tenant has its own, so that none is served what only another's token can read."""
        object_format = "sha1" if len(commit) == 40 else "sha256"
        return GitMirror(self.settings, f"{self.tenant_source}\n{location}", object_format)


def open_source(
    settings: Settings, source: str, hosts: Sequence[str], watch: Callable[[], None]
) -> ContentSource:
    """Open the `source` of a mirror. `hosts` are those that the operator allows."""
    if source.startswith("/"):
        git = Git(Path(source))
        paths = ("--path-format=absolute", "--git-common-dir", "--git-dir")
        folders = tuple(map(Path, dict.fromkeys(git("rev-parse", *paths).split("\n"))))
        fetcher = _Fetcher(settings, source, FetchRules(hosts), watch)
        return _FolderSource(fetcher, Path(source), folders)
    host = open_remote_host(settings, source)
    rules = FetchRules(hosts, host.address.server, host.api)
    return _ServerSource(_Fetcher(settings, source, rules, watch), source)


@dataclass(frozen=True)
class _ServerSource:
    _fetcher: _Fetcher
    _url: str  # empty for a folder that was not cloned from a server
    lfs_advice = "Push them with `git lfs push --all origin`."

    def fetch_submodule(
        self, path: str, declared: DeclaredSubmodule | None, commit: str
    ) -> tuple[ContentSource, GitMirror]:
        if not (declared and declared.url):
            raise NeedsOperatorError("The base branch's .gitmodules gives no address for it.")
        fetcher = self._fetcher
        url = fetcher.rules.resolve(declared.url, self._url)
        for _ in range(MAX_REDIRECTS + 1):
            fetcher.rules.require_allowed(url)
            if not fetcher.rules.is_own(url):  # nor can what it names in turn use the token
                fetcher = replace(fetcher, rules=replace(fetcher.rules, api=None))
            mirror = fetcher.open_mirror(url, commit)
            transport = GitTransport(fetcher.rules.api, url, fetcher.settings.environ)
            try:
                transport.fetch(mirror, commit, depth=1)
            except HostRedirectError:
                url = fetcher.rules.resolve(_read_redirect(url, fetcher.rules), "")
            else:
                return _ServerSource(fetcher, url), mirror
        raise NeedsOperatorError(f"{url} redirects too often.")

    def fetch_lfs(
        self, pointers: Sequence[LfsPointer], store: LfsStore, settings: LfsSettings
    ) -> None:
        self._open_lfs(settings.get("lfs.url", ""), self._url).download(pointers, store)

    def push_lfs(
        self, pointers: Sequence[LfsPointer], store: LfsStore, settings: LfsSettings, fork: str
    ) -> None:
        repository = f"{self._fetcher.rules.server}/{fork}" if fork else self._url
        configured = settings.get("lfs.pushurl") or settings.get("lfs.url", "")
        self._open_lfs(configured, repository).upload(pointers, store)

    def _open_lfs(self, configured: str, repository: str) -> LfsClient:
        rules = self._fetcher.rules
        url = rules.resolve(configured or repository, "")
        if not configured.lower().startswith("http"):  # it names a repository, and not its API
            url = f"{url.removesuffix('.git')}.git/info/lfs"
        return LfsClient(url, rules, self._fetcher.watch)


def _read_redirect(url: str, rules: FetchRules) -> str:
    """Ask where a repository has moved. git would go there with the token, and without asking."""
    import httpx

    login = rules.api.get_git_login() if rules.api else ("", "")
    try:
        with (
            create_client(url, timeout=60, auth=login if login[1] else None) as client,
            client.stream("GET", url + _ADVERTISEMENT) as reply,
        ):
            moved = urljoin(url, reply.headers.get("location", url))
    except httpx.HTTPError as error:
        raise UnavailableError(f"No answer from {url}: {type(error).__name__}.") from None
    return moved.partition("?")[0].removesuffix("/info/refs")


@dataclass(frozen=True)
class _FolderSource:
    """What the checkout lacks is fetched from the server that it names, if the operator allows."""

    _fetcher: _Fetcher
    _work_tree: Path
    _git_folders: tuple[Path, ...]  # the shared one first, and then a linked worktree's own

    @property
    def lfs_advice(self) -> str:
        return f"Run `{self._git_command} lfs fetch --all`."

    def fetch_submodule(
        self, path: str, declared: DeclaredSubmodule | None, commit: str
    ) -> tuple[ContentSource, GitMirror]:
        for folder in self._list_git_folders(path, declared):
            mirror = self._fetcher.open_mirror(str(folder), commit)
            try:
                mirror.fetch(commit, source=str(folder), depth=1)
            except GitError as error:
                if error.is_disk_full:
                    raise
            else:
                return _FolderSource(self._fetcher, self._work_tree / path, (folder,)), mirror
        try:
            return self._open_origin().fetch_submodule(path, declared, commit)
        except NeedsOperatorError as error:
            raise NeedsOperatorError(
                f"The checkout lacks its commit {commit[:10]}. Run `{self._git_command} submodule "
                f"update --init --recursive` on the base branch. Nor could it be fetched: {error}"
            ) from error

    def _list_git_folders(self, path: str, declared: DeclaredSubmodule | None) -> Iterator[Path]:
        places = [each / "modules" / declared.name for each in self._git_folders if declared]
        git = Git(Path("/"), isolated=True)
        for place in (*places, self._work_tree / path / ".git"):
            if place.exists() and (
                found := git.try_run("rev-parse", "--resolve-git-dir", str(place))
            ):
                yield Path(found).resolve()

    def fetch_lfs(
        self, pointers: Sequence[LfsPointer], store: LfsStore, settings: LfsSettings
    ) -> None:
        storage = find_lfs_storage(self._git_folders[0])
        for pointer in pointers:
            self._fetcher.watch()
            if (path := get_object_path(storage, pointer.oid)).is_file():
                store.add(pointer, read_chunks(path))
        if missing := [pointer for pointer in pointers if not store.has(pointer)]:
            with suppress(NeedsOperatorError):  # `lfs_advice` is the shorter way
                self._open_origin().fetch_lfs(missing, store, settings)

    def push_lfs(
        self, pointers: Sequence[LfsPointer], store: LfsStore, settings: LfsSettings, fork: str
    ) -> None:
        copy_lfs_objects(store, (pointer.oid for pointer in pointers), self._git_folders[0])

    def _open_origin(self) -> _ServerSource:
        url, origin = "", read_setting(self._git_folders[0], "remote.origin.url")
        with suppress(NeedsOperatorError):
            url = self._fetcher.rules.resolve(origin, "")
        return _ServerSource(self._fetcher, url)

    @property
    def _git_command(self) -> str:
        return f"git -C {shlex.quote(str(self._work_tree))}"
