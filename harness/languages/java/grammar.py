"""Java's grammar."""

from harness.languages.grammar import Grammar

GRAMMAR = Grammar("tree_sitter_java")
