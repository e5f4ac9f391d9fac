"""What the worker fetches for a tenant on a server, from where, and who sees the token."""

import json
from types import SimpleNamespace

import pytest

from harness.base.errors import NeedsOperatorError
from harness.base.record import digest
from harness.base.settings import Settings
from harness.git.lfs import LfsPointer, LfsStore
from harness.git.mirror import GitMirror
from harness.hosts.factory import open_remote_host
from harness.hosts.fetch_rules import FetchRules
from harness.hosts.lfs_client import LfsClient
from harness.workspaces.tree_contents import TreeContentFetcher
from tests.hosting.listener import listener
from tests.hosts import MAINTAINER, OWNER
from tests.pointers import TRACKED, pin, pointer_to, use_lfs
from tests.repository import Repository
from tests.sandboxes import policy

LOGO = LfsPointer(digest("logo"), 4)


class Shop:
    def __init__(self, gitea, home, folder):
        self._gitea, self._folder, self.site = gitea, folder, gitea.site()
        self.settings = Settings({**home.environ, **self.site.environ})
        self.site.fill(Repository(folder / "start", {"a": "a"}))
        self.repo = self.site.clone(folder / "shop")

    def add_sibling(self, repository):
        """A private one, which the tenant's token can read."""
        site = self._gitea.site()
        site.call(OWNER, "PATCH", private=True)
        site.fill(repository)
        return site, repository.git("rev-parse", "HEAD")

    def open(self, **choices):
        host = open_remote_host(self.settings, self.site.url)
        self.tip, self.host = host.fetch("trunk"), host
        chosen = policy(**choices)
        return TreeContentFetcher(
            self.settings, chosen, host.mirror, lambda: self.tip, lambda: None
        )

    def push(self, branch="trunk"):
        self.repo.git("push", "--quiet", "--force", "origin", f"HEAD:refs/heads/{branch}")


@pytest.fixture
def shop(gitea, home, tmp_path):
    return Shop(gitea, home, tmp_path)


def list_pins(contents):
    return {each.parent + each.path: each.commit for each in contents.submodules}


def test_nested_private_submodules_come_by_relative_ssh_and_former_addresses(shop, tmp_path):
    inner, inner_commit = shop.add_sibling(Repository(tmp_path / "inner", {"i": "i"}))
    library = Repository(tmp_path / "library")
    use_lfs(library, {"logo.bin": "logo"})
    pin(library, "inner", inner_commit, f"git@127.0.0.1:{inner.name}.git")
    site, commit = shop.add_sibling(library)
    pin(shop.repo, "vendor", commit, f"../{site.name.split('/')[1]}")
    shop.push()
    inner.rename()

    contents = shop.open().fetch(shop.tip)

    assert list_pins(contents) == {"vendor": commit, "vendor/inner": inner_commit}
    assert contents.lfs_objects == {LOGO}
    assert contents.submodules[0].mirror.git("rev-list", "--count", commit) == "1"


def test_a_change_names_neither_an_address_nor_an_unapproved_commit(shop, tmp_path):
    library = Repository(tmp_path / "library", {"l": "old"})
    old, new = library.git("rev-parse", "HEAD"), library.commit({"l": "new"})
    site, _ = shop.add_sibling(library)
    payroll, secret = shop.add_sibling(Repository(tmp_path / "payroll", {"pay": "private"}))
    pin(shop.repo, "vendor", old, site.url)
    shop.push()
    heads = [pin(shop.repo, "vendor", commit, payroll.url) for commit in (old, new, secret)]
    shop.push("change")
    fetcher = shop.open()
    shop.host.fetch_commit(heads[-1])

    assert [list_pins(fetcher.fetch(head)) for head in heads] == [{"vendor": old}, {}, {}]

    for head in heads:
        fetcher.approve(head)
    assert list_pins(fetcher.fetch(heads[1])) == {"vendor": new}
    with pytest.raises(NeedsOperatorError, match=f"submodule vendor. git could not use {site.url}"):
        fetcher.fetch(heads[2])


@pytest.mark.parametrize("names", ["a submodule", "an LFS server"])
def test_another_host_must_be_allowed_and_never_sees_the_token(shop, names):
    with listener(404) as other:
        if names == "a submodule":
            pin(shop.repo, "vendor", "1" * 40, f"{other.url}/library.git")
        else:
            config = f"[lfs]\nurl = {other.url}/lfs\n"
            files = {".lfsconfig": config, ".gitattributes": TRACKED, "a.bin": pointer_to(b"a")}
            shop.repo.commit(files)
        shop.repo.git("push", "--quiet", "--no-verify", "origin", "trunk")

        with pytest.raises(
            NeedsOperatorError, match=r"add it to `workspace\.fetch_hosts`"
        ) as error:
            shop.open().fetch(shop.tip)
        assert not other.requests
        assert "127.0.0.1" not in error.value.public

        with pytest.raises(NeedsOperatorError, match=r"not found|status 404"):
            shop.open(fetch_hosts=[other.url.removeprefix("http://")]).fetch(shop.tip)
        assert {request.headers["Authorization"] for request in other.requests} == {None}


def test_a_missing_object_is_the_changes_fault_unless_the_base_names_it(shop):
    use_lfs(shop.repo, {"logo.bin": "logo"})
    shop.push()
    head = shop.repo.commit({"lost.bin": pointer_to(b"lost")})
    shop.repo.git("push", "--quiet", "--no-verify", "origin", "HEAD:refs/heads/change")
    fetcher = shop.open()

    contents = fetcher.fetch(shop.host.fetch_commit(head))

    assert (contents.lfs_objects, contents.missing_lfs_files) == ({LOGO}, ["lost.bin"])
    shop.repo.git("push", "--quiet", "--no-verify", "origin", "trunk")
    with pytest.raises(NeedsOperatorError, match=r"lacks the objects of lost\.bin"):
        shop.open().fetch(head)


def test_only_the_objects_that_the_commits_still_name_go_to_the_fork(shop):
    fork, fetcher = shop.site.fork(MAINTAINER), shop.open()
    mirror, dropped = shop.host.mirror, LfsPointer(digest("key"), 3)
    fetcher.store.add(LOGO, [b"logo"])
    fetcher.store.add(dropped, [b"key"])
    tree = mirror.with_files(mirror.get_tree(shop.tip), {"a.bin": pointer_to(b"logo").encode()})
    head = mirror.commit(tree, [shop.tip], "Add a logo")

    fetcher.push_lfs_objects(head, shop.tip, [LOGO.oid, dropped.oid], fork)

    server, store = shop.host.address.server, LfsStore(GitMirror(shop.settings, "elsewhere"))
    rules = FetchRules([], server, shop.host.api)
    LfsClient(f"{server}/{fork}.git/info/lfs", rules, lambda: None).download([LOGO, dropped], store)
    assert (store.has(LOGO), store.has(dropped)) == (True, False)


@pytest.mark.parametrize(("served", "is_kept"), [(b"logo", True), (b"evil", False)])
def test_storage_elsewhere_gets_no_token_and_its_content_is_checked(home, served, is_kept):
    store = LfsStore(GitMirror(home, "shop"))
    api = SimpleNamespace(get_git_login=lambda renew: ("user", "token"))
    headers = {"Authorization": "Basic dXNlcjp0b2tlbg==", "X-Signature": "theirs"}
    with listener(body=served) as storage:
        action = {"download": {"href": f"{storage.url}/logo", "header": headers}}
        reply = json.dumps({"objects": [{"oid": LOGO.oid, "actions": action}]}).encode()
        with listener(body=reply) as server:

            def download(*hosts):
                rules = FetchRules(hosts, server.url, api)
                LfsClient(f"{server.url}/lfs", rules, lambda: None).download([LOGO], store)

            with pytest.raises(NeedsOperatorError, match="fetch_hosts"):
                download()
            download(storage.url.removeprefix("http://"))

    [request] = storage.requests
    assert (request.headers["Authorization"], request.headers["X-Signature"]) == (None, "theirs")
    assert server.requests[0].headers["Authorization"] == headers["Authorization"]
    assert store.has(LOGO) is is_kept
