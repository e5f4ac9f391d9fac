"""A repository inside a workspace: check it out, set it up, and carry its commits away.

All of it happens in the sandbox. The worker never opens a path in, or runs git in, a tree that an
agent could write: a link or a line in `.git/config` would hand over the host.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from harness.base.disk import DiskLimitExceeded
from harness.base.errors import InputError, NeedsOperatorError, OpenFlowsError, PlatformError
from harness.base.metrics import CACHE, MetricSink, discard_samples
from harness.base.record import digest
from harness.base.settings import Settings
from harness.base.sockets import serve_unix_socket
from harness.base.text import both_ends, format_list, tail
from harness.config.registry import WorkspacePolicy
from harness.config.repo_config import RepoConfig
from harness.config.tools import ToolSpec
from harness.gateway.egress import EgressProxy
from harness.git.mirror import GitIdentity, GitMirror
from harness.languages.path_kinds import affects_everything
from harness.sandbox import protocol
from harness.sandbox.protocol import EGRESS_SOCKET, OutputBuffer, SandboxCommand, Watch, Workspace
from harness.sandbox.providers.factory import create_provider
from harness.tickets.activity import ActivityReporter, report_nothing
from harness.tools.provisioning import with_tools
from harness.workspaces import checkout
from harness.workspaces.archives import Archive
from harness.workspaces.download_cache import DOWNLOAD_CACHE, DownloadCache
from harness.workspaces.mirrors import build_certificate_env, render_home_files
from harness.workspaces.tree_contents import TreeContentFetcher, TreeContents

MAX_BUNDLE_BYTES = 64 * 1024 * 1024
SETUP_SECONDS = 1800
_GIT_SECONDS = 600
# Work that a short-lived workspace has no use for. Python compiles the few modules that it imports.
_SETUP_DEFAULTS = {"PIP_COMPILE": "0"} | {
    f"npm_config_{name}": "false" for name in ("audit", "fund", "update_notifier")
}

_IGNORE_UNTRACKED = r"""
git -c core.quotePath=false ls-files --others --exclude-standard --directory --no-empty-directory |
    while IFS= read -r path; do printf '/%s\n' "$path"; done >> .git/info/exclude
"""
_BUNDLE = """
ahead=$(git rev-list --max-count=1 "$@" --)
[ -z "$ahead" ] || git bundle create --quiet - "$@"
"""


@dataclass(frozen=True)
class SetupFailure:
    output: str
    refused: tuple[str, ...]  # hosts that the proxy turned away
    had_network: bool

    def __str__(self) -> str:
        hosts = format_list(self.refused)
        hint = f"\nIt asked for {hosts}, which `workspace.egress` does not list."
        return f"`setup` failed: {self.output}{hint if self.refused else ''}"

    def to_error(self) -> OpenFlowsError:
        """Convert a failure on the base branch. No agent is to blame, and a retry may help."""
        kind = PlatformError if self.had_network and not self.refused else NeedsOperatorError
        return kind(f"On the base branch, {self}")


@dataclass(frozen=True)
class WorkspaceCloneFactory:
    settings: Settings
    policy: WorkspacePolicy
    mirror: GitMirror
    watch: Watch = protocol.ignore
    epoch: str = ""  # what was cached in another epoch is not seen
    count: MetricSink = discard_samples
    tools: Mapping[str, ToolSpec] = field(default_factory=dict)  # the registry's
    report: ActivityReporter = report_nothing
    get_tip: Callable[[], str] | None = None  # of the base branch, which names what may be fetched

    @cached_property
    def contents(self) -> TreeContentFetcher:
        return TreeContentFetcher(self.settings, self.policy, self.mirror, self.get_tip, self.watch)

    @contextmanager
    def open(
        self, commit: str, branch: str, author: GitIdentity, others: Mapping[str, str] | None = None
    ) -> Iterator["WorkspaceClone"]:
        """Open a workspace with `commit` checked out as `branch`, beside the branches `others`."""
        mirror, mounts = self.mirror, self.policy.mounts
        names = list(mirror.list_files(commit, recursive=False))
        builds = author == GitIdentity.for_role("forge")
        layout = protocol.WorkspaceLayout(mirror.objects, mounts, mirror.source, names, builds)
        branches = {**(others or {}), branch: commit}
        # git would take a tag for the branch of its name.
        tags = self.mirror.list_tags().items()
        listed = {ref: at for ref, at in tags if ref.removeprefix("refs/tags/") not in branches}
        listed |= {f"refs/heads/{name}": at for name, at in branches.items()}
        refs = "".join(f"{at} {ref}\n" for ref, at in listed.items())
        object_format = "sha1" if len(commit) == 40 else "sha256"
        provider = create_provider(self.settings, self.policy)
        with ExitStack() as stack:
            with self.report("setup", ""):
                contents = self.contents.fetch(commit)
                clone = WorkspaceClone(stack.enter_context(provider.open(layout, self.watch)), self)
                args = [branch, object_format, *author, mirror.read_shallow_roots()]
                clone.check_out(contents, args, os.fsencode(refs))
                # An agent may switch to another branch, or take a file from it.
                elsewhere = map(self.contents.fetch, set(branches.values()) - {commit})
                clone.add_lfs_objects(elsewhere, besides=contents)
            for path, content in render_home_files(self.policy).items():
                clone.write_file(path, content)
            yield clone

    def get_cache_folder(self, cache: str) -> Path:
        """One-off archives have a folder of their own, so that they push out no shared one."""
        name = digest(self.mirror.source) + ("-fresh" if self.epoch else "")
        return self.settings.folder(cache) / name

    def name_cache_entry(self, *inputs: object) -> str:
        """Name what `inputs` give in this kind of workspace, and in this epoch."""
        return digest(json.dumps([*inputs, self.policy.model_dump(), self.epoch], sort_keys=True))


@dataclass(frozen=True)
class WorkspaceClone:
    workspace: Workspace
    _factory: WorkspaceCloneFactory = field(repr=False)

    @property
    def report(self) -> ActivityReporter:
        return self._factory.report

    def without_watch(self) -> "WorkspaceClone":
        """Return the same workspace, but running commands even after its attempt is told to end."""
        return WorkspaceClone(self.workspace, replace(self._factory, watch=protocol.ignore))

    def run(self, command: SandboxCommand) -> int | None:
        def watch() -> None:
            self._factory.watch()
            command.watch()

        env = {**build_certificate_env(self._factory.policy), **command.env}
        watched = replace(command, watch=watch, env=env)
        if command.uses:
            watched = with_tools(
                watched, self._factory.tools, self.workspace, self._factory.settings
            )
        status = self.workspace.run(watched)
        if status:
            self._factory.watch()  # it may know better why the command failed
        return status

    def run_script(
        self,
        script: str,
        *args: str,
        stdin: bytes = b"",
        stdout: OutputBuffer,
        stderr: OutputBuffer | None = None,
        tools: Mapping[str, Path] | None = None,
    ) -> int | None:
        """Run one of OpenFlows' own scripts, which use only git, tar and coreutils."""
        argv = ["/bin/sh", "-ec", script, "sh", *args]
        command = SandboxCommand(argv, {}, stdin, stdout, stderr, _GIT_SECONDS, is_plumbing=True)
        return self.run(replace(command, tools=tools or {}))

    def check_out(self, contents: TreeContents, args: Sequence[str], refs: bytes) -> None:
        with checkout.deliver([contents], self._factory.contents.store) as tools:
            self._run_checkout(checkout.CHECK_OUT, [*args, checkout.LFS_FILTER_SOURCE], tools, refs)
            if contents.submodules:
                self._run_checkout(checkout.FILL, checkout.list_fill_arguments([contents]), tools)

    def add_lfs_objects(self, contents: Iterable[TreeContents], besides: TreeContents) -> None:
        wanted = {pointer for one in contents for pointer in one.lfs_objects}
        self._fill([TreeContents(lfs_objects=wanted - besides.lfs_objects)])

    def _fill(self, contents: Sequence[TreeContents]) -> None:
        """Add their LFS objects, and check out those of their submodules that the index names."""
        with checkout.deliver(contents, self._factory.contents.store) as tools:
            if tools:
                self._run_checkout(checkout.FILL, checkout.list_fill_arguments(contents), tools)

    @contextmanager
    def moving(self, start: str, *others: str) -> Iterator[None]:
        """Keep the tree whole while HEAD moves from `start` to work that rests on any of these."""
        contents = list(map(self._factory.contents.fetch, dict.fromkeys((start, *others))))
        paths = [each.path for one in contents for each in one.submodules if not each.parent]
        self.add_lfs_objects(contents, besides=contents[0])
        yield
        if paths:
            self._run_checkout(checkout.REMOVE_DROPPED_SUBMODULES, paths, {})
            self._fill([replace(one, lfs_objects=set()) for one in contents])

    def _run_checkout(
        self, script: str, args: Sequence[str], tools: Mapping[str, Path], stdin: bytes = b""
    ) -> None:
        output = OutputBuffer()
        if self.run_script(script, *args, stdin=stdin, stdout=output, tools=tools) != 0:
            raise PlatformError(f"Could not check out the repository: {tail(output.text, 400)}")

    def write_file(self, path: str, content: bytes) -> None:
        output = OutputBuffer()
        script = 'rm -f -- "$1"; mkdir -p -- "$(dirname -- "$1")"; cat > "$1"'
        if self.run_script(script, path, stdin=content, stdout=output) != 0:
            raise PlatformError(
                f"Could not write {path} in the workspace: {tail(output.text, 200)}"
            )

    @contextmanager
    def serve_egress(self, also: Sequence[str] = ()) -> Iterator[EgressProxy]:
        proxy = EgressProxy([*self._factory.policy.egress, *also], self._factory.settings.environ)
        with serve_unix_socket(self.workspace.sockets / EGRESS_SOCKET, proxy.handle):
            yield proxy

    def set_up(
        self, config: RepoConfig, tree: str = "", *, trusted: bool = False
    ) -> SetupFailure | None:
        """Run `setup`. Given `tree`, reuse cached downloads. Cache only `trusted` code's."""
        if not config.setup:
            return None
        with self.report("setup", ""):
            cache = self._open_download_cache(config, tree) if tree else None
            is_restored = bool(cache and cache.restore())
            self._factory.count(CACHE.sample("setup", "hit" if is_restored else "miss"))
            failure = self._run_setup(config)
            if cache and trusted and not (is_restored or failure):
                cache.save(self._factory.policy.disk_mb << 20)
        return failure

    def _open_download_cache(self, config: RepoConfig, tree: str) -> DownloadCache:
        """Open the cache of these exact dependencies, so no check finds an undeclared package."""
        factory = self._factory
        files = factory.mirror.list_files(tree).items()
        manifests = [
            (path, entry) for path, entry in files if affects_everything(path) or entry.is_submodule
        ]
        name = factory.name_cache_entry(manifests, config.setup, config.env)
        path = factory.get_cache_folder(DOWNLOAD_CACHE) / f"{name}.tar"
        return DownloadCache(Archive(path, self.run))

    def _run_setup(self, config: RepoConfig) -> SetupFailure | None:
        output = OutputBuffer()
        argv, env = ["/bin/sh", "-c", config.setup], _SETUP_DEFAULTS | config.env
        with self.serve_egress() as proxy:
            command = SandboxCommand(argv, env, stdout=output, sockets=[EGRESS_SOCKET])
            try:
                status = self.run(replace(command, timeout=SETUP_SECONDS))
            except DiskLimitExceeded as error:
                return SetupFailure(str(error), (), had_network=False)
        if status == 0:
            return None
        why = f"not done in {SETUP_SECONDS} s" if status is None else both_ends(output.text, 1600)
        had_network = bool(self._factory.policy.egress)
        return SetupFailure(why or f"exit status {status}", proxy.refused, had_network)

    def start_merge(self, head: str, branch: str, tip: str) -> None:
        """Begin to merge `branch`, which is at `tip`, into `head`, which is checked out."""
        paths = [
            each.path for each in self._factory.contents.fetch(head).submodules if not each.parent
        ]
        if paths:  # the branch may have plain files in their place
            self._run_checkout(checkout.EMPTY_SUBMODULES, paths, {})
        with self.moving(head, tip):
            self.run_script('git merge -q --no-edit "$1"', branch, stdout=OutputBuffer())

    def ignore_untracked_files(self) -> None:
        """Keep what `setup` has generated, such as a version file, out of `git add -A`."""
        self.run_script(_IGNORE_UNTRACKED, stdout=OutputBuffer())

    def list_conflicts(self) -> list[str]:
        return self._read_output("git diff -z --name-only --diff-filter=U").split("\0")[:-1]

    def list_uncommitted(self) -> list[str]:
        return [
            row[3:] for row in self._read_output("git status --porcelain | head -n 50").splitlines()
        ]

    def list_modified(self) -> list[str]:
        """List the tracked and staged files that differ from HEAD, without locking the index."""
        script = "git --no-optional-locks status -z --no-renames --untracked-files=no | head -zn 50"
        return [row[3:] for row in self._read_output(script).split("\0")[:-1]]

    def _read_output(self, script: str) -> str:
        stdout = OutputBuffer()
        self.run_script(script, stdout=stdout, stderr=OutputBuffer())
        return stdout.text

    def bundle(self, base: str, ref: str = "HEAD") -> bytes:
        """Bundle the commits from `base` to `ref`. Empty if there are none."""
        bundle, output = OutputBuffer(MAX_BUNDLE_BYTES), OutputBuffer()
        status = self.run_script(_BUNDLE, ref, f"^{base}", stdout=bundle, stderr=output)
        if bundle.overflowed:
            raise InputError(
                f"The commits are larger than the limit of {MAX_BUNDLE_BYTES >> 20} MiB. "
                "Rewrite them without generated and downloaded files."
            )
        if status != 0:
            raise InputError(f"git cannot read the workspace's commits: {tail(output.text, 400)}")
        return bundle.data
