"""Files by their paths, in a form that JSON can hold."""

import base64
from collections.abc import Mapping

Files = dict[str, str]  # in base64


def encoded(files: Mapping[str, bytes]) -> Files:
    return {path: base64.b64encode(content).decode() for path, content in files.items()}


def decoded(files: Files) -> dict[str, bytes]:
    return {path: base64.b64decode(text) for path, text in files.items()}
