"""Fetch pinned packages into a folder. None of their code runs, and none is newer than 14 days."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import uv

from harness.base.errors import NeedsOperatorError, PlatformError
from harness.base.text import format_list, one_line
from harness.sandbox.protocol import OutputBuffer, SandboxCommand, Watch
from harness.sandbox.providers.process import supervise
from harness.tools import npm_audit

MIN_AGE_DAYS = 14
INSTALL_SECONDS = 900

_PYPI_PIN = re.compile(r"\w[\w.-]*(\[[\w,-]+\])?==\d[\w.!+]*", re.ASCII)
_NPM_PIN = re.compile(r"(@\w[\w.-]*/)?\w[\w.-]*@\d+\.\d+\.\d+(-[\w.-]+)?", re.ASCII)
# How an installer finds its registry, proxy and certificates. It is told nothing else.
_REGISTRY_VARIABLES = (
    *("PATH", "HOME", "XDG_CONFIG_HOME", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE"),
    *("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_HTTP_RETRIES"),
    *("NPM_CONFIG_REGISTRY", "NPM_CONFIG_USERCONFIG", "NPM_CONFIG_FETCH_RETRIES"),
)
_FROM_PIP = {"PIP_INDEX_URL": "UV_INDEX_URL", "PIP_CERT": "SSL_CERT_FILE"}
_NPM_OPTIONS = (
    *("--ignore-scripts", "--package-lock", "--loglevel=error"),
    *("--allow-git=none", "--git=/bin/false"),  # what comes from git is built on arrival
    *("--no-audit", "--no-fund", "--no-update-notifier"),
)
# uv's words and npm's for "the registry answered, and has no such thing".
_REFUSALS = re.compile(
    r"No solution found|as a URL dependency"
    r"|\bcode (ETARGET|ENOVERSIONS|E40[134]|EALLOW\w+|EBAD\w+|ERESOLVE)\b"
    r"|command /bin/false"  # an npm that is too old for `--allow-git` has come to `--git`
)
# A login in an address, and the name of a log that goes with the draft.
_REDACTED = re.compile(r"(?<=://)[^/\s]*@|npm \S+ A complete log.*", re.DOTALL)
_BY_HAND = "or install it yourself and list its folder under `workspace.mounts`"


def select_registry_env(environ: Mapping[str, str]) -> dict[str, str]:
    pips = {ours: environ[name] for name, ours in _FROM_PIP.items() if name in environ}
    return pips | {k: v for k, v in environ.items() if k.upper() in _REGISTRY_VARIABLES}


@dataclass(frozen=True)
class ToolInstaller:
    tool: str  # its name, for messages
    environ: Mapping[str, str]
    watch: Watch

    def install_pypi(self, pins: Sequence[str], python: str, folder: Path) -> None:
        """Install wheels for the Python version `python`."""
        self._require_pinned("pypi", pins, "name==1.2.3")
        is_our_python = python == "{}.{}".format(*sys.version_info)
        argv = [
            *(uv.find_uv_bin(), "pip", "install", "--quiet", "--color=never", "--system-certs"),
            *(f"--python={sys.executable}", f"--python-version={python}", f"--target={folder}"),
            *("--only-binary=:all:", f"--exclude-newer={_get_cutoff_date()}", "--link-mode=copy"),
            f"--cache-dir={folder.parent}/cache",
            *(["--compile-bytecode", *pins] if is_our_python else pins),
        ]
        self._run("pypi", argv, folder)

    def install_npm(self, pins: Sequence[str], folder: Path) -> None:
        self._require_pinned("npm", pins, "name@1.2.3")
        npm = shutil.which("npm", path=self._build_env()["PATH"])
        if not npm:
            raise NeedsOperatorError(
                f"The tool `{self.tool}` is installed with npm, which is not on PATH. "
                "Run `sudo apt-get install npm`."
            )
        (folder / "package.json").write_text("{}")
        options = [f"--prefix={folder}", f"--cache={folder.parent}/cache", *_NPM_OPTIONS]
        before = f"--before={_get_cutoff_date()}"
        self._run("npm", [npm, "install", *options, before, *pins], folder)
        for pin in pins:  # `--before` lets everything through where a registry gives no dates
            dates = self._run("npm", [npm, "view", *options, "--json", pin, "time"], folder)
            if f'"{pin.rpartition("@")[2]}"' not in dates:
                why = f"The registry does not say when {pin} was published."
                raise self._build_unavailable_error("npm", why)
        if foreign := list(npm_audit.find_url_dependencies(folder)):
            raise self._build_unavailable_error("npm", f"No registry has {format_list(foreign)}.")
        if scripted := list(npm_audit.find_install_scripts(folder)):
            raise NeedsOperatorError(
                f"The tool `{self.tool}` needs the install script of {format_list(scripted)}, and "
                f"OpenFlows runs none. Pin a version without one in `tools.{self.tool}.npm` of "
                f"registry.json, {_BY_HAND}."
            )
        if dropped := list(npm_audit.find_missing_binaries(folder)):
            raise self._download_error(f"{format_list(dropped)} did not arrive.")

    def _require_pinned(self, key: str, pins: Sequence[str], example: str) -> None:
        form = _NPM_PIN if key == "npm" else _PYPI_PIN
        if loose := [pin for pin in pins if not form.fullmatch(pin)]:
            raise NeedsOperatorError(
                f"The tool `{self.tool}` is not pinned: {format_list(loose)}. Give one exact "
                f"version, as in `{example}`, in `tools.{self.tool}.{key}` of registry.json."
            )

    def _build_env(self) -> dict[str, str]:
        return {"PATH": os.defpath, "DO_NOT_TRACK": "1"} | select_registry_env(self.environ)

    def _run(self, key: str, argv: Sequence[str], folder: Path) -> str:
        stdout, stderr = OutputBuffer(16 << 20), OutputBuffer()
        command = SandboxCommand(argv, {}, b"", stdout, stderr, INSTALL_SECONDS, self.watch)
        dies_with_us = ["/usr/bin/setpriv", "--pdeathsig=KILL", "--", *argv]
        status = supervise(dies_with_us, command, cwd=str(folder), env=self._build_env())
        if status == 0:
            return stdout.text
        if status is None:
            raise self._download_error(f"it was not done in {INSTALL_SECONDS} s.")
        why = one_line(_REDACTED.sub("", stderr.text), 700) or f"exit status {status}."
        if _REFUSALS.search(stderr.text):
            raise self._build_unavailable_error(key, why)
        raise self._download_error(why)

    def _build_unavailable_error(self, key: str, stderr: str) -> NeedsOperatorError:
        return NeedsOperatorError(
            f"The tool `{self.tool}` needs a person. It and all that it depends on must be in the "
            f"registry, ready built, and at least {MIN_AGE_DAYS} days old. Pin such a version in "
            f"`tools.{self.tool}.{key}` of registry.json, {_BY_HAND}. {stderr}"
        )

    def _download_error(self, stderr: str) -> PlatformError:
        return PlatformError(f"Could not download the tool `{self.tool}`: {stderr}")


def _get_cutoff_date() -> str:
    return f"{datetime.now(UTC) - timedelta(days=MIN_AGE_DAYS):%Y-%m-%dT%H:%M:%SZ}"
