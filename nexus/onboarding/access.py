"""What a sandbox needs for a configuration, beyond what the operator has allowed."""

import json
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness.base.settings import Settings
from harness.config.registry import WorkspacePolicy, build_registry, read_operator_registry
from harness.languages.project import DetectedProject
from harness.workspaces.clones import WorkspaceCloneFactory
from nexus.onboarding import package_hosts
from nexus.onboarding.gates.records import RepositoryFiles
from nexus.onboarding.machine_mirrors import Machine, find_mirrors
from nexus.onboarding.toolchains import missing_mounts


@dataclass(frozen=True)
class RequiredSandboxAccess:
    mounts: tuple[str, ...] = ()
    egress: tuple[str, ...] = ()
    certificates: tuple[str, ...] = ()
    mirrors: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()  # about mirrors that cannot be used as the machine uses them

    def describe(self) -> list[str]:
        """One line for each need. With none, nothing has to be allowed."""
        return [
            *(f"to read   {mount}" for mount in self.mounts),
            *(
                f"to use    {url} for {name}, as this machine does"
                for name, url in self.mirrors.items()
            ),
            *(f"to trust  the certificates in {path}" for path in self.certificates),
            *(f"to reach  {host}" for host in self.egress),
        ]


def predict_access(
    clones: WorkspaceCloneFactory,
    files: RepositoryFiles,
    projects: list[DetectedProject],
    setup: str,
    programs: Iterable[str],
) -> RequiredSandboxAccess:
    policy, machine = clones.policy, Machine(clones.settings.environ)
    mirrors: dict[str, str] = {}
    certificates, warnings = list[str](), list[str]()
    downloads = package_hosts.list_downloads(setup)
    public = {host for ecosystem, _ in downloads for host in ecosystem.public}
    for name in dict.fromkeys(ecosystem.name for ecosystem, _ in downloads):
        found, paths = find_mirrors(machine, name)
        certificates += paths
        for mirror in found:
            # The operator's own choice stands.
            if mirror.name in policy.mirrors or package_hosts.to_egress_entry(mirror.url) in public:
                continue
            mirrors |= {mirror.name: mirror.url} if mirror.url else {}
            warnings += filter(None, [mirror.warning])
    every = mirrors | policy.mirrors
    hosts = package_hosts.predict_hosts(setup, files, every, projects)
    used = [url for url in every.values() if package_hosts.to_egress_entry(url) in hosts]
    hosts += package_hosts.list_private_addresses(used)
    trusted = {str(Path(path).expanduser()) for path in policy.certificates}
    return RequiredSandboxAccess(
        missing_mounts(programs, clones),
        package_hosts.drop_allowed(hosts, policy.egress),
        tuple(path for path in dict.fromkeys(certificates) if path not in trusted),
        mirrors,
        tuple(dict.fromkeys(warnings)),
    )


def learn_from_refusals(
    refused: Iterable[str], projects: list[DetectedProject], policy: WorkspacePolicy
) -> RequiredSandboxAccess:
    """A package manager asks for its hosts one after another, so one stands for them all."""
    hosts = list(filter(package_hosts.is_valid_host, refused))
    for project in projects:
        if set(project.hosts) & set(hosts):
            hosts += project.hosts
    return RequiredSandboxAccess(
        egress=tuple(host for host in dict.fromkeys(hosts) if host not in policy.egress)
    )


def save_access(settings: Settings, policy: WorkspacePolicy, needs: RequiredSandboxAccess) -> None:
    own = read_operator_registry(settings)
    workspace = own.setdefault("workspace", {})
    for key in "mounts", "egress", "certificates":
        if more := getattr(needs, key):  # the operator's own spelling stays: `~/tools`, say
            workspace[key] = [*workspace.get(key, getattr(policy, key)), *more]
    if needs.mirrors:
        workspace["mirrors"] = {**policy.mirrors, **needs.mirrors}
    build_registry({"workspace": workspace}, "What the sandbox needs")
    _write_registry(settings.registry.resolve(), {"version": 1} | own)


def _write_registry(path: Path, document: object) -> None:
    """Write atomically, and keep the file's mode: it may hold secrets for MCP servers."""
    draft = path.with_name(f"{path.name}.new")
    draft.touch(0o600)
    draft.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path)
