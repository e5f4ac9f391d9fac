"""Which workspaces' folders a sweep takes for abandoned."""

import os
import subprocess
import sys
import time

from harness.sandbox.providers.folders import WorkspaceFolders

# Its child keeps the lock until standard input ends, as the kernel does for a moment in any exit.
OWNER = """
import os, sys
from harness.base.settings import Settings
from harness.sandbox.providers.folders import WorkspaceFolders

with WorkspaceFolders(Settings({"OPENFLOWS_HOME": sys.argv[1]}), "workspaces").create():
    if not os.fork():
        sys.stdin.read()
    os._exit(0)
"""


def test_a_sweep_waits_for_an_owner_that_is_exiting_and_for_no_other(home, monkeypatch):
    folders = WorkspaceFolders(home, "workspaces")
    with subprocess.Popen([sys.executable, "-c", OWNER, home.home], stdin=subprocess.PIPE) as owner:
        os.waitid(os.P_PID, owner.pid, os.WEXITED | os.WNOWAIT)
        [abandoned] = folders.root.iterdir()
        monkeypatch.setattr(time, "sleep", lambda _: owner.stdin.close())

        with folders.create():
            assert list(folders.claim_orphans()) == [abandoned]
