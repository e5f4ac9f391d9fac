"""What `review` is asked about: two revisions in a folder, or a pull request on a server."""

from collections.abc import Callable
from typing import NamedTuple

from harness.errors import InputError, NeedsOperatorError
from harness.hosts.address import parse_pull
from harness.hosts.api import HostNotFoundError
from harness.hosts.catalog import open_remote_host
from harness.hosts.local import LocalCodeHost
from harness.hosts.locate import find_default_branch, find_repo_root
from harness.hosts.protocol import CodeHost
from harness.settings import Settings
from harness.steps.renames import current_url
from nexus.liaison.marks import make_marker
from nexus.liaison.redaction import redact_review
from nexus.liaison.reviews import STATUS_BY_VERDICT, post_review
from sentinel.review import Review


class ReviewTarget(NamedTuple):
    path: str
    host: CodeHost
    base: str  # its name
    tip: str
    head: str
    post: Callable[[Review], str] | None = None  # returns what it did


def _revisions_target(settings: Settings, repo: str, base: str, head: str) -> ReviewTarget:
    root = find_repo_root(repo)
    host, base = LocalCodeHost(settings, str(root)), base or find_default_branch(root)
    tip, commit = host.fetch_revisions(base, head)
    return ReviewTarget(str(root), host, base, tip, commit)


def _pull_target(settings: Settings, given: str, *, will_post: bool) -> ReviewTarget:
    address, number = parse_pull(given, settings.environ)
    host = open_remote_host(settings, current_url(settings, address.url))
    address, api = host.address, host.api
    if will_post and not api.get_git_login()[1]:
        variable = "GITEA_TOKEN" if address.kind == "gitea" else "GITHUB_TOKEN"
        raise NeedsOperatorError(f"--post needs a login. Set {variable}.")
    try:
        pull = api.get_pull(number)
    except HostNotFoundError as error:
        raise InputError(f"{address.url} has no pull request {number}. {error}") from error
    if pull.merged_as:
        raise InputError(
            f"{pull.url} is merged already. Review its commits with --base and --head."
        )

    def post(review: Review) -> str:
        """No store knows of an earlier run, so its mark counts only from a trusted account."""
        review = redact_review(settings, review, f"openflows review {pull.url}")
        own = make_marker(address.name.lower(), review.head, review.verdict)
        marked = (other for other in api.list_reviews(number) if other.body.startswith(own))
        is_there = any(other.by_a_bot or api.can_write(other.author) for other in marked)
        if not is_there:
            post_review(api, host.mirror, number, review, own)
        api.set_status(review.head, STATUS_BY_VERDICT[review.verdict], review.reason)
        return f"{'This review was already on' if is_there else 'Posted to'} {pull.url}"

    tip, head = host.fetch(pull.base), host.fetch_commit(pull.head)
    return ReviewTarget(address.url, host, pull.base, tip, head, post)
