"""A file that `import` refuses before it touches the store."""

import zipfile

import pytest

from harness.base.errors import InputError
from nexus.archives import import_tenant


def test_an_entry_that_could_unpack_to_any_size_is_not_opened(tmp_path):
    with zipfile.ZipFile(tmp_path / "acme.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("manifest.json", "{}")

    with pytest.raises(InputError, match=r"manifest\.json is not compressed as"):
        import_tenant(None, tmp_path / "acme.zip")
