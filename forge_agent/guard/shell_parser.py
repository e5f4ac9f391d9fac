"""Parse a shell command, without running it, into the program calls that it would make."""

import codecs
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from harness.languages.syntax import get_field_text, get_text
from harness.sandbox.protocol import HOME

UNKNOWN = "\0"  # stands for text that is known only at run time
_MAX_HEREDOCS = 200  # each is a search through the rest of the script
_QUOTED_ESCAPE = re.compile(r'\\([$`"\\])')
_SUBSTITUTED_NAME = re.compile(
    r"(?:\$\(|`)\s*(?:echo|which|printf|command -v|type -p)\s+([^()`$;|&]+?)\s*[)`]"
)
_HEREDOC = re.compile(r"""(?<!<)<<(?P<tabs>-?)[ \t]*(?P<quote>['"\\]?)(?P<end>[\w.-]+)['"]?""")
_CONTINUATION = re.compile(r"""(?m)(?P<comment>(?:^|[ \t])#[^'"\n]*\n)|\\\n""")
_INPUT = "\ue000"  # begins the target of a `<` that stands for the input itself


class ShellParseError(Exception):
    pass


@dataclass
class ProgramCall:
    words: list[str]
    env: dict[str, str] = field(default_factory=dict)
    stdin: str = ""  # if it is written in the command itself
    writes: list[str] = field(default_factory=list)  # the targets of its redirections
    cwd: str = UNKNOWN
    recurses: bool = False  # a function that pipes itself into itself


def parse_calls(script: str, variables: dict[str, str]) -> Iterator[ProgramCall]:
    """Yield the calls in order, however nested. Assignments update `variables` on the way."""
    root = _parse(script)
    if root.has_error:
        root = _parse(_inline_heredocs(script))
    if root.has_error:
        raise ShellParseError
    pending: list[Node | str] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):  # a subshell has ended, and its `cd` with it
            variables["PWD"] = node
            continue
        if node.type in ("subshell", "command_substitution", "process_substitution"):
            pending.append(variables["PWD"])
        pending += reversed(node.named_children)
        if node.type == "variable_assignment" and node.parent and node.parent.type != "command":
            variables.update([_parse_assignment(node, variables)])
        elif node.type == "for_statement" and (first := node.child_by_field_name("value")):
            variables[get_field_text(node, "variable")] = _expand(first, variables)
        elif node.type == "command":
            call = _parse_call(node, variables)
            yield call
            _track_cwd(call.words, variables)
        elif node.type == "file_redirect":
            target = node.child_by_field_name("destination")
            path = _expand(target, variables) if target else ""
            if ">" in get_text(node).partition(_INPUT)[0] or path.startswith("/dev/tcp/"):
                yield ProgramCall([], writes=[path])


def resolve_path(path: str, cwd: str) -> str:
    joined = posixpath.join(cwd, re.sub(r"^~\w*(?=/|$)", HOME, path))
    return posixpath.normpath(re.sub("^/+", "/", joined)) if not path.startswith(UNKNOWN) else path


def _track_cwd(words: list[str], variables: dict[str, str]) -> None:
    """Update `PWD` if the words change the working directory."""
    here, stack = variables["PWD"], variables.get("DIRSTACK", "")
    match words:
        case ["cd", "-"]:
            there = variables.get("OLDPWD", UNKNOWN)
        case ["cd", *rest]:
            there = resolve_path((rest or ["~"])[-1], here)
        case ["pushd", *_, folder]:
            there, variables["DIRSTACK"] = resolve_path(folder, here), f"{here}\n{stack}"
        case ["popd"] if stack:
            there, _, variables["DIRSTACK"] = stack.partition("\n")
        case _:
            return
    variables.update(PWD=there, OLDPWD=here)


def _parse(script: str) -> Node:
    # The grammar knows neither a word that is split over two lines nor the redirection `<>`.
    joined = _CONTINUATION.sub(lambda found: found["comment"] or "", script)
    source = joined.replace("<>", ">").encode(errors="replace")
    return Parser(Language(tree_sitter_bash.language())).parse(source).root_node


def _inline_heredocs(script: str) -> str:
    """Rewrite here-documents and here-strings as `<`: the grammar fails on many valid ones."""
    lines, done = script.split("\n"), []

    def inline(opening: re.Match[str]) -> str:
        bare = [line.lstrip("\t") for line in lines] if opening["tabs"] else lines
        if opening["end"] not in bare:
            return opening[0]
        size = bare.index(opening["end"])
        body = "\n".join(lines[:size])
        del lines[: size + 1]
        if opening["quote"]:
            return f"< {_INPUT}{shlex.quote(body)}"
        escaped = re.sub(r'(\\.)|"', lambda found: found[1] or r"\"", body)
        return f'< {_INPUT}"{escaped} "'

    if script.count("<<") > _MAX_HEREDOCS:
        raise ShellParseError
    while lines:
        done.append(_HEREDOC.sub(inline, re.sub(r"<<<[ \t]*", f"< {_INPUT}", lines.pop(0))))
    return "\n".join(done)


def _parse_call(node: Node, variables: dict[str, str]) -> ProgramCall:
    statement = node.parent if node.parent and node.parent.type == "redirected_statement" else node
    redirects = [*node.children_by_field_name("redirect")]
    if statement != node:
        redirects += statement.children_by_field_name("redirect")
    # The grammar takes the words that follow a redirection for further targets of it.
    trailing = [n for r in redirects for n in r.children_by_field_name("destination")[1:]]
    name = node.child_by_field_name("name")
    parts = [*(name.named_children if name else ()), *node.children_by_field_name("argument")]
    words = [word for part in [*parts, *trailing] for word in _expand_words(part, variables)]
    assignments = (child for child in node.children if child.type == "variable_assignment")
    return ProgramCall(
        words=words,
        env=dict(_parse_assignment(child, variables) for child in assignments),
        stdin=_read_heredoc(redirects, variables) or _read_piped_input(statement, variables),
        cwd=variables["PWD"],
        recurses=_is_recursive(node, words[:1]),
    )


def _read_heredoc(redirects: list[Node], variables: dict[str, str]) -> str:
    for redirect in redirects:
        if redirect.type == "herestring_redirect":
            return _expand(redirect.named_children[-1], variables)
        if body := next((c for c in redirect.children if c.type == "heredoc_body"), None):
            return get_text(body)
        target = redirect.child_by_field_name("destination")
        if target and get_text(target).startswith(_INPUT):
            return _expand(target, variables).removeprefix(_INPUT)
    return ""


def _read_piped_input(statement: Node, variables: dict[str, str]) -> str:
    pipeline = statement.parent
    if pipeline is None or pipeline.type != "pipeline":
        return ""
    if pipeline.parent and pipeline.parent.type == "heredoc_redirect":  # cat <<END | sh
        return _read_heredoc([pipeline.parent], variables)
    before = statement.prev_named_sibling
    if before and before.type == "redirected_statement":
        return _read_heredoc(before.children_by_field_name("redirect"), variables)
    if before is None or before.type != "command":
        return ""
    if get_field_text(before, "name") not in ("echo", "printf"):
        return ""
    arguments = (_expand(part, variables) for part in before.children_by_field_name("argument"))
    text = " ".join(word for word in arguments if not re.fullmatch(r"-[neE]+|%s(\\n)?", word))
    return text.replace("\\n", "\n")


def _is_recursive(node: Node, name: list[str]) -> bool:
    around = node.parent
    if around is None or around.type != "pipeline":
        return False
    while around and around.type != "function_definition":
        around = around.parent
    return around is not None and [get_field_text(around, "name")] == name


def _parse_assignment(node: Node, variables: dict[str, str]) -> tuple[str, str]:
    value = node.child_by_field_name("value")
    return get_field_text(node, "name"), _expand(value, variables) if value else ""


def _expand_words(node: Node, variables: dict[str, str]) -> list[str]:
    value = _expand(node, variables)
    if node.type in ("string", "raw_string", "ansi_c_string"):
        return [value]
    if braces := re.fullmatch(r"([^{}]*)\{([^{}]*,[^{}]*)\}([^{}]*)", value):
        return [f"{braces[1]}{choice}{braces[3]}" for choice in braces[2].split(",")]
    # Outside quotes, what a variable holds is split into words.
    pieces = node.children if node.type == "concatenation" else [node]
    expands = any(piece.type.endswith(("expansion", "substitution")) for piece in pieces)
    return value.split() if expands else [value]


def _expand(node: Node, variables: dict[str, str]) -> str:
    text = get_text(node)
    match node.type:
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string":
            return codecs.decode(text[2:-1].encode(), "unicode_escape", "replace")
        case "concatenation":
            return "".join(_expand(child, variables) for child in node.children)
        case "string":
            pieces, source, at = [], node.text or b"", 1
            for child in (c for c in node.named_children if c.type != "string_content"):
                literal = source[at : child.start_byte - node.start_byte].decode(errors="replace")
                pieces += [_QUOTED_ESCAPE.sub(r"\1", literal), _expand(child, variables)]
                at = child.end_byte - node.start_byte
            rest = source[at:-1].decode(errors="replace")
            return "".join(pieces) + _QUOTED_ESCAPE.sub(r"\1", rest)
        case "simple_expansion" | "expansion":
            name = re.match(r"(\s*)\$\{?(\w*)(?::?[-=]([^${}]+)\})?", text)
            return name[1] + variables.get(name[2], name[3] or UNKNOWN) if name else UNKNOWN
        case "command_substitution":
            if named := _SUBSTITUTED_NAME.fullmatch(text.strip()):
                return named[1].strip("'\"")
            known = {"$(pwd)": variables["PWD"], "$(mktemp -d)": "/tmp/new"}
            return known.get(text, UNKNOWN)
    return re.sub(r"\\(.)", r"\1", text)
