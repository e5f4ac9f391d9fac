"""What the leader has to file. Looking is cheap; filing may ask a code host, so it is forked."""

import logging
from collections.abc import Callable
from functools import partial

from pydantic import ValidationError

from harness.errors import LeaseLost, OpenFlowsError
from harness.steps.catalog import Engine
from nexus.engine.forks import ProcessTarget
from nexus.upkeep import recurring, retrospectives

_log = logging.getLogger("openflows")


def collect_due_tasks(platform: Engine) -> dict[str, ProcessTarget]:
    store, due = platform.store, dict[str, ProcessTarget]()
    now = store.now()
    for tenant in store.tenants.all():
        tasks: list[Callable[[], object]] = []
        try:
            for recurrence in store.schedules(tenant.name).all():
                if origin := recurring.find_due_key(store, tenant.name, recurrence, now):
                    tasks.append(
                        partial(recurring.start_scheduled, platform, tenant, recurrence, origin)
                    )
            if why := retrospectives.find_trigger(platform, tenant.name, now):
                tasks.append(
                    partial(retrospectives.start_retrospective, platform, tenant, why, now)
                )
        except (ValidationError, OpenFlowsError) as error:  # one tenant's trouble stays its own
            _log.warning(f"Cannot tell what is due for {tenant.name}: {error}")
        if tasks:
            due[f"upkeep {tenant.name}"] = partial(_run_tasks, tenant.name, tasks)
    return due


def _run_tasks(tenant: str, tasks: list[Callable[[], object]]) -> None:
    for task in tasks:
        try:
            task()
        except LeaseLost:
            raise
        except OpenFlowsError as error:
            _log.warning(f"Work that is due for {tenant} has not started yet: {error}")
