"""What the board, a search and a scrape cost with much history.

Usage: python -m benchmarks.board
"""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from benchmarks.store import medians, merge_one_ticket, new_engine, new_ticket, timed
from harness.tickets.events import Submitted
from nexus.daemon.pool import new_pool
from tests.operations.board import API, Board
from tests.world import OPENFLOWS

# A word that no title has, or a state that no ticket is in, is looked for among them all.
SEARCHES = "q=absent", "q=t-17", "all=true", "state=merged", "state=cancelled"


@contextmanager
def board_after(merged: int) -> Iterator[Board]:
    """With 20 tickets open."""
    with new_engine() as engine:
        store, pool = engine.store, new_pool(engine, 8)
        store.scheduler.register_pool(pool, 3600)
        for _ in range(merged):
            merge_one_ticket(engine)
        store.queues.discard(pool.name)
        store.scheduler.unregister_pool(pool.name)
        for _ in range(20):
            engine.apply(new_ticket(engine), Submitted(), "me")
        words = [OPENFLOWS, "serve", "--workers=0", "--listen=127.0.0.1:0"]
        env = {**engine.settings.environ, "PATH": os.defpath}
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen(words, env=env, text=True, **streams) as nexus:
            try:
                board = Board(None, nexus)
                with closing(board.stranger):
                    yield board
            finally:
                nexus.terminate()


def time_get(board: Board, path: str) -> float:
    return timed(lambda: board.ask("GET", path).raise_for_status())


def time_searches(board: Board) -> None:
    for query in SEARCHES:
        paths = "/", f"{API}/tickets?{query}", f"/tickets?{query}"
        first, *both = medians(*(partial(time_get, board, path) for path in paths), times=30)
        for path, search in zip(paths[1:], both, strict=True):
            print(f"{path}: {search * 1e3:.1f} ms: {search / first:.2f} of the first page (<= 3)")


if __name__ == "__main__":
    with ExitStack() as stack:
        both = [stack.enter_context(board_after(merged)) for merged in (100, 10_000)]
        for path in "/", "/spend", "/metrics":
            few, many = medians(*(partial(time_get, board, path) for board in both), times=100)
            print(f"{path}: {many * 1e3:.1f} ms and {few * 1e3:.1f} ms: {many / few:.2f} (<= 1.5)")
        time_searches(both[1])
