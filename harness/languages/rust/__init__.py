"""Rust."""

from harness.languages.language import FileNames, Language
from harness.languages.rust.assertions import DIALECT
from harness.languages.rust.builds import BUILD
from harness.languages.rust.cargo import CARGO_TEST
from harness.languages.rust.definitions import find_tests
from harness.languages.rust.grammar import GRAMMAR
from harness.languages.rust.inline_tests import INLINE_TESTS
from harness.languages.rust.layout import LAYOUT
from harness.languages.rust.manifests import MANIFESTS
from harness.languages.rust.mutations import MUTATIONS
from harness.languages.rust.project import detect_project
from harness.languages.rust.suspicious import SUSPICIOUS
from harness.languages.rust.vocabulary import VOCABULARY
from harness.languages.toolchain import Toolchain

RUST = Language(
    "rust",
    FileNames(
        test=r"([^/]*_)?tests?\.rs",
        manifest=r"Cargo\.toml",
        build_configuration=r"build\.rs | \.cargo/config(\.toml)? | rust-toolchain(\.toml)?",
    ),
    grammars={".rs": GRAMMAR},
    find_tests=find_tests,
    suspicious=SUSPICIOUS,
    assertions=DIALECT,
    vocabulary=VOCABULARY,
    mixed_formats=(INLINE_TESTS,),
    layout=LAYOUT,
    manifests=MANIFESTS,
    runners=(CARGO_TEST,),
    detect_project=detect_project,
    detects=("Cargo",),
    toolchains=(Toolchain("cargo", ("rustc", "--print", "sysroot")),),
    mutations=MUTATIONS,
    build=BUILD,
    implicit_hooks=r"^(impl|macro_rules|#!)",
)
