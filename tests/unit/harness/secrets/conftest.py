import shutil

import pytest

from harness.base.settings import Settings
from harness.secrets.scanner import ScannedFile, SecretScanner
from tests.scanning import SHARED_CACHE, share_scanner_cache, token


@pytest.fixture(scope="session")
def compiled_rules(tmp_path_factory):
    home = tmp_path_factory.mktemp("rules") / "state"
    share_scanner_cache(home)
    # The name is new to the cache, so the scanner starts, and compiles its rules if it must.
    SecretScanner(Settings({"OPENFLOWS_HOME": str(home)})).scan(
        [ScannedFile(token(None), token().encode())]
    )
    return SHARED_CACHE / "rules"


@pytest.fixture
def settings(home, compiled_rules):
    """With compiled rules, and no earlier result."""
    shutil.copytree(compiled_rules, home.folder("scanner") / "rules")
    return home
