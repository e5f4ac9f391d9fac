"""The JSON API, with a route for each operation. Within a version, things are only ever added."""

from collections.abc import Callable
from inspect import Parameter, Signature, cleandoc
from typing import Annotated, Any, get_type_hints

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.security import HTTPBearer
from pydantic import ConfigDict, create_model

from harness.base.errors import NotFoundError
from harness.base.record import Record
from harness.runner.engine import Engine
from nexus.operations.dispatch import list_operations, load_function, perform
from nexus.protocol.operations import API_ROOT, Operation
from nexus.views.details import TicketDetails, TicketDetailsReader, build_details_model


class ErrorResponse(Record):
    detail: str


class _RequestBody(Record):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a model that is built late


def build_router(engine: Engine) -> APIRouter:
    errors: dict[int | str, Any] = {"4XX": {"model": ErrorResponse}, 503: {"model": ErrorResponse}}
    described = [Depends(HTTPBearer(auto_error=False))]  # it is `access` that checks it
    routes = APIRouter(prefix=API_ROOT, dependencies=described, responses=errors)

    for operation in list_operations():
        function = load_function(operation)
        gives = get_type_hints(function)["return"]
        routes.add_api_route(
            operation.path,
            _build_endpoint(engine, operation),
            methods=[operation.method],
            name=function.__name__,
            description=f"{cleandoc(function.__doc__ or '')}\n\nScope: `{operation.scope}`.",
            response_model=build_details_model() if gives is TicketDetails else gives,
        )

    @routes.get(
        "/tickets/{id}/pictures/{name}",
        response_class=Response,
        responses={200: {"content": {"image/png": {}}}},
    )
    def get_picture(id: str, name: str, request: Request) -> Response:
        """A screenshot that a goal's `account` names."""
        store = engine.limited_to(request.state.actor.tenants).store
        if (content := TicketDetailsReader(store, store.tickets.get(id)).picture(name)) is None:
            raise NotFoundError("That picture is not kept.")
        return Response(content, media_type="image/png")

    return routes


def _build_endpoint(engine: Engine, operation: Operation[Any, Any]) -> Callable[..., Response]:
    """Of its request's fields, those that the path lacks are the query, or else the body."""

    def endpoint(http: Request, body: Record | None = None, **named: object) -> Response:
        request = operation.request.model_validate(dict(body or {}) | named)
        given = perform(operation, engine, http.state.actor, request)
        return Response(given.model_dump_json(), media_type="application/json")

    fields: dict[str, Any] = dict(operation.request.model_fields)
    in_path = {name: fields.pop(name) for name in operation.path_fields}
    kinds: dict[str, Any] = {"http": Request}
    kinds |= {
        name: Annotated[f.annotation, Path(description=f.description)]
        for name, f in in_path.items()
    }
    defaults = {}
    if operation.method == "GET":
        for name, field in fields.items():
            kinds[name] = Annotated[
                field.rebuild_annotation(), Query(description=field.description)
            ]
            defaults[name] = Parameter.empty if field.is_required() else field.default
    elif fields:
        rest: dict[str, Any] = {name: (field.annotation, field) for name, field in fields.items()}
        kinds["body"] = create_model(operation.request.__name__, __base__=_RequestBody, **rest)
    parameters = (
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            annotation=kind,
            default=defaults.get(name, Parameter.empty),
        )
        for name, kind in kinds.items()
    )
    endpoint.__signature__ = Signature(list(parameters))  # type: ignore[attr-defined]
    return endpoint
