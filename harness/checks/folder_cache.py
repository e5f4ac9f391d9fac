"""Check results in the state folder, for `review`, which needs no Redis."""

import tempfile
import time
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from harness.records.evidence import CheckResult
from harness.settings import Settings

KEPT_SECONDS = 14 * 24 * 3600


class FolderCache:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.folder("results-1")  # the format's version

    def get(self, key: str) -> CheckResult | None:
        try:
            return CheckResult.model_validate_json((self._folder / key).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def put(self, key: str, result: CheckResult) -> None:
        with tempfile.NamedTemporaryFile("wb", dir=self._folder, delete=False) as draft:
            draft.write(result.model_dump_json().encode())
        Path(draft.name).replace(self._folder / key)

    def prune(self) -> None:
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > KEPT_SECONDS:
                    path.unlink()
