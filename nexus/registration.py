"""Holds what `nexus.app` has registered. It imports nothing, so that `--help` stays quick."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.runner.engine import FlowCatalog

load_catalog: Callable[[], "FlowCatalog"]


def register(load: Callable[[], "FlowCatalog"]) -> None:
    """`load` is called once, when a command first needs a flow."""
    global load_catalog
    load_catalog = cache(load)
