import os

import pytest

from tests.programs import program


@pytest.fixture(autouse=True)
def _real_programs_and_a_usual_umask():
    program("bwrap")
    program("git")
    before = os.umask(0o022)
    yield
    os.umask(before)
