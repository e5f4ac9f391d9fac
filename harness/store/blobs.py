"""Content that is too big for a ticket, named by its hash, and cached check results."""

import zlib

from harness.errors import BadInput, Obstacle
from harness.records.base import digest
from harness.records.evidence import CheckResult
from harness.store import keys
from harness.store.client import Client

MAX_BLOB_BYTES = 64 * 1024 * 1024
RESULT_SECONDS = 14 * 24 * 3600


class Blobs:
    def __init__(self, client: Client, tenant: str) -> None:
        self._client, self._keys = client, keys.TenantKeys(tenant)

    def put(self, content: bytes) -> str:
        if len(content) > MAX_BLOB_BYTES:
            raise BadInput(f"The store takes nothing larger than {MAX_BLOB_BYTES >> 20} MiB.")
        name = digest(content)
        self._client.set(self._keys.blob(name), zlib.compress(content, 1))
        return name

    def get(self, name: str) -> bytes:
        stored = self._client.get(self._keys.blob(name))
        if stored is None:
            raise Obstacle(f"The store no longer has the blob {name[:12]}. Is Redis evicting keys?")
        return zlib.decompress(stored)


class Results:
    def __init__(self, client: Client, tenant: str) -> None:
        self._client, self._keys = client, keys.TenantKeys(tenant)

    def get(self, key: str) -> CheckResult | None:
        stored = self._client.get(self._keys.result(key))
        return CheckResult.model_validate_json(zlib.decompress(stored)) if stored else None

    def put(self, key: str, result: CheckResult) -> None:
        packed = zlib.compress(result.model_dump_json().encode(), 1)
        self._client.set(self._keys.result(key), packed, ex=RESULT_SECONDS)
