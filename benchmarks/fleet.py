"""What whole tickets cost in a running `serve`, and what it costs to keep one running.

Usage: python -m benchmarks.fleet [NAME]...
Agents are scripted. `many_tickets` takes about a quarter of an hour, and the others a few minutes.
"""

import mmap
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

from benchmarks.merging import new_world
from benchmarks.store import medians, timed
from harness.base.settings import Settings
from harness.store.shared import open_store
from tests.faults.fleet import Fleet, family
from tests.github_double import github_site
from tests.repository import PYTEST, QUICK, RATES, Repository
from tests.world import OPENFLOWS, PRELUDE, Feature, contract, propose, wait_until

EMPTY_TYPER = "import typer\napp = typer.Typer()\n\n@app.command()\ndef one(): pass\n\napp()\n"
NOTES = 200


class Server:
    def __init__(self, world: Any, store: Any, process: subprocess.Popen[bytes]) -> None:
        self.world, self.store, self.pid = world, store, process.pid

    def do(self, *titles: str) -> list[Any]:
        tasks = (f"--task={title}" for title in titles)
        made = self.world.openflows("submit", "--repo=repo", *tasks, "--json").json["tickets"]
        while any(ticket.work for ticket in self.store.tickets.open("repo")):
            time.sleep(1)
        tickets = self.store.tickets.get_many("repo", [ticket["id"] for ticket in made])
        assert {ticket.state for ticket in tickets} == {"merged"}, [t.reason for t in tickets]
        return tickets

    def processor_seconds(self) -> float:
        """Of all its processes and of Redis, with those that have ended."""
        ticks = 0
        for pid in family(self.pid):
            with suppress(OSError):
                fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                ticks += sum(map(int, fields[11:15]))
        return ticks / os.sysconf("SC_CLK_TCK")

    def resident(self) -> dict[str, float]:
        """Megabytes. A page that NEXUS's own processes share counts once, and others in full."""
        client, sizes = self.store.connection.client, {"NEXUS": 0.0, "worker": 0.0, "Redis": 0.0}
        workers = {int(client.hget(key, "pid")) for key in client.smembers("rq:workers")}
        pages: set[object] = set()
        for pid in family(self.pid):
            status = Path(f"/proc/{pid}/status").read_text()
            size = int((status.partition("VmRSS:")[2] or "0").split()[0]) / 1024
            if pid in workers:
                sizes["worker"] = max(size, sizes["worker"])
            elif "redis" in status[:30]:
                sizes["Redis"] = size
            elif size:
                pages |= frames_of(pid)
        sizes["NEXUS"] = len(pages) * mmap.PAGESIZE / 2**20
        return {kind: round(size, 1) for kind, size in sizes.items()}


def frames_of(pid: int) -> set[object]:
    """Its pages in memory. Only root is told which they are; for others, none count as shared."""
    found: set[object] = set()
    with Path(f"/proc/{pid}/pagemap").open("rb", buffering=0) as table:
        for row in Path(f"/proc/{pid}/maps").read_text().splitlines():
            first, end = (int(at, 16) // mmap.PAGESIZE for at in row.split()[0].split("-"))
            entries = array("Q", os.pread(table.fileno(), 8 * (end - first), 8 * first))
            present = ((at, entry) for at, entry in enumerate(entries, first) if entry >> 63)
            found |= {entry % 2**55 or (pid, at) for at, entry in present}
    return found


@contextmanager
def serving(world: Any, workers: int) -> Iterator[Server]:
    """The board is opened once, so that its process is loaded."""
    world.configure(merge={"approval": "auto"})
    with (world.root / "serve.log").open("w+") as log:
        words = [OPENFLOWS, "serve", f"--workers={workers}"]
        process = subprocess.Popen(words, env=world.env, cwd=world.root, stdout=log, stderr=log)
        try:
            link = wait_until(
                lambda: re.search(r"\S+token=\w+", Path(log.name).read_text()), "NEXUS"
            )
            httpx.get(
                link[0], follow_redirects=True, trust_env=False, timeout=60
            ).raise_for_status()
            with open_store(Settings(world.env)) as store:
                yield Server(world, store, process)
        finally:
            process.terminate()
            process.wait()


def bare_ticket(folder: Path) -> float:
    """The same plays with no harness, in clones; four test runs; and the merge."""
    repository, play = Repository(folder / "repo", RATES), Feature("weeks").play
    check = PYTEST.format(report=folder / "report.xml")
    prelude = PRELUDE.read_text() + "h() { :; }\n"
    script = f"""
        git clone -q repo plan; (cd plan; bash -ec {shlex.quote(prelude + play["plan"])})
        git clone -q repo build; cd build; bash -ec {shlex.quote(prelude + play["build"])}
        git checkout -q HEAD~; {check} tests/test_weeks.py || :
        git checkout -q HEAD~; {check}
        git checkout -q trunk; {check}; {check}
        git push -q origin HEAD:work; cd {repository.path}
        git merge -q --squash work; git commit -qm Weeks; git branch -qD work
    """
    who = {f"GIT_{w}_{part}": "x" for w in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    env = {"PATH": os.defpath, "CONTRACT": str(folder / "CONTRACT.md"), **who}
    words = ["bash", "-ec", script]
    return timed(
        lambda: subprocess.run(words, cwd=folder, env=env, check=True, capture_output=True)
    )


def one_ticket() -> None:
    with new_world() as world, serving(world, 2) as server:
        start, runs, ours, bare = world.repo.git("rev-parse", "HEAD"), [], [], []
        for number in range(10):
            world.play(title := f"weeks{number}")
            [ticket] = server.do(title)
            world.repo.git("reset", "--hard", start)
            if number:  # the first warms the mirror up
                ours.append(ticket.updated - ticket.created)
                runs.append(world.log(ticket.id).count("Running `tests`"))
                bare.append(bare_ticket(world.root / f"bare{number}"))
    took, floor = statistics.median(ours), statistics.median(bare)
    print(f"One ticket: {took:.2f} s, bare {floor:.2f} s (<= {1.5 * floor + 3:.2f} s)")
    print(f"Runs of the check, whole or in part: {max(runs)}")


def with_notes(world: Any, sleep: float = 0) -> None:
    """Tickets that each rewrite one file, so that the repository and its suite do not grow."""
    world.repo.commit(QUICK | {f"notes/{n}.md": "\n" for n in range(NOTES)})
    plays = {
        f"note{n}": {
            "plan": f"sleep {sleep}\n" + propose(contract([f"notes/{n}.md"], kind="docs")),
            "build": f"sleep {sleep}\ndate +%N > notes/{n}.md; save Note\n"
            + Feature("x").hand_over,
        }
        for n in range(NOTES)
    }
    for title, play in plays.items():
        play["plan"] = play["plan"].replace("it is 1.", "it is 1. Test: `tests/test_rates.py`")
        world.play(title, **play)


def cost_of_each(server: Server, tickets: int) -> tuple[float, float]:
    """Seconds of processor time, and by the clock. The scripted agents' few commands count too."""
    before = server.processor_seconds()
    done = server.do(*(f"note{n}" for n in range(tickets)))
    took = max(ticket.updated for ticket in done) - done[0].created
    return (server.processor_seconds() - before) / tickets, took / tickets


def many_tickets() -> None:
    with new_world() as world:
        with_notes(world)
        with serving(world, 7) as server:
            cost_of_each(server, 7)
            before, first = cost_of_each(server, 20), server.resident()
            costs = before, cost_of_each(server, 200), cost_of_each(server, 20)
            for kind, few, many, after in zip(("processor", "clock"), *costs, strict=True):
                print(
                    f"Each of 200, {kind}: {many:.2f} s, of 20 before: {few:.2f} s: "
                    f"{many / few:.2f} (<= 1.25); of 20 after: {after:.2f} s",
                    flush=True,
                )
            for _ in range(4):
                cost_of_each(server, 200)
            print(f"Megabytes after 27 tickets: {first}\n  and after 1,027: {server.resident()}")
            client = server.store.connection.client
            everything = client.info("memory")["used_memory"]
            world.configure(retention={"days": 0})
        world.run()
        with open_store(Settings(world.env)) as store:
            records = store.connection.client.info("memory")["used_memory"]
        print(f"Redis for each: {everything // 1027} bytes, and {records // 1027} after retention")


def many_workers() -> None:
    costs = []
    for workers in 8, 64:
        with new_world() as world:
            world.configure(forge={"max_instances": workers}, sentinel={"max_instances": workers})
            with_notes(world, sleep=2)
            with serving(world, workers) as server:
                cost_of_each(server, 2)
                costs.append(cost_of_each(server, 64)[0])
    few, many = costs
    print(f"Each ticket, 64 workers: {many:.2f} s, 8: {few:.2f} s: {many / few:.2f} (<= 1.25)")


def idle() -> None:
    """With a tenant on GitHub's double, so that NEXUS polls and every process has its client."""
    with new_world() as world, github_site(world.root / "github") as site:
        site.fill(world.repo)
        world.env |= site.environ
        assert world.openflows("tenant", "add", site.name).status == 0
        with serving(world, 7) as server:
            time.sleep(5)
            before = server.processor_seconds()
            time.sleep(60)
            share = (server.processor_seconds() - before) / 60
            print(f"Idle, with 7 workers and Redis: {share:.2%} of one core (< 1%)")
            print(f"Megabytes: {server.resident()} (NEXUS < 150, worker < 100)")
            clients = server.store.connection.client.info("clients")["connected_clients"] - 1
            print(f"Connections to Redis: {clients}")


def recovery() -> None:
    """With the shipped lease, from a host's death or freezing until another starts its step."""
    for harm in "kill", "freeze":
        with new_world() as world, closing(Fleet(world)) as fleet:
            world.configure(limits={"lease_seconds": 30})
            world.hold("here")
            world.play("weeks", plan="hold here")
            fleet.start_all()
            world.openflows("submit", "--repo=repo", "--task=weeks")
            fleet.until(lambda: "holding" in world.log(), "the agent")
            pid = int(fleet.store.tickets.get("T-1").work.worker.partition(":")[2])
            began = fleet.store.now()
            getattr(fleet, harm)(fleet.owner_of(pid))
            fleet.until(lambda: world.steps() == ["plan", "plan"], "the second attempt")
            again = [entry["at"] for entry in world.journal("T-1") if entry["kind"] == "claimed"]
            print(f"After a {harm}: {(again[1] - began) / 30:.2f} leases (<= 2)")
            world.openflows("cancel", "T-1")
            for name in fleet.processes:
                fleet.thaw(name)
            fleet.stop()


def help_text() -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".py") as empty:
        print(EMPTY_TYPER, file=empty, flush=True)

        def helps(*words: str) -> float:
            return timed(
                lambda: subprocess.run(
                    [*words, "--help"], stdout=subprocess.DEVNULL, env={}, check=True
                )
            )

        bare, ours = medians(
            lambda: helps(sys.executable, empty.name), lambda: helps(OPENFLOWS), times=40
        )
    print(f"--help: {ours:.3f} s, an empty Typer app {bare:.3f} s: {ours / bare:.2f} (<= 1.3)")


if __name__ == "__main__":
    for benchmark in help_text, idle, one_ticket, recovery, many_workers, many_tickets:
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            benchmark()
