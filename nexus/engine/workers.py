"""RQ worker processes that cannot outlive the process that started them."""

import ctypes
import os
import select
import signal
import socket
import sys
import traceback
from contextlib import suppress

from harness.records.base import Record
from harness.steps.catalog import Platform
from harness.steps.delivery import deliver
from harness.store.client import StoreError

_PR_SET_PDEATHSIG = 1
_EXIT_SECONDS = 10


class Workers:
    """Forks, so it belongs in a process with one thread."""

    def __init__(self, platform: Platform, crew: str, size: int) -> None:
        self._platform, self._crew, self._size = platform, crew, size
        self._pids: set[int] = set()
        # Every worker and job inherits the writing end, so end of file means that all are gone.
        self._all_gone, self._alive = os.pipe()
        _build_validators(Record)

    def replenish(self) -> None:
        self._pids = {pid for pid in self._pids if os.waitpid(pid, os.WNOHANG) == (0, 0)}
        parent = os.getpid()
        while len(self._pids) < self._size:
            sys.stdout.flush()
            if pid := os.fork():
                self._pids.add(pid)
                continue
            try:
                os.setpgid(0, 0)  # Ctrl-C is for the parent to act on
                _die_with(parent)
                self._work()
            except Exception as error:
                if not isinstance(error, StoreError):  # the parent reports that, and starts anew
                    traceback.print_exc()
            finally:
                os._exit(1)

    def stop(self) -> None:
        for pid in self._pids:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        os.close(self._alive)
        select.select([self._all_gone], [], [], _EXIT_SECONDS)
        os.close(self._all_gone)

    def _work(self) -> None:
        worker = os.getpid()

        def perform(ticket: str, fence: int) -> None:
            _die_with(worker)
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # RQ ignores it, which children inherit
            deliver(self._platform, f"{socket.gethostname()}:{worker}", ticket, fence)

        self._platform.store.queues.work(self._crew, perform)


def _die_with(parent: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def _build_validators(record: type[Record]) -> None:
    """Once here, rather than again in every job's fork."""
    record.model_rebuild()
    for kind in record.__subclasses__():
        _build_validators(kind)
