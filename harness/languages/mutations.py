"""What mutation testing needs to know about a language. The names in sets are node types."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from tree_sitter import Node

from harness.languages.patterns import NEVER_MATCHES

Edit = tuple[Node, str]  # a node, and the text to put in its place


@dataclass(frozen=True)
class MutationRules:
    blocks: Collection[str]  # whose children are statements
    functions: Collection[str]
    removable: Collection[str]  # statements that can be left out
    collections: Collection[str]  # whose elements can be left out
    # Given a file's path and a node, replace the values that the node returns, stores or passes
    # on with wrong values of the same type.
    distort: Callable[[str, Node], Iterable[Edit]]
    # Given a file's path and a statement, map each name that it imports to where that comes from.
    # An import that is there for its effects, or to be exported again, gives nothing.
    list_imports: Callable[[str, Node], Mapping[str, str]]
    bindings: Mapping[str, str]  # what declares local variables -> its field with their names
    scopes: Collection[str]  # beyond which a local variable is not seen
    # The next four are regular expressions.
    shallow_assertion: str  # a line of a test that checks only a type, or that something is there
    shallow_failure: str  # the message of a test that crashed, or found nothing at all
    missing_name: str = NEVER_MATCHES  # the message of a test that used a name which does not exist
    reflection: str = NEVER_MATCHES  # code to which the names of its local variables matter
    labels: Collection[tuple[str, str]] = ()  # (type, field) of identifiers that are no variable
    extensions: Collection[str] = ()  # headers that implement their `trait` for their `type`
    guards: Collection[str] = ()  # headers whose effect no mutant of their block would show
    is_dynamic: bool = False  # whether leaving out an assignment can leave a name undefined
    has_keyword_arguments: bool = False  # so that the names of parameters matter to callers
    # Whether the grammar stumbles over valid code, so that the rest of such a file is mutated.
    has_unparsed_macros: bool = False
    is_inert: Callable[[Node], bool] = lambda statement: False  # as a docstring is
    conjunction: str = "&&"
    empty_statement: str = ""  # takes the place of one that is left out, whose text is `{}`
    negation: str = "!({})"
    true: str = "true"
    false: str = "false"
