"""What a language tells about the parts of its source that do not affect the program."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from tree_sitter import Node

NodeFinder = Callable[[Node], Iterable[Node]]  # is given a file's root


@dataclass(frozen=True)
class LayoutRules:
    """Whatever these rules do not name counts as part of the program."""

    # Regular expressions that are searched for in each comment.
    directive: str = ""  # a compiler, loader or bundler reads it
    suppression: str = ""  # it silences a linter, so it may go but not come
    example: str = ""  # in prose, a runner may take it for a test, so it may come but not go
    quoted_syntax: str = "(?!)"  # searched for in a string: its meaning depends on the quotes
    find_directives: NodeFinder = lambda root: ()  # comments that count because of their place
    find_prose: NodeFinder = lambda root: ()  # such as docstrings
    find_annotations: NodeFinder = lambda root: ()  # that have no effect at run time
    # The types of nodes.
    tuples: Collection[str] = ()  # in which a lone trailing comma has a meaning
    verbatim: Collection[str] = ()  # in which white space has a meaning, besides strings
    wrappers: Collection[str] = ()  # that add nothing to their children
    ends_at_line_break: Collection[str] = ()  # tokens after which a line break ends the statement
    # A token -> a regular expression for the types of the nodes in which it may be left out.
    optional_tokens: Mapping[str, str] = field(default_factory=dict)
    # Rewrites old spellings of a directive as today's, and keeps every line in its place.
    modernise: Callable[[bytes], bytes] = lambda source: source
    compiles: Callable[[bytes], bool] = lambda source: True  # where the grammar is too lenient
