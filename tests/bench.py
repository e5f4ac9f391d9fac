"""Review changes to one repository in this process, with real sandboxes."""

from harness.base.settings import Settings
from harness.checks.base_rules import load_repo_config
from harness.checks.change_trees import ChangeTrees
from harness.checks.runner import CheckRunner
from harness.contracts.contract import parse_contract
from harness.hosts.local import LocalCodeHost
from harness.workspaces.clones import WorkspaceCloneFactory
from sentinel.verification import verify_change
from tests.catalog import CATALOG
from tests.programs import program
from tests.repository import PYTHON_MOUNTS, Repository
from tests.sandboxes import policy
from tests.scanning import share_scanner_cache


class ReviewBench:
    def __init__(self, folder, files, mounts=PYTHON_MOUNTS):
        program("bwrap")
        self.repository = Repository(folder / "repo", files)
        self.settings = Settings({"OPENFLOWS_HOME": str(folder / "state")})
        share_scanner_cache(self.settings.home)
        self.host = LocalCodeHost(self.settings, str(self.repository.path))
        self.policy = policy(mounts=mounts)
        self.labels = []  # of the runs that the latest review made

    def compare(self, files):
        """The base, and the base with these files written."""
        self.repository.git("checkout", "--quiet", "--detach", "trunk")
        base, head = self.host.fetch_revisions("trunk", self.repository.commit(files))
        return ChangeTrees(
            self.host.mirror, load_repo_config(self.host.mirror, base, "trunk").config, base, head
        )

    def runner(self, comparison, epoch=""):
        self.labels = []
        clones = WorkspaceCloneFactory(
            self.settings,
            self.policy,
            self.host.mirror,
            epoch=epoch,
            get_tip=lambda: comparison.base,
        )
        return CheckRunner(clones, comparison.config, self.labels.append)

    def review(self, files, contract="", **options):
        comparison = self.compare(files)
        parsed = parse_contract(contract.encode()) if contract else None
        return verify_change(
            comparison, self.runner(comparison), parsed, extensions=CATALOG.extensions, **options
        )


def outcome(review):
    """The verdict, and the codes of the findings that are more than notes."""
    return review.verdict, {f.code for f in review.findings if f.severity != "note"}


def notes(review):
    return {finding.code for finding in review.findings if finding.severity == "note"}
