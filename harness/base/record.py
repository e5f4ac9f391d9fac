"""The base of every record."""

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
    """The name of some content: blobs, contracts and caches all go by it."""
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()


# FOLDED: Text that a model or a person hands in as part of a record.
def _require_text(text: str) -> str:
    if not (text := printable(text).strip()):
        raise ValueError("cannot be empty")
    return text


Prose = Annotated[str, Field(max_length=8000), AfterValidator(_require_text)]
ProseLine = Annotated[
    str,
    Field(max_length=400),
    AfterValidator(_require_text),
    AfterValidator(lambda t: one_line(t, 400)),
]


# FOLDED: Files by their paths, in a form that JSON can hold.
EncodedFiles = dict[str, str]  # in base64


def encode_files(files: Mapping[str, bytes]) -> EncodedFiles:
    return {path: base64.b64encode(content).decode() for path, content in files.items()}


def decode_files(files: EncodedFiles) -> dict[str, bytes]:
    return {path: base64.b64decode(text) for path, text in files.items()}
