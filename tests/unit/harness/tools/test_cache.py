import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.base.errors import LeaseLost
from harness.sandbox.protocol import ignore
from harness.tools.cache import UNUSED_DAYS, ensure_installed
from harness.tools.installers import ToolInstaller
from harness.workspaces.cache_cleanup import prune_caches

KILLED_MIDWAY = """
import os, sys
from harness.base.settings import Settings
from harness.tools.cache import ensure_installed

def install(folder):
    (folder / "half").touch()
    os.kill(os.getpid(), 9)

ensure_installed(Settings({"OPENFLOWS_HOME": sys.argv[1]}), "lens", install, print)
"""


def whole(folder):
    (folder / "whole").touch(exist_ok=False)


def end():
    raise LeaseLost("It was cancelled.")


def test_a_killed_installation_leaves_nothing_that_counts(home):
    assert subprocess.run([sys.executable, "-c", KILLED_MIDWAY, home.home]).returncode == -9
    assert list(home.home.rglob("half"))

    folder = ensure_installed(home, "lens", whole, ignore)

    assert [path.name for path in folder.iterdir()] == ["whole"]
    assert not list(home.home.rglob("half"))


def test_whoever_comes_second_waits_under_its_watch_and_installs_nothing(home):
    began, watched = threading.Event(), threading.Event()

    def slowly(folder):
        began.set()
        assert watched.wait(60)
        whole(folder)

    with ThreadPoolExecutor() as pool:
        first = pool.submit(ensure_installed, home, "lens", slowly, ignore)
        assert began.wait(60)
        with pytest.raises(LeaseLost):
            ensure_installed(home, "lens", pytest.fail, end)
        second = ensure_installed(home, "lens", pytest.fail, watched.set)

    assert second == first.result()
    assert (second / "whole").exists()


def test_a_watch_ends_a_running_installer(index, tmp_path):
    index.wheel("lens", "1.0")
    settings = index.settings(tmp_path)
    installer = ToolInstaller("lens", settings.environ, end)

    with pytest.raises(LeaseLost):
        ensure_installed(
            settings, "lens", lambda to: installer.install_pypi(["lens==1.0"], "3.11", to), ignore
        )

    assert not list(settings.home.glob("tools-1/lens/*"))


def test_tidying_removes_only_what_has_long_been_unused(home):
    used, unused = (ensure_installed(home, name, whole, ignore) for name in ("used", "unused"))
    long_ago = time.time() - (UNUSED_DAYS + 1) * 24 * 3600
    for folder in (used, unused):
        os.utime(folder.parent, (long_ago, long_ago))
    ensure_installed(home, "used", pytest.fail, ignore)

    prune_caches(home)

    assert (used / "whole").exists()
    assert not list(unused.parent.iterdir())
