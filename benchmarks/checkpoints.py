"""What a checkpoint costs in a repository of 50,000 files, in time and in stored bytes.

Usage: python -m benchmarks.checkpoints
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from forge_agent.steps import BUILD
from harness.git.mirror import GitIdentity
from harness.runner.attempt import Attempt
from harness.runner.checkpointer import Checkpointer
from harness.runner.engine import Engine
from harness.sandbox.protocol import OutputBuffer
from harness.store import keys
from harness.tickets.events import Blocked
from tests.in_process import in_process
from tests.repository import QUICK, RATES
from tests.world import World

FILES, TIMES = 50_000, 15
say = partial(print, file=sys.stdout)  # the command's own output is captured


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def stored_bytes(engine: Engine) -> int:
    return sum(map(int, engine.store.connection.client.hvals(keys.SIZES)))


def measure(attempt: Attempt, checkout: Path) -> Blocked:
    """The baseline is plain git. A checkpoint is timed whole, with its sandbox and Redis."""
    with attempt.clones.open(attempt.tip, "work", GitIdentity.for_role("forge")) as clone:
        checkpointer = Checkpointer(attempt, BUILD, clone, attempt.tip)

        def after(script: str) -> tuple[float, int]:
            assert clone.run_script(script, stdout=OutputBuffer()) == 0
            before = stored_bytes(attempt.engine)
            seconds = timed(lambda: checkpointer.save_last("crash"))
            return seconds, stored_bytes(attempt.engine) - before

        def git_status() -> None:
            subprocess.run(["git", "status"], cwd=checkout, check=True, capture_output=True)

        plain, ours, sizes = [], [], []
        for _ in range(TIMES):
            with (checkout / "src/7/m700.py").open("a") as file:
                file.write("MORE = 1\n")
            plain.append(timed(git_status))
            seconds, size = after("echo MORE = 1 >> src/7/m700.py")
            ours.append(seconds)
            sizes.append(size)
        status, checkpoint = statistics.median(plain), statistics.median(ours)
        say(
            f"{FILES:,} files, one edited: git status {status:.3f} s, checkpoint {checkpoint:.3f} s"
        )
        say(f"  {checkpoint / status:.1f} times (at most 3); {max(sizes):,} bytes at most")
        say(f"  with no change: {after('true')[0] / status:.1f} times")
        for size in 10_000, 1_000_000, 10_000_000:
            added = after(f"head -c {size} /dev/urandom > new-{size}")[1]
            edited = after(f"echo more >> new-{size}")[1]
            say(f"A file of {size:,} random bytes stores {added:,}; a line more, {edited:,}")
    return Blocked(reason="It is measured.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        modules = {f"src/{n // 100}/m{n}.py": f"VALUE = {n}\n" * 20 for n in range(FILES)}
        world = World(Path(temporary), files=RATES | QUICK)
        world.repo.git("config", "gc.auto", "0")
        world.repo.commit(modules)
        world.repo.git("gc", "--quiet")
        with in_process(world) as worker:
            worker.stub("plan", lambda attempt: measure(attempt, world.repo.path))
            assert world.run("measure").ticket["reason"] == "It is measured."
