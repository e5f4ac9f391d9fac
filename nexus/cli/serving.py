"""`serve`, `worker`, `pause` and `resume`."""

import signal
import time
from functools import partial

from harness.steps.catalog import Platform
from harness.store.client import StoreError
from harness.store.connection import open_store
from harness.store.journal import Cursor
from harness.text import count
from nexus.cli import opening, terminal
from nexus.cli.progress import QUIET
from nexus.engine.shift import TICK_SECONDS, Task, check_ready, full_strength, on_shift
from nexus.engine.start import open_platform


def serve(workers: int | None, *, reconciles: bool, listen: str = "") -> None:
    """The first SIGTERM or Ctrl-C lets running steps finish. The second hands them back."""
    signals: list[int] = []
    with open_platform(opening.settings()) as platform:
        store, screen = platform.store, terminal.console()
        size = full_strength(platform) if workers is None else workers
        if size:
            check_ready(platform, agents=True)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: signals.append(number))
        also = [_web_server(platform, listen)] if listen else []
        cursor: Cursor = {}
        since, last_said = store.now(), ""
        with on_shift(platform, size, reconciles=reconciles, also=also) as shift:
            terminal.say(f"{'NEXUS is up' if reconciles else 'Up'} with {count(size, 'worker')}.")
            while len(signals) < 2:
                notice = "Finishing the running steps. Signal again to stop at once." * len(signals)
                try:
                    if signals and shift.drain():
                        break
                    shift.tend()
                    bound = store.tenants.all()
                    tenants = [tenant.name for tenant in bound]
                    for entry in store.journal.follow(tenants, cursor, since, TICK_SECONDS):
                        if reconciles and entry.kind not in QUIET:
                            screen.print(terminal.journal_line(entry), soft_wrap=True)
                    hosted = (tenant.name for tenant in bound if reconciles and tenant.is_hosted)
                    troubles = (f"{t}: {one}" for t in hosted for one in store.talks(t).troubles())
                    notice = notice or "\n".join(troubles)
                except StoreError:
                    if signals or not platform.settings.redis_url:
                        raise  # nobody else will bring a private Redis back
                    notice = "Redis does not answer. Waiting for it."
                    time.sleep(TICK_SECONDS)
                if notice and notice != last_said:
                    terminal.say(notice, stderr=True)
                last_said = notice


def _web_server(platform: Platform, address: str) -> Task:
    from nexus.web import server

    listener = server.bind(address)
    host, port = address.rpartition(":")[0], listener.getsockname()[1]
    terminal.say(f"Webhooks go to http://{host}:{port}/webhook.")
    return partial(server.answer, platform, listener)


def set_paused(paused: bool) -> None:
    with open_store(opening.settings()) as store:
        store.schedule.set_paused(paused)
    terminal.say(
        "Paused. Running steps finish; `openflows resume` goes on." if paused else "Resumed."
    )
