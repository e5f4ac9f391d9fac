"""The manual's pages, and a reader who types their commands into a shell."""

import re
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

from tests.manual.reference import ROOT
from tests.scanning import share_scanner_cache
from tests.warm import OPENFLOWS
from tests.world import wait_until

PAGES = {path.stem: path for path in (*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")))}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.M | re.S)


def block(page, words):
    """The one example in a shell that has these words."""
    [found] = (text for text in blocks(page, "sh") if words in text)
    return found


class Reader:
    """Each command starts afresh. `serve` and `worker` stay up until the example ends."""

    def __init__(self, world, example):
        self.world, self.folder, self.said = world, world.repo.path, ""
        self._example = example
        share_scanner_cache(world.home)
        (folder := world.root / "bin").mkdir()  # with nothing else of ours, as pipx leaves it
        (folder / "openflows").symlink_to(OPENFLOWS)
        others = [p for p in world.env["PATH"].split(":") if Path(p) != Path(OPENFLOWS).parent]
        world.env["PATH"] = ":".join([str(folder), *others])
        (world.root / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.com\n")

    def types(self, filling=None, until=lambda: True):
        """Each line's exit status. `filling` has a test's values for the example's own."""
        text = self._example
        for theirs, ours in (filling or {}).items():
            assert theirs in text
            text = text.replace(theirs, str(ours))
        with ExitStack() as staying:
            statuses = [
                self._starts(line, staying)
                if re.match(r"openflows (serve|worker)\b", line)
                else self._runs(line)
                for line in filter(None, text.splitlines())
            ]
            wait_until(until, "the example's effect")
        return statuses

    def _shell(self, script):
        return subprocess.Popen(
            ["bash", "-c", script],
            env=self.world.env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def _runs(self, line):
        shell = self._shell(f"{line}\nstatus=$?; env -0 > ~/.variables; exit $status")
        said = shell.communicate(timeout=300)[0]
        print(f"$ {line}\n{said}")
        pairs = (self.world.root / ".variables").read_text().split("\0")[:-1]
        self.world.env |= dict(pair.split("=", 1) for pair in pairs)
        self.folder, self.said = Path(self.world.env["PWD"]), self.said + said
        return shell.returncode

    def _starts(self, line, staying):
        server = staying.enter_context(self._shell(f"exec {line}"))
        staying.callback(server.communicate, timeout=60)
        staying.callback(server.send_signal, signal.SIGTERM)
        for said in server.stdout:
            print(said)
            if "up with" in said.lower():
                return 0
        return server.wait()
