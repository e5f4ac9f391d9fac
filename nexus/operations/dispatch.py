"""Perform an operation for someone, within their scope and their tenants."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, cast

from harness.runner.engine import Engine
from nexus.operations.requests import Actor
from nexus.protocol.operations import OPERATIONS, Asked, Given, Operation
from nexus.views.presenters import feature_uis


def list_operations() -> list[Operation[Any, Any]]:
    return [*OPERATIONS, *(operation for ui in feature_uis() for operation in ui.operations)]


def load_function(operation: Operation[Asked, Given]) -> Callable[[Engine, Actor, Asked], Given]:
    return cast(Callable[..., Given], resolve_name(f"nexus.{operation.function}"))


def perform(
    operation: Operation[Asked, Given], engine: Engine, actor: Actor, request: Asked
) -> Given:
    actor.require(operation.scope, "That")
    return load_function(operation)(engine.limited_to(actor.tenants), actor, request)
