import pytest

from harness.hosts.address import Address, servers
from harness.hosts.gitea import GiteaApi
from tests.gitea_server import gitea_server

KINDS = ("gitea",)  # each is also a fixture, whose `site()` makes a `tests.hosts.Site`
ADAPTERS = {"gitea": GiteaApi}


@pytest.fixture(scope="session")
def gitea():
    with gitea_server() as server:
        yield server


@pytest.fixture(params=KINDS)
def site(request):
    return request.getfixturevalue(request.param).site()


@pytest.fixture
def make_api(site):
    """The adapter, for another repository's name or with some variables changed."""

    def make(name=site.name, **changes):
        environ = site.environ | changes
        return ADAPTERS[site.kind](Address(site.kind, servers(environ)[site.kind], name), environ)

    return make


@pytest.fixture
def api(make_api):
    return make_api()
