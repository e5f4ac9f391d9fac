import pytest

from tests.github_double import github_site
from tests.live.github.asking import connect
from tests.repository import Repository


@pytest.fixture
def site(tmp_path):
    repository = Repository(tmp_path / "local", {"rates.py": "VAT = 20\n"})
    repository.git("checkout", "--quiet", "-b", "topic")
    repository.commit({"rates.py": "VAT = 21\n"}, "Raise VAT")
    with github_site(tmp_path / "github") as site:
        site.fill(repository)
        yield site


@pytest.fixture
def api(site):
    return connect(site)


@pytest.fixture
def pull(site, api):
    """One that GitHub has had time to look at."""
    made = api.create_pull(site.name, "topic", "trunk", "Raise VAT", "")
    assert api.find_merge_blocker(made.number).kind == "checking"
    return made


@pytest.fixture
def push(site, tmp_path):
    clone = site.clone(tmp_path / "clone")

    def push(branch, files, message="Change"):
        clone.git("fetch", "--quiet")
        clone.git("checkout", "--quiet", "-B", branch, f"origin/{branch}")
        commit = clone.commit(files, message)
        clone.git("push", "--quiet", "origin", branch)
        return commit

    return push
