"""How Ruby's tests assert, with minitest, its specs, test-unit or RSpec.

Every spelling becomes a call of `assert_MATCHER`, with the tested value first.
"""

import re
from collections.abc import Sequence

from tree_sitter import Node

from harness.languages.dialect import AssertionDialect, Translate, name_operator
from harness.languages.patterns import look_up_by_pattern
from harness.languages.ruby.definitions import CATCHES_FAILURES
from harness.languages.ruby.grammar import Call, list_clauses, list_statements, read_call, read_text
from harness.languages.syntax import get_field_text, get_text, list_children
from harness.languages.terms import NULL, Term, make_call, make_list

_ASSERTION = re.compile(r"(assert|refute)(_not|_no(?=_))?(?:_(\w+))?")
_EXPECTATION = re.compile(r"(must|wont)_(\w+)")
_TARGETS = ("expect", "_", "value")
_EXPECTED_FIRST = r"equal|same|match|(kind|instance)_of|in_(delta|epsilon)"
_SYNONYMS = {
    r"(be_)?(an?_)?(kind|instance)_of": "instance_of",
    r"raises?|raise_(error|exception)": "throws",
    r"be_(close_to|within_delta)": "in_delta",
    r"be_within_epsilon": "in_epsilon",
    r"be_same_as": "same",
    r"be_false?y": "false",
    r"contain_exactly|match_array": "elements_match",
    r"(start|end)_with|have_key": "includes",
}
_BUILT_IN = r"be_(nil|empty|true|truthy|false|false?y|an?|(an?_)?(kind|instance)_of)"
_PREDICATES = {"include?": "includes", "is_a?": "isinstance", "kind_of?": "isinstance"}
_PREDICATES |= {"eql?": "equals", "start_with?": "startswith", "end_with?": "endswith"}


def _translate_special(node: Node, translate: Translate) -> Term | None:
    field = node.child_by_field_name
    match node.type:
        case "call":
            return _translate_call(node, read_call(node), translate)
        case "identifier" if get_text(node) in ("skip", "omit", "pending", "flunk"):
            return make_call(get_text(node), node=node)
        case "string" | "simple_symbol" | "bare_string" | "bare_symbol" | "regex":
            return Term("string", read_text(node), (), node)
        case "unless" | "unless_modifier":
            condition = Term("operator", "not", (translate(field("condition")),))
            branches = field("consequence") or field("body"), field("alternative")
            return Term("if", "", (condition, *map(translate, branches)), node)
        case "body_statement" | "begin" if clauses := list_clauses(node):
            body = Term("block", "", tuple(map(translate, list_statements(node))))
            return Term("try", "", (body, *map(translate, clauses)), node)
        case "rescue" if CATCHES_FAILURES.search(get_field_text(node, "exceptions")):
            return Term("catch", "", (translate(field("body")),), node)
        case "binary" if (left := field("left")) and (call := read_call(left)).name == "should":
            sides = translate(call.receiver), translate(field("right"))
            return _compare(get_field_text(node, "operator"), sides, True, node)
    return None


def _translate_call(node: Node, call: Call, translate: Translate) -> Term:
    has_matcher = call.arguments and call.arguments[0].type in ("call", "identifier", "binary")
    if has_matcher and call.name in ("to", "not_to", "to_not", "should", "should_not"):
        subject = _translate_subject(call.receiver, translate)
        return _translate_matcher(subject, call.arguments[0], "not" not in call.name, translate)
    given = [translate(each) for each in call.arguments]
    if call.receiver and (found := _EXPECTATION.fullmatch(call.name)):
        subject = _translate_subject(call.receiver, translate)
        return _make_assertion(found[2], [subject, *given], found[1] == "must", node)
    block = [translate(call.block)] if call.block else []
    if not call.receiver and (found := _ASSERTION.fullmatch(call.name)) and _is_known(found[3]):
        matcher, holds = found[3] or "true", found[1] == "assert" and not found[2]
        if re.fullmatch(_EXPECTED_FIRST, matcher):
            given[:2] = reversed(given[:2])
        return _make_assertion(matcher, [*block, *given], holds, node)
    if call.name in ("raise", "fail") and not call.receiver:
        return Term("raise", "", tuple(given), node)
    if not call.receiver:
        return make_call(call.name, *given, *block, node=node)
    return _translate_method(translate(call.receiver), call.name, given, block, node)


def _is_known(matcher: str | None) -> bool:
    """Any other `assert_` method may be a helper of the tests, which is then followed."""
    others = r"nil|empty|includes?|raises?|operator|predicate|true|false"
    return not matcher or bool(re.fullmatch(f"{_EXPECTED_FIRST}|{others}", matcher))


def _translate_method(
    receiver: Term, name: str, given: Sequence[Term], block: Sequence[Term], node: Node
) -> Term:
    if name in ("each", "each_pair") and block and block[0].kind == "function":
        names, body = block[0].parts
        target = names.parts[0] if len(names.parts) == 1 else names
        return Term("loop", "", (target, receiver, body), node)
    if name == "freeze":
        return receiver
    if name in ("size", "length", "count") and not (given or block):
        return make_call("len", receiver, node=node)
    if name == "sort" and not block:
        return make_call("sorted", receiver, node=node)
    if name == "round":
        return make_call("round", receiver, *given, node=node)
    if name == "empty?":
        return Term("operator", "not", (receiver,), node)  # as `assert_empty` is read
    if name == "nil?":
        return Term("operator", "==", (receiver, NULL), node)
    callee = Term("member", _PREDICATES.get(name, name), (receiver,))
    return Term("call", "", (callee, *given, *block), node)


def _translate_subject(target: Node | None, translate: Translate) -> Term:
    call = read_call(target) if target else None
    if call is None or call.name == "is_expected":
        return Term("name", "subject")
    inside = [*call.arguments, call.block][0] if call.name in _TARGETS else None
    return translate(inside or target)


def _translate_matcher(subject: Term, matcher: Node, holds: bool, translate: Translate) -> Term:
    node, call = matcher.parent and matcher.parent.parent, read_call(matcher)
    if matcher.type == "binary":  # `be > 3`
        sides = subject, translate(list_children(matcher)[-1])
        return _compare(get_field_text(matcher, "operator"), sides, holds, node)
    given = [translate(each) for each in call.arguments]
    if call.receiver:
        first = read_call(call.receiver)
        if (first.name, call.name) == ("be_within", "of"):
            values = [subject, *given, *map(translate, first.arguments)]
            return _make_assertion("in_delta", values, holds, node)
        return _make_assertion("satisfy", [subject, translate(matcher)], holds, node)
    if call.name == "include" and given:
        each = (make_list(item) if item.kind == "pair" else item for item in given)
        parts = (_make_assertion("includes", [subject, item], holds, node) for item in each)
        return Term("block", "", tuple(parts), node)
    if call.name.startswith("be_") and not re.fullmatch(_BUILT_IN, call.name) and node:
        asked = _translate_method(subject, f"{call.name[3:]}?", given, (), node)
        return _make_assertion("true", [asked], holds, node)
    if call.name == "contain_exactly":
        given = [make_list(*given)]
    name = "true" if call.name == "be" and not given else call.name
    block = [translate(call.block)] if call.block else []
    return _make_assertion(name, [subject, *given, *block], holds, node)


def _make_assertion(matcher: str, values: Sequence[Term], holds: bool, node: Node | None) -> Term:
    if matcher in ("operator", "predicate", "be") and values[1:] and values[1].kind == "string":
        sign = values[1].text
        if values[2:] and not sign[:1].isalpha():
            return _compare(sign, (values[0], values[2]), holds, node)
        if sign.endswith("?") and node:
            matcher, values = "true", [_translate_method(values[0], sign, values[2:3], (), node)]
    word = look_up_by_pattern(_SYNONYMS, matcher) or matcher
    return make_call(f"assert_{'' if holds else 'not_'}{word}", *values, node=node)


def _compare(sign: str, sides: tuple[Term, Term], holds: bool, node: Node | None) -> Term:
    return _make_assertion("true", [Term("operator", name_operator(sign), sides)], holds, node)


DIALECT = AssertionDialect(
    shapes={
        **dict.fromkeys(("program", "body_statement", "block_body", "then", "else", "do"), "block"),
        **dict.fromkeys(("begin", "ensure"), "block"),
        **dict.fromkeys(("array", "hash", "string_array", "symbol_array"), "list"),
        **dict.fromkeys(
            ("method_parameters", "block_parameters", "destructured_parameter"), "list"
        ),
        **dict.fromkeys(("left_assignment_list", "right_assignment_list"), "list"),
        **dict.fromkeys(("binary", "unary"), "operator"),
        **dict.fromkeys(("parenthesized_statements", "in", "argument_list"), "inner"),
        **dict.fromkeys(("class", "module", "lambda"), "inner body"),
        **dict.fromkeys(("return", "next"), "exit"),
        **dict.fromkeys(("block", "do_block"), "function parameters body"),
        **dict.fromkeys(("optional_parameter", "keyword_parameter"), "pair name value"),
        **dict.fromkeys(("if", "elsif"), "if condition consequence alternative"),
        "if_modifier": "if condition body alternative",
        "method": "function =name parameters body",
        "scope_resolution": "member =name scope",
        "element_reference": "index",
        "pair": "pair key value",
        "assignment": "bind left right",
        "for": "loop pattern value body",
        "splat_argument": "spread",
    },
    translate_special=_translate_special,
    assertions=r"assert_(\w*)",
    failures=r"flunk",
    helpers=r"(assert|refute|check|verify|expect|ensure|validate|compare)\w*",
    skips=r"skip|omit|pending",
    broad_errors=("Exception", "StandardError"),
)
