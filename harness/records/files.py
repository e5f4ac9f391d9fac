"""Files by their paths, in a form that JSON can hold."""

import base64
from collections.abc import Mapping

EncodedFiles = dict[str, str]  # in base64


def encode_files(files: Mapping[str, bytes]) -> EncodedFiles:
    return {path: base64.b64encode(content).decode() for path, content in files.items()}


def decode_files(files: EncodedFiles) -> dict[str, bytes]:
    return {path: base64.b64decode(text) for path, text in files.items()}
