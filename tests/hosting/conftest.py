import pytest

from harness.hosts.address import RepoAddress, list_servers
from harness.hosts.gitea.api import GiteaApi
from harness.hosts.github.api import GitHubApi
from tests.repository import Repository

ADAPTERS = {"gitea": GiteaApi, "github": GitHubApi}


@pytest.fixture
def make_api(site):
    """The adapter, for another repository's name or with some variables changed."""

    def make(name=site.name, **changes):
        environ = site.environ | changes
        return ADAPTERS[site.kind](
            RepoAddress(site.kind, list_servers(environ)[site.kind], name), environ
        )

    return make


@pytest.fixture
def api(make_api):
    return make_api()


@pytest.fixture
def local(site, tmp_path):
    """Its `fix` has two commits, and is behind `trunk` by one."""
    made = Repository(tmp_path / "local", {"rates.py": "VAT = 20\n"})
    made.git("checkout", "--quiet", "-b", "fix")
    made.commit({"rates.py": "VAT = 21\n"}, "Raise VAT")
    made.commit({"rates.py": "VAT = 21\nLOW = 5\n"}, "Add a low rate")
    made.git("checkout", "--quiet", "trunk")
    made.commit({"README": "Rates\n"}, "Explain")
    site.fill(made)
    return made


@pytest.fixture
def pull(api, site, local):
    return api.create_pull(site.name, "fix", "trunk", "Raise VAT", "As the law says.")


@pytest.fixture
def clone(site, local, tmp_path):
    return site.clone(tmp_path / "clone")
