"""Child processes that are started again when they die, and cannot outlive their parent."""

import ctypes
import os
import select
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress

from harness.store.client import StoreError

_PR_SET_PDEATHSIG = 1
_EXIT_SECONDS = 10


class Forks:
    """One for each task. It belongs in a process with one thread."""

    def __init__(self, tasks: Sequence[Callable[[], None]]) -> None:
        self._tasks = tasks
        self._pids: dict[int, int] = {}  # by the task's index
        # Every descendant inherits the writing end, so end of file means that all are gone.
        self._all_gone, self._alive = os.pipe()

    def replenish(self) -> None:
        living = (item for item in self._pids.items() if os.waitpid(item[1], os.WNOHANG) == (0, 0))
        self._pids, parent = dict(living), os.getpid()
        for at in (at for at in range(len(self._tasks)) if at not in self._pids):
            sys.stdout.flush()
            if pid := os.fork():
                self._pids[at] = pid
                continue
            try:
                os.setpgid(0, 0)  # Ctrl-C is for the parent to act on
                die_with(parent)
                self._tasks[at]()
            except Exception as error:
                if not isinstance(error, StoreError):  # the parent reports that, and starts anew
                    traceback.print_exc()
            finally:
                os._exit(1)

    def stop(self) -> None:
        for pid in self._pids.values():
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        os.close(self._alive)
        select.select([self._all_gone], [], [], _EXIT_SECONDS)
        os.close(self._all_gone)


def die_with(parent: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)
