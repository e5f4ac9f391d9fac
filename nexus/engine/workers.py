"""An RQ worker, which runs each job in a fork of its own."""

import os
import signal
import socket

from harness.records.base import Record
from harness.steps.catalog import Platform
from harness.steps.delivery import deliver
from nexus.engine.forks import die_with


def work(platform: Platform, crew: str) -> None:
    worker = os.getpid()

    def perform(ticket: str, fence: int) -> None:
        die_with(worker)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # RQ ignores it, which children inherit
        deliver(platform, f"{socket.gethostname()}:{worker}", ticket, fence)

    platform.store.queues.work(crew, perform)


def build_validators(record: type[Record] = Record) -> None:
    """Once before forking, rather than again in every job."""
    record.model_rebuild()
    for kind in record.__subclasses__():
        build_validators(kind)
