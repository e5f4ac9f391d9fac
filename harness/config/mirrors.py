"""`workspace.mirrors`: the addresses that package managers use in place of the public ones."""

import re
from typing import Annotated

from pydantic import AfterValidator

_NAME = re.compile(r"pypi(-extra(-\d+)?)?|npm|@[\w.-]+|go|cargo", re.ASCII)
# With no `@` before the path and no query, there is no place for a login. With no space, quote or
# `$`, the address can stand in any package manager's settings.
_URL = re.compile(
    r"(sparse\+)?https?://(\[[0-9a-fA-F:]+\]|[\w.-]+)(:\d{1,5})?(/[\w./~%@+:=-]*)?", re.A
)
MAX_MIRRORS, MAX_URL_CHARACTERS = 50, 2000


def is_mirror_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def is_mirror_url(text: str) -> bool:
    return len(text) <= MAX_URL_CHARACTERS and bool(_URL.fullmatch(text))


def _validate_name(text: str) -> str:
    if not is_mirror_name(text):
        raise ValueError("must be `pypi`, `pypi-extra`, `npm`, an npm `@scope`, `go` or `cargo`")
    return text


def _validate_url(text: str) -> str:
    if len(text) > MAX_URL_CHARACTERS:
        raise ValueError(f"must have at most {MAX_URL_CHARACTERS:,} characters")
    if not is_mirror_url(text):  # the message must not quote it
        raise ValueError("must be an http or https address with no login or query: agents read it")
    return text


MirrorName = Annotated[str, AfterValidator(_validate_name)]
MirrorUrl = Annotated[str, AfterValidator(_validate_url)]
