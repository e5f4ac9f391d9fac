import pytest

from harness.base.errors import NeedsOperatorError
from harness.git.lfs import is_excluded
from harness.hosts.fetch_rules import FetchRules

RULES = FetchRules(["*.example.org"], "https://example.com/git")
PARENT = "https://example.com/git/acme/shop.git"


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("../lib.git", "https://example.com/git/acme/lib.git"),
        ("../../other/lib/", "https://example.com/git/other/lib"),
        ("./lib", f"{PARENT}/lib"),
        ("git@example.com:acme/lib.git", "https://example.com/git/acme/lib.git"),
        ("ssh://git@example.com:2222/acme/lib", "https://example.com/git/acme/lib"),
        ("http://example.com/git/acme/lib", "https://example.com/git/acme/lib"),
        ("git://a.example.org/lib", "https://a.example.org/lib"),
        ("https://me:secret@A.example.org:8443/lib", "https://a.example.org:8443/lib"),
    ],
)
def test_an_address_becomes_an_http_one_with_no_login(given, url):
    assert RULES.resolve(given, PARENT) == url


@pytest.mark.parametrize(
    "given",
    [
        *("/srv/lib", "file:///srv/lib", "ext::sh -c id", "--upload-pack=id", "../../../../lib"),
        *("https://example.com/git/../x", "https://example.com/git/%2e%2e/x"),
        *("https://example.com/lib?a=b", "https://example.com/lib\nx", ""),
    ],
)
def test_what_is_not_on_a_server_is_refused(given):
    with pytest.raises(NeedsOperatorError, match="is not the address of a repository"):
        RULES.resolve(given, PARENT)


@pytest.mark.parametrize(
    "url",
    [
        *("https://example.com/wiki/x", "https://example.com/git/../x", "http://example.com/git/x"),
        *("https://example.com:8443/git/x", "https://example.com.example.net/git/x"),
        "https://objects.githubusercontent.com/x",
    ],
)
def test_only_the_code_host_itself_is_the_tenants(url):
    assert RULES.is_own(PARENT)
    assert not RULES.is_own(url)
    with pytest.raises(NeedsOperatorError, match=r"add it to `workspace\.fetch_hosts`"):
        RULES.require_allowed(url)


def test_listed_hosts_and_githubs_storage_are_allowed_and_get_no_token():
    github = FetchRules([], "https://github.com")
    storage = "https://github-cloud.githubusercontent.com/x"

    for rules, url in (RULES, "https://a.example.org/x"), (github, storage):
        rules.require_allowed(url)
        assert not rules.is_own(url)


@pytest.mark.parametrize(
    ("settings", "left_out"),
    [
        ({}, []),
        ({"lfs.fetchexclude": "*"}, ["a.bin", "art/b.png", "docs/art/c.png"]),
        ({"lfs.fetchexclude": "art"}, ["art/b.png", "docs/art/c.png"]),
        ({"lfs.fetchexclude": "art/**, *.bin"}, ["a.bin", "art/b.png"]),
        ({"lfs.fetchinclude": "/docs/"}, ["a.bin", "art/b.png"]),
    ],
)
def test_lfsconfig_says_which_files_stay_pointers(settings, left_out):
    paths = ["a.bin", "art/b.png", "docs/art/c.png"]

    assert [path for path in paths if is_excluded(path, settings)] == left_out
