"""What all documents share: parts with stable ids, references to them, and remarks."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler
from pydantic_core import core_schema

from harness.records.base import Record
from harness.records.tools import Tool

Item = TypeVar("Item")
Some = Annotated[tuple[Item, ...], Field(min_length=1, max_length=200)]
Many = Annotated[tuple[Item, ...], Field(max_length=200)]


class Remark(Record):
    level: Literal["error", "warning", "note"]
    at: str  # a part, and perhaps a field of it
    message: str

    def __str__(self) -> str:
        return f"`{self.at}` {self.message}"


def error(at: str, message: str) -> Remark:
    return Remark(level="error", at=at, message=message)


def warning(at: str, message: str) -> Remark:
    return Remark(level="warning", at=at, message=message)


def note(at: str, message: str) -> Remark:
    return Remark(level="note", at=at, message=message)


class Reference(str):
    artifact: str


@dataclass(frozen=True)
class Id:
    """The form of an id. With `of`, it refers to a part of that artifact."""

    prefix: str
    of: str = ""

    def __get_pydantic_core_schema__(self, _: Any, __: GetCoreSchemaHandler) -> Any:
        form = core_schema.str_schema(pattern=f"^{self.prefix}[1-9][0-9]{{0,3}}$")
        return core_schema.no_info_after_validator_function(self._refer, form) if self.of else form

    def _refer(self, text: str) -> Reference:
        reference = Reference(text)
        reference.artifact = self.of
        return reference


class Shape(BaseModel):
    """Not a Record, all of which every worker prepares before it forks."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, use_attribute_docstrings=True
    )


class Part(Shape):
    id: str


Kind = TypeVar("Kind", bound="Document")


class Basis(Protocol):
    """What a validator may look at, beside its own document."""

    @property
    def story(self) -> str:
        """The one that the document belongs to, if any."""

    @property
    def tools(self) -> Mapping[str, Tool]: ...

    def get(self, name: str, kind: type[Kind]) -> Kind: ...

    def text(self, blob: str) -> str | None: ...

    def earlier(self, kind: type[Kind]) -> Kind | None:
        """The version that this one would replace."""


class Document(Shape):
    def remarks(self, basis: Basis) -> Iterable[Remark]:
        return ()

    def parts(self) -> Iterator[tuple[str, object]]:
        """What a person's notes can name: each item with an id, and each other field."""
        for field, value in self:
            if isinstance(value, tuple) and all(isinstance(item, Part) for item in value):
                yield from ((part.id, part) for part in value)
            else:
                yield field, value

    def facets(self) -> Mapping[str, object]:
        """Other shares of it, on which an artifact can rest without resting on the whole."""
        return {}


def strings_in(value: object, at: str) -> Iterator[tuple[str, str]]:
    """All text and references within a part, each with its field."""
    if isinstance(value, str):
        yield at, value
    elif isinstance(value, BaseModel):
        for field, inner in value:
            yield from strings_in(inner, f"{at}.{field}")
    elif isinstance(value, tuple):
        for inner in value:
            yield from strings_in(inner, at)


def each_once(at: str, found: Iterable[str], wanted: Iterable[str]) -> Iterator[Remark]:
    found = list(found)
    for name in wanted:
        if (times := found.count(name)) != 1:
            yield error(at, f"has {name} {times} times, and must have it once.")
