"""One installation of OpenFlows, driven from outside. Only its agents are scripted."""

import json
import os
import pty
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tests.manual.reference import missing_from_output
from tests.repository import PYTHON_MOUNTS, RATES, Repository
from tests.scanning import share_scanner_cache
from tests.warm import OPENFLOWS

PRELUDE = Path(__file__).with_name("prelude.sh")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, f"exit {self.status}: {self.err}"
        return json.loads(self.out)

    @property
    def ticket(self):
        [ticket] = self.json["tickets"]
        return ticket

    @property
    def states(self):
        return [ticket["state"] for ticket in self.json["tickets"]]

    def complains(self, status, *phrases):
        """One message that names the cause, and no traceback."""
        assert (self.status, self.out) == (status, ""), self
        assert len(self.err.splitlines()) == 1, self.err
        for phrase in phrases:
            assert phrase in self.err
        return True


def wait_until(holds, what, seconds=90):
    deadline = time.monotonic() + seconds
    while True:
        asked = time.monotonic()
        if value := holds():
            return value
        assert time.monotonic() < deadline, f"never saw: {what}"
        # A costly question is asked less often, or it would slow down what it waits for.
        time.sleep(min(0.05 + 6 * (time.monotonic() - asked), 1))


def put(files):
    """Shell that writes these files, in a play."""
    return "".join(f"put {shlex.quote(name)} {shlex.quote(text)}\n" for name, text in files.items())


def contract(files, test="", kind="feature", test_changes="None."):
    listed = "".join(f"- `{name}`\n" for name in files)
    named = f" Test: `{test}`" if test else ""
    return (
        f"# Goal\nIt answers.\n\nKind: {kind}\n\n## Acceptance criteria\n- AC1: it is 1.{named}\n\n"
        f"## Security requirements\nNone.\n\n## Files\n{listed}\n"
        f"## Test changes\n{test_changes}\n\n## Risks\nNone.\n"
    )


def propose(text):
    return f'put "$CONTRACT" {shlex.quote(text)}\nh handoff write\n'


class Feature:
    """The pieces of an honest change that adds `NAME.answer()`."""

    def __init__(self, name):
        self.name, self.test_file = name, f"tests/test_{name}.py"
        self.test = f"def test_it():\n    import {name}\n    assert {name}.answer() == 1\n"
        self.contract = contract([f"{name}.py", self.test_file], f"{self.test_file}::test_it")
        self.red = put({self.test_file: self.test}) + "save 'Add the test'\nh tests red\n"
        self.hand_over = "h pr opened\nh handoff write\n"

    def code(self, value=1):
        return put({f"{self.name}.py": f"def answer():\n    return {value}\n"}) + "save 'Answer'\n"

    @property
    def play(self):
        return {
            "plan": propose(self.contract),
            "build": self.red + self.code() + self.hand_over,
            "revise": self.code() + self.hand_over,
            "review_plan": "h gate approve --phase planning",
            "review": "echo 'AC1: I ran it.' | h review submit --verdict approve --report -",
        }


class World:
    def __init__(
        self, root, *, state="state", repository="repo", files=RATES, popen=subprocess.Popen
    ):
        self.root, self.home, self.plays = root, root / state, root / "plays"
        self.plays.mkdir(parents=True)
        self.repo = Repository(root / repository, files)
        self.command, self.popen = [OPENFLOWS], popen
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(root),
            "LANG": "C.UTF-8",
            "OPENFLOWS_HOME": str(self.home),
            "OPENFLOWS_REGISTRY": str(root / "registry.json"),
        }
        shutil.copy(PRELUDE, self.plays)
        actor = shutil.copy(PRELUDE.with_name("actor.sh"), self.plays)
        self.actor = {"runtime": "command", "command": ["/bin/bash", str(actor)]}
        self.registry = {
            "agents": {"forge": dict(self.actor), "sentinel": {"runtime": "none"}},
            "workspace": {"mounts": [*PYTHON_MOUNTS, str(self.plays)]},
            "limits": {},
            "retention": {},
            "learning": {},
            "plan": {"approval": "sentinel"},  # so that every step is played
            "merge": {},
        }
        self.configure()
        self._plays, self._started = {}, []

    def configure(self, **sections):
        """`forge` and `sentinel` name agents; other keywords name the registry's sections."""
        for name, values in sections.items():
            within = self.registry if name in self.registry else self.registry["agents"]
            within.setdefault(name, {}).update(values)
        (self.root / "registry.json").write_text(json.dumps(self.registry))

    def play(self, title, **scripts):
        """What agents do on the ticket `title`: an honest Feature, but for these steps.

        `revise_2` is the step `revise` in round 2.
        """
        own = {n[:-2] + "." + n[-1] if n[-1].isdigit() else n: s for n, s in scripts.items()}
        dispatched = json.dumps(title, ensure_ascii=False)[1:-1]  # as the actor reads it
        self._plays[title] = "".join(
            f"key={shlex.quote(f'{dispatched} {step}')}; scripts[$key]={shlex.quote(script)}\n"
            for step, script in (Feature(title).play | own).items()
        )
        draft = self.plays / "plays.new"
        draft.write_text("".join(self._plays.values()))
        draft.replace(self.plays / "plays.sh")

    def library(self):
        begun = self.openflows("library", "init")
        assert begun.status == 0, begun
        return Repository.at(self.home / "library")

    def hold(self, name):
        """Until this file is removed, `hold NAME` in a play waits."""
        (self.plays / name).touch()
        return self.plays / name

    def openflows(self, *words, cwd=None):
        return self.finish(self.start(*words, cwd=cwd), 400)

    def run_words(self, *titles, merge=True):
        tasks = [f"--task={title}" for title in titles]
        return ["run", f"--repo={self.repo.path}", *tasks, *["--merge"] * merge, "--json"]

    def run(self, *titles, merge=True):
        return self.openflows(*self.run_words(*titles, merge=merge))

    def start(self, *words, cwd=None):
        share_scanner_cache(self.home)
        process = self.popen(
            [*self.command, *map(str, words)],
            env=self.env,
            cwd=cwd or self.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._started.append(process)
        return process

    def finish(self, process, seconds=200):
        out, err = process.communicate(timeout=seconds)
        words = process.args[len(self.command) :]
        if "--json" in words and out:  # so every scenario holds the output to its promise
            assert not missing_from_output(words, json.loads(out))
        return Result(process.returncode, out, err)

    def in_terminal(self, typed, *words, env=None):
        ours, theirs = pty.openpty()
        os.write(ours, typed.encode())
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        process = subprocess.Popen([*self.command, *words], env=env or self.env, **streams)
        os.close(theirs)
        said = b""
        with process, os.fdopen(ours, "rb", buffering=0) as screen, suppress(OSError):  # at its end
            while chunk := screen.read(1 << 16):
                said += chunk
        return Result(process.returncode, said.decode(), "")

    def show(self, ticket="T-1"):
        return self.openflows("show", ticket, "--json", "--prompts").json

    def states(self):
        return self.openflows("status", "--json").states

    def log(self, ticket="T-1"):
        return self.openflows("logs", ticket).out

    def journal(self, *ticket):
        return self.openflows("journal", *ticket, "--json").json["entries"]

    def steps(self, ticket="T-1"):
        return [
            entry["data"]["step"] for entry in self.journal(ticket) if entry["kind"] == "claimed"
        ]

    def wait_for_hold(self, name, ticket="T-1"):
        wait_until(lambda: f"holding {name}" in self.log(ticket), f"{ticket} at `hold {name}`")

    def processes(self):
        """Those whose arguments or working folder name this world: so, ones that it started."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                words = os.fsdecode((entry / "cmdline").read_bytes())
                about = f"{words} {(entry / 'cwd').readlink()}/"
                if f"{self.root}/" in about and int(entry.name) != os.getpid():
                    found[int(entry.name)] = " ".join(about.replace("\0", " ").split())[:300]
        return found

    def close(self):
        """Every test ends with this leak check."""
        unfinished = [process for process in self._started if process.poll() is None]
        for process in unfinished:
            process.kill()
        for process in self._started:
            process.wait()
            process.stdout.close()
            process.stderr.close()
        try:
            assert not unfinished
            if left := self.processes():
                wait_until(lambda: not self.processes(), f"the end of {left}", 10)
            assert not list(self.home.glob("workspaces/*"))
        except BaseException:
            for pid in self.processes():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            raise
