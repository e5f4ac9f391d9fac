import pytest

from tests.scenarios.hosted.project import Project


@pytest.fixture
def project(site, world):
    made = Project(world, site)
    yield made
    made.stop()
