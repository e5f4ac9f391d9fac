"""What all documents share: parts with stable ids, references to them, and validators' remarks."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler
from pydantic_core import core_schema

from harness.base.record import Record
from harness.config.tools import ToolSpec

Level = Literal["prototype", "beta", "production"]
Mode = Literal["lightweight", "standard", "strict", "discovery-reset"]

Item = TypeVar("Item")
NonEmptyList = Annotated[tuple[Item, ...], Field(min_length=1, max_length=200)]
BoundedList = Annotated[tuple[Item, ...], Field(max_length=200)]


class ValidatorRemark(Record):
    level: Literal["error", "warning", "note"]
    at: str  # a part, and perhaps a field of it
    message: str

    def __str__(self) -> str:
        return f"`{self.at}` {self.message}"


def error(at: str, message: str) -> ValidatorRemark:
    return ValidatorRemark(level="error", at=at, message=message)


def warning(at: str, message: str) -> ValidatorRemark:
    return ValidatorRemark(level="warning", at=at, message=message)


def note(at: str, message: str) -> ValidatorRemark:
    return ValidatorRemark(level="note", at=at, message=message)


class DocumentPartRef(str):
    """The id of a part of `artifact`, as another part cites it."""

    artifact: str


@dataclass(frozen=True)
class DocumentIdFormat:
    """The form of an id. With `of`, it refers to a part of that artifact."""

    prefix: str
    of: str = ""

    def __get_pydantic_core_schema__(self, _: Any, __: GetCoreSchemaHandler) -> Any:
        form = core_schema.str_schema(pattern=f"^{self.prefix}[1-9][0-9]{{0,3}}$")
        if not self.of:
            return form
        return core_schema.no_info_after_validator_function(self._make_reference, form)

    def _make_reference(self, text: str) -> DocumentPartRef:
        reference = DocumentPartRef(text)
        reference.artifact = self.of
        return reference


class DocumentModel(BaseModel):
    """Not a Record, all of which every worker prepares before it forks."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, use_attribute_docstrings=True
    )


class DocumentPart(DocumentModel):
    id: str


DocumentT = TypeVar("DocumentT", bound="Document")


class ValidationContext(Protocol):
    """What a validator may look at, beside its own document."""

    @property
    def story(self) -> str:
        """The story that the document belongs to, if any."""

    @property
    def tools(self) -> Mapping[str, ToolSpec]: ...

    def get(self, name: str, kind: type[DocumentT]) -> DocumentT: ...

    def read_blob(self, blob: str) -> str | None: ...

    def get_previous(self, kind: type[DocumentT]) -> DocumentT | None:
        """Return the version that this one would replace."""


class Document(DocumentModel):
    def check(self, context: ValidationContext) -> Iterable[ValidatorRemark]:
        return ()

    def parts(self) -> Iterator[tuple[str, object]]:
        """Yield what a person's notes can name: each item with an id, and each other field."""
        for field, value in self:
            if isinstance(value, tuple) and all(isinstance(item, DocumentPart) for item in value):
                yield from ((part.id, part) for part in value)
            else:
                yield field, value

    def facets(self) -> Mapping[str, object]:
        """Return other slices of it, on which an artifact can depend in place of the whole."""
        return {}

    def iter_strings(self) -> Iterator[tuple[str, str]]:
        """Yield all text and references in it, each after the path of its field."""
        for name, part in self.parts():
            yield from _iter_strings(part, name)


def _iter_strings(value: object, at: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield at, value
    elif isinstance(value, BaseModel):
        for field, inner in value:
            yield from _iter_strings(inner, f"{at}.{field}")
    elif isinstance(value, tuple):
        for inner in value:
            yield from _iter_strings(inner, at)


def check_once(at: str, found: Iterable[str], wanted: Iterable[str]) -> Iterator[ValidatorRemark]:
    found = list(found)
    for name in wanted:
        if (times := found.count(name)) != 1:
            yield error(at, f"has {name} {times} times, and must have it once.")
