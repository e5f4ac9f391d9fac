"""Fetch pinned packages into a folder. None of their code runs, and none is newer than 14 days."""

import json
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import uv

from harness.errors import Fault, Obstacle
from harness.text import listing, one_line
from harness.workspaces.protocol import Capture, Command, Watch
from harness.workspaces.providers.process import supervise

MIN_AGE_DAYS = 14
INSTALL_SECONDS = 900

_PYPI_PIN = re.compile(r"\w[\w.-]*(\[[\w,-]+\])?==\d[\w.!+]*", re.ASCII)
_NPM_PIN = re.compile(r"(@\w[\w.-]*/)?\w[\w.-]*@\d+\.\d+\.\d+(-[\w.-]+)?", re.ASCII)
# How an installer finds its registry, proxy and certificates. It is told nothing else.
_PASSED_ON = (
    *("PATH", "HOME", "XDG_CONFIG_HOME", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE"),
    *("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_HTTP_RETRIES"),
    *("NPM_CONFIG_REGISTRY", "NPM_CONFIG_USERCONFIG", "NPM_CONFIG_FETCH_RETRIES"),
)
_FROM_PIP = {"PIP_INDEX_URL": "UV_INDEX_URL", "PIP_CERT": "SSL_CERT_FILE"}
_NPM_REFUSALS = re.compile(r"\bcode (ETARGET|ENOVERSIONS|E40[134]|EALLOW\w+|EBAD\w+|ERESOLVE)\b")
_INSTALL_SCRIPTS = {"preinstall", "install", "postinstall"}
_BY_HAND = "or install it yourself and list its folder under `workspace.mounts`"


@dataclass(frozen=True)
class Installer:
    tool: str  # its name, for messages
    environ: Mapping[str, str]
    watch: Watch

    def from_pypi(self, pins: Sequence[str], python: str, folder: Path) -> None:
        """`python` is the version that will import them."""
        self._require_pinned("pypi", pins, _PYPI_PIN, "name==1.2.3")
        is_ours = python == "{}.{}".format(*sys.version_info)
        argv = [
            *(uv.find_uv_bin(), "pip", "install", "--quiet", "--color=never", "--system-certs"),
            *(f"--python={sys.executable}", f"--python-version={python}", f"--target={folder}"),
            *("--only-binary=:all:", f"--exclude-newer={_cutoff()}", "--link-mode=copy"),
            *(f"--cache-dir={folder.parent}/cache", *["--compile-bytecode"] * is_ours, *pins),
        ]
        if said := self._failure(argv, folder):
            raise self._refusal("pypi", said) if "No solution found" in said else self._away(said)

    def from_npm(self, pins: Sequence[str], folder: Path) -> None:
        self._require_pinned("npm", pins, _NPM_PIN, "name@1.2.3")
        npm = shutil.which("npm", path=self._environment()["PATH"])
        if not npm:
            raise Obstacle(
                f"The tool `{self.tool}` is installed with npm, which is not on PATH. "
                "Run `sudo apt-get install npm`."
            )
        (folder / "package.json").write_text("{}")
        argv = [
            *(npm, "install", f"--prefix={folder}", f"--cache={folder.parent}/cache"),
            *("--ignore-scripts", f"--before={_cutoff()}", "--loglevel=error"),
            # What comes from git or from an address has no age, and git's is built on arrival.
            *("--allow-git=none", "--allow-remote=none", "--git=/bin/false"),
            *("--no-audit", "--no-fund", "--no-update-notifier", *pins),
        ]
        if said := self._failure(argv, folder):
            raise self._refusal("npm", said) if _NPM_REFUSALS.search(said) else self._away(said)
        if scripted := _with_install_scripts(folder):
            raise Obstacle(
                f"The tool `{self.tool}` needs the install script of {listing(scripted)}, and "
                f"OpenFlows runs none. Pin a version without one in `tools.{self.tool}.npm` of "
                f"registry.json, {_BY_HAND}."
            )

    def _require_pinned(
        self, key: str, pins: Sequence[str], form: re.Pattern[str], example: str
    ) -> None:
        if loose := [pin for pin in pins if not form.fullmatch(pin)]:
            raise Obstacle(
                f"The tool `{self.tool}` is not pinned: {listing(loose)}. Give one exact version, "
                f"as in `{example}`, in `tools.{self.tool}.{key}` of registry.json."
            )

    def _environment(self) -> dict[str, str]:
        environ = self.environ
        pips = {ours: environ[name] for name, ours in _FROM_PIP.items() if name in environ}
        passed = {name: value for name, value in environ.items() if name.upper() in _PASSED_ON}
        return {"PATH": os.defpath, "DO_NOT_TRACK": "1"} | pips | passed

    def _failure(self, argv: Sequence[str], folder: Path) -> str:
        said = Capture()
        command = Command(argv, stdout=said, timeout=INSTALL_SECONDS, watch=self.watch)
        mortal = ["/usr/bin/setpriv", "--pdeathsig=KILL", "--", *argv]
        status = supervise(mortal, command, cwd=str(folder), env=self._environment())
        if status is None:
            return f"It was not done in {INSTALL_SECONDS} s."
        without_logins = re.sub(r"(?<=://)[^/\s]*@", "", said.text)
        return (one_line(without_logins, 700) or f"Exit status {status}.") if status else ""

    def _refusal(self, key: str, said: str) -> Obstacle:
        return Obstacle(
            f"The tool `{self.tool}` needs a person. It and all that it depends on must be in the "
            f"registry, ready built, and at least {MIN_AGE_DAYS} days old. Pin such a version in "
            f"`tools.{self.tool}.{key}` of registry.json, {_BY_HAND}. The installer said: {said}"
        )

    def _away(self, said: str) -> Fault:
        return Fault(f"Could not download the tool `{self.tool}`: {said}")


def _cutoff() -> str:
    return f"{datetime.now(UTC) - timedelta(days=MIN_AGE_DAYS):%Y-%m-%dT%H:%M:%SZ}"


def _with_install_scripts(folder: Path) -> list[str]:
    """By the packages' own files: a registry's account of them may leave the scripts out."""
    installed = json.loads((folder / "node_modules/.package-lock.json").read_bytes())["packages"]
    return [
        path.rpartition("node_modules/")[2]
        for path in installed
        if (folder / path / "binding.gyp").exists()
        or _INSTALL_SCRIPTS
        & set(json.loads((folder / path / "package.json").read_bytes()).get("scripts") or ())
    ]
