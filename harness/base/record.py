"""`Record`, the frozen base of everything that is stored, and the types of common fields."""

import base64
import hashlib
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from harness.base.text import one_line, printable


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed. It is validated, so it can be stored and read back."""
        given = {name: getattr(self, name) for name in self.model_fields_set}
        return self.model_validate(given | changes)


def digest(content: bytes | str) -> str:
    """The SHA-256 hash that names blobs, contracts and cache entries."""
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()


def _require_text(text: str) -> str:
    if not (text := printable(text).strip()):
        raise ValueError("cannot be empty")
    return text


_NOT_BLANK, _ONE_LINE = AfterValidator(_require_text), AfterValidator(lambda t: one_line(t, 400))
# Text that a model or a person submits.
Prose = Annotated[str, Field(max_length=8000), _NOT_BLANK]
ProseLine = Annotated[str, Field(max_length=400), _NOT_BLANK, _ONE_LINE]
EncodedFiles = dict[str, str]  # path -> content in base64, so that JSON can hold it


def encode_files(files: Mapping[str, bytes]) -> EncodedFiles:
    return {path: base64.b64encode(content).decode() for path, content in files.items()}


def decode_files(files: EncodedFiles) -> dict[str, bytes]:
    return {path: base64.b64decode(text) for path, text in files.items()}
