"""What the board, a search and a scrape cost with much history, and what open pages cost dispatch.

Usage: python -m benchmarks.board
"""

import multiprocessing
import os
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import cycle

import httpx

from benchmarks.store import dispatch, live_a_life, medians, new_engine, new_ticket, timed
from harness.runner.engine import Engine
from harness.tickets.events import Submitted
from harness.tickets.ticket import NEXUS_ROLE
from nexus.daemon.loop import start_daemon
from nexus.daemon.pool import new_pool
from tests.operations.board import API, Board
from tests.world import OPENFLOWS

PAGES, POLL_SECONDS = 20, 2
# A word that no title has, or a state that no ticket is in, is looked for among them all.
SEARCHES = "q=absent", "q=t-17", "all=true", "state=merged", "state=cancelled"


@contextmanager
def board_after(merged: int) -> Iterator[tuple[Engine, Board]]:
    """With 20 tickets open."""
    with new_engine() as engine:
        store, pool = engine.store, new_pool(engine, 8)
        store.scheduler.register_pool(pool, 3600)
        for _ in range(merged):
            live_a_life(engine)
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
                    yield engine, board
            finally:
                nexus.terminate()


def look_on(board: Board) -> None:
    """As the pages' script asks, each page at a moment of its own; and one that reads nothing."""
    address = httpx.URL(board.url)
    stalled = socket.create_connection((address.host, address.port))
    whole = f"GET / HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {board.token}\r\n\r\n"
    stalled.sendall(whole.encode() * 500)
    paths = ["/", "/inbox", "/fleet", "/spend", *(f"/tickets/T-{n}" for n in range(1, 5))]
    tags = [""] * PAGES
    for page in cycle(range(PAGES)):
        due = time.monotonic() + POLL_SECONDS / PAGES
        reply = board.ask("GET", paths[page % len(paths)], headers={"If-None-Match": tags[page]})
        tags[page] = reply.headers["etag"]
        time.sleep(max(0, due - time.monotonic()))


def time_get(board: Board, path: str) -> float:
    return timed(lambda: board.ask("GET", path).raise_for_status())


def time_searches(board: Board) -> None:
    for query in SEARCHES:
        paths = "/", f"{API}/tickets?{query}", f"/tickets?{query}"
        first, *both = medians(*(partial(time_get, board, path) for path in paths), times=30)
        for path, search in zip(paths[1:], both, strict=True):
            print(f"{path}: {search * 1e3:.1f} ms: {search / first:.2f} of the first page (<= 3)")


def with_pages_open(engine: Engine, board: Board) -> None:
    alone, watched = [], []
    with start_daemon(engine, new_pool(engine, 1, [NEXUS_ROLE])):
        for _ in range(3):
            alone += [dispatch(engine) for _ in range(70)]
            onlookers = multiprocessing.get_context("fork").Process(target=look_on, args=[board])
            onlookers.start()
            time.sleep(5)  # until the stalled one's buffers are full
            watched += [dispatch(engine) for _ in range(70)]
            assert onlookers.is_alive()
            onlookers.kill()
            onlookers.join()
    few, many = map(statistics.median, (alone, watched))
    print(f"Dispatch: {many * 1e3:.1f} ms with pages open, {few * 1e3:.1f} ms: {many / few:.2f}")


if __name__ == "__main__":
    with ExitStack() as stack:
        both = [stack.enter_context(board_after(merged)) for merged in (100, 10_000)]
        for path in "/", "/spend", "/metrics":
            few, many = medians(*(partial(time_get, board, path) for _, board in both), times=100)
            print(f"{path}: {many * 1e3:.1f} ms and {few * 1e3:.1f} ms: {many / few:.2f} (<= 1.5)")
        time_searches(both[1][1])
        with_pages_open(*both[0])
