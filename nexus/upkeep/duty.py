"""What the leader has to file. Looking is cheap; filing may ask a code host, so it is forked."""

import logging
from collections.abc import Callable
from functools import partial

from pydantic import ValidationError

from harness.errors import LeaseLost, OpenFlowsError
from harness.steps.catalog import Platform
from nexus.engine.forks import Task
from nexus.upkeep import recurring, retrospectives

_log = logging.getLogger("openflows")


def due_filings(platform: Platform) -> dict[str, Task]:
    store, due = platform.store, dict[str, Task]()
    now = store.now()
    for tenant in store.tenants.all():
        tasks: list[Callable[[], object]] = []
        try:
            for recurrence in store.recurrences(tenant.name).all():
                if origin := recurring.due(store, tenant.name, recurrence, now):
                    tasks.append(partial(recurring.start, platform, tenant, recurrence, origin))
            if why := retrospectives.occasion(platform, tenant.name, now):
                tasks.append(partial(retrospectives.look_back, platform, tenant, why, now))
        except (ValidationError, OpenFlowsError) as error:  # one tenant's trouble stays its own
            _log.warning(f"Cannot tell what is due for {tenant.name}: {error}")
        if tasks:
            due[f"upkeep {tenant.name}"] = partial(_each, tenant.name, tasks)
    return due


def _each(tenant: str, tasks: list[Callable[[], object]]) -> None:
    for task in tasks:
        try:
            task()
        except LeaseLost:
            raise
        except OpenFlowsError as error:
            _log.warning(f"Work that is due for {tenant} has not started yet: {error}")
