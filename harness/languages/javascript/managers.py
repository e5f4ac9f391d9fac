"""Choose a Node project's package manager, and the version of it that the project needs."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from harness.languages.project import FileReader, get_table

_NPM_HOSTS = ("registry.npmjs.org",)
_PIN = re.compile(r"(npm|pnpm|yarn)@(\d{1,3}\.\d{1,4}\.\d{1,4}(?:-[\w.]{1,20})?)(?:\+\S*)?")
_PNPM_BY_LOCK_VERSION = {"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8", "9.0": "10"}
_BERRY_BY_LOCK_VERSION = {"4": "2", "5": "3", "6": "3"}
_YARN_CLASSIC = "yarn@1.22.22"
# Scripts call their package manager by name, so the one that `setup` installed has to come first.
_OWN_PATH = "PATH=~/.local/bin:$PATH "
# Berry ignores the usual variables for a proxy.
_BERRY_SETUP = "YARN_HTTP_PROXY=$http_proxy YARN_HTTPS_PROXY=$https_proxy YARN_ENABLE_TELEMETRY=0 "


@dataclass(frozen=True)
class PackageManager:
    name: str
    setup: str
    executor: str  # the words that start a program of the project's packages
    variables: str = ""  # that go before every command
    is_berry: bool = False  # it runs no `pre` or `post` scripts, and may have no node_modules

    @property
    def is_installed_by_setup(self) -> bool:
        return bool(self.variables)

    @property
    def programs(self) -> tuple[str, ...]:
        return ("node", "npm" if self.is_installed_by_setup else self.name)

    @property
    def hosts(self) -> tuple[str, ...]:
        return (*_NPM_HOSTS, "registry.yarnpkg.com") if self.name == "yarn" else _NPM_HOSTS

    def render_script(self, name: str) -> str:
        return f"{self.variables}{self.name} run {name}"


def choose_manager(
    manifest: dict[str, Any], paths: Collection[str], read: FileReader
) -> PackageManager:
    """Go by `packageManager`, and failing that by the lock file."""
    pin = _PIN.fullmatch(str(manifest.get("packageManager")))
    name, version = pin.groups() if pin else ("", "")
    if name == "pnpm" or (not name and "pnpm-lock.yaml" in paths):
        return _describe_pnpm(version, paths, read)
    npm_is_locked = "package-lock.json" in paths or "npm-shrinkwrap.json" in paths
    if name == "yarn" or (not name and "yarn.lock" in paths and not npm_is_locked):
        return _describe_yarn(version, paths, read)
    lists = ("dependencies", "devDependencies")
    has_packages = "workspaces" in manifest or any(get_table(manifest, key) for key in lists)
    setup = "npm ci" if npm_is_locked else "npm install --no-package-lock"
    return PackageManager("npm", setup if has_packages else "", "npx --no --")


def render_npm_install(options: str, read: FileReader) -> str:
    """Install outside the repository, from the repository's own registry."""
    has_registry = re.search(r"(?m)^[ \t]*registry\s*=", read(".npmrc"))
    registry = ' --registry "$(npm config get registry)"' if has_registry else ""
    return f"npm install{registry} {options}"


def _install_tool(package: str, read: FileReader) -> str:
    """Corepack would do too, but many a Node lacks it, and it takes Yarn from a further host."""
    return render_npm_install(f"--global --prefix ~/.local {package}", read) + f" && {_OWN_PATH}"


def _describe_pnpm(version: str, paths: Collection[str], read: FileReader) -> PackageManager:
    lock = re.search(r"""(?m)^lockfileVersion: ['"]?([\d.]+)""", read("pnpm-lock.yaml")[:1000])
    version = version or _PNPM_BY_LOCK_VERSION.get(lock[1] if lock else "", "")
    setup = "pnpm install " + (
        "--frozen-lockfile" if "pnpm-lock.yaml" in paths else "--no-lockfile"
    )
    if not version:
        return PackageManager("pnpm", setup, "pnpm exec")
    setup = _install_tool(f"pnpm@{version}", read) + setup
    return PackageManager("pnpm", setup, "pnpm exec", _OWN_PATH)


def _describe_yarn(version: str, paths: Collection[str], read: FileReader) -> PackageManager:
    lock = re.search(r"(?m)^__metadata:\s+version: (\d+)", read("yarn.lock")[:1000])
    is_locked = "yarn.lock" in paths
    if version.startswith("1.") or not (version or lock):
        install = "yarn install --frozen-lockfile" if is_locked else "yarn install --no-lockfile"
        tool = _install_tool(f"yarn@{version}" if version else _YARN_CLASSIC, read)
        # Like npm, which only warns where a package asks for another Node.
        return PackageManager("yarn", f"{tool}{install} --ignore-engines", "npx --no --", _OWN_PATH)
    version = version or _BERRY_BY_LOCK_VERSION.get(lock[1] if lock else "", "4")
    # Any Yarn hands over to the release that a repository has checked in.
    is_checked_in = re.search(r"(?m)^yarnPath:", read(".yarnrc.yml"))
    tool = _install_tool(_YARN_CLASSIC if is_checked_in else f"@yarnpkg/cli-dist@{version}", read)
    install = "yarn install --immutable" if is_locked else "yarn install"
    setup = f"{tool}{_BERRY_SETUP}{install}"
    return PackageManager("yarn", setup, "yarn exec", _OWN_PATH, is_berry=True)
