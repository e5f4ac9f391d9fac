"""What `review` is asked about: two revisions in a folder, or a pull request on a server."""

from collections.abc import Callable
from typing import NamedTuple

from harness.errors import BadInput, Obstacle
from harness.hosts.address import parse_pull
from harness.hosts.api import NotFound
from harness.hosts.catalog import remote_host
from harness.hosts.local import LocalHost
from harness.hosts.locate import default_branch, locate
from harness.hosts.protocol import CodeHost
from harness.settings import Settings
from harness.steps.renames import current_url
from nexus.liaison.marks import mark
from nexus.liaison.redaction import redact_review
from nexus.liaison.reviews import OUTCOMES, post_review
from sentinel.review import Review


class Subject(NamedTuple):
    path: str
    host: CodeHost
    base: str  # its name
    tip: str
    head: str
    post: Callable[[Review], str] | None = None  # returns what it did


def revisions(settings: Settings, repo: str, base: str, head: str) -> Subject:
    root = locate(repo)
    host, base = LocalHost(settings, str(root)), base or default_branch(root)
    tip, commit = host.fetch_revisions(base, head)
    return Subject(str(root), host, base, tip, commit)


def pull_request(settings: Settings, given: str, *, will_post: bool) -> Subject:
    address, number = parse_pull(given, settings.environ)
    host = remote_host(settings, current_url(settings, address.url))
    address, api = host.address, host.api
    if will_post and not api.git_login()[1]:
        variable = "GITEA_TOKEN" if address.kind == "gitea" else "GITHUB_TOKEN"
        raise Obstacle(f"--post needs a login. Set {variable}.")
    try:
        pull = api.pull(number)
    except NotFound as error:
        raise BadInput(f"{address.url} has no pull request {number}. {error}") from error
    if pull.merged_as:
        raise BadInput(f"{pull.url} is merged already. Review its commits with --base and --head.")

    def post(review: Review) -> str:
        """No store knows of an earlier run, so its mark counts only from a trusted account."""
        review = redact_review(settings, review, f"openflows review {pull.url}")
        own = mark(address.name.lower(), review.head, review.verdict)
        marked = (other for other in api.reviews(number) if other.body.startswith(own))
        is_there = any(other.by_a_bot or api.can_write(other.author) for other in marked)
        if not is_there:
            post_review(api, host.mirror, number, review, own)
        api.set_status(review.head, OUTCOMES[review.verdict], review.reason)
        return f"{'This review was already on' if is_there else 'Posted to'} {pull.url}"

    tip, head = host.fetch(pull.base), host.fetch_commit(pull.head)
    return Subject(address.url, host, pull.base, tip, head, post)
