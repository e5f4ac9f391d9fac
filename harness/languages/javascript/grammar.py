"""The grammars of JavaScript and TypeScript."""

from harness.languages.grammar import Grammar

_JAVASCRIPT = Grammar("tree_sitter_javascript")
_TYPESCRIPT = Grammar("tree_sitter_typescript", "language_typescript")
GRAMMARS = {
    **dict.fromkeys((".js", ".jsx", ".cjs", ".mjs"), _JAVASCRIPT),
    **dict.fromkeys((".ts", ".cts", ".mts"), _TYPESCRIPT),
    ".tsx": Grammar("tree_sitter_typescript", "language_tsx"),
}
