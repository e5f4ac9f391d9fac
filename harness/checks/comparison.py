"""A base and a head, and the four trees that their code and their tests make."""

from functools import cached_property

from harness.checks.paths import PathKind, PathKinds
from harness.records.config import RepoConfig
from harness.workspaces.mirror import Edit, Mirror


class Comparison:
    def __init__(self, mirror: Mirror, config: RepoConfig, base: str, head: str) -> None:
        self.mirror, self.config, self.base, self.head = mirror, config, base, head
        self.kinds = PathKinds(config)

    @cached_property
    def edits(self) -> list[Edit]:
        return self.mirror.edits(self.base, self.head)

    def edits_to(self, kind: PathKind) -> list[Edit]:
        return [edit for edit in self.edits if self.kinds.of(edit.path) == kind]

    @cached_property
    def base_tree(self) -> str:
        return self.mirror.tree_of(self.base)

    @cached_property
    def head_tree(self) -> str:
        return self.mirror.tree_of(self.head)

    @cached_property
    def red_tree(self) -> str:
        """The head's tests on the base's code."""
        return self.mirror.compose(self.base_tree, {e.path: e.new for e in self.edits_to("test")})

    @cached_property
    def kept_tree(self) -> str:
        """The base's tests on the head's code."""
        return self.mirror.compose(self.head_tree, {e.path: e.old for e in self.edits_to("test")})
