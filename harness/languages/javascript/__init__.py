"""JavaScript and TypeScript."""

from pathlib import Path

from harness.languages.javascript.assertions import DIALECT
from harness.languages.javascript.builds import BUILD
from harness.languages.javascript.definitions import find_tests
from harness.languages.javascript.grammar import GRAMMARS
from harness.languages.javascript.jest import JEST
from harness.languages.javascript.layout import LAYOUT
from harness.languages.javascript.manifests import MANIFESTS
from harness.languages.javascript.mocha import MOCHA
from harness.languages.javascript.mutations import MUTATIONS
from harness.languages.javascript.node import NODE_TEST
from harness.languages.javascript.project import detect_project
from harness.languages.javascript.runner_settings import VITE_SETTINGS, PackageSettings
from harness.languages.javascript.suspicious import SUSPICIOUS
from harness.languages.javascript.tap_runners import AVA, NODE_TAP, TAPE, UVU
from harness.languages.javascript.vitest import VITEST
from harness.languages.javascript.vocabulary import VOCABULARY
from harness.languages.language import FileNames, Language
from harness.languages.toolchain import Toolchain

JAVASCRIPT = Language(
    "javascript",
    FileNames(
        test=r"(tests? | [^/]*[._-](test|spec))\.[cm]?[jt]sx? | test-[^/]*\.[cm]?[jt]s",
        runner_hook=r"""(jest|vitest)\.(config|setup|workspace)\.[^/]+ | \.mocharc(\.\w+)?
            | ava\.config\.[cm]?js | \.taprc
            | (setup-?[tT]ests? | (test|jest|vitest)-?[sS]etup)\.[cm]?[jt]sx?""",
        manifest=r"package\.json",
        lock_file=r"package-lock\.json | npm-shrinkwrap\.json | pnpm-lock\.yaml",
        build_configuration=r"""[tj]sconfig[^/]*\.json | (vite|babel)\.config\.[^/]+ | \.babelrc
            | \.n[py]crc[^/]* | \.c8rc[^/]* | \.npmrc | \.yarnrc(\.yml)? | pnpm-workspace\.yaml""",
    ),
    grammars=GRAMMARS,
    find_tests=find_tests,
    suspicious=SUSPICIOUS,
    assertions=DIALECT,
    vocabulary=VOCABULARY,
    mixed_formats=(PackageSettings(), VITE_SETTINGS),
    layout=LAYOUT,
    manifests=MANIFESTS,
    runners=(VITEST, JEST, MOCHA, NODE_TEST, AVA, NODE_TAP, TAPE, UVU),
    reporters=Path(__file__).with_name("lent"),
    detect_project=detect_project,
    detects=("npm", "pnpm", "Yarn"),
    toolchains=(
        Toolchain(
            "node",
            ("node", "-p", "path.resolve(process.execPath, '../..')"),
            dependents=("npm", "npx", "pnpm", "yarn"),
        ),
    ),
    mutations=MUTATIONS,
    build=BUILD,
    implicit_hooks=r"@(jest|vitest)-environment",
)
