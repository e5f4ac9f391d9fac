"""Child processes that are started again when they die, and cannot outlive their parent."""

import ctypes
import logging
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from harness.base.errors import LeaseLost
from harness.store.connection import StoreError

_PR_SET_PDEATHSIG = 1
_PARENT_DIED_SIGNAL = signal.SIGUSR2  # which neither RQ nor uvicorn takes for itself
_EXIT_SECONDS = 10

ProcessTarget = Callable[[], None]


class ChildProcesses:
    """Forked tasks, by name. Use it only in a process with a single thread."""

    def __init__(self, frozen_seconds: float) -> None:
        self._frozen_seconds = frozen_seconds
        self._pids: dict[str, int] = {}
        self._frozen_since: dict[int, float] = {}
        # Every descendant inherits the writing end, so end of file means that all are gone.
        self._all_gone, self._alive = os.pipe()

    def __contains__(self, name: str) -> bool:
        return name in self._pids

    def reap(self) -> bool:
        """Remove the children that ended, and kill those that stay stopped. True if any failed."""
        now, frozen, killed = time.monotonic(), {}, False
        for name, pid in list(self._pids.items()):
            status = os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WNOHANG | os.WNOWAIT)
            if status and status.si_code == os.CLD_STOPPED:
                frozen[pid] = self._frozen_since.get(pid, now)
                if now - frozen[pid] < self._frozen_seconds:
                    continue
            if status:
                killed |= status.si_code != os.CLD_EXITED or status.si_status != 0
                self.kill(name)
        self._frozen_since = frozen
        return killed

    def start(self, tasks: Mapping[str, ProcessTarget]) -> None:
        """Fork each of these tasks that is not already running."""
        parent = os.getpid()
        for name in (name for name in tasks if name not in self._pids):
            sys.stdout.flush()
            if pid := os.fork():
                self._pids[name] = pid
                continue
            try:
                os.setpgid(0, 0)  # Ctrl-C is for the parent to act on
                exit_with_parent(parent)
                tasks[name]()
                os._exit(0)
            except (StoreError, LeaseLost):
                pass  # the parent gets the same error, and reports it
            except Exception:
                logging.getLogger("openflows").exception(f"The process `{name}` failed.")
            finally:
                os._exit(1)

    def kill(self, name: str) -> None:
        if pid := self._pids.pop(name, None):
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGTERM)  # on which git removes its lock files
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

    def kill_all(self) -> None:
        for name in list(self._pids):
            self.kill(name)
        os.close(self._alive)
        select.select([self._all_gone], [], [], _EXIT_SECONDS)
        os.close(self._all_gone)


def exit_with_parent(parent: int) -> None:
    """When `parent` dies, end this process group leader and its group, such as git commands."""

    def die(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # or RQ would begin a shutdown of its own
        os.killpg(0, signal.SIGTERM)
        os.kill(os.getpid(), signal.SIGKILL)

    signal.signal(_PARENT_DIED_SIGNAL, die)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, _PARENT_DIED_SIGNAL)
    if os.getppid() != parent:
        os._exit(1)
