"""Run an `openflows` command that is interrupted as soon as its standard input closes.

So it cleans up and ends with whoever started it, even if that one is killed.
"""

import os
import runpy
import signal
import threading


def _interrupt_when_closed(line: int, thread: int) -> None:
    os.read(line, 1)
    signal.pthread_kill(thread, signal.SIGTERM)


if __name__ == "__main__":
    watched = os.dup(0), threading.get_ident()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # so that no program of ours waits on that pipe
    threading.Thread(target=_interrupt_when_closed, args=watched, daemon=True).start()
    runpy.run_module("nexus.app", run_name="__main__", alter_sys=True)
