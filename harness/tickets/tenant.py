"""A tenant: one repository, and the namespace of its tickets."""

from typing import Self

from pydantic import Field

from harness.base.record import Record


class Tenant(Record):
    name: str
    path: str  # a folder, or a URL
    base: str  # the branch that its tickets merge into
    host: str = ""  # for a local path: the machine that has it
    config: str = ""  # an openflows.toml to use if the base has none
    label: str = ""  # the issue label that starts work
    fork: str = ""  # OWNER/REPO, where its tickets' branches go instead
    reviews_pulls: bool = False  # also review other people's pull requests
    is_library: bool = False  # the repository is the prompt library
    default_branch: str = ""  # on its server, when it was bound
    renamed_branches: dict[str, str] = Field(default_factory=dict)  # a former name -> the present

    @property
    def is_hosted(self) -> bool:
        return not self.path.startswith("/")

    def is_at(self, path: str, host: str) -> bool:
        if self.is_hosted:
            return self.path.lower() == path.lower()
        return (self.path, self.host) == (path, host)

    def is_reachable_from(self, host: str) -> bool:
        return self.is_hosted or self.host == host

    def with_branch_renamed(self, old: str, new: str) -> Self:
        def rename(name: str) -> str:
            return new if name == old else name

        earlier = {was: rename(now) for was, now in self.renamed_branches.items() if was != new}
        base, main = rename(self.base), rename(self.default_branch)
        return self.replace(base=base, default_branch=main, renamed_branches=earlier | {old: new})
