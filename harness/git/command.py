"""Run git on the host, in a repository that no agent can write to."""

import os
import re
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.base.errors import PlatformError
from harness.base.text import tail

TIMEOUT_SECONDS = 600
# A repository's hooks may live in its tree, where a merged change could have rewritten them.
_NO_HOOKS = ("core.hooksPath=/dev/null", "core.fsmonitor=false")
_SAFE_CONFIG = (*_NO_HOOKS, "gc.auto=0", "maintenance.auto=false")
# In a person's repository their settings apply, such as line endings, except for these.
_PINNED_CONFIG = (
    "safe.bareRepository=all",  # embedded bare repositories are refused before git is run in them
    "log.showSignature=false",
    "protocol.file.allow=always",
    "protocol.version=2",  # earlier ones fetch only what a ref points at
)
_INHERITED_ENV = ("PATH", "HOME", "XDG_CONFIG_HOME", "SUDO_UID")
_NO_CONFIG_ENV = {"HOME": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
_DISK_FULL = re.compile("No space left on device|quota exceeded|Out of diskspace")


class GitError(PlatformError):
    def __init__(self, command: str, said: str) -> None:
        super().__init__(f"git {command} failed: {said}")
        self.said = said
        self.is_disk_full = bool(_DISK_FULL.search(said))


def config_as_env(settings: Mapping[str, str]) -> dict[str, str]:
    """Pass git settings as variables, which unlike arguments are hidden from other users."""
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for at, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{at}": key, f"GIT_CONFIG_VALUE_{at}": value}
    return env


class Git:
    def __init__(self, folder: Path, *, isolated: bool = False, to_the_end: bool = False) -> None:
        """`isolated` ignores the user's and the system's git settings. With `to_the_end`, a
        command keeps running if this process is interrupted.

        """
        self.folder, self._isolated, self._to_the_end = folder, isolated, to_the_end

    def __call__(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.output(*args, stdin=stdin, env=env)).removesuffix("\n")

    def output(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = self.run_unchecked(*args, stdin=stdin, env=env)
        if done.returncode:
            raise GitError(args[0], tail(done.stderr.decode(errors="replace"), 600))
        return done.stdout

    def read_prefix(self, size: int, *args: str, env: Mapping[str, str] | None = None) -> bytes:
        pipe, argv = subprocess.PIPE, self._argv(args)
        with subprocess.Popen(
            argv, env=self._environment() | dict(env or {}), stdout=pipe, stderr=subprocess.DEVNULL
        ) as git:
            assert git.stdout is not None
            (limit := threading.Timer(TIMEOUT_SECONDS, git.kill)).start()
            try:
                start = git.stdout.read(size)
            finally:
                limit.cancel()
        if git.returncode and len(start) < size:  # and not just ended by the closing of its pipe
            raise GitError(args[0], f"exit status {git.returncode}")
        return start

    def try_run(self, *args: str) -> str | None:
        """Return the output, or None if git exits with an error."""
        done = self.run_unchecked(*args)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def run_unchecked(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Leave git's exit status to the caller. If git was killed, it has given no answer."""
        try:
            done = subprocess.run(
                self._argv(args),
                input=stdin,
                env=self._environment() | dict(env or {}),
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
                start_new_session=self._to_the_end,
            )
        except FileNotFoundError as error:
            raise PlatformError("git is not installed. Run `sudo apt-get install git`.") from error
        except subprocess.TimeoutExpired as error:
            raise GitError(args[0], f"no answer in {TIMEOUT_SECONDS} s") from error
        if done.returncode < 0:
            raise GitError(args[0], f"it was ended by signal {-done.returncode}")
        return done

    def _argv(self, args: Sequence[str]) -> list[str]:
        more = ("safe.directory=*",) if self._isolated else _PINNED_CONFIG
        settings = [word for setting in (*_SAFE_CONFIG, *more) for word in ("-c", setting)]
        return ["git", "-C", str(self.folder), *settings, *args]

    def _environment(self) -> dict[str, str]:
        names, more = (("PATH",), _NO_CONFIG_ENV) if self._isolated else (_INHERITED_ENV, {})
        inherited = {name: os.environ[name] for name in names if name in os.environ}
        fixed = {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
        return inherited | more | fixed
