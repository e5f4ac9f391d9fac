"""How Java's tests assert, with JUnit, AssertJ or Hamcrest."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from harness.languages.dialect import AssertionDialect, Translate
from harness.languages.java.definitions import (
    CATCHES_FAILURES,
    find_expected_error,
    list_annotations,
    list_imported,
)
from harness.languages.syntax import (
    get_field_text,
    get_text,
    list_children,
    list_field_children,
    walk,
)
from harness.languages.terms import NOTHING, Term, make_call, make_list, make_number

_OF_ONE_VALUE = re.compile(r"assert(True|False|(Not)?Null)")
_OF_TWO_VALUES = re.compile(r"assert(Not|Array|Iterable)?(Equals|Same)")
# AssertJ's and Hamcrest's matchers, in the words that other libraries share.
_MATCHERS = {
    **dict.fromkeys(("isEqualTo", "equalTo", "isSameAs", "sameInstance", "hasMessage"), "equal"),
    **dict.fromkeys(("startsWith", "endsWith", "containsString", "hasItem"), "contains"),
    **dict.fromkeys(("hasMessageContaining", "containsExactlyInAnyOrder"), "contains"),
    **dict.fromkeys(("isNotEqualTo", "not"), "notEqual"),
    "hasSize": "length",
    "nullValue": "null",
    "notNullValue": "notNull",
}


def _translate_special(node: Node, translate: Translate) -> Term | None:
    match node.type:
        case "method_invocation":
            return _translate_call(node, translate)
        case "method_declaration":
            return _translate_method(node, translate)
        case "decimal_integer_literal" | "decimal_floating_point_literal":
            return make_number(float(re.sub(r"_|[lLfFdD]$", "", get_text(node))))
        case "character_literal":
            return Term("string", get_text(node)[1:-1], (), node)
        case "catch_clause":
            kind = "catch" if re.match(CATCHES_FAILURES, get_text(node)) else "block"
            return Term(kind, "", (translate(node.child_by_field_name("body")),), node)
        case "local_variable_declaration" | "field_declaration":
            declared = map(translate, node.children_by_field_name("declarator"))
            return Term("block", "", tuple(declared), node)
    return None


def _translate_call(node: Node, translate: Translate) -> Term:
    name, owner = get_field_text(node, "name"), node.child_by_field_name("object")
    given = [translate(each) for each in list_field_children(node, "arguments")]
    if name.startswith("assert") and given and (not owner or "Assert" in get_text(owner)):
        return _translate_assertion(name, given, node)
    if not owner:
        return make_call(name, *given, node=node)
    receiver = translate(owner)
    if name in ("of", "asList") and receiver.text in ("List", "Set", "Stream", "Arrays"):
        return Term("list", "", tuple(given), node)
    if name == "size" and not given:
        return make_call("len", receiver, node=node)
    if re.match(r"(\w+\.)*assertThat", get_text(owner)):
        if name == "containsExactly":
            name, given = "equal", [make_list(*given)]
        name = _MATCHERS.get(name, name)
    return Term("call", "", (Term("member", name, (receiver,)), *given), node)


def _translate_assertion(name: str, given: Sequence[Term], node: Node) -> Term:
    """Put the tested value first, and leave out the message."""
    if name.startswith("assertThat"):
        return _translate_matcher(given, node)
    size = 1 if _OF_ONE_VALUE.fullmatch(name) else 2
    if not (size == 1 or _OF_TWO_VALUES.fullmatch(name) or name.startswith("assertThrows")):
        return make_call(name, *given, node=node)
    # JUnit 5 takes a message last, and the earlier ones take it first.
    is_jupiter = len(given) > size and "junit.jupiter" in list_imported(node)
    if len(given) > size and _is_message(given[-1 if is_jupiter else 0], node, is_jupiter):
        given = given[:-1] if is_jupiter else given[1:]
    if name.startswith("assertThrows"):
        name = "assertThrows"
    elif len(given) > size:
        name = "assertInDelta"
    return make_call(name, *reversed(given[:size]), *given[size:], node=node)


def _is_message(term: Term, call: Node, is_jupiter: bool) -> bool:
    """Whether a spare argument is a message. If not, the last one is a tolerance."""
    listed = call.child_by_field_name("arguments")
    last = get_text(list_children(listed)[-1]) if listed else ""
    has_tolerance = re.fullmatch(r"(?i)[\d.]+(e-?\d+)?[fd]?|\w*(delta|eps|tolerance)\w*", last)
    is_text = any(part.kind == "string" for part in term.walk()) and term.kind != "call"
    is_compared = _OF_TWO_VALUES.fullmatch(get_field_text(call, "name"))
    return not (is_compared and has_tolerance) or (is_text and not is_jupiter)


def _translate_matcher(given: Sequence[Term], node: Node) -> Term:
    """Read `assertThat(a)` as `expect(a)`, and Hamcrest's `assertThat(a, is(b))` as a chain."""
    if len(given) == 1 or given[-1].kind != "call":
        return make_call("expect", given[0], node=node)
    subject, matcher = given[-2:]
    chain = make_call("expect", subject)
    while matcher.callee in ("is", "not") and matcher.parts[-1].kind == "call":
        chain, matcher = Term("member", matcher.callee, (chain,)), matcher.parts[-1]
    method = Term("member", _MATCHERS.get(matcher.callee, matcher.callee), (chain,))
    return Term("call", "", (method, *matcher.parts[1:]), node)


def _translate_method(node: Node, translate: Translate) -> Term:
    parameters, body = (translate(node.child_by_field_name(n)) for n in ("parameters", "body"))
    if expected := find_expected_error(node):
        expects = make_call("assertThrows", NOTHING, translate(expected), node=expected)
        body = Term("block", "", (expects, body))
    function = Term("function", get_field_text(node, "name"), (parameters, body), node)
    rows = _list_rows(node, translate)
    return Term("loop", "", (parameters, make_list(*rows), function), node) if rows else function


def _list_rows(method: Node, translate: Translate) -> list[Term]:
    """List the cases that a parameterised test is given in its annotations."""
    annotations = list_annotations(method)
    source = annotations.get("ValueSource") or annotations.get("CsvSource")
    tables = (n for n in walk(source) if n.type == "element_value_array_initializer")
    rows = []
    for node in next(map(list_children, tables), []):
        value = translate(node)
        cells = value.text.split(",") if "CsvSource" in annotations else []
        row = [Term("string", cell.strip()) for cell in cells] or [value]
        rows.append(Term("list", "", tuple(row), node))
    return rows


DIALECT = AssertionDialect(
    shapes={
        **dict.fromkeys(("program", "class_body", "interface_body"), "block"),
        **dict.fromkeys(("array_initializer", "formal_parameters", "inferred_parameters"), "list"),
        **dict.fromkeys(("binary_expression", "unary_expression"), "operator"),
        **dict.fromkeys(("expression_statement", "parenthesized_expression"), "inner"),
        **dict.fromkeys(("class_declaration", "interface_declaration"), "inner body"),
        **dict.fromkeys(("cast_expression", "array_creation_expression"), "inner value"),
        **dict.fromkeys(("return_statement", "continue_statement"), "exit"),
        "break_statement": "break",
        "throw_statement": "raise",
        "assert_statement": "assert",
        "class_literal": "inner",
        "formal_parameter": "inner name",
        "variable_declarator": "bind name value",
        "assignment_expression": "bind left right",
        "object_creation_expression": "call type *arguments",
        "field_access": "member =field object",
        "array_access": "index array index",
        "lambda_expression": "function parameters body",
        "enhanced_for_statement": "loop name value body",
        "if_statement": "if condition consequence alternative",
        "try_statement": "try",
    },
    translate_special=_translate_special,
    assertions=r"assert(\w+)",
    failures=r"(\w+\.)*fail",
    skips=r"(\w+\.)*abort",
    broad_errors=("Exception", "RuntimeException", "Throwable"),
)
